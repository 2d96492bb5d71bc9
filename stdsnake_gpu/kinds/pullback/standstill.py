"""Finds where a recording starts before the pullback's motor, or runs on after it has stopped.

The heart goes on moving a catheter at rest, but every beat then shows the same place. So each beat is summed
up by the mean size and place of its borders. The catheter is at rest over a run of beats that hardly differ,
and are all more alike than two neighbouring beats usually are in the rest of the pullback.
"""

from itertools import pairwise

import numpy as np

from ...geometry.batch import Outlines
from ...results import Frames, Record
from .positions import not_vessel

LEAST_STILL_BEATS = 5  # a moving catheter can show four that are much alike
LEAST_MOVING_BEATS = 4  # to tell how much the vessel usually changes
STILL_SHARE = 0.6  # of that usual change
WIDEST_DRIFT = 0.03  # of the vessel's radius; five beats of real, moving vessel differed by 0.048 at least
FRAMES_A_BEAT = 16  # more add nothing to a beat's mean


def moving_frames(result: Record, end_diastolic: list[int]) -> Frames | None:
    """The frames between the motor's start and its stop, or None if it runs throughout."""
    if not result.contours.get(result.structure_with("lumen") or ""):
        return None  # an EEM may stay the same for millimetres
    tracked = (result.contours.get(result.structure_with(role) or "") for role in ("lumen", "eem"))
    borders = [contours for contours in tracked if contours]
    beats = [range(*ends, -(-(ends[1] - ends[0]) // FRAMES_A_BEAT)) for ends in pairwise(end_diastolic)]
    usable = set(result.frames).intersection(*borders).difference(not_vessel(result))
    beats = [beat for beat in beats if usable.issuperset(beat)]
    if len(beats) < LEAST_STILL_BEATS + LEAST_MOVING_BEATS:
        return None
    means = np.hstack([_beat_means(contours, beats) for contours in borders])
    before = _still_beats(means)
    after = _still_beats(means[max(before - 1, 0) :][::-1])
    if not before and not after:
        return None
    return Frames(  # the motor starts during the last beat that looks still, and stops during the first
        first=beats[before - 1].start if before else 0,
        last=beats[-after].stop if after else result.source.frames - 1,
    )


def _beat_means(contours: dict[int, np.ndarray], beats: list[range]) -> np.ndarray:
    """A border's mean radius and centroid in each beat, as (n_beats, 3) in pixels."""
    outlines = Outlines([contours[frame] for beat in beats for frame in beat], (1.0, 1.0))
    values = np.column_stack([np.sqrt(outlines.area / np.pi), outlines.centroid.real, outlines.centroid.imag])
    counts = np.array([len(beat) for beat in beats])
    return np.add.reduceat(values, counts.cumsum() - counts) / counts[:, None]


def _still_beats(means: np.ndarray) -> int:
    """How many beats at the start show one place."""
    steps = np.linalg.norm(np.diff(means, axis=0), axis=1)
    still, spread, widest = 0, 0.0, WIDEST_DRIFT * means[0, ::3].max()
    for count in range(2, len(means) - LEAST_MOVING_BEATS + 1):
        spread = max(spread, np.linalg.norm(means[:count] - means[count - 1], axis=1).max())
        if spread >= widest:
            break
        if count >= LEAST_STILL_BEATS and spread < STILL_SHARE * np.median(steps[count - 1 :]):
            still = count
    return still
