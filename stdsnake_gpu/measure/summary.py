"""The numbers of a whole result, of each named segment and of each lesion."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from ..quality.review import doubtful_stretches, suggested_frame
from ..version import VERSION
from . import vessel
from .mesh import wall_areas
from .per_frame import PerFrame
from .region import Figures, Region, default_range, number, ratio, region, statistics

if TYPE_CHECKING:
    from ..results.result import Result, Sampling

FORMAT = 1
GAP = 1.5  # times the usual distance between slices


def summarise(result: "Result", per_frame: PerFrame) -> Figures:
    analysis, kind = result.decisions.analysis, result.settings.kind
    first, last = (analysis.range.first, analysis.range.last) if analysis.range else default_range(result)
    possible, asked = _samplings(result, per_frame), analysis.sampling or "frame"
    sampling: Sampling = asked if asked in possible else "frame"
    whole = region(result, per_frame, sampling, first, last)
    segments = [
        (own.name, region(result, per_frame, sampling, own.first, own.last))
        for own in result.decisions.segments
    ]
    others = [region(result, per_frame, own, first, last) for own in possible if own != sampling]
    return {
        "format": FORMAT,
        "version": VERSION,
        "kind": kind,
        "unit": per_frame.unit,
        "notes": _notes(whole, asked),
        "whole": _with_lesions(whole),
        "segments": [{"name": name, **_with_lesions(own)} for name, own in segments],
        "other_samplings": {own.sampling: _figures(own, own) for own in others},
        "gating": _gating(result, per_frame),
        "exclusions": [dict(own) for own in result.decisions.exclusions],
        "review": _review(result, per_frame),
    }


def _samplings(result: "Result", per_frame: PerFrame) -> list["Sampling"]:
    """Those that the result allows. A stack's slices and a cine loop's phases are all measured."""
    possible: list[Sampling] = ["frame"]
    if result.settings.kind == "ivus" and per_frame.positions is not None:
        possible.append("mm")
    if result.gating and result.gating.end_diastolic:
        possible.append("gated")
    return possible


def _with_lesions(whole: Region) -> Figures:
    found = []
    for lesion in vessel.lesions(whole) if whole.result.settings.kind != "cine" else []:
        figures = _figures(lesion, _segment_of(lesion, whole))
        found.append(figures | vessel.risk_marks(figures))
    return _figures(whole, whole) | {"lesions": found}


def _segment_of(lesion: Region, whole: Region) -> Region:
    """The shortest named segment that holds a lesion, where its references must lie too."""
    holding = [
        own
        for own in whole.result.decisions.segments
        if own.first <= lesion.first and lesion.last <= own.last
    ]
    shortest = min(holding, key=lambda own: own.last - own.first, default=None)
    return whole.part(shortest.first, shortest.last) if shortest else whole


def _figures(own: Region, within: Region) -> Figures:
    result, per_frame = own.result, own.per_frame
    areas = np.array([columns["area"][own.first : own.last + 1] for columns in per_frame.borders.values()])
    measured = np.full(result.source.frames, np.nan)
    measured[own.first : own.last + 1] = np.fmax.reduce(areas)
    origins = Counter(
        tracing.origin
        for name, columns in per_frame.borders.items()
        for frame, tracing in result.tracings.get(name, {}).items()
        if own.first <= frame <= own.last and not np.isnan(columns["area"][frame])
    )
    contours, along = int((~np.isnan(areas)).sum()), result.settings.kind != "cine"
    return {
        "first": own.first,
        "last": own.last,
        "length_mm": own.distance(own.first, own.last),
        "sampling": own.sampling,
        "frames_measured": len(own.valid(measured)),
        "length_analysed_mm": own.length(measured),
        "traced_or_accepted_pct": ratio(origins.total(), contours, 100),
        "origins": {**origins, "tracked": contours - origins.total()},
        "structures": {name: _structure(own, name) for name in per_frame.borders},
        "plaque": vessel.plaque(own),
        "stenosis": vessel.stenosis(own, within) if along else None,
        "stent": vessel.stent(own, within) if along else None,
    }


def _structure(own: Region, name: str) -> Figures | None:
    columns, unit, kind = own.per_frame.borders[name], own.per_frame.unit, own.result.settings.kind
    if not len(frames := own.valid(columns["area"])):
        return None
    areas = columns["area"][frames]
    figures = {
        "first": int(frames[0]),
        "last": int(frames[-1]),
        "frames_measured": len(frames),
        **statistics("area", f"_{unit}2", areas),
        "min_area_frame": int(frames[areas.argmin()]),
        "max_area_frame": int(frames[areas.argmax()]),
        f"min_diameter_{unit}": number(np.fmin.reduce(columns["min_diameter"][frames])),
        f"max_diameter_{unit}": number(np.fmax.reduce(columns["max_diameter"][frames])),
        **statistics("eccentricity", "", columns["eccentricity"][frames]),
    }
    if kind == "cine":
        return figures | _pulsation(own, float(areas.min()), float(areas.max()))
    figures |= {"length_mm": own.length(columns["area"]), "volume_mm3": own.volume(columns["area"])}
    return figures | _solid(own, name, frames) if kind == "volume" else figures


def _solid(own: Region, name: str, frames: np.ndarray) -> Figures:
    """A stack's surface covers what its volume does: every run of valid slices, with a cap on each end."""
    areas, positions = own.per_frame.borders[name]["area"], own.per_frame.positions
    wall = caps = None
    if positions is not None and own.volume(areas) is not None:
        joined = np.diff(frames) == 1
        wall = float(wall_areas(own.result, name, frames, positions) @ joined)
        caps = float(areas[frames] @ np.diff(joined, prepend=False, append=False))
    return {
        "slab_volume_mm3": own.slab_volume(areas),
        "surface_area_mm2": None if wall is None or caps is None else wall + caps,
        "wall_area_mm2": wall,
    }


def _pulsation(own: Region, least: float, most: float) -> Figures:
    analysis, unit, change = own.result.decisions.analysis, own.per_frame.unit, most - least
    pressure, slice_mm = analysis.pulse_pressure_mmhg, analysis.slice_mm if unit == "mm" else None
    return {
        "strain_pct": ratio(change, least, 100),
        "fractional_area_change_pct": ratio(change, most, 100),
        "pulse_pressure_mmhg": pressure,
        "pressure_site": analysis.pressure_site,
        "distensibility_per_1000_mmhg": ratio(ratio(change, least), pressure, 1000),
        f"compliance_{unit}2_per_mmhg": ratio(change, pressure),
        "regional_compliance_ul_per_mmhg": slice_mm and ratio(change, pressure, slice_mm),
    }


def _gating(result: "Result", per_frame: PerFrame) -> Figures | None:
    if not (gating := result.gating):
        return None
    times, period = per_frame.times, gating.frames_per_beat
    frame_s = None if times is None or len(times) < 2 else (times[-1] - times[0]) / (len(times) - 1)
    return {
        "beat_found": bool(gating.end_diastolic),
        "source": gating.source,
        "frames_per_beat": period,
        "heart_rate_per_min": ratio(ratio(60, frame_s), period),
        "end_diastolic_frames": gating.end_diastolic,
    }


def _review(result: "Result", per_frame: PerFrame) -> Figures:
    """Of the contours that count: none that is excluded, or outside a stated range and every segment."""
    stated, wanted = result.decisions.analysis.range, np.zeros(result.source.frames, bool)
    for run in (stated, *result.decisions.segments) if stated else ():
        wanted[run.first : run.last + 1] = True
    confidence = {
        name: {frame: result.confidence[name][frame] for frame in own if not stated or wanted[frame]}
        for name, own in per_frame.contours.items()
    }
    flags = {
        name: {frame: why for frame, why in result.flags.get(name, {}).items() if frame in own}
        for name, own in confidence.items()
    }
    return {
        "doubtful": [
            {"structure": name, **stretch._asdict()}
            for name, own in confidence.items()
            for stretch in doubtful_stretches(own, flags[name])
        ],
        "suggested_frame": suggested_frame(confidence, result.tracings),
    }


def _notes(whole: Region, asked: "Sampling") -> list[str]:
    """Whatever was withheld or done otherwise than asked, and why."""
    result, per_frame, notes = whole.result, whole.per_frame, []
    kind, stent = result.settings.kind, per_frame.roles.get("stent")
    if per_frame.unit == "px":
        notes.append("The pixel size is unknown, so areas and diameters are in pixels. --pixel-mm states it.")
    if kind != "cine" and per_frame.positions is None:
        remedy = "--fps with --pullback-mm-s, or --frame-mm," if kind == "ivus" else "--frame-mm"
        notes.append(
            f"The frames' positions are unknown, so there are no lengths or volumes. {remedy} states them."
        )
    if kind == "volume" and (steps := whole.steps) is not None and len(steps):
        usual = np.quantile(steps, 0.5, method="lower")
        if len(gaps := np.flatnonzero(steps > GAP * usual)):
            notes.append(
                f"Slices are usually {usual:.4g} mm apart, but up to {steps.max():.4g} mm, first after slice "
                f"{whole.samples[gaps[0]]}. Volumes and surfaces bridge such gaps."
            )
    if result.gating and not result.gating.end_diastolic:
        notes.append("No heartbeat was found, so there are no gated frames.")
    if asked != whole.sampling:
        needs = "a pullback with known positions" if asked == "mm" else "a pullback with a heartbeat"
        notes.append(f"Sampling by {asked!r} needs {needs}, so every frame is measured.")
    if stent and (ends := result.ends(stent)).first is None and ends.last is None:
        notes.append(
            "The stent has no known ends. Trace its first and last frame, or state them with --ends."
        )
    return notes
