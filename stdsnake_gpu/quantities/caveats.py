"""The caveat that stands beside a number which comes from a doubtful or an untracked contour."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

from ..core.sequence import Traits
from ..core.structures import VESSEL
from ..quality.flags import BRANCH, CONFIDENCE, SHADOW
from ..quality.review import DOUBTFUL, LOW
from ..results import Ends, Record
from ..results.changes import is_tracked
from .neighbours import are_near
from .region import Figures, Region


class Doubt(NamedTuple):
    structure: str
    frame: int
    reason: str
    is_shared: bool  # it only widens a sum's interval, so a look at a neighbour settles it too


class _Source(NamedTuple):
    """The contours that some of a part's numbers come from."""

    part: Figures
    keys: list[str]
    frames: dict[str, list[int]]  # by structure
    summed: bool = False


def add_caveats(region: Region, figures: Figures) -> None:
    """Give each headline number that comes from a doubtful frame or an untracked border its `caveat`."""
    result, untracked = region.result, untracked_structures(region.result, region.per_frame.kind)
    if stented := figures["stent"]:
        name = region.per_frame.roles["stent"]
        if result.ends(name) == Ends() and not result.is_found_stent(name):
            keys = f"min_stent_area_{region.per_frame.unit}2", "expansion_pct"
            stented["caveat"] = dict.fromkeys(keys, "the stent's ends are not known")
    gaps = {name: _gap_text(name, frames) for name, frames in missing_frames(region)}
    for source in _sources(region, figures):
        pending = [name for name in source.frames if name in untracked]
        missed = [gaps[name] for name in source.frames if name in gaps]
        reasons = [*missed[:1], _inferred(region, source), _doubted(region, source)]
        reasons = [not_tracked(pending)] if pending else reasons
        if text := "; ".join(filter(None, reasons)):
            source.part.setdefault("caveat", {}).update(dict.fromkeys(source.keys, text))


def doubts_behind_caveats(region: Region, figures: Figures) -> Iterator[Doubt]:
    """Of each contour whose doubt stands beside a number."""
    for source in _sources(region, figures):
        yield from _doubts(region, source)


def _sources(region: Region, figures: Figures) -> Iterator[_Source]:
    """Of the headline numbers that could be measured."""
    for source in _possible_sources(region, figures):
        if keys := [key for key in source.keys if source.part.get(key) is not None]:
            yield source._replace(keys=keys)


def _possible_sources(region: Region, figures: Figures) -> Iterator[_Source]:
    per_frame, area = region.per_frame, f"area_{region.per_frame.unit}2"
    lumen, eem, stent = (per_frame.roles.get(role, "") for role in ("lumen", "eem", "stent"))
    if site := figures["stenosis"]:
        narrowest, compared = [site["frame"]], [site["frame"], *site["reference_frames"]]
        yield _Source(site, [f"min_lumen_{area}"], {lumen: narrowest})
        yield _Source(site, ["area_stenosis_pct"], {lumen: compared})
        if eem:
            yield _Source(site, ["plaque_burden_pct"], {lumen: narrowest, eem: narrowest})
            yield _Source(site, ["remodelling_index"], {eem: compared})
    if plaque := figures["plaque"]:
        yield _Source(plaque, ["max_burden_pct"], {key: [plaque["max_burden_frame"]] for key in (lumen, eem)})
        summed = dict.fromkeys(
            (lumen, eem), region.valid(per_frame.evaluable(per_frame.plaque["area"])).tolist()
        )
        yield _Source(plaque, [key for key in plaque if "volume" in key], summed, summed=True)
    if stented := figures["stent"]:
        references = {lumen: stented["reference_frames"]} if lumen else {}
        yield _Source(stented, [f"min_stent_{area}"], {stent: [stented["frame"]]})
        yield _Source(stented, ["expansion_pct"], {stent: [stented["frame"]], **references})
        for gap in stented.get("malapposed", ()):  # blood behind struts is hard to tell from soft plaque
            yield _Source(
                gap, [f"max_distance_{per_frame.unit}"], {name: [gap["frame"]] for name in (stent, lumen)}
            )
    for name, part in figures["structures"].items():
        if part:
            smallest, largest = [part["min_area_frame"]], [part["max_area_frame"]]
            yield _Source(part, [f"min_{area}"], {name: smallest})
            yield _Source(part, [f"max_{area}"], {name: largest})
            of_both = [key for key in part if key.endswith(_OF_BOTH_EXTREMES)]
            yield _Source(part, of_both, {name: smallest + largest})
            summed = {name: region.valid(per_frame.borders[name]["area"]).tolist()}
            yield _Source(part, [f"mean_{area}", *_SUMS], summed, summed=True)


_OF_BOTH_EXTREMES = "_pct", "_per_mmhg", "_per_1000_mmhg", "_ml"  # the endings of a cine loop's numbers
_SUMS = "volume_mm3", "slab_volume_mm3", "surface_area_mm2", "length_mm"


def untracked_structures(result: Record, kind: Traits) -> list[str]:
    return [name for name in result.contours if _is_untracked(result, kind, name)]


def _is_untracked(result: Record, kind: Traits, name: str) -> bool:
    """Whether a structure has only its tracings, and is missing from frames that it should be on."""
    frames = result.contours[name]
    if not frames or is_tracked(result, name):
        return False
    ends = result.ends(name)
    expected = [frame for frame in result.frames if frame in ends]
    if kind.is_solid and len(frames) > 1:  # a solid that is traced throughout
        expected = [frame for frame in expected if min(frames) <= frame <= max(frames)]
    return any(frame not in frames for frame in expected)


def not_tracked(names: list[str]) -> str:
    return f"{' and '.join(names)} {'is' if len(names) == 1 else 'are'} not tracked yet"


def missing_frames(region: Region) -> Iterator[tuple[str, list[int]]]:
    """Where another segmenter lost a vessel's border, as it may at the tightest place, any number may err."""
    result, per_frame = region.result, region.per_frame
    names = [name for role in VESSEL if result.is_predicted(name := per_frame.roles.get(role, ""))]
    found = [frame for name in names for frame in result.contours[name]]
    if not (per_frame.kind.has_catheter and found):
        return
    within = region.part(min(found), max(found)).samples.tolist()  # beyond may lie the guide catheter
    for name in names:
        excluded = result.decisions.exclusions_of(name)
        missing = [
            frame
            for frame in within
            if frame not in result.contours[name]
            and frame in result.ends(name)
            and frame not in per_frame.left_out
            and not any(run.first <= frame <= run.last for run in excluded)
        ]
        if missing:
            yield name, missing


def _gap_text(name: str, frames: list[int]) -> str:
    more = f" and {len(frames) - 1} more of those measured" * (len(frames) > 1)
    return f"{name} is missing on frame {frames[0]}{more}"


def _inferred(region: Region, source: _Source) -> str | None:
    per_frame = region.per_frame
    frames = source.frames.get(per_frame.roles.get("eem", ""), [])
    if per_frame.shadow_arc is None or not (hidden := list(compress(frames, per_frame.is_inferred[frames]))):
        return None
    if source.summed:
        return f"the EEM is inferred on {len(hidden)} of {len(frames)} frames"
    return f"inferred: the EEM is hidden over {per_frame.shadow_arc[hidden[0]]:.0f}° on frame {hidden[0]}"


def _doubts(region: Region, source: _Source) -> Iterator[Doubt]:
    """Shadows and side branches are bridged well enough for a sum, unless confidence is low there anyway.

    An inferred EEM has a caveat of its own, which no review lifts.
    """
    result, per_frame = region.result, region.per_frame
    for name, frames in source.frames.items():
        doubts = per_frame.doubts[name]
        if not (doubted := list(filter(doubts.__contains__, frames))):
            continue
        can_share = source.summed and bool(result.expected_error_px.get(name))
        are_settled = are_near(per_frame, doubted, result.tracings.get(name, ()) if can_share else ())
        for frame, is_settled in zip(doubted, are_settled, strict=True):
            reason = doubts[frame]
            if name == per_frame.roles.get("eem") and per_frame.is_inferred[frame]:
                continue
            confidence = result.confidence[name].get(frame, 1)
            is_bridged = reason in (SHADOW, BRANCH) and confidence >= DOUBTFUL * CONFIDENCE[reason]
            if source.summed and is_bridged:
                continue
            is_shared = can_share and reason in (LOW, SHADOW, BRANCH)
            if not (is_shared and is_settled):
                yield Doubt(name, frame, reason, is_shared)


def _doubted(region: Region, source: _Source) -> str | None:
    reasons = {frame: reason for _, frame, reason, _ in _doubts(region, source)}
    if not reasons:
        return None
    word, reason = region.per_frame.kind.frame, Counter(reasons.values()).most_common(1)[0][0]
    if len(reasons) == 1:
        return f"{word} {min(reasons)} is doubtful: {reason}"
    if source.summed:
        return f"{len(reasons)} of {max(map(len, source.frames.values()))} {word}s are doubtful: {reason}"
    return f"{word}s {', '.join(map(str, sorted(reasons)))} are doubtful: {reason}"
