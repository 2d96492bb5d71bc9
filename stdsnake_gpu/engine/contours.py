"""Arithmetic on one structure's contours, all at once.

Here a contour is a row of complex numbers x + iy, evenly spaced, with a positive signed area.
"""

from collections.abc import Sequence

import numpy as np

from .frame_source import FrameSource

LEAST_RADIUS_PX = 0.5  # a contour is not moved to a smaller one


def as_complex(contours: np.ndarray) -> np.ndarray:
    """A copy of contours (..., n_points, 2) as (..., n_points)."""
    return contours.astype(np.float32, order="C").view(np.complex64)[..., 0]


def chords(contours: np.ndarray, reach: int = 1) -> np.ndarray:
    """From the point `reach` places before each point to the one as far after it."""
    wrapped = np.concatenate([contours[..., -reach:], contours, contours[..., :reach]], axis=-1)
    return wrapped[..., 2 * reach :] - wrapped[..., : -2 * reach]


def areas(contours: np.ndarray) -> np.ndarray:
    centred = contours - contours[..., :1]
    return np.abs((centred.conj() * chords(centred)).imag.sum(axis=-1)) / 4


def outward_normals(contours: np.ndarray) -> np.ndarray:
    along = chords(contours, 2)
    return -1j * along / np.maximum(np.abs(along), 1e-9)


def aligned(contours: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Renumber the points of each of contours (n, n_points), so that they lie nearest to its target's."""
    spectra = np.fft.fft(contours) * np.fft.fft(targets).conj()
    spectra[:, 0] = 0
    offsets, count = np.fft.ifft(spectra).real.argmax(axis=1), contours.shape[1]
    twice = np.concatenate([contours, contours], axis=1)
    return twice.take((offsets + np.arange(0, twice.size, 2 * count))[:, None] + np.arange(count))


def interpolated(contours: np.ndarray, traced: Sequence[int], frames: np.ndarray) -> np.ndarray:
    """The shapes that the `traced` rows alone give these frames, numbered like those frames' contours."""
    place, rows, targets = np.interp(frames, traced, range(len(traced))), contours[traced], contours[frames]
    before = aligned(rows[place.astype(int)], targets)
    if not (share := (place % 1).astype(np.float32)[:, None]).any():
        return before
    return before + share * (aligned(rows[np.ceil(place).astype(int)], targets) - before)


def moved_to(source: FrameSource, contours: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The targets as (n, n_points, 2): in the frame, without loops and evenly spaced again.

    Where a target cannot be made sound, its contour comes back instead.
    """
    backend, moves = source.backend, targets - contours
    rays = backend.asarray(np.stack([contours.real, contours.imag, moves.real, moves.imag], axis=1))
    whole_way = backend.xp.zeros(contours.shape, np.float32) + 1
    moved = backend.advance(rays, whole_way, LEAST_RADIUS_PX, source.frame_shape)
    return backend.to_numpy(moved)[:, :2].transpose(0, 2, 1)
