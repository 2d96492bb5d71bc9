"""One column of pixels from each frame, with the places where the borders cross it."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from ..geometry.batch import Outlines
from ..measure.per_frame import valid_frames
from ..measure.thumbnails import Thumbnails
from ..results.result import Result
from .drawing import data_address, margin_px, shaded, window_of

MOST_ROWS, LEAST_SIZE = 480, (600, 240)


class Cut(NamedTuple):
    column: int
    frames: range
    rows: int  # of pixels, from the top edge to the bottom
    picture: str | None
    borders: dict[str, np.ndarray]  # (2, len(frames)): the upper and the lower, from 0 to 1; or NaN


def longitudinal_cut(result: Result, thumbnails: Thumbnails, with_picture: bool) -> Cut:
    """A single column can show no burned-in text, and it is cropped to the borders too."""
    frames, outlines = thumbnails.cut_frames, {}
    for name, contours in result.contours.items():
        if shown := [frame for frame in valid_frames(result, name) if frame in frames]:
            places = [frames.index(frame) for frame in shown]
            outlines[name] = places, Outlines([contours[frame] for frame in shown], (1, 1))
    column = _column(result, [own for _, own in outlines.values()], thumbnails.columns)
    borders = {name: np.full((2, len(frames)), np.nan) for name in outlines}
    for name, (places, own) in outlines.items():
        borders[name][:, places] = _crossings(own, column)

    known = np.concatenate([[], *(own[np.isfinite(own)] for own in borders.values())])
    if not len(known):
        return Cut(column, frames, 0, None, {})
    margin = margin_px(np.ptp(known), result.source)
    top, stop = max(int(known.min() - margin), 0), min(int(known.max() + margin) + 1, result.source.height)
    picture = None
    if with_picture and stop > top:
        grey = thumbnails.cut(column)[top:stop]
        size = max(len(frames), LEAST_SIZE[0]), min(max(len(grey), LEAST_SIZE[1]), MOST_ROWS)
        row = np.arange(top, stop)[:, None]
        inside = np.any([(upper < row) & (row < lower) for upper, lower in borders.values()], axis=0)
        window = window_of(grey[::2, ::2], grey[inside] if result.settings.kind == "volume" else None)
        picture = data_address(shaded(grey, window).resize(size, Image.Resampling.BICUBIC))
    rows = max(stop - top, 1)
    return Cut(
        column, frames, rows, picture, {name: (own - top + 0.5) / rows for name, own in borders.items()}
    )


def _column(result: Result, outlines: list[Outlines], columns: range) -> int:
    """Through the catheter, or else where most outlines are crossed near their middle."""
    if disc := result.settings.catheter:
        # Just off its centre, where scanners draw their scale.
        return int(np.clip(round(disc.x + disc.radius / 5), columns[0], columns[-1]))
    worth = np.zeros(len(columns))
    for own in outlines:
        left, right = (edge[:, None] for edge in own.extremes(own.points.real))
        worth += (((columns - left) * (right - columns)).clip(0) ** 0.25).sum(axis=0)
    return columns[int(worth.argmax())]


def _crossings(outlines: Outlines, column: int) -> np.ndarray:
    start = outlines.points - column
    end = outlines.following(start)
    crosses = (start.real > 0) != (end.real > 0)
    rows = start.imag + (end - start).imag * start.real / np.where(crosses, (start - end).real, np.nan)
    return np.array([pick.reduceat(rows, outlines.starts) for pick in (np.fmin, np.fmax)])
