"""Cross-sections of the left ventricle, as distances along even rays from the middle of the cavity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...engine.rays import angles_of
from ...geometry.batch import radii_about

N_RAYS = 64
ANGLES = angles_of(N_RAYS)
DIRECTIONS = np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)
LEAST_RADIUS_PX = 0.75
_COSINES = (DIRECTIONS @ DIRECTIONS.T).astype(np.float32)
_SECANTS = 1 / np.maximum(_COSINES, 1e-3)


class Rings(NamedTuple):
    """Outlines with one point on each ray. The leading axes are those of the slices, or of the frames."""

    centres: np.ndarray  # (..., 2)
    radii: np.ndarray  # (..., N_RAYS)

    @property
    def points(self) -> np.ndarray:
        return self.centres[..., None, :] + self.radii[..., None] * DIRECTIONS

    def recentred(self) -> "Rings":
        """Nearly the same outlines, each seen from its middle."""
        shift = 2 * self.radii @ DIRECTIONS / N_RAYS
        return Rings(self.centres + shift, np.maximum(self.radii - shift @ DIRECTIONS.T, LEAST_RADIUS_PX))


def radii_of(outlines: Sequence[np.ndarray], centres: np.ndarray) -> np.ndarray:
    """Polygons as radii. One that does not hold its centre counts as a disc of its mean distance from it."""
    radii = radii_about(outlines, centres, ANGLES)
    for row in np.flatnonzero(np.isnan(radii).any(axis=1)).tolist():
        radii[row] = np.linalg.norm(outlines[row] - outlines[row].mean(axis=0), axis=1).mean()
    return radii


def areas(radii: np.ndarray) -> np.ndarray:
    return np.pi * np.square(radii).mean(axis=-1)


def with_area(radii: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.maximum(radii * np.sqrt(np.maximum(wanted, 0) / areas(radii))[..., None], LEAST_RADIUS_PX)


def convex(radii: np.ndarray) -> np.ndarray:
    """The convex hulls, which bridge the papillary muscles."""
    support = (radii[..., None, :].astype(np.float32) * _COSINES).max(axis=-1)
    return (support[..., None, :] * _SECANTS).min(axis=-1).astype(float)


def smoothed(values: np.ndarray, harmonics: float) -> np.ndarray:
    """Values on the rays, without the detail that is finer than so many waves round the ring."""
    kept = 1 / (1 + (np.arange(N_RAYS // 2 + 1) / harmonics) ** 6)
    return np.fft.irfft(np.fft.rfft(values) * kept, N_RAYS)


def between(known: Sequence[int], values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Rows for the `wanted` slices, from those of the `known` ones: linear between them, and level beyond."""
    weights = np.array([np.interp(wanted, known, row) for row in np.eye(len(known))])
    return np.tensordot(weights, values, (0, 0))
