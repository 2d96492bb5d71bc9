"""From outlines to pixels and back. A pixel belongs to an outline if its centre is inside."""

from typing import NamedTuple

import numpy as np

from . import polygons

SLACK_PX = 0.45  # a smoothed border stays this near the staircase, and so clear of every pixel's centre
SMOOTHING_POINTS, SMOOTHING_ROUNDS = 2.5, 4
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
    return [points[loop] for loop in _loops(np.searchsorted(sides, following).tolist())]


def smoothed(border: np.ndarray) -> np.ndarray:
    """A piece's border from `outlines`, without the steps that make it 5 % too long.

    Each point slides between the two pixel centres that it parts, so the outline still holds
    the same pixels. Its area becomes their count.
    """
    middles = border @ np.array([1, 1j])
    outwards = -1j * _chords(middles)
    axes = np.where(border[:, 0] % 1, np.sign(outwards.real), 1j * np.sign(outwards.imag))
    blur = np.exp(-2 * (np.pi * SMOOTHING_POINTS * np.fft.fftfreq(len(border))) ** 2)
    response = 1 - (1 - blur) ** 3  # a plain blur would shrink every bend
    count, shifts = polygons.area(border) + 0.5 + 1e-9, np.zeros(len(border))
    for _ in range(SMOOTHING_ROUNDS):
        curve = np.fft.ifft(np.fft.fft(middles + shifts * axes) * response)
        normals = (-1j * _chords(curve)).conj()
        facing = np.maximum((axes * normals).real, np.abs(normals) / 4 + 1e-9)
        shifts = (((curve - middles) * normals).real / facing).clip(-SLACK_PX, SLACK_PX)
    for _ in range(SMOOTHING_ROUNDS):  # Newton's method, on the points that have room to move
        points = middles + shifts * axes
        gains = (axes.conj() * -1j * _chords(points)).real / 2
        lack = count - (points.conj() * _chords(points)).imag.sum() / 4
        free = shifts * np.sign(lack) < SLACK_PX
        shifts = (shifts + free * lack / gains[free].sum()).clip(-SLACK_PX, SLACK_PX)
    return (middles + shifts * axes)[:, None].view(float)


def _chords(points: np.ndarray) -> np.ndarray:
    """From the point before each to the one after."""
    wrapped = np.concatenate([points[-1:], points, points[:1]])
    return wrapped[2:] - wrapped[:-2]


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
