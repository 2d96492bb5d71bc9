"""What a commit changes, with the values that it replaces, as the log stores it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from ..io.json_files import plain
from ..results import Record, Tracing
from ..results.changes import changed_frames

Change: TypeAlias = dict[str, Any]  # `what` changed, perhaps its `structure` and `frame`, and `old` and `new`
TRACING, TRACKED = "tracing", "tracked contours"
DECIMALS = 2  # of a stored contour's points


def result_changes(old: Record | None, new: Record) -> list[Change]:
    """Tracings, clicks, decisions and settings with their values, and the frames whose contours moved."""
    changes = list(value_changes(_stated(old) if old else {}, _stated(new)))
    for name in dict.fromkeys([*_names(old), *_names(new)]):
        changes += _tracing_changes(old, new, name)
        if frames := _retracked_frames(old, new, name):
            changes.append({"what": TRACKED, "structure": name, "frames": _runs(frames)})
    return changes


def value_changes(old: Any, new: Any, what: str = "") -> Iterator[Change]:
    """Between two JSON values, key by key. A list of objects, such as the exclusions, goes item by item."""
    if old == new:
        return
    if all(isinstance(value, dict | None) for value in (old, new)):
        old, new = old or {}, new or {}
        for key in old | new:
            yield from value_changes(old.get(key), new.get(key), f"{what}.{key}" if what else key)
    elif all(isinstance(value, list | None) for value in (old, new)):
        old, new = old or [], new or []
        yield from ({"what": what, "old": item, "new": None} for item in old if item not in new)
        yield from ({"what": what, "old": None, "new": item} for item in new if item not in old)
    else:
        yield {"what": what, "old": old, "new": new}


def _stated(result: Record) -> dict[str, Any]:
    settings, calibration = result.settings, result.calibration
    return plain(result.decisions) | {
        "input": result.source.fingerprint,
        "kind": settings.kind,
        "method": settings.method,
        "random_seed": settings.random_seed or None,
        "model": settings.model and settings.model.hash,
        "clicks": result.clicks,
        "calibration_in_force": {
            key: getattr(calibration, key) for key in ("pixel_mm", "fps", "pullback_mm_s", "frame_mm")
        },
    }


def _names(result: Record | None) -> list[str]:
    return [*result.contours, *result.tracings] if result else []


def _tracing_changes(old: Record | None, new: Record, name: str) -> Iterator[Change]:
    """The new points are left out, since the result or a later entry has them."""
    before, after = old.tracings.get(name, {}) if old else {}, new.tracings.get(name, {})
    for frame in sorted(changed_frames(before, after)):
        was, now = before.get(frame), after.get(frame)
        if was != now:
            replaced = plain(was) if was else _tracked_contour(old, name, frame, now)
            made = now and {"origin": now.origin, "reader": now.reader, "confirmed": now.confirmed}
            yield {"what": TRACING, "structure": name, "frame": frame, "old": replaced, "new": made}


def _tracked_contour(result: Record | None, name: str, frame: int, tracing: Tracing | None) -> Any:
    """What a tracing takes the place of. An accepted contour keeps its points."""
    if not result or frame not in result.contours.get(name, ()):
        return None
    if tracing and tracing.origin == "accepted":
        return {"origin": "tracked"}
    points, *others = (np.round(ring, DECIMALS).tolist() for ring in result.shape(name, frame).rings)
    return {"origin": "tracked", "points": points} | ({"other_rings": others} if others else {})


def _retracked_frames(old: Record | None, new: Record, name: str) -> list[int]:
    before, after = old.contours.get(name, {}) if old else {}, new.contours.get(name, {})

    def has_moved(frame: int) -> bool:
        was, now = before.get(frame), after.get(frame)
        return was is None or now is None or not np.array_equal(was.round(DECIMALS), now.round(DECIMALS))

    return sorted(filter(has_moved, changed_frames(before, after) - new.tracings.get(name, {}).keys()))


def _runs(frames: Iterable[int]) -> str:
    """Such as "0-11, 13"."""
    groups = groupby(enumerate(frames), lambda numbered: numbered[1] - numbered[0])
    runs = ([frame for _, frame in group] for _, group in groups)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)
