"""From outlines to pixels and back. A pixel belongs to an outline if its centre is inside."""

from typing import NamedTuple

import numpy as np

# A step along each side of a pixel, clockwise on a screen from the top side, and that side's middle.
_STEPS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
_MIDDLES = np.array([[0, -0.5], [0.5, 0], [0, 0.5], [-0.5, 0]])


class Patch(NamedTuple):
    """The part of a mask that holds all of its pixels."""

    rows: slice
    columns: slice
    inside: np.ndarray

    def overlaps(self, other: "Patch") -> bool:
        return bool((self._within(other) & other._within(self)).any())

    def _within(self, other: "Patch") -> np.ndarray:
        rows, columns = (
            slice(max(theirs.start - ours.start, 0), max(theirs.stop - ours.start, 0))
            for ours, theirs in ((self.rows, other.rows), (self.columns, other.columns))
        )
        return self.inside[rows, columns]


def fill(points: np.ndarray, shape: tuple[int, int]) -> Patch:
    """The pixels of a frame (height, width) inside an outline. Two that share an edge share no pixel."""
    x, y = points.T
    next_x, next_y = np.roll(points, -1, axis=0).T
    left, right = np.ceil([x.min(), x.max()]).clip(0, shape[1]).astype(int).tolist()
    first, last = np.ceil([np.minimum(y, next_y), np.maximum(y, next_y)]).clip(0, shape[0]).astype(int)
    top, bottom, counts = int(first.min()), int(last.max()), last - first
    edge = np.repeat(np.arange(len(points)), counts)
    row = np.arange(len(edge)) + (last - counts.cumsum())[edge]
    crossing = x[edge] + (row - y[edge]) * (next_x - x)[edge] / (next_y - y)[edge]
    height, width = bottom - top, right - left
    switches = np.sort((row - top) * width + np.ceil(crossing).clip(left, right).astype(int) - left)
    runs = np.diff(np.concatenate([[0], switches, [height * width]]))
    inside = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    return Patch(slice(top, bottom), slice(left, right), inside.reshape(height, width))


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Every border of a boolean mask, half way between the centres inside and those outside.

    A piece's border has a positive signed area, and a hole's a negative one. Pixels that touch at
    a corner are one piece.
    """
    width = mask.shape[1] + 2
    padded = np.zeros((mask.shape[0] + 2, width), bool)
    padded[1:-1, 1:-1] = mask
    flat, ahead = padded.ravel(), _STEPS @ [1, width]
    outwards = np.roll(ahead, 1)
    found = []
    for gap, near, far in ((width, 2, 0), (1, 1, 3)):
        before = np.flatnonzero(flat[:-gap] != flat[gap:])
        found.append(np.where(flat[before], 4 * before + near, 4 * (before + gap) + far))
    sides = np.sort(np.concatenate(found))
    pixel, side = np.divmod(sides, 4)
    straight = pixel + ahead[side]
    diagonal = straight + outwards[side]
    following = np.where(flat[straight], 4 * straight + side, 4 * pixel + (side + 1) % 4)
    following = np.where(flat[diagonal], 4 * diagonal + (side - 1) % 4, following)
    points = np.stack([pixel % width, pixel // width], axis=1) - 1 + _MIDDLES[side]
    return [_corners(points[loop]) for loop in _loops(np.searchsorted(sides, following).tolist())]


def _loops(following: list[int]) -> list[list[int]]:
    loops = []
    for place in range(len(following)):
        loop = []
        while (after := following[place]) >= 0:
            loop.append(place)
            following[place], place = -1, after
        if loop:
            loops.append(loop)
    return loops


def _corners(points: np.ndarray) -> np.ndarray:
    steps = np.diff(np.concatenate([points[-1:], points, points[:1]]) @ [1, 1j])
    return points[steps[1:] != steps[:-1]]
