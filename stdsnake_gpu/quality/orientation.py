"""Notices another segmenter's outlines that are mirrored, turned or in reverse order.

An array has no place in the patient, so only the frames can tell: a border lies where the grey is steepest.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import to_numpy
from ..geometry import polygons
from ..geometry.shape import Shape

MOST_OUTLINES = 32  # that are tried
LEAST_OUTLINES = 8  # fewer may fit elsewhere by chance
LEAST_AREA_PX2 = 30  # a smaller outline has too few pixels round it
SECTORS = 16  # arcs of an outline, along each of which the grey is averaged
SECTOR_RAYS = 8
REACH = 10  # steps to each side of an outline
STEPS_A_RADIUS = 36
LEAST_STEP_PX = 0.7
SLOPE_STEPS = 4  # over which a slope is taken
BIAS_STEPS = 2  # by which a segmenter may draw steadily inside or outside a border
LEAST_GAIN = 0.25  # in fit, which is 0 by chance and 1 at best; real outlines mostly have 0.3 to 0.9


class Arrangement(NamedTuple):
    transposed: bool
    mirrored_x: bool
    mirrored_y: bool
    reversed: bool

    def __str__(self) -> str:
        words = "with x and y swapped", "mirrored left to right", "mirrored top to bottom", "in reverse order"
        return " and ".join(text for text, holds in zip(words, self, strict=True) if holds)

    def frame(self, frame: int, slices: int) -> int:
        """A heart's slices are reversed within each phase."""
        return frame + slices - 1 - 2 * (frame % slices) if self.reversed else frame

    def points(self, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        points = points[..., ::-1] if self.transposed else points
        return np.where([self.mirrored_x, self.mirrored_y], np.subtract(size[::-1], 1) - points, points)


def better_arrangement(
    shapes: Mapping[str, Mapping[int, Shape]], frames: Any, slices: int | None
) -> Arrangement | None:
    """One in which the outlines clearly fit the frames (n, height, width), if they do not as they are."""
    outlines = [
        (frame, shape.outline)
        for by_frame in shapes.values()
        for frame, shape in by_frame.items()
        if polygons.area(shape.outline) >= LEAST_AREA_PX2
    ]
    if len(outlines) < LEAST_OUTLINES:
        return None
    count, size = len(frames), frames.shape[1:]
    ways = list(_arrangements(is_square=size[0] == size[1]))
    ranks = []
    for place in np.unique(np.linspace(0, len(outlines) - 1, MOST_OUTLINES).astype(int)):
        frame, outline = outlines[place]
        numbers, rays = [way.frame(frame, slices or count) for way in ways], _rays(outline)
        images = {number: to_numpy(frames[number : number + 1])[0] for number in set(numbers)}
        ranks.append(
            [_ranks(images[n], way.points(rays, size)) for n, way in zip(numbers, ways, strict=True)]
        )
    middle = REACH - SLOPE_STEPS // 2
    fits = np.mean(ranks, axis=0)[:, middle - BIAS_STEPS : middle + BIAS_STEPS + 1].max(axis=1)
    return ways[fits.argmax()] if fits.max() > max(fits[0], 0) + LEAST_GAIN else None


def _arrangements(is_square: bool) -> Iterator[Arrangement]:
    """The first leaves all as it is."""
    every = map(Arrangement._make, product((False, True), repeat=len(Arrangement._fields)))
    return (way for way in every if is_square or not way.transposed)


def _rays(outline: np.ndarray) -> np.ndarray:
    """Points (rays, steps, 2) across an outline, from inside to outside."""
    step = max(np.sqrt(polygons.area(outline) / np.pi) / STEPS_A_RADIUS, LEAST_STEP_PX)
    ring = polygons.resample(polygons.canonical(outline), SECTORS * SECTOR_RAYS) @ np.array([1, 1j])
    outwards = np.exp(1j * np.angle(np.roll(ring, -2) - np.roll(ring, 2))) / 1j
    points = ring[:, None] + outwards[:, None] * step * np.arange(-REACH, REACH + 1)
    return np.stack([points.real, points.imag], axis=-1)


def _ranks(image: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """How steep the grey is at each step, from -1 for the flattest of every sector to 1 for the steepest."""
    from scipy.ndimage import map_coordinates

    grey = map_coordinates(image.astype(np.float32), rays.T[::-1], order=1, mode="nearest")
    grey = np.nan_to_num(grey).reshape(-1, SECTORS, SECTOR_RAYS).mean(axis=2)
    slopes = np.abs(grey[SLOPE_STEPS:] - grey[:-SLOPE_STEPS])
    return np.sign(slopes[:, None] - slopes).mean(axis=(1, 2))
