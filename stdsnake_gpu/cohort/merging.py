"""Joins what a manifest now gives a case with what people have changed in its result."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

from ..calibration import Calibration
from ..results.result import Analysis, Decisions, Replaced, Tracing, Work

Key = TypeVar("Key")


def merged(before: Work, given: Work, stored: Work) -> Work:
    """`given`, with every change that turned the work given `before` into the `stored` work.

    A correction outranks a seed on its frame, which is set aside. Where both sides changed one
    setting, the manifest's stands, as an option of `track` would.
    """
    tracings = _by_frame(before.tracings, given.tracings, stored.tracings)
    overruled = [
        Replaced(structure=name, frame=frame, overruled=True, **dict(seed))
        for name, own in given.tracings.items()
        for frame, seed in own.items()
        if not _same(seed, tracings.get(name, {}).get(frame))
        and not _same(seed, before.tracings.get(name, {}).get(frame))
    ]
    return Work(
        tracings=tracings,
        clicks=_by_frame(before.clicks, given.clicks, stored.clicks),
        replaced=_listed(before.replaced, given.replaced + overruled, stored.replaced),
        decisions=_decisions(before.decisions, given.decisions, stored.decisions),
    )


def is_corrected(before: Work, stored: Work) -> bool:
    return any(getattr(before, part) != getattr(stored, part) for part in Work.model_fields)


def _same(one: Any, other: Any) -> bool:
    """A seed's time is that of its file, which a copy changes."""
    if isinstance(one, Tracing) and isinstance(other, Tracing):
        return one.same_outline(other) and one.confirmed == other.confirmed
    return one == other


def _keyed(
    before: Mapping[Key, Any], weaker: Mapping[Key, Any], stronger: Mapping[Key, Any]
) -> dict[Key, Any]:
    """Each entry as `stronger` has it if that differs from `before`, and otherwise as `weaker` has it."""
    chosen = {
        key: (weaker if _same(stronger.get(key), before.get(key)) else stronger).get(key)
        for key in {**weaker, **stronger}
    }
    return {key: value for key, value in chosen.items() if value is not None}


def _listed(before: list[Any], given: list[Any], stored: list[Any]) -> list[Any]:
    keyed = ({repr(entry): entry for entry in side} for side in (before, given, stored))
    return list(_keyed(*keyed).values())


def _by_frame(*sides: dict[str, dict[int, Any]]) -> dict[str, dict[int, Any]]:
    before, given, stored = sides
    names = {
        name: _keyed(before.get(name, {}), given.get(name, {}), stored.get(name, {}))
        for name in given | stored
    }
    return {name: dict(sorted(own.items())) for name, own in names.items() if own}


def _decisions(before: Decisions, given: Decisions, stored: Decisions) -> Decisions:
    sides = before, stored, given
    typed = [
        {part.name: getattr(side.calibration, part.name) for part in fields(Calibration)} for side in sides
    ]
    return Decisions(
        **_keyed(*({"catheter": side.catheter} for side in sides)),
        exclusions=_listed(*(side.exclusions for side in sides)),
        segments=_listed(*(side.segments for side in sides)),
        landmarks=_listed(*(side.landmarks for side in sides)),
        ends=_keyed(*(side.ends for side in sides)),
        colours=_keyed(*(side.colours for side in sides)),
        calibration=Calibration(**_keyed(*typed)),
        analysis=Analysis(**_keyed(*(dict(side.analysis) for side in sides))),
    )
