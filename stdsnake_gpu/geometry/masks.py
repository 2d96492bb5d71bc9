"""From shapes to pixels and back. A pixel belongs to a shape if its centre is inside."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from . import polygons
from .shape import Shape

SLACK_PX = 0.45  # a smoothed border stays this near the staircase, and so clear of every pixel's centre
SMOOTHING_POINTS, SMOOTHING_ROUNDS = 2.5, 4
SMALL_MASK_POINTS = 64  # of the border, so a radius of about 8 pixels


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


def fill(shape: Shape | np.ndarray, size: tuple[int, int]) -> Patch:
    """The pixels of a frame (height, width) inside a shape or a ring. Two that share an edge share none."""
    rings = Shape.of(shape).rings
    x, y = np.concatenate(rings).T
    next_x, next_y = np.concatenate([part for ring in rings for part in (ring[1:], ring[:1])]).T
    left, right = np.ceil([x.min(), x.max()]).clip(0, size[1]).astype(int).tolist()
    first, last = np.ceil([np.minimum(y, next_y), np.maximum(y, next_y)]).clip(0, size[0]).astype(int)
    top, bottom, counts = int(first.min()), int(last.max()), last - first
    edge = np.repeat(np.arange(len(x)), counts)
    row = np.arange(len(edge)) + (last - counts.cumsum())[edge]
    crossing = x[edge] + (row - y[edge]) * (next_x - x)[edge] / (next_y - y)[edge]
    height, width = bottom - top, right - left
    switches = np.sort((row - top) * width + np.ceil(crossing).clip(left, right).astype(int) - left)
    runs = np.diff(np.concatenate([[0], switches, [height * width]]))
    inside = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    return Patch(slice(top, bottom), slice(left, right), inside.reshape(height, width))


def fill_stack(shapes: Mapping[int, Shape | np.ndarray], size: tuple[int, int, int]) -> np.ndarray:
    """A boolean array (n_frames, height, width), from the shape or ring on each frame that has one."""
    stack = np.zeros(size, bool)
    for frame, shape in shapes.items():
        rows, columns, inside = fill(shape, size[1:])
        stack[frame, rows, columns] = inside
    return stack


def trace(image: np.ndarray) -> Shape | None:
    """The shape of what is true, or above zero, in an image (height, width); None if nothing is.

    Filling the shape gives the same pixels back, and pixels that touch at a corner are one piece.
    A boolean mask gets smooth borders that enclose exactly as much area as it has pixels. A float
    image, such as a signed distance or logits, gets borders where it crosses zero between pixels.
    """
    rings = outlines(image)
    if image.dtype.kind != "f":
        rings = [smoothed(polygons.canonical(ring)) for ring in rings]
    return Shape.from_rings(rings) if rings else None


def trace_stack(images: np.ndarray) -> dict[int, Shape]:
    """`trace` on each frame of (n_frames, height, width). Empty frames have no entry."""
    return {frame: shape for frame, image in enumerate(images) if (shape := trace(image))}


def outlines(image: np.ndarray) -> list[np.ndarray]:
    """Every border of what is above zero: with a positive signed area for a piece, negative for a hole.

    In a boolean mask they run half way between the centres inside and those outside.
    """
    from skimage.measure import find_contours

    inside = image if image.dtype == bool else image > 0
    if not len(rows := np.flatnonzero(inside.any(axis=1))):
        return []
    columns = np.flatnonzero(inside[rows[0] : rows[-1] + 1].any(axis=0))
    top, left = max(rows[0] - 1, 0), max(columns[0] - 1, 0)
    box = np.s_[top : rows[-1] + 2, left : columns[-1] + 2]
    # No value may be zero, or a border would run through a pixel's centre.
    sizes = np.abs(image[box], dtype=float).clip(1e-3, 1e3) if image.dtype.kind == "f" else np.ones(1)
    values = np.empty(np.add(inside[box].shape, 2))
    values[1:-1, 1:-1] = np.where(inside[box], sizes, -sizes)
    values[[0, -1], 1:-1] = -np.abs(values[[1, -2], 1:-1])  # closes a border along the frame's edge
    values[:, [0, -1]] = -np.abs(values[:, [1, -2]])
    borders = find_contours(values, 0, fully_connected="high")
    return [border[:-1, ::-1] + (left - 1, top - 1) for border in borders]


def smoothed(border: np.ndarray) -> np.ndarray:
    """A piece's border from `outlines` of a boolean mask, without the steps that add 5 % to it.

    Each point slides between the two pixel centres that it parts, so the outline still holds
    the same pixels. Its area becomes their count.
    """
    middles = border @ np.array([1, 1j])
    outwards = -1j * _chords(middles)
    axes = np.where(
        border[:, 0] != np.rint(border[:, 0]), np.sign(outwards.real), 1j * np.sign(outwards.imag)
    )
    blur = np.exp(-2 * (np.pi * SMOOTHING_POINTS * np.fft.fftfreq(len(border))) ** 2)
    response = 1 - (1 - blur) * np.square(1 - blur)  # a plain blur would shrink every bend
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
        if abs(lack) < 1e-10:
            break
        free = shifts * np.sign(lack) < SLACK_PX
        shifts = (shifts + free * lack / gains[free].sum()).clip(-SLACK_PX, SLACK_PX)
    return (middles + shifts * axes)[:, None].view(float)


def standard_border(ring: np.ndarray) -> np.ndarray:
    """One ring for a mask, whether it comes from `trace` or from marching squares. Other rings are kept.

    That is the staircase, unless the mask is so small that its steps cut off a noticeable share of it.
    """
    if not any(coordinate.is_integer() for coordinate in ring[0].tolist()):
        return ring
    below = np.floor(ring)
    slides = ring != below  # in both, each point lies on the line between two pixel centres
    staircase = below + slides / 2
    along_x, along_y = np.abs(np.concatenate([staircase[1:], staircase[:1]]) - staircase).T
    if not ((slides[:, 0] != slides[:, 1]) & (along_x + along_y == 1)).all():
        return ring
    return staircase if len(ring) > SMALL_MASK_POINTS else smoothed(polygons.canonical(staircase))


def _chords(points: np.ndarray) -> np.ndarray:
    """From the point before each to the one after."""
    wrapped = np.concatenate([points[-1:], points, points[:1]])
    return wrapped[2:] - wrapped[:-2]
