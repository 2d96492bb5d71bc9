"""Tracking, from one record to the next."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..corrections import correct
from ..measure.gating import find_gating
from ..measure.glimpses import Glimpses
from ..methods import FROM_A_CLICK
from ..methods.job import Catheter
from ..record import Disc, Frames, Record, Work
from ..seeds import Contours
from ..sequence import Sequence
from ..tracking import Tracking, track
from ..version import VERSION
from .outlines import is_tracked, with_tracking


class Context(NamedTuple):
    """What an edit needs beside the record."""

    sequence: Sequence
    reader: str | None = None
    progress: Callable[[float], None] | None = None

    def frames(self, record: Record) -> Sequence:
        """The frames, with the calibration that is in force."""
        return replace(self.sequence, calibration=record.calibration)


def seeds_of(work: Work, names: Iterable[str], method: str) -> Contours:
    """A stored click stops no method that has tracings to start from."""
    seeds = {}
    for name in names:
        traced = work.tracings.get(name, {})
        clicks = work.clicks.get(name, {}) if method in FROM_A_CLICK or not traced else {}
        points = {frame: [point] for frame, point in clicks.items()} | {
            f: t.points for f, t in traced.items()
        }
        seeds[name] = {frame: np.array(points[frame]) for frame in sorted(points)}
    return seeds


def tracked(record: Record, context: Context, names: list[str], span: range, glimpses: Glimpses) -> Record:
    """These structures tracked through a span, and a pullback's heartbeat found."""
    frames = context.sequence.frames
    in_memory = isinstance(frames, np.ndarray)  # tracking then takes them without a copy
    result = _track(
        record, Sequence(frames if in_memory else glimpses, record.calibration), names, span, context
    )
    disc = result.catheter and Disc(**result.catheter._asdict())
    covered = Frames(first=span[0], last=span[-1])
    settings = record.settings.model_copy(update={"frames": covered, "catheter": disc})
    record = with_tracking(record, result, lambda name, frame: frame in span).model_copy(
        update={"settings": settings, "version": VERSION, "backend": result.backend}
    )
    gating = find_gating(record, glimpses) if settings.kind == "ivus" else None
    return record.model_copy(update={"gating": gating})


def filled(record: Record, structure: str, context: Context) -> Record:
    """A tracked structure carried on to the frames within its ends that lack it. No other contour moves."""
    ends, known = record.ends(structure), record.contours.get(structure, {})
    missing = {frame for frame in record.frames if frame in ends and frame not in known}
    if not missing or not is_tracked(record, structure):
        return record
    return tracked_on(record, {structure: missing}, context)


def tracked_on(record: Record, frames: dict[str, set[int]], context: Context) -> Record:
    """Each of these structures tracked on its frames. No other contour moves."""
    result = _track(record, context.frames(record), _tracked_names(record), record.frames, context)
    return with_tracking(record, result, lambda name, frame: frame in frames.get(name, ()))


def corrected(before: Record, after: Record, structure: str, frame: int, context: Context) -> Record:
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


def _track(record: Record, frames: Sequence, names: list[str], span: range, context: Context) -> Tracking:
    settings = record.settings
    disc = record.decisions.catheter if settings.method == "polar" else None
    return track(
        frames,
        seeds_of(record, names, settings.method),
        kind=settings.kind,
        method=settings.method,
        catheter=(disc.x, disc.y, disc.radius) if disc else None,
        ends=_ends(record, names),
        span=span,
        random_seed=settings.random_seed,
        progress=context.progress,
    )


def _tracked_names(record: Record) -> list[str]:
    return [name for name in record.structures if is_tracked(record, name)]


def _ends(record: Record, names: list[str]) -> dict[str, tuple[int | None, int | None]]:
    return {name: (record.ends(name).first, record.ends(name).last) for name in names}
