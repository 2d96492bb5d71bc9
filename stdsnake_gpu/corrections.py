"""Changing one tracing in a result, and helping to draw one."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .backends import Backend
from .curves import polygons
from .errors import InputError
from .methods import FROM_A_CLICK
from .methods.job import Keys, Track, spread_out
from .methods.nesting import nest, nested_pair
from .methods.runner import Found, Progress
from .methods.snapping import snapped
from .seeds import Seeds, check_seeds
from .tracking import Tracking, runner_on

LESSONS = 24  # tracings of each structure that a correction learns from, beside those round its span
SNAP_LESSONS = 3  # the nearest tracings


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
    tracings = result.tracings | {structure: own}
    before = max((f for f in own if result.span.start <= f < frame), default=None)
    after = min((f for f in own if frame < f < result.span.stop), default=None)
    changed = range(
        result.span.start if before is None else before + 1, result.span.stop if after is None else after
    )
    span = range(changed.start - (before is not None), changed.stop + (after is not None))
    if (
        result.catheter
        and points is not None
        and not polygons.contains(own[frame], result.catheter.centre[None])[0]
    ):
        runner = runner_on(frames, result.kind, result.method, None, result.random_seed, backend)

    pair = nested_pair(tracings) or ()
    names = list(pair) if structure in pair else [structure]
    tracked = {name: {f: p for f, p in tracings[name].items() if f in result.span} for name in names}
    lessons = {
        name: {f: keys[f] for f in {*spread_out(keys, LESSONS), *keys.keys() & {frame, before, after}}}
        for name, keys in tracked.items()
        if keys
    }
    whole, result = runner.job(lessons, result.span), replace(result, tracings=tracings)

    def follow(name: str, seeds: dict[str, Keys]) -> Found:
        if pair and name == pair[0] and result.method == "polar":  # which finds the lumen from the EEM
            eem = {f: points for f, points in result.contours[pair[1]].items() if f in span}
            seeds = seeds | {pair[1]: eem} if len(eem) == len(span) else seeds
        return runner.follow(seeds, span, result.ends, progress, whole=whole, only=name)

    result = _joined(result, follow(structure, {structure: own}), changed)
    if pair and structure == pair[1] and result.method == "polar":
        lumen = result.contours[pair[0]]
        pins = {f: lumen[f] for f in (before, after) if f in lumen}
        if seeds := pins | {f: p for f, p in tracings[pair[0]].items() if f in span}:
            result = _joined(result, follow(pair[0], {pair[0]: seeds}), changed)
    return _nested(result, names, changed) if structure in pair else result


def _changed(
    result: Tracking, structure: str, frame: int, points: ArrayLike | None, shape: tuple[int, int, int]
) -> Keys:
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
    checked = check_seeds({**beside, structure: {frame: points}}, shape, clicks=result.method in FROM_A_CLICK)
    return dict(sorted((own | checked[structure]).items()))


def _joined(result: Tracking, found: Found, changed: range) -> Tracking:
    def part(old: dict[str, dict[int, Any]], new: dict[str, dict[int, Any]]) -> dict[str, dict[int, Any]]:
        (name, values), joined = *new.items(), dict(old)
        kept = {frame: value for frame, value in old.get(name, {}).items() if frame not in changed}
        joined[name] = dict(
            sorted((kept | {f: value for f, value in values.items() if f in changed}).items())
        )
        return joined

    return replace(
        result,
        contours=part(result.contours, found.contours),
        confidence=part(result.confidence, found.confidence),
        flags=part(result.flags, found.flags),
    )


def _nested(result: Tracking, pair: list[str], changed: range) -> Tracking:
    frames = [frame for frame in changed if all(frame in result.contours[name] for name in pair)]
    traced = {name: {f: p for f, p in result.tracings[name].items() if len(p) > 1} for name in pair}
    moved: dict[str, Any] = {name: {f: result.contours[name][f].copy() for f in frames} for name in pair}
    nest({name: Track(moved[name], np.empty(0)) for name in pair}, traced, frames)
    contours = dict(result.contours)
    for name, own in moved.items():
        old = contours[name]
        contours[name] = old | {f: points for f, points in own.items() if not np.array_equal(points, old[f])}
    return replace(result, contours=contours)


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
    ((frame, outline),) = check_seeds({structure: {frame: points}}, runner.shape, clicks=False)[
        structure
    ].items()
    others = {f: own for f, own in seeds.get(structure, {}).items() if int(f) != frame and np.size(own) > 2}
    nearest = {f: others[f] for f in sorted(others, key=lambda f: abs(int(f) - frame))[:SNAP_LESSONS]}
    lessons = check_seeds({structure: nearest}, runner.shape)[structure] if nearest else {}
    job = runner.job({structure: lessons | {frame: outline}}, range(runner.shape[0]))
    return runner.squaring.back(snapped(job.feed, job.seeds[structure], frame))
