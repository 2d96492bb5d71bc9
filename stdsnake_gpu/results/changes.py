"""Results with other tracings, contours or names. What does not change is shared, never copied."""

from collections.abc import Collection, Container, Mapping
from dataclasses import replace
from itertools import compress, filterfalse
from operator import is_not
from typing import Any

import numpy as np

from ..core.structures import default_role, plain_name
from ..engine.job import Finding
from ..geometry.arcs import Arc
from ..quality.flags import AT_A_TIP, ONE_CLICK
from ..quality.review import DOUBTFUL
from .decisions import Ends, MarkedArcs
from .fields import Point
from .record import BY_FRAME, ModelUsed, Record, Tracing

BY_STRUCTURE = (*BY_FRAME, "tracings", "clicks")  # the parts that map structure to frame to a value


def is_tracked(result: Record, structure: str) -> bool:
    """Whether a structure has more than the outlines that it was given, or has no room for more."""
    traced, contours = result.tracings.get(structure, {}), result.contours.get(structure, {})
    if any(frame not in traced or traced[frame].origin == "accepted" for frame in contours):
        return True
    ends = result.decisions.ends.get(structure, Ends())
    return bool(contours) and all(f in contours for f in range(result.source.frames) if f in ends)


def doubted_tracings(result: Record, structure: str) -> list[int]:
    """The frames whose tracing is itself in doubt."""
    flags, confidence = result.flags.get(structure, {}), result.confidence.get(structure, {})
    return [f for f in result.tracings.get(structure, {}) if f in flags or confidence.get(f, 1) < DOUBTFUL]


def changed_frames(old: Mapping[int, Any], new: Mapping[int, Any]) -> set[int]:
    """Those whose value was added, removed or replaced by another object, even an equal one."""
    replaced = compress(new, map(is_not, map(old.get, new), new.values()))
    return {*replaced, *filterfalse(new.__contains__, old)}


def with_decisions(result: Record, **changes: Any) -> Record:
    return replace(result, decisions=replace(result.decisions, **changes))


def with_tracings(result: Record, structure: str, changes: Mapping[int, Tracing | Point | None]) -> Record:
    """Tracings or clicks added, replaced or, for None, removed. Displaced tracings are set aside.

    A structure that loses its last seed loses its contours too, unless the model finds it.
    """
    earlier = result.tracings.get(structure, {})
    displaced = [earlier[f].set_aside(structure, f, overruled=True) for f in sorted(changes.keys() & earlier)]
    parts = {part: dict(getattr(result, part).get(structure, {})) for part in BY_STRUCTURE}
    for frame, seed in changes.items():
        for values in parts.values():
            values.pop(frame, None)
        if isinstance(seed, Tracing):
            parts["tracings"][frame], parts["confidence"][frame] = seed, 1.0
            parts["contours"][frame] = np.array(seed)
            if seed.is_unchecked:
                parts["flags"][frame] = ONE_CLICK
            for tip in [f for f, why in parts["flags"].items() if why == AT_A_TIP and f in earlier]:
                if seed.to_shape().area > earlier[tip].to_shape().area:  # the wider tracing was asked for
                    del parts["flags"][tip]
                    parts["confidence"][tip] = 1.0
            if seed.other_rings:
                parts["other_rings"][frame] = [np.array(ring) for ring in seed.other_rings]
        elif seed:
            parts["clicks"][frame] = seed
    seeded = parts["tracings"] or parts["clicks"] or structure in result.modelled
    changed: dict[str, Any] = {
        part: _with(getattr(result, part), structure, values if seeded else {})
        for part, values in parts.items()
    }
    if structure in result.modelled:  # its name must outlast its last contour
        changed["contours"].setdefault(structure, {})
    return replace(result, **changed, replaced=[*result.replaced, *displaced])


def with_model_used(result: Record, used: ModelUsed | None) -> Record:
    """Another model, or none. A structure that only the earlier one found loses its contours."""
    is_same = used and result.settings.model and used.hash == result.settings.model.hash
    changed = replace(
        result, settings=replace(result.settings, model=used), arcs=result.arcs if is_same else {}
    )
    for name in set(result.modelled) - set(changed.structures):
        changed = with_tracings(changed, name, {})
    return changed


def without_model(result: Record) -> Record:
    return replace(with_model_used(result, None), model=None, predictions=None)


def unmodelled(result: Record, structure: str) -> Record:
    """The model no longer finds this structure, which is left to its tracings if it has any."""
    if not (used := result.settings.model) or structure not in result.modelled:
        return result
    others = tuple(role for role in used.structures if role != result.role(structure))
    names = {given: name for given, name in used.names.items() if name != structure}
    return with_model_used(result, replace(used, structures=others, names=names))


def with_tracked(result: Record, found: Mapping[str, Any], frames: Mapping[str, Container[int]]) -> Record:
    """What tracking `found`, part by part, in place of what the result has on each structure's `frames`.

    No tracing moves, and an accepted one is never put in doubt again.
    """
    parts: dict[str, Any] = {part: dict(getattr(result, part)) for part in BY_FRAME}
    for name, tracked in frames.items():
        in_place = result.tracings.get(name, {}).keys() & result.contours.get(name, {}).keys()
        accepted = {frame for frame in in_place if result.tracings[name][frame].beyond_doubt}
        for part, by_name in parts.items():
            old, new = by_name.get(name, {}), found.get(part, {}).get(name, {})
            fixed = in_place if part == "contours" else accepted
            kept = {f: value for f, value in old.items() if f in fixed or f not in tracked}
            by_name[name] = values = dict(new)
            for frame in fixed | set(filterfalse(tracked.__contains__, new)):
                values.pop(frame, None)
            values |= kept
        for frame, tracing in result.tracings.get(name, {}).items():  # tracking hands back only outer rings
            parts["other_rings"][name].pop(frame, None)
            if tracing.is_unchecked:
                parts["flags"][name].setdefault(frame, ONE_CLICK)
            if tracing.other_rings:
                parts["other_rings"][name][frame] = [np.array(ring) for ring in tracing.other_rings]
    return within_ends(replace(result, **parts))


def with_arcs(result: Record, found: Mapping[Finding, Mapping[int, list[Arc]]]) -> Record:
    """These arcs in place of those that the result has on the same frames."""
    merged = {finding: {**result.arcs.get(finding, {}), **by_frame} for finding, by_frame in found.items()}
    return replace(result, arcs=result.arcs | {key: dict(sorted(of.items())) for key, of in merged.items()})


def with_marked(result: Record, marked: MarkedArcs) -> Record:
    """A reader's arcs, after the earlier marks that they do not wholly replace."""

    def is_replaced(old: MarkedArcs) -> bool:
        return old.finding == marked.finding and marked.first <= old.first and old.last <= marked.last

    kept = [old for old in result.decisions.marked_arcs if not is_replaced(old)]
    return with_decisions(result, marked_arcs=[*kept, marked])


def with_stent_found(result: Record, name: str) -> Record:
    """The model finds the stent from now on, and it has this name."""
    if not (used := result.settings.model) or name in result.modelled:
        return result
    settings = replace(result.settings, model=replace(used, structures=(*used.structures, "stent")))
    return replace(
        result, settings=settings, contours=result.contours | {name: result.contours.get(name, {})}
    )


def without_empty_stent(result: Record) -> Record:
    """An artery in which no stent is found has no such structure."""
    name = result.structure_with("stent") or ""
    return result if result.contours.get(name) or name in result.tracings else unmodelled(result, name)


def extent(result: Record, structure: str) -> Collection[int]:
    """The frames between a structure's ends. A stent that the model finds may be on several runs of them.

    Its first and its last run go on to any ends that are stated.
    """
    ends = result.ends(structure)
    between = range(ends.first or 0, result.source.frames if ends.last is None else ends.last + 1)
    if not result.is_found_stent(structure):
        return between
    stented = {frame for frame, arcs in result.arcs_of("stent", between).items() if arcs}
    if not stented:
        return () if ends.first is None or ends.last is None else between
    before = () if ends.first is None else range(ends.first, min(stented))
    after = () if ends.last is None else range(max(stented), ends.last + 1)
    return stented.union(before, after)


def within_ends(result: Record) -> Record:
    """In frame order, and with no tracked contour beyond its structure's ends."""
    parts: dict[str, Any] = {part: {} for part in BY_FRAME}
    for name, contours in result.contours.items():
        inside, traced = extent(result, name), result.tracings.get(name, {})
        frames = [frame for frame in sorted(contours) if frame in inside or frame in traced]
        for part, by_name in parts.items():
            values = getattr(result, part).get(name, {})
            is_in_order = not values or list(values) == frames
            by_name[name] = dict(values) if is_in_order else {f: values[f] for f in frames if f in values}
    return replace(result, **parts)


def renamed(result: Record, old: str, new: str) -> Record:
    """A structure under another name. It keeps its role, unless the new name is that of a free role."""

    def rename(part: Any) -> Any:
        if isinstance(part, dict):
            return {new if name == old else name: value for name, value in part.items()}
        if isinstance(part, list):
            return [replace(entry, structure=new) if is_of_old(entry) else entry for entry in part]
        return part

    def is_of_old(entry: Any) -> bool:
        return plain_name(getattr(entry, "structure", "")) == plain_name(old)

    decisions = {name: rename(part) for name, part in vars(result.decisions).items()}
    named_role = default_role(new)
    if named_role and result.structure_with(named_role) in (None, old):
        decisions["roles"].pop(new, None)
    elif role := result.role(old):
        decisions["roles"][new] = role
    parts = {part: rename(getattr(result, part)) for part in (*BY_STRUCTURE, "replaced")}
    if used := result.settings.model:
        names = {given: new if name == old else name for given, name in used.names.items()}
        parts["settings"] = replace(result.settings, model=replace(used, names=names))
    return with_decisions(replace(result, **parts), **decisions)


def _with(part: dict[str, dict], structure: str, values: dict) -> dict[str, dict]:
    if values:
        return part | {structure: {frame: values[frame] for frame in sorted(values)}}
    return {name: by_frame for name, by_frame in part.items() if name != structure}
