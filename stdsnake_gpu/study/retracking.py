"""Tracking, from one result to the next."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..corrections import correct
from ..engine.job import Catheter
from ..measure.gating import find_gating
from ..measure.thumbnails import Thumbnails
from ..methods import METHODS
from ..results.result import Disc, Frames, Result, Work
from ..seeds import Contours
from ..sequence import Sequence, is_pullback
from ..tracking import Tracking, track
from ..version import VERSION
from .outlines import is_tracked, with_tracking


class Context(NamedTuple):
    """What an edit needs beside the result."""

    sequence: Sequence
    reader: str | None = None
    progress: Callable[[float], None] | None = None

    def frames(self, result: Result) -> Sequence:
        """The frames, with the calibration that is in force."""
        return replace(self.sequence, calibration=result.calibration)


def seeds_of(work: Work, names: Iterable[str], method: str) -> Contours:
    """A stored click stops no method that has tracings to start from."""
    seeds = {}
    for name in names:
        traced = work.tracings.get(name, {})
        clicks = work.clicks.get(name, {}) if METHODS[method].takes_clicks or not traced else {}
        points = {frame: [point] for frame, point in clicks.items()} | {
            f: t.points for f, t in traced.items()
        }
        seeds[name] = {frame: np.array(points[frame]) for frame in sorted(points)}
    return seeds


def tracked(
    result: Result, context: Context, names: list[str], span: range, thumbnails: Thumbnails
) -> Result:
    """These structures tracked through a span, and a pullback's heartbeat found."""
    frames = context.sequence.frames
    in_memory = isinstance(frames, np.ndarray)  # tracking then takes them without a copy
    tracking = _track(
        result, Sequence(frames if in_memory else thumbnails, result.calibration), names, span, context
    )
    disc = tracking.catheter and Disc(**tracking.catheter._asdict())
    covered = Frames(first=span[0], last=span[-1])
    settings = result.settings.model_copy(update={"frames": covered, "catheter": disc})
    result = with_tracking(result, tracking, lambda name, frame: frame in span).model_copy(
        update={"settings": settings, "version": VERSION, "backend": tracking.backend}
    )
    gating = find_gating(result, thumbnails) if is_pullback(settings.kind) else None
    return result.model_copy(update={"gating": gating})


def filled(result: Result, structure: str, context: Context) -> Result:
    """A tracked structure carried on to the frames within its ends that lack it. No other contour moves."""
    ends, known = result.ends(structure), result.contours.get(structure, {})
    missing = {frame for frame in result.frames if frame in ends and frame not in known}
    if not missing or not is_tracked(result, structure):
        return result
    return tracked_on(result, {structure: missing}, context)


def tracked_on(result: Result, frames: dict[str, set[int]], context: Context) -> Result:
    """Each of these structures tracked on its frames. No other contour moves."""
    tracking = _track(result, context.frames(result), _tracked_names(result), result.frames, context)
    return with_tracking(result, tracking, lambda name, frame: frame in frames.get(name, ()))


def corrected(before: Result, after: Result, structure: str, frame: int, context: Context) -> Result:
    """`after` differs from `before` in one tracing. The span round that is tracked again."""
    if not is_tracked(before, structure) or structure not in after.structures:
        return after
    names, settings = _tracked_names(before), before.settings
    earlier = Tracking(
        contours={name: before.contours[name] for name in names},
        confidence={name: before.confidence[name] for name in names},
        flags={name: before.flags.get(name, {}) for name in names},
        tracings=seeds_of(before, names, settings.method),
        ends=_ends(after, names),
        span=after.frames,
        kind=settings.kind,
        method=settings.method,
        catheter=Catheter(**dict(settings.catheter)) if settings.catheter else None,
        random_seed=settings.random_seed,
        backend=before.backend,
    )
    tracing = after.tracings.get(structure, {}).get(frame)
    points = np.array(tracing.points) if tracing else None
    result = correct(earlier, context.frames(after), structure, frame, points, progress=context.progress)
    return with_tracking(after, result, lambda name, frame: True)


def _track(result: Result, frames: Sequence, names: list[str], span: range, context: Context) -> Tracking:
    settings = result.settings
    disc = result.decisions.catheter if METHODS[settings.method].uses_catheter else None
    return track(
        frames,
        seeds_of(result, names, settings.method),
        kind=settings.kind,
        method=settings.method,
        catheter=(disc.x, disc.y, disc.radius) if disc else None,
        ends=_ends(result, names),
        span=span,
        random_seed=settings.random_seed,
        progress=context.progress,
    )


def _tracked_names(result: Result) -> list[str]:
    return [name for name in result.structures if is_tracked(result, name)]


def _ends(result: Result, names: list[str]) -> dict[str, tuple[int | None, int | None]]:
    return {name: (result.ends(name).first, result.ends(name).last) for name in names}
