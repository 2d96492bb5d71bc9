"""Fans of rays, as `Backend.unroll` takes them."""

import numpy as np

RAW_TONE = np.array([[0, 1, np.inf, 0, 0]], np.float32)  # channel 0 keeps the grey values as they are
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
