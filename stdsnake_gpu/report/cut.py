"""The report's longitudinal cut: one column of each frame, and the places where the borders cross it."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ..geometry.batch import Outlines
from ..geometry.shape import Shape
from ..measure.per_frame import valid_frames
from ..measure.thumbnails import Overview
from ..results import Result
from .drawing import data_address, margin_px, shaded, window_of

MOST_ROWS, LEAST_SIZE = 480, (600, 240)


class Cut(NamedTuple):
    column: int
    frames: range
    rows: int  # of pixels, from the top edge to the bottom
    picture: str | None
    borders: dict[str, np.ndarray]  # (n_lines, len(frames)), from 0 to 1 or NaN; the upper and lower first


def longitudinal_cut(result: Result, frames: Any | None, band: Overview) -> Cut:
    """A single column can show no burned-in text, and it is cropped to the borders too.

    The `frames` are decoded if the `band` does not hold the column. Without them there is no picture.
    """
    numbers, outlines = band.numbers, {}
    for name, contours in result.contours.items():
        if shown := [frame for frame in valid_frames(result, name) if frame in numbers]:
            places = [numbers.index(frame) for frame in shown]
            outlines[name] = places, Outlines([contours[frame] for frame in shown], (1, 1))
    column = _column(result, [batch for _, batch in outlines.values()], band.columns)
    borders = {name: np.full((2, len(numbers)), np.nan) for name in outlines}
    for name, (places, batch) in outlines.items():
        borders[name][:, places] = _crossings(batch, column)
        several = {place for place in places if numbers[place] in result.other_rings.get(name, ())}
        shapes = {place: result.shape(name, numbers[place]).without_specks() for place in several}
        borders[name] = _with_other_rings(borders[name], shapes, column)

    known = np.concatenate([[], *(rows[np.isfinite(rows)] for rows in borders.values())])
    if not len(known):
        return Cut(column, numbers, 0, None, {})
    margin = margin_px(np.ptp(known), result.source)
    top, stop = max(int(known.min() - margin), 0), min(int(known.max() + margin) + 1, result.source.height)
    picture = None
    if frames is not None and stop > top + 1:
        band = band if column in band.columns else Overview(frames, numbers, range(column, column + 1))
        grey = band.filled().cut((column, top - 0.5), (column, stop - 0.5))
        size = max(len(numbers), LEAST_SIZE[0]), min(max(len(grey), LEAST_SIZE[1]), MOST_ROWS)
        row = np.arange(top, stop)[:, None]
        inside = np.any([(upper < row) & (row < lower) for upper, lower, *_ in borders.values()], axis=0)
        window = window_of(grey[::2, ::2], grey[inside] if result.kind == "volume" else None)
        picture = data_address(shaded(grey, window).resize(size, Image.Resampling.BICUBIC))
    height = max(stop - top, 1)
    shares = {name: (rows - top + 0.5) / height for name, rows in borders.items()}
    return Cut(column, numbers, height, picture, shares)


def _column(result: Result, outlines: list[Outlines], at_hand: range) -> int:
    """Through the catheter, or else where most outlines are crossed near their middle."""
    if disc := result.settings.catheter:
        # Just off its centre, where scanners draw their scale.
        wanted = int(np.clip(round(disc.x + disc.radius / 5), 0, result.source.width - 1))
        nearest = int(np.clip(wanted, at_hand[0], at_hand[-1]))
        return nearest if abs(nearest - disc.x) <= disc.radius else wanted
    columns = np.arange(result.source.width)
    worth = np.zeros(len(columns))
    for batch in outlines:
        left, right = (edge[:, None] for edge in batch.extremes(batch.points.real))
        worth += (((columns - left) * (right - columns)).clip(0) ** 0.25).sum(axis=0)
    nearest = at_hand[int(worth[at_hand.start : at_hand.stop].argmax())]
    return nearest if worth[nearest] >= 0.8 * worth.max() else int(worth.argmax())


def _with_other_rings(lines: np.ndarray, shapes: dict[int, Shape], column: int) -> np.ndarray:
    """The upper and the lower line round all pieces, and more lines for the borders between those two."""
    inner: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.full(lines.shape[1], np.nan))
    for place, shape in shapes.items():
        rows = np.sort(_edge_crossings(Outlines(shape.rings, (1, 1)), column))
        if len(rows := rows[~np.isnan(rows)]):
            lines[:, place] = rows[0], rows[-1]
            for index, row in enumerate(rows[1:-1]):  # a line ends where the number of borders changes
                inner[len(rows), index][place] = row
    return np.vstack([lines, *inner.values()])


def _crossings(outlines: Outlines, column: int) -> np.ndarray:
    rows = _edge_crossings(outlines, column)
    return np.array([extreme.reduceat(rows, outlines.starts) for extreme in (np.fmin, np.fmax)])


def _edge_crossings(outlines: Outlines, column: int) -> np.ndarray:
    """The row at which each edge crosses the column, or NaN."""
    start = outlines.points - column
    end = outlines.following(start)
    crosses = (start.real > 0) != (end.real > 0)
    return start.imag + (end - start).imag * start.real / np.where(crosses, (start - end).real, np.nan)
