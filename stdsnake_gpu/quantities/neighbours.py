"""Neighbouring contours of a pullback err alike, so in a sum one look stands for several of them."""

from collections.abc import Iterable

import numpy as np

from .per_frame import PerFrame

CORRELATION_MM = 1.5  # over this distance, the correlation of the errors that are not common falls to 1/e


def are_near(per_frame: PerFrame, frames: list[int], others: Iterable[int]) -> np.ndarray:
    """Whether each of the frames lies near one of the others."""
    along = per_frame.along[frames]
    places = np.concatenate([[-np.inf], np.sort(per_frame.along[list(others)]), [np.inf]])
    after = np.searchsorted(places, along)
    return np.minimum(places[after] - along, along - places[after - 1]) < CORRELATION_MM


def standing_for_neighbours(per_frame: PerFrame, frames: Iterable[int], seen: Iterable[int]) -> list[int]:
    """Of frames by falling urgency, those that lie near none before them and none that a person has seen."""
    frames, chosen = list(frames), []
    along, is_covered = per_frame.along[frames], are_near(per_frame, frames, seen)
    for row, frame in enumerate(frames):
        if not is_covered[row]:
            is_covered |= np.abs(along - along[row]) < CORRELATION_MM
            chosen.append(frame)
    return chosen
