"""Finds the left ventricle's long axis and its size, anywhere in the images.

From a grid of points, rays tell which way the cavity lies. Each point moves there, and is asked again.
The place on which several slices agree is then followed to the base and to the apex.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...engine.frame_source import FrameSource
from ...engine.job import Tracings
from ...geometry import polygons
from ...models.hearts import ENDO, EPI, HAS_RIGHT, MEETS_LEFT
from ...models.model import Model
from ...models.network import Network, sigmoid
from .reading import Readings, read

SEARCHED_SLICES = 4, 8  # the fewest and the most; between them, a third of the stack
GUESSED_RADII = 0.09, 0.2  # of the ventricle, as shares of the image's side; each covers a factor of 2.5
GRID_SPACING = 2.2  # in those radii
KEPT_POINTS = 48, 32, 24, 24  # after each move, those that see most of a cavity
USUAL_WIDTH = {"epi": 0.9, "endo": 0.65}  # of each border at mid-height, in the ventricle's largest radii
AGREEING = 0.7  # slices agree on a middle if they put it no farther apart than this, in radii
LOGITS_A_SHIFT = 3.0  # another breath-hold can shift a slice by a radius, but it must then be this sure
BLURRED = 0.1  # the spread of the borders, in radii, that halves a slice's likeness to a ventricle
CLEAR_LIKENESS = 0.75  # of the better slices of a real heart, as a rule
LEAST_LIKENESS = 0.5  # halfway from that to a bone's or a vessel's
LEAST_IF_TRACED = 0.25  # a person has said that it is a heart, so it needs no right ventricle
BETTER_SHARE = 1 / 3  # of the slices; the others may be atrium, apex or beyond the heart


class Axis(NamedTuple):
    centres: np.ndarray  # x + iy on each slice
    radius_px: float  # the ventricle's largest outer radius


class Located(NamedTuple):
    axis: Axis
    is_known: bool  # whether it is like the hearts that the model knows
    is_negative: bool  # whether blood is dark


class _Start(NamedTuple):
    """An image that shows the left ventricle."""

    frame: int
    centre: complex
    radius_px: float


def find_heart(source: FrameSource, model: Model, n_slices: int, tracings: Mapping[str, Tracings]) -> Located:
    """Only a study that has tracings is also tried as one with dark blood."""
    source.hold()
    tried, is_traced = [], any(tracings.values())
    for is_negative in (False, True) if is_traced else (False,):
        net = model.network(source.backend, is_negative=is_negative)
        start = _largest_tracing(tracings) or _search(source, net, n_slices)
        axis, likeness = _followed(source, net, n_slices, _at_its_fullest(source, net, n_slices, start))
        tried.append((likeness, axis, is_negative))
        if likeness >= CLEAR_LIKENESS:
            break
    likeness, axis, is_negative = max(tried, key=lambda outcome: outcome[0])
    is_known = likeness >= (LEAST_IF_TRACED if is_traced else LEAST_LIKENESS)
    return Located(axis, is_known, is_negative) if is_known else Located(tried[0][1], False, False)


def _largest_tracing(tracings: Mapping[str, Tracings]) -> _Start | None:
    starts = [
        _Start(frame, complex(*polygons.centroid(ring)), (polygons.area(ring) / np.pi) ** 0.5 / width)
        for role, width in USUAL_WIDTH.items()
        for frame, ring in tracings.get(role, {}).items()
    ]
    return max(starts, key=lambda start: start.radius_px, default=None)


def _search(source: FrameSource, net: Network, n_slices: int) -> _Start:
    """Among the slices of the first phase."""
    shares = np.linspace(0, 1, np.clip(n_slices // 3, *SEARCHED_SLICES) + 2)[1:-1]
    searched = np.unique((shares * n_slices).astype(int))
    centres, radii = (np.tile(values, len(searched)) for values in _grid(source.frame_shape))
    slices = np.repeat(searched, len(centres) // len(searched))
    for count in KEPT_POINTS:
        readings = read(source, net, slices, centres, radii)
        seen = readings.meets_left().mean(axis=1)
        radii = radii * (_outer_radii(readings) / USUAL_WIDTH["epi"] / radii).clip(0.6, 1.6) ** seen
        kept = np.argsort(-seen, kind="stable")[:count]
        slices, centres, radii = slices[kept], readings.middles()[kept], radii[kept]
    likeness = _likeness(read(source, net, slices, centres, radii))
    agree = np.abs(centres[:, None] - centres) < AGREEING * radii[:, None]
    # Squared, so that a vessel on many slices does not outvote a heart on a few.
    support = sum((agree * likeness**2 * (slices == z)).max(axis=1) for z in searched)
    best = np.argmax(support + likeness)
    return _Start(int(slices[best]), complex(centres[best]), float(radii[best]))


def _at_its_fullest(source: FrameSource, net: Network, n_slices: int, start: _Start) -> _Start:
    """The same slice in diastole, when the ventricle is longest and widest. A cine may begin at any phase."""
    frames = np.arange(start.frame % n_slices, source.count, n_slices)
    readings = read(source, net, frames, np.array(start.centre), start.radius_px)
    areas = (readings.meets_left() * readings.radii[:, ENDO] ** 2).mean(axis=1)
    return start._replace(frame=int(frames[np.argmax(areas * ~readings.is_blank)]))


def _followed(source: FrameSource, net: Network, n_slices: int, start: _Start) -> tuple[Axis, float]:
    """From one image through the other slices of its phase. Also gives the better slices' likeness."""
    first, radius_px = start.frame % n_slices, start.radius_px
    centres, widths, likeness = np.full(n_slices, start.centre), np.zeros(n_slices), np.zeros(n_slices)
    for distance in range(max(first + 1, n_slices - first)):
        slices = np.array([z for z in sorted({first - distance, first + distance}) if 0 <= z < n_slices])
        before = moved = centres[slices + np.sign(first - slices)]
        for _ in range(3):
            readings = read(source, net, start.frame - first + slices, moved, radius_px)
            moved = readings.middles()
        logits = readings.findings[:, MEETS_LEFT].mean(axis=1)
        is_sure = logits > LOGITS_A_SHIFT * np.abs(moved - before) / radius_px
        centres[slices] = np.where(is_sure, moved, before)
        widths[slices], likeness[slices] = is_sure * _outer_radii(readings), is_sure * _likeness(readings)
        radius_px = max(radius_px, widths.max())  # the start may be near the apex
    better = np.sort(likeness)[-max(round(BETTER_SHARE * n_slices), 1) :]
    return Axis(centres, widths.max() or radius_px), float(better.mean())


def _outer_radii(readings: Readings) -> np.ndarray:
    return readings.radii[..., EPI, :].mean(axis=-1)


def _likeness(readings: Readings) -> np.ndarray:
    """From 0 to 1: how surely a view shows a left ventricle, with sharp borders and a right one beside it."""
    blur = readings.spreads[..., : EPI + 1, :].mean(axis=(-2, -1)) / _outer_radii(readings)
    has_right = sigmoid(readings.findings[..., HAS_RIGHT, :].mean(axis=-1))
    return readings.meets_left().mean(axis=-1) * (1 + 2 * has_right) / 3 / (1 + (blur / BLURRED) ** 2)


def _grid(frame_shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The points from which the search starts, and the radius that each expects."""
    points, radii = [], []
    for radius in np.array(GUESSED_RADII) * np.prod(frame_shape) ** 0.5:
        counts = np.ceil(np.array(frame_shape) / (GRID_SPACING * radius)).astype(int)
        ys, xs = ((np.arange(n) + 0.5) * side / n for n, side in zip(counts, frame_shape, strict=True))
        points += (xs + 1j * ys[:, None]).ravel().tolist()
        radii += [radius] * counts.prod()
    return np.array(points), np.array(radii)
