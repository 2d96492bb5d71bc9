"""The numbers of a whole result, of each named segment and of each lesion."""

from collections import Counter

import numpy as np

from ..core.version import VERSION
from ..kinds import KINDS
from ..kinds.pullback import vessel
from ..kinds.pullback.branches import proposed_landmarks
from ..kinds.pullback.deposits import calcium
from ..kinds.pullback.intervals import add_intervals
from ..kinds.pullback.lipid import lipid
from ..kinds.pullback.most_diseased import MOST_DISEASED
from ..kinds.pullback.nirs import nirs
from ..kinds.pullback.planning import plan
from ..kinds.pullback.stent import stent
from ..kinds.pullback.verdict import verdict
from ..quantities.caveats import add_caveats
from ..quantities.per_frame import PerFrame
from ..quantities.region import Figures, Region, default_range, number, ratio, region, statistics
from ..results import Record, Sampling
from .callipers import callipers
from .notes import left_out_runs, notes

FORMAT = 1
LEAST_BEATS = 3  # a region with fewer is measured on every frame, unless the analyst asks for gating


def summarise(result: Record, per_frame: PerFrame) -> Figures:
    """The summary, less its `other_samplings`."""
    decisions, stated = result.decisions, result.decisions.analysis.range
    first, last = (stated.first, stated.last) if stated else default_range(result, per_frame)
    whole = _sampled(result, per_frame, first, last)
    segments = [_sampled(result, per_frame, segment.first, segment.last) for segment in decisions.segments]
    reported = [(part, _with_lesions(part)) for part in (whole, *segments)]
    summary = {
        "format": FORMAT,
        "version": VERSION,
        "kind": result.kind,
        "unit": per_frame.unit,
        "notes": list(notes(*reported[0])),
        "whole": reported[0][1],
        "segments": [
            {"name": segment.name, **figures}
            for segment, (_, figures) in zip(decisions.segments, reported[1:], strict=True)
        ],
        "gating": _gating(result, per_frame),
        "exclusions": [
            {"first": run.first, "last": run.last, "structure": run.structure, "reason": run.reason}
            | {"cause": run.counts_as}
            for run in decisions.exclusions
        ],
        "left_out": left_out_runs(per_frame),
        "landmarks": _landmarks(result, per_frame),
        "callipers": callipers(result),
        "proposed_landmarks": proposed_landmarks(whole),
    }
    return KINDS[result.kind].completed(summary, reported)


def other_samplings(result: Record, per_frame: PerFrame, whole: Figures) -> Figures:
    """The numbers of the headline range, in each other sampling that is possible."""
    others = [
        region(result, per_frame, sampling, whole["first"], whole["last"])
        for sampling in _samplings(result, per_frame)
        if sampling != whole["sampling"]
    ]
    return {
        other.sampling: _figures(other, other) | {MOST_DISEASED: _most_diseased(other)} for other in others
    }


def _samplings(result: Record, per_frame: PerFrame) -> list[Sampling]:
    """Those that the result allows. A stack's slices and a cine loop's phases are all measured."""
    possible: list[Sampling] = ["frame"]
    if per_frame.kind.has_catheter and per_frame.positions is not None:
        possible.append("mm")
    if result.gating and result.gating.end_diastolic:
        possible.append("gated")
    return possible


def _sampled(result: Record, per_frame: PerFrame, first: int, last: int) -> Region:
    """Sampled as the analyst asked, if that is possible, and else at end-diastole, if there is a beat."""
    asked, possible = result.decisions.analysis.sampling, _samplings(result, per_frame)
    if asked and asked in possible:
        return region(result, per_frame, asked, first, last)
    if "gated" in possible:
        gated = region(result, per_frame, "gated", first, last)
        if any(len(gated.valid(columns["area"])) >= LEAST_BEATS for columns in per_frame.borders.values()):
            return gated
    return region(result, per_frame, "frame", first, last)


def _with_lesions(whole: Region) -> Figures:
    found = []
    for lesion in [] if whole.per_frame.kind.is_loop else vessel.lesions(whole):
        figures = _figures(lesion, within := _segment_of(lesion, whole))
        found.append(
            figures | vessel.risk_marks(figures) | {"plan": plan(lesion, within, figures["stenosis"])}
        )
    figures = _figures(whole, whole)
    if figures["stent"] and whole.per_frame.kind.has_catheter:
        figures["stent"]["verdict"] = verdict(whole, figures["stent"])
    planned = _plan_at_narrowest(whole, figures["stenosis"], found)
    return figures | {"plan": planned, MOST_DISEASED: _most_diseased(whole), "lesions": found}


def _plan_at_narrowest(whole: Region, site: Figures | None, lesions: list[Figures]) -> Figures | None:
    """That of the lesion with the narrowest lumen. Without an EEM there are none, so it is the site's."""
    if not whole.per_frame.plaque:
        return plan(whole, whole, site)
    narrowest = min(
        lesions, key=lambda one: one["stenosis"][f"min_lumen_area_{whole.per_frame.unit}2"], default=None
    )
    return narrowest and narrowest["plan"]


def _most_diseased(whole: Region) -> Figures | None:
    if not (part := vessel.most_diseased_part(whole)) or not (plaque := _figures(part, whole)["plaque"]):
        return None
    return {"first": part.first, "last": part.last, **plaque}


def _segment_of(lesion: Region, whole: Region) -> Region:
    """The shortest named segment that holds a lesion, where its references must lie too."""
    segments = whole.result.decisions.segments
    holding = [
        segment for segment in segments if segment.first <= lesion.first and lesion.last <= segment.last
    ]
    shortest = min(holding, key=lambda segment: segment.last - segment.first, default=None)
    return whole.part(shortest.first, shortest.last) if shortest else whole


def _figures(part: Region, within: Region) -> Figures:
    """A region's numbers. Its references are sought `within` one that may be wider."""
    result, per_frame, frames = part.result, part.per_frame, slice(part.first, part.last + 1)
    areas = np.array([columns["area"][frames] for columns in per_frame.borders.values()])
    measured = np.full(result.source.frames, np.nan)
    measured[frames] = np.fmax.reduce(areas, initial=np.nan)
    origins: Counter[str] = Counter()
    for name, columns in per_frame.borders.items():
        tracings = result.tracings.get(name, {})
        traced = np.fromiter(tracings, int)
        counted = traced[(part.first <= traced) & (traced <= part.last) & ~np.isnan(columns["area"][traced])]
        origins.update([tracings[frame].origin for frame in counted.tolist()])
    contours, has_length = int((~np.isnan(areas)).sum()), not per_frame.kind.is_loop
    figures: Figures = {
        "first": part.first,
        "last": part.last,
        "length_mm": part.distance(part.first, part.last),
        "sampling": part.sampling,
        "frames_measured": len(part.valid(measured)),
        "length_analysed_mm": part.length(measured),
        "traced_or_accepted_pct": ratio(origins.total(), contours, 100),
        "origins": {**origins, "tracked": contours - origins.total()},
        "structures": {name: _structure(_holding(part, name), name) for name in per_frame.borders},
        "plaque": vessel.plaque(part),
        "stenosis": vessel.stenosis(part, within) if has_length else None,
        "stent": stent(part, within) if has_length else None,
        "calcium": calcium(part),
        "lipid": lipid(part),
        "nirs": nirs(part, within),
    }
    add_intervals(part, figures)
    add_caveats(part, figures)
    return figures


def _holding(part: Region, name: str) -> Region:
    """A short structure, such as a side branch, may lie between two samples. Its every frame then counts."""
    if part.sampling == "frame" or len(part.valid(part.per_frame.borders[name]["area"])):
        return part
    return region(part.result, part.per_frame, "frame", part.first, part.last)


def _structure(part: Region, name: str) -> Figures | None:
    columns, unit, kind = part.per_frame.borders[name], part.per_frame.unit, KINDS[part.result.kind]
    if not len(frames := part.valid(columns["area"])):
        return None
    areas = columns["area"][frames]
    largest, smallest = kind.extremes(areas)
    figures: Figures = {
        "first": int(frames[0]),
        "last": int(frames[-1]),
        "frames_measured": len(frames),
        f"min_area_{unit}2": float(areas[smallest]),
        f"mean_area_{unit}2": float(areas.mean()),
        f"max_area_{unit}2": float(areas[largest]),
        "min_area_frame": int(frames[smallest]),
        "max_area_frame": int(frames[largest]),
        f"min_diameter_{unit}": number(np.fmin.reduce(columns["min_diameter"][frames])),
        f"max_diameter_{unit}": number(np.fmax.reduce(columns["max_diameter"][frames])),
        **statistics("eccentricity", "", columns["eccentricity"][frames]),
    }
    return figures | kind.figures(part, name, figures)


def _gating(result: Record, per_frame: PerFrame) -> Figures | None:
    if not (gating := result.gating):
        return None
    times, period = per_frame.times, gating.frames_per_beat
    frame_s = None if times is None or len(times) < 2 else float(np.median(np.diff(times)))
    return {
        "beat_found": bool(gating.end_diastolic),
        "source": gating.source,
        "frames_per_beat": period,
        "heart_rate_per_min": ratio(ratio(60, frame_s), period),
        "end_diastolic_frames": gating.end_diastolic,
    }


def _landmarks(result: Record, per_frame: PerFrame) -> list[Figures]:
    return [
        {
            "name": mark.name,
            "frame": mark.frame,
            "position_mm": None if per_frame.positions is None else float(per_frame.positions[mark.frame]),
            "limits_references": mark.is_side_branch,
        }
        for mark in sorted(result.decisions.landmarks, key=lambda mark: mark.frame)
        if mark.frame < result.source.frames
    ]
