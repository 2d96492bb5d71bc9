"""Joins the work that a run is given with the work that its folder already holds."""

from collections.abc import Mapping
from typing import Any, TypeVar

from ..core.calibration import Calibration
from .decisions import Analysis, Decisions, Segment
from .record import Record, Replaced, Tracing, Work

Key = TypeVar("Key")


def merge(stored: Work, given: Work, given_before: Work | None = None) -> Work:
    """The `stored` work together with the `given` work, without losing what people did to either.

    By default, nothing stored is removed. A new seed takes its frame and the stored tracing is set aside,
    unless a person overruled that seed, or it comes from an older copy of the result. Stored decisions stand.

    A cohort knows what it gave the case last time, `given_before`, and so can tell seeds from corrections.
    What is no longer given then goes, a correction outranks a new seed, and a newly given decision stands.
    """
    if given_before is None:
        tracings, set_aside = _seeds_over_tracings(stored, given)
        clicks = _by_frame({}, stored.clicks, given.clicks)
        replaced = _listed([], stored.replaced, given.replaced + set_aside)
        decisions = merge_decisions(given.decisions, stored.decisions)
    else:
        tracings = _by_frame(given_before.tracings, given.tracings, stored.tracings)
        clicks = _by_frame(given_before.clicks, given.clicks, stored.clicks)
        set_aside = [
            seed.set_aside(name, frame, overruled=True)
            for name, seeds in given.tracings.items()
            for frame, seed in seeds.items()
            if not any(
                _same(seed, side.get(name, {}).get(frame)) for side in (tracings, given_before.tracings)
            )
        ]
        replaced = _listed(given_before.replaced, given.replaced + set_aside, stored.replaced)
        decisions = merge_decisions(stored.decisions, given.decisions, given_before.decisions)
    return Work(tracings=tracings, clicks=clicks, replaced=replaced, decisions=decisions)


def merge_decisions(weaker: Decisions, stronger: Decisions, base: Decisions | None = None) -> Decisions:
    """Both sets together. Where only one value can stand, it is the stronger's, if that changed `base`."""
    base = base or Decisions()
    return weaker if weaker == stronger == base else _merged(base, weaker, stronger)


def _seeds_over_tracings(stored: Work, given: Work) -> tuple[dict[str, dict[int, Tracing]], list[Replaced]]:
    tracings = {name: dict(by_frame) for name, by_frame in stored.tracings.items()}
    set_aside, overruled = [], stored.overrules(given)
    for name, seeds in given.tracings.items():
        for frame, seed in seeds.items():
            if (name, frame) in overruled:
                continue
            if earlier := tracings.setdefault(name, {}).get(frame):
                outdated = isinstance(given, Record) and seed.set_aside(name, frame) in stored.replaced
                if earlier.same_outline(seed) or outdated:
                    continue
                set_aside.append(earlier.set_aside(name, frame))
            tracings[name][frame] = seed
    return {name: dict(sorted(by_frame.items())) for name, by_frame in tracings.items()}, set_aside


def _merged(base: Any, weaker: Any, stronger: Any) -> Any:
    """A three-way merge of one decision, or of all, according to its type."""
    if isinstance(base, list):
        return _listed(base, weaker, stronger)
    if isinstance(base, dict):
        return _keyed(base, weaker, stronger)
    if isinstance(base, Calibration):  # a new value displaces those that contradict it
        changed = {name: value for name, value in vars(stronger).items() if value != getattr(base, name)}
        return Calibration(**changed).overriding(Calibration(**vars(weaker) | changed))
    if isinstance(base, Decisions | Analysis):
        sides = vars(base), vars(weaker), vars(stronger)
        return type(base)(**{name: _merged(*(side[name] for side in sides)) for name in vars(base)})
    return weaker if stronger == base else stronger


def _keyed(base: Mapping[Key, Any], weaker: Mapping[Key, Any], stronger: Mapping[Key, Any]) -> dict[Key, Any]:
    """Each entry as `stronger` has it if that differs from `base`, and otherwise as `weaker` has it."""
    merged = {}
    for key in {**weaker, **stronger}:
        side = weaker if _same(stronger.get(key, ...), base.get(key, ...)) else stronger
        if key in side:
            merged[key] = side[key]
    return merged


def _listed(*sides: list[Any]) -> list[Any]:
    """A segment replaces those of its name. Other entries only come and go."""
    grouped: list[dict[str, dict[str, Any]]] = [{} for _ in sides]
    for groups, entries in zip(grouped, sides, strict=True):
        for entry in entries:
            text = repr(entry)
            groups.setdefault(entry.name if isinstance(entry, Segment) else text, {})[text] = entry
    return [entry for group in _keyed(*grouped).values() for entry in group.values()]


def _by_frame(*sides: dict[str, dict[int, Any]]) -> dict[str, dict[int, Any]]:
    merged = {name: _keyed(*(side.get(name, {}) for side in sides)) for name in sides[1] | sides[2]}
    return {name: dict(sorted(by_frame.items())) for name, by_frame in merged.items() if by_frame}


def _same(one: Any, other: Any) -> bool:
    """A seed's time is that of its file, which a copy changes, so it is not compared."""
    if isinstance(one, Tracing) and isinstance(other, Tracing):
        return one.same_outline(other) and one.confirmed == other.confirmed
    return one == other
