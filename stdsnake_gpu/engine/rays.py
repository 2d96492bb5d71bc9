"""Fans of rays, as `Backend.unroll` takes them."""

import numpy as np

from ..backends import Backend
from ..backends.layout import Array
from .frame_source import FrameSource

RAW_TONE = np.array([[0, 1, np.inf, 0, 0]], np.float32)  # channel 0 keeps the grey values as they are
RIM_RAYS = 64
_MAX_SAMPLES = 4


def angles_of(n_rays: int) -> np.ndarray:
    """Ray 0 points along +x, and later rays turn towards +y."""
    return np.arange(n_rays) * (2 * np.pi / n_rays)


def fans(centres: np.ndarray, n_rays: int, step_px: float) -> np.ndarray:
    """Rays (n, 4, n_rays) that leave each of centres (n, 2) evenly in all directions."""
    rays = np.empty((len(centres), 4, n_rays), np.float32)
    rays[:, :2] = centres[:, :, None]
    rays[:, 2:] = step_px * np.stack([np.cos(angles_of(n_rays)), np.sin(angles_of(n_rays))])
    return rays


def grid_rays(corner: np.ndarray, cell: np.ndarray, n_columns: int) -> np.ndarray:
    """Rays (1, 4, n_columns) that run down the columns of a grid, from its first cell's centre (x, y)."""
    rays = np.zeros((1, 4, n_columns), np.float32)
    rays[0, 0], rays[0, 1], rays[0, 3] = corner[0] + cell[0] * np.arange(n_columns), corner[1], cell[1]
    return rays


def outline_at(centre: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The polygon with a point on each of the even rays from `centre`, at these distances."""
    angles = angles_of(len(radii))
    return centre + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)


def frame_outline(frame_shape: tuple[int, int]) -> np.ndarray:
    """The polygon round the pixels of a (height, width) frame."""
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * frame_shape[::-1] - 0.5


def samples_for(step_px: float, spacing_px: float) -> tuple[int, int]:
    """Points to average in a cell, along and across the ray, so that fine texture does not alias."""
    along, across = (min(max(round(size), 1), _MAX_SAMPLES) for size in (step_px / 1.5, spacing_px / 2.5))
    return along, across


def normals(backend: Backend, contours: np.ndarray, step_px: float, frame_shape: tuple[int, int]) -> Array:
    """Rays that leave evenly spaced points along each of contours (n, n_rays, 2), outwards."""
    points = np.zeros((len(contours), 4, contours.shape[1]), np.float32)
    points[:, :2] = contours.transpose(0, 2, 1)
    still = backend.xp.zeros(contours.shape[:2], np.float32)
    return backend.advance(backend.asarray(points), still, step_px, frame_shape)


def kept_by_bending(n_rays: int, stiffness: float | np.ndarray) -> np.ndarray:
    """The share of each harmonic that a ring which resists bending keeps: all of its size and place."""
    return 1 / (1 + stiffness * np.maximum(np.arange(n_rays // 2 + 1) ** 2 - 1, 0) ** 2)


def sampled(
    source: FrameSource, numbers: np.ndarray, rays: Array, steps: range, samples: tuple[int, int],
    tones: np.ndarray = RAW_TONE,
) -> np.ndarray:  # fmt: skip
    """Channel 0 of `Backend.unroll` on these frames, on the host. Rays and tones are one, or one for each."""
    backend, parts = source.backend, []
    for first in range(0, len(numbers), source.most_at_once):
        part = slice(first, first + source.most_at_once)
        fan, tone = (whole if len(whole) == 1 else whole[part] for whole in (rays, tones))
        strips = backend.unroll(*source.fetch(numbers[part]), fan, backend.asarray(tone), steps, samples)
        parts.append(backend.to_numpy(strips[:, 0]))
    return np.concatenate(parts)


def rims(
    source: FrameSource, numbers: np.ndarray, contours: np.ndarray, step_px: float, reach: int,
    tones: np.ndarray = RAW_TONE,
) -> np.ndarray:  # fmt: skip
    """The grey values (n, 2 × reach + 1, RIM_RAYS) across contours (n, RIM_RAYS, 2), each on its frame."""
    rays = normals(source.backend, contours, step_px, source.frame_shape)
    return sampled(source, numbers, rays, range(-reach, reach + 1), (samples_for(step_px, 0)[0], 1), tones)
