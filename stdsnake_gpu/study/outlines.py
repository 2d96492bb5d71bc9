"""Results with other tracings or other tracked contours. What does not change is shared, never copied."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..quality.review import DOUBTFUL
from ..results.result import Replaced, Result, Tracing
from ..tracking import Tracking

BY_FRAME = "contours", "confidence", "flags"  # each maps structure to frame to a value


def is_tracked(result: Result, structure: str) -> bool:
    """Whether a structure has more than the outlines that it was given."""
    traced = result.tracings.get(structure, {})
    return any(
        frame not in traced or traced[frame].origin == "accepted"
        for frame in result.contours.get(structure, {})
    )


def doubted_tracings(result: Result, structure: str) -> list[int]:
    """The frames whose tracing is itself in doubt."""
    flags, confidence = result.flags.get(structure, {}), result.confidence.get(structure, {})
    return [f for f in result.tracings.get(structure, {}) if f in flags or confidence.get(f, 1) < DOUBTFUL]


def with_tracings(result: Result, structure: str, changes: Mapping[int, Tracing | None]) -> Result:
    """Tracings added, replaced or, for None, removed. Those that they displace are set aside.

    A structure that loses its last seed loses its contours too.
    """
    earlier = result.tracings.get(structure, {})
    displaced = [
        Replaced(structure=structure, frame=frame, overruled=True, **dict(earlier[frame]))
        for frame in sorted(changes.keys() & earlier.keys())
    ]
    own = {part: dict(getattr(result, part).get(structure, {})) for part in (*BY_FRAME, "tracings", "clicks")}
    for frame, tracing in changes.items():
        for values in own.values():
            values.pop(frame, None)
        if tracing:
            own["tracings"][frame], own["confidence"][frame] = tracing, 1.0
            own["contours"][frame] = np.array(tracing.points)
    seeded = own["tracings"] or own["clicks"]
    parts = {
        part: _with(getattr(result, part), structure, values if seeded else {})
        for part, values in own.items()
    }
    return result.model_copy(update=parts | {"replaced": [*result.replaced, *displaced]})


def with_tracking(result: Result, tracking: Tracking, taken: Callable[[str, int], bool]) -> Result:
    """The tracking over the result, wherever `taken(structure, frame)`.

    No tracing moves, and an accepted one is never put in doubt again.
    """
    parts: dict[str, Any] = {part: dict(getattr(result, part)) for part in BY_FRAME}
    for name in tracking.contours:
        known = result.tracings.get(name, {}).keys() & result.contours.get(name, {}).keys()
        accepted = {frame for frame in known if result.tracings[name][frame].beyond_doubt}
        for part, own in parts.items():
            old, new = own.get(name, {}), getattr(tracking, part).get(name, {})
            fixed = known if part == "contours" else accepted
            kept = {f: value for f, value in old.items() if f in fixed or not taken(name, f)}
            own[name] = {f: value for f, value in new.items() if f not in fixed and taken(name, f)} | kept
    return within_ends(result.model_copy(update=parts))


def within_ends(result: Result) -> Result:
    """In frame order, and with no tracked contour beyond its structure's ends."""
    parts: dict[str, Any] = {part: {} for part in BY_FRAME}
    for name, contours in result.contours.items():
        ends, traced = result.ends(name), result.tracings.get(name, {})
        inside = range(ends.first or 0, result.source.frames if ends.last is None else ends.last + 1)
        frames = [frame for frame in sorted(contours) if frame in inside or frame in traced]
        for part, own in parts.items():
            values = getattr(result, part).get(name, {})
            own[name] = {frame: values[frame] for frame in frames if frame in values}
    return result.model_copy(update=parts)


def _with(part: dict[str, dict], structure: str, values: dict) -> dict[str, dict]:
    if values:
        return part | {structure: dict(sorted(values.items()))}
    return {name: own for name, own in part.items() if name != structure}
