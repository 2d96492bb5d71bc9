"""Changing one tracing in a result, and helping to draw one."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .backends import Backend
from .engine.job import Tracings, Track, spread_out, without_clicks
from .engine.nesting import nest, nested_pair
from .engine.snapping import snapped
from .errors import InputError
from .geometry import polygons
from .methods import METHODS
from .runner import Progress, Runner
from .seeds import Seeds, check_seeds
from .tracking import Tracking, runner_on

LESSONS = 8  # tracings of each structure that a correction learns from, beside those round its span
SNAP_LESSONS = 3  # the nearest tracings

ByFrame: TypeAlias = dict[str, dict[int, Any]]  # structure -> frame -> value


def correct(
    result: Tracking, frames: Any, structure: str, frame: int, points: ArrayLike | None, *,
    progress: Progress = None, backend: Backend | None = None,
) -> Tracking:  # fmt: skip
    """Add or replace one tracing, or remove it if `points` is None, and track again round it.

    Only the frames between the structure's neighbouring tracings change: its own contours, and the
    other border's where the lumen must stay inside the EEM. Every other contour is the same array
    as in `result`, which is not modified.

    Parameters
    ----------
    result : Tracking
    frames
        Those that `result` was tracked on.
    structure, frame, points
        As in the seeds of `track`. The structure may be a new one.
    progress, backend
        As for `track`.
    """
    runner = runner_on(frames, result.kind, result.method, result.catheter, result.random_seed, backend)
    if tuple(result.shape or runner.shape) != tuple(runner.shape):
        raise InputError(
            f"The result is of frames with the shape {result.shape}, but these have {runner.shape}."
        )
    if frame not in result.span:
        raise InputError(
            f"Frame {frame} is not among the tracked frames, {result.span[0]} to {result.span[-1]}."
        )
    frame = int(frame)
    own = _changed(result, structure, frame, points, runner.shape)
    result = replace(result, tracings=result.tracings | {structure: own})
    redo = _Redo(runner, result, structure, frame, progress)
    redo.track(structure, own)
    if pair := redo.pair:
        if structure == pair[1] and runner.method.lumen_from_eem:
            redo.track_lumen_in_new_eem(pair[0])
        redo.nest(pair)
    return redo.result


class _Redo:
    """Tracks again between the tracings on either side of a frame, and keeps `result` up to date.

    changed  the frames that may change
    span     those, and the neighbouring tracings that bound them
    pair     the lumen and the EEM, if both are traced and the structure is one of them
    """

    def __init__(
        self, runner: Runner, result: Tracking, structure: str, frame: int, progress: Progress
    ) -> None:
        self.runner, self.result, self.progress = runner, result, progress
        tracked, traced = result.span, result.tracings[structure]
        before = max((f for f in traced if tracked.start <= f < frame), default=tracked.start - 1)
        after = min((f for f in traced if frame < f < tracked.stop), default=tracked.stop)
        self.changed = range(before + 1, after)
        self.span = range(max(before, tracked.start), min(after + 1, tracked.stop))
        pair = nested_pair(result.tracings)
        self.pair = pair if pair and structure in pair else None
        lessons = {}
        for name in self.pair or [structure]:
            keys = _within(result.tracings[name], tracked)
            lessons[name] = {
                f: keys[f] for f in {*spread_out(keys, LESSONS), before, frame, after} if f in keys
            }
        self.learnt = runner.learn_for_correction(lessons, tracked, None)

    def track(self, name: str, keys: Tracings) -> None:
        result, seeds = self.result, {name: keys}
        if (
            self.pair and name == self.pair[0] and self.runner.method.lumen_from_eem
        ):  # which finds it from the EEM
            eem = _within(result.contours[self.pair[1]], self.span)
            if len(eem) == len(self.span):
                seeds[self.pair[1]] = eem
        found = self.runner.follow(self.learnt, seeds, self.span, result.ends, self.progress, only=name)
        self.result = replace(
            result,
            contours=self._spliced(result.contours, found.contours, name),
            confidence=self._spliced(result.confidence, found.confidence, name),
            flags=self._spliced(result.flags, found.flags, name),
        )

    def track_lumen_in_new_eem(self, lumen: str) -> None:
        """Where the lumen is not traced at the span's bounds, its contours there stand for tracings."""
        contours = self.result.contours[lumen]
        pins = {f: contours[f] for f in self.span if f not in self.changed and f in contours}
        if keys := pins | _within(self.result.tracings[lumen], self.span):
            self.track(lumen, keys)

    def nest(self, pair: tuple[str, str]) -> None:
        contours = dict(self.result.contours)
        frames = [frame for frame in self.changed if all(frame in contours[name] for name in pair)]
        copies: dict[str, Any] = {name: {f: contours[name][f].copy() for f in frames} for name in pair}
        traced = {name: without_clicks(self.result.tracings[name]) for name in pair}
        nest({name: Track(copies[name], np.empty(0)) for name in pair}, traced, frames)
        for name, own in copies.items():
            old = contours[name]
            contours[name] = old | {
                f: points for f, points in own.items() if not np.array_equal(points, old[f])
            }
        self.result = replace(self.result, contours=contours)

    def _spliced(self, old: ByFrame, new: ByFrame, name: str) -> ByFrame:
        kept = {frame: value for frame, value in old.get(name, {}).items() if frame not in self.changed}
        return old | {name: dict(sorted((kept | _within(new[name], self.changed)).items()))}


def _within(by_frame: dict[int, Any], frames: range) -> dict[int, Any]:
    return {frame: value for frame, value in by_frame.items() if frame in frames}


def _changed(
    result: Tracking, structure: str, frame: int, points: ArrayLike | None, shape: tuple[int, int, int]
) -> Tracings:
    """The structure's tracings after the change."""
    own = dict(result.tracings.get(structure, {}))
    if points is None:
        if own.pop(frame, None) is None:
            raise InputError(f"{structure!r} has no tracing on frame {frame} to remove.")
        if not any(f in result.span for f in own):
            raise InputError(f"Frame {frame} holds the only tracing of {structure!r}. Add another first.")
        return own
    # One tracing of each other structure, so that names and nesting are checked as `track` checks them.
    beside = {
        name: {f: keys[f] for f in [frame if frame in keys else min(keys)]}
        for name, keys in result.tracings.items()
    }
    checked = check_seeds(
        {**beside, structure: {frame: points}}, shape, clicks=METHODS[result.method].takes_clicks
    )
    return dict(sorted((own | checked[structure]).items()))


def snap(
    frames: Any,
    seeds: Seeds,
    structure: str,
    frame: int,
    points: ArrayLike,
    *,
    backend: Backend | None = None,
) -> np.ndarray:
    """Move a rough outline on one frame to the nearest border, and return it as (m, 2) of x, y.

    The border is learnt from the structure's nearest tracings in `seeds` on other frames, or from
    the outline itself if there are none. The other parameters are those of `track`.
    """
    runner = runner_on(frames, "volume", "ribbon", None, 0, backend)
    checked = check_seeds({structure: {frame: points}}, runner.shape, clicks=False)
    ((frame, outline),) = checked[structure].items()
    others = {f: own for f, own in seeds.get(structure, {}).items() if int(f) != frame and np.size(own) > 2}
    nearest = {f: others[f] for f in sorted(others, key=lambda f: abs(int(f) - frame))[:SNAP_LESSONS]}
    lessons = check_seeds({structure: nearest}, runner.shape)[structure] if nearest else {}
    job = runner.job({structure: lessons | {frame: outline}}, range(runner.shape[0]))
    moved = runner.resampling.to_original(snapped(job.source, job.tracings[structure], frame))
    return moved if polygons.self_crossing(moved) is None else outline  # a hairline has no border to move to
