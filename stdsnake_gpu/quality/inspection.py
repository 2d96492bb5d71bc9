"""The flags and the confidence of contours in a stack or a loop, whichever method has tracked them."""

import numpy as np

from ..engine.contours import as_complex
from . import flags
from .settings import SETTINGS
from .similarity import ProfileSimilarity


def flags_of(
    similarity: ProfileSimilarity, confidence: np.ndarray, frame_shape: tuple[int, int]
) -> dict[int, str]:
    touching = _on_the_edge(similarity.contours, frame_shape)
    reasons = {
        flags.SPLITS: _pinched(similarity),
        flags.UNSEEN: similarity.faded & (confidence < SETTINGS.sure),
        flags.LEAVES: touching > touching[similarity.known] + 1,
        flags.BLANK: similarity.blank,
    }
    return flags.by_frame(reasons)


def confidence_of(similarity: ProfileSimilarity, confidence: np.ndarray) -> np.ndarray:
    """A contour is as sure as its border is clear, and less so the further it has strayed from a tracing."""
    points = as_complex(similarity.contours)
    strayed = np.abs(points - points[similarity.known]).mean(axis=1)
    return np.sqrt(confidence) / (1 + (1 - confidence) * strayed / SETTINGS.half_stray_px)


def _on_the_edge(contours: np.ndarray, frame_shape: tuple[int, int]) -> np.ndarray:
    """How many of each contour's points lie on the frame's outermost pixels."""
    x, y = contours.transpose(2, 0, 1)
    return ((np.minimum(x, y) < 0.5) | (x > frame_shape[1] - 1.5) | (y > frame_shape[0] - 1.5)).sum(axis=1)


def _pinched(similarity: ProfileSimilarity) -> np.ndarray:
    """Whether opposite sides of each contour come close, and far closer than on the tracing."""
    points = as_complex(similarity.contours)[:, ::2]
    count = points.shape[1]
    across = (np.arange(count) + np.arange(count // 3, count // 2 + 1)[:, None]) % count
    necks = np.abs(points.take(across, axis=1) - points[:, None]).min(axis=(1, 2))
    necks /= np.sqrt(similarity.areas / np.pi + 1e-9)
    return (necks < SETTINGS.neck) & (necks < necks[similarity.known] / 3)
