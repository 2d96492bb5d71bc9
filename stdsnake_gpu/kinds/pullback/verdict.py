"""Judges a stent by each criterion of a trial: met, not met, or not to be judged from this pullback."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...quality.flags import NO_STRUTS
from ...quantities.per_frame import PerFrame
from ...quantities.region import Figures, Region
from ...results.criteria import COMPARISONS, Criterion, Limit, Quantity
from . import trials
from .intervals import burden_bounds, burden_deviations
from .stent import EDGE_MM

LEAST_EDGE_MM = 0.8 * EDGE_MM  # since the last frame may lie a beat short of the edge's end
DECIMALS = 6  # to which a number is compared, so that rounding cannot decide a criterion


class _Source(NamedTuple):
    """Where a quantity stands among a stent's figures."""

    title: str
    part: str | None  # None for the stent's own
    key: str
    frame: str | None  # the key of its frame
    roles: tuple[str, ...]  # the borders that it is measured on
    needs: str


_STENT, _BOTH, _WALL = ("stent",), ("stent", "lumen"), ("lumen", "eem")
SOURCES: dict[Quantity, _Source] = {
    "min_stent_area_mm2":
        _Source("Minimum stent area", None, "min_stent_area_mm2", "frame", _STENT, "a pixel size"),
    "expansion_pct":
        _Source("Expansion", None, "expansion_pct", "frame", _STENT, "a reference beyond the stent"),
    "distal_reference_expansion_pct":
        _Source("Of the distal reference", None, "distal_reference_expansion_pct", "frame", _STENT,
                "a distal reference"),
    "distal_half_expansion_pct":
        _Source("Expansion of the distal half", "distal_half", "expansion_pct", "frame", _STENT,
                "a distal reference"),
    "proximal_half_expansion_pct":
        _Source("Expansion of the proximal half", "proximal_half", "expansion_pct", "frame", _STENT,
                "a proximal reference"),
    "tapered_expansion_pct":
        _Source("Expansion, tapered reference", "tapered", "expansion_pct", "frame", _STENT,
                "both references"),
    "max_malapposition_distance_mm":
        _Source("Distance from the wall", None, "max_malapposition_distance_mm", "max_malapposition_frame",
                _BOTH, "a lumen and a pixel size"),
    "major_malapposition_length_mm":
        _Source("Length 0.4 mm off the wall", None, "major_malapposition_length_mm",
                "major_malapposition_frame", _BOTH, "a lumen, a pixel size and the frames' positions"),
    "malapposed_struts_pct":
        _Source("Malapposed struts", "struts", "malapposed_pct", None, (), "struts found in OCT"),
    "uncovered_struts_pct":
        _Source("Uncovered struts", "struts", "uncovered_pct", None, (), "struts found in OCT"),
    "distal_edge_burden_pct":
        _Source("Plaque burden", "distal_edge", "max_plaque_burden_pct", "max_burden_frame", _WALL,
                "the EEM in the 5 mm beyond the stent"),
    "proximal_edge_burden_pct":
        _Source("Plaque burden", "proximal_edge", "max_plaque_burden_pct", "max_burden_frame", _WALL,
                "the EEM in the 5 mm beyond the stent"),
    "deep_dissection_length_mm":
        _Source("Length into the media", None, "deep_dissection_length_mm", "deep_dissection_frame", (),
                "a reader's look for dissections, and the frames' positions"),
}  # fmt: skip


def verdict(region: Region, figures: Figures) -> Figures:
    """From the figures of a region's stent. Of separate stents, a criterion shows one that fails it."""
    criteria = region.result.decisions.analysis.criteria or trials.DEFAULT
    judged = []
    for criterion in criteria.all_of:
        each = [_judged(region, criterion, stent) for stent in figures["separate"] or [figures]]
        judged.append(min(each, key=lambda one: (False, None, True).index(one["met"])))
    return {
        "name": criteria.name,
        "met": _combined((one["met"] for one in judged), False),
        "criteria": judged,
    }


def _combined(outcomes: Iterable[bool | None], deciding: bool) -> bool | None:
    """One `deciding` outcome settles it. Failing that, an unknown one leaves it unknown."""
    found = set(outcomes)
    return deciding if deciding in found else None if None in found or not found else not deciding


def _judged(region: Region, criterion: Criterion, stent: Figures) -> Figures:
    applying = [limit for limit in criterion.any_of if limit.kind in (None, region.result.kind)]
    limits = [_compared(region, limit, stent) for limit in applying]
    return {"name": criterion.name, "met": _combined((one["met"] for one in limits), True), "limits": limits}


def _compared(region: Region, limit: Limit, stent: Figures) -> Figures:
    source = SOURCES[limit.quantity]
    part = (stent.get(source.part) if source.part else stent) or {}
    value, frame = part.get(source.key), part.get(source.frame or "")
    found: Figures = {"quantity": limit.quantity, "comparison": limit.comparison, "limit": limit.value}
    if value is None:
        return found | {"value": None, "frame": None, "met": None, "remark": f"needs {source.needs}"}
    met = COMPARISONS[limit.comparison](round(value, DECIMALS), limit.value)
    # What was seen can fail a criterion, but what was not could still hold a worse place.
    unseen = "; ".join(_unseen(region, limit, stent, part)) if met else None
    return found | {
        "value": value,
        "frame": frame,
        "met": None if unseen else met,
        "remark": unseen or _remark(region, limit, part, frame),
    }


def _unseen(region: Region, limit: Limit, stent: Figures, part: Figures) -> Iterator[str]:
    """Each reason why the pullback does not show all that a limit is about."""
    per_frame, frames, roles = region.per_frame, region.result.frames, SOURCES[limit.quantity].roles
    if roles == _WALL:
        yield from _unseen_of_an_edge(per_frame, limit, part)
    elif part is stent and roles and {stent["first"], stent["last"]} & {frames[0], frames[-1]}:
        yield "the stent may go on beyond the frames that were tracked"
    elif roles == _BOTH:
        name = per_frame.roles["stent"]
        flags, traced = region.result.flags.get(name, {}), region.result.tracings.get(name, {})
        stented = range(stent["first"], stent["last"] + 1)
        if np.mean([flags.get(frame) == NO_STRUTS and frame not in traced for frame in stented]) > 0.5:
            yield "no struts were found on most of the stent's frames, so a gap would not show"


def _unseen_of_an_edge(per_frame: PerFrame, limit: Limit, edge: Figures) -> Iterator[str]:
    frames = np.arange(edge["first"], edge["last"] + 1)
    frames = frames[~np.isnan(per_frame.plaque["burden"][frames])]
    if (measured_mm := edge["length_mm"] * len(frames) / (edge["last"] + 1 - edge["first"])) < LEAST_EDGE_MM:
        yield f"only {measured_mm:.1f} mm of the edge was measured"
    if len(hidden := frames[per_frame.is_inferred[frames]]) and burden_deviations(per_frame):
        highs = burden_bounds(per_frame)[1, hidden]
        if not COMPARISONS[limit.comparison](highs.max(), limit.value):
            yield f"the EEM is hidden on frame {hidden[highs.argmax()]}, where it may be {highs.max():.0f} %"


def _remark(region: Region, limit: Limit, part: Figures, frame: int | None) -> str | None:
    """What a reader should know before relying on a number."""
    source = SOURCES[limit.quantity]
    remarks = [part.get("caveat", {}).get(source.key)]
    if frame is not None and not remarks[0]:
        names = (region.per_frame.roles[role] for role in source.roles)
        reason = next(filter(None, (region.per_frame.doubts[name].get(frame) for name in names)), None)
        remarks.append(reason and f"frame {frame} is doubtful: {reason}")
    if source.roles == _WALL:
        remarks += _on_an_edge(region, limit, part)
    return "; ".join(filter(None, remarks)) or None


def _on_an_edge(region: Region, limit: Limit, edge: Figures) -> Iterator[str]:
    if burden_deviations(region.per_frame):
        low, high = burden_bounds(region.per_frame)[:, edge["max_burden_frame"]]
        if low < limit.value < high:
            yield f"its 95 % interval, {low:.0f} to {high:.0f} %, holds the limit"
