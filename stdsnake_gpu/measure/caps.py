"""Triangles that fill an outline, convex or not."""

import numpy as np


def triangulate(points: np.ndarray) -> np.ndarray:
    """The n − 2 triangles of an outline (n, 2) with positive area, by cutting off one ear at a time."""
    corners, left, triangles = points @ np.array([1, 1j]), np.arange(len(points)), []
    while len(left) > 3:
        ear = _best_ear(corners[left])
        triangles.append(left[[ear - 1, ear, (ear + 1) % len(left)]])
        left = np.delete(left, ear)
    return np.array([*triangles, left])


def _best_ear(corners: np.ndarray) -> int:
    """A convex corner whose triangle holds no other corner, the one with the shortest cut first."""
    before, after = np.roll(corners, 1), np.roll(corners, -1)
    slack = 1e-9 * np.abs(corners - before).max() ** 2
    bends = _side(before, corners, after)
    convex = np.flatnonzero(bends > slack)
    others = np.flatnonzero(bends <= slack)  # only these can lie in an ear
    a, b, c, point = before[convex, None], corners[convex, None], after[convex, None], corners[others]
    held = (_side(a, b, point) >= -slack) & (_side(b, c, point) >= -slack) & (_side(c, a, point) >= -slack)
    ears = convex[~(held & (point != a) & (point != c)).any(axis=1)]
    if not len(ears):  # the outline touches itself; any cut keeps the surface closed
        return int(np.abs(bends).argmin())
    return int(ears[np.abs(after - before)[ears].argmin()])


def _side(start: np.ndarray, end: np.ndarray, point: np.ndarray) -> np.ndarray:
    return ((end - start).conj() * (point - start)).imag
