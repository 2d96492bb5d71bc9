"""The tracking that a run or an edit asks for, from one stored result to the next."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..corrections import retrack_around
from ..measure.calcium import with_calcium
from ..measure.gating import find_gating
from ..measure.thumbnails import Thumbnails
from ..methods import METHODS
from ..results import Result
from ..results.changes import is_tracked
from ..runner import Progress
from ..seeds import Contours, check_seeds
from ..sequence import Sequence, is_pullback
from ..tracking import retrack


class Context(NamedTuple):
    """What an edit needs beside the result."""

    sequence: Sequence
    reader: str | None = None
    progress: Progress = None

    def frames(self, result: Result) -> Sequence:
        """The frames, with the calibration that is in force."""
        return replace(self.sequence, calibration=result.calibration)


def tracked(
    result: Result, context: Context, names: list[str], span: range, thumbnails: Thumbnails
) -> Result:
    """These structures tracked through a span, and a pullback's heartbeat and calcium found."""
    frames = context.sequence.frames
    in_memory = isinstance(frames, np.ndarray)  # tracking then takes them without a copy
    seeds = _checked_seeds(result, names)
    result = retrack(result, frames if in_memory else thumbnails, seeds, span, progress=context.progress)
    result = replace(result, gating=find_gating(result, thumbnails) if is_pullback(result.kind) else None)
    return with_calcium(result, thumbnails)


def filled(result: Result, structure: str, context: Context) -> Result:
    """A structure carried on to the frames within its ends that lack it. No other contour moves."""
    ends, known = result.ends(structure), result.contours.get(structure, {})
    missing = {frame for frame in result.frames if frame in ends and frame not in known}
    return tracked_on(result, {structure: missing}, context) if missing else result


def tracked_on(result: Result, frames: Mapping[str, Container[int]], context: Context) -> Result:
    """Each of these structures tracked on its frames. No other contour moves."""
    seeds = _checked_seeds(
        result, [name for name in result.structures if name in frames or is_tracked(result, name)]
    )
    return retrack(
        result, context.sequence.frames, seeds, result.frames, only=frames, progress=context.progress
    )


def corrected(before: Result, after: Result, structure: str, frame: int, context: Context) -> Result:
    """`after` differs from `before` in one tracing. The span round that is tracked again."""
    if not is_tracked(before, structure) or structure not in after.structures:
        return after
    return retrack_around(after, context.sequence.frames, structure, frame, progress=context.progress)


def _checked_seeds(result: Result, names: list[str]) -> Contours:
    clicks = METHODS[result.method].takes_clicks
    seeds = result.seeds(names, clicks=clicks)
    given = {name: outlines for name, outlines in seeds.items() if outlines or name not in result.modelled}
    roles = result.decisions.roles
    return seeds | (check_seeds(given, result.frames_shape, clicks=clicks, roles=roles) if given else {})
