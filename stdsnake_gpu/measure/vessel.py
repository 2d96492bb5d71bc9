"""What is measured along an artery: plaque, stenosis, lesions and a stent."""

import numpy as np

from .region import Figures, Region, number, ratio, statistics

LESION_BURDEN_PCT, LESION_FRAMES = 40.0, 3
HIGH_BURDEN_PCT, SMALL_LUMEN_MM2 = 70.0, 4.0
POSITIVE_REMODELLING = 1.05
REFERENCE_MM = 10.0


def plaque(region: Region) -> Figures | None:
    per_frame, unit = region.per_frame, region.per_frame.unit
    if not (columns := per_frame.plaque) or not len(frames := region.valid(columns["area"])):
        return None
    area, burden = columns["area"][frames], columns["burden"][frames]
    eem, cohort = (
        per_frame.borders[per_frame.roles["eem"]]["area"],
        region.result.decisions.analysis.cohort_frames,
    )
    return {
        "frames_measured": len(frames),
        "length_mm": region.length(columns["area"]),
        **statistics("area", f"_{unit}2", area),
        **statistics("burden", "_pct", burden),
        "max_burden_frame": int(frames[burden.argmax()]),
        f"min_thickness_{unit}": number(np.fmin.reduce(columns["min_thickness"][frames])),
        f"max_thickness_{unit}": number(np.fmax.reduce(columns["max_thickness"][frames])),
        **statistics("eccentricity", "", columns["eccentricity"][frames]),
        "volume_mm3": region.volume(columns["area"]),
        "percent_atheroma_volume": ratio(area.sum(), eem[frames].sum(), 100),
        "total_atheroma_volume_mm3": region.slab_volume(columns["area"]),
        "normalised_atheroma_volume_mm3": float(area.mean() * cohort) if cohort and unit == "mm" else None,
    }


def stenosis(region: Region, within: Region) -> Figures | None:
    """The narrowest lumen of a region, beside its references, which are sought `within` a wider one."""
    per_frame, unit = region.per_frame, region.per_frame.unit
    if (lumen := per_frame.area_of("lumen")) is None or not len(frames := region.valid(lumen)):
        return None
    site, eem = int(frames[lumen[frames].argmin()]), per_frame.area_of("eem")
    sides, reference = (
        _references(within, lumen, site, site),
        region.result.decisions.analysis.reference or "mean",
    )
    if reference == "largest":
        used = sorted(sides.values(), key=lambda frame: lumen[frame])[-1:]
    else:
        used = [frame for side, frame in sides.items() if reference in (side, "mean")]
    reference_lumen, burden = _mean(lumen, used), _mean(per_frame.plaque.get("burden"), [site])
    remodelling = ratio(_mean(eem, [site]), _mean(eem, used))
    border = per_frame.borders[per_frame.roles["lumen"]]
    return {
        "frame": site,
        "position_mm": _mean(per_frame.positions, [site]),
        f"min_lumen_area_{unit}2": float(lumen[site]),
        f"min_diameter_{unit}": number(border["min_diameter"][site]),
        f"max_diameter_{unit}": number(border["max_diameter"][site]),
        "lumen_eccentricity": number(border["eccentricity"][site]),
        f"eem_area_{unit}2": _mean(eem, [site]),
        "plaque_burden_pct": burden,
        "plaque_eccentricity": _mean(per_frame.plaque.get("eccentricity"), [site]),
        **_described(region, sides),
        "reference": reference,
        f"reference_lumen_area_{unit}2": reference_lumen,
        "area_stenosis_pct": reference_lumen and ratio(reference_lumen - lumen[site], reference_lumen, 100),
        "remodelling_index": remodelling,
        "positive_remodelling": None if remodelling is None else remodelling >= POSITIVE_REMODELLING,
    }


def stent(region: Region, within: Region) -> Figures | None:
    """The references lie beyond the stent's edges, `within` a region that may be wider."""
    per_frame, unit = region.per_frame, region.per_frame.unit
    if (area := per_frame.area_of("stent")) is None or not len(frames := region.valid(area)):
        return None
    site, lumen = int(frames[area[frames].argmin()]), per_frame.area_of("lumen")
    name = per_frame.roles["stent"]
    ends = region.result.ends(name)
    stented = [frame for frame in region.result.contours[name] if frame in ends]
    first, last = min(stented), max(stented)
    sides = {} if lumen is None else _references(within, lumen, first, last)
    reference = _mean(lumen, list(sides.values()))
    figures = {
        "first": first,
        "last": last,
        "length_mm": region.distance(first, last),
        f"min_stent_area_{unit}2": float(area[site]),
        "frame": site,
        **_described(region, sides),
        f"reference_lumen_area_{unit}2": reference,
        "expansion_pct": ratio(area[site], reference, 100),
    }
    for quantity, values in per_frame.stent.items():
        figures |= statistics(quantity, f"_{unit}2", values[frames])
        figures[quantity.replace("area", "volume_mm3")] = region.volume(values)
    if per_frame.stent:
        both = region.valid(neointima := per_frame.stent["neointima_area"])
        figures["neointima_pct"] = ratio(neointima[both].sum(), area[both].sum(), 100)
    return figures


def lesions(region: Region) -> list[Region]:
    """Each run of three or more consecutive samples with a plaque burden of 40 % or more."""
    if not region.per_frame.plaque:
        return []
    diseased = region.per_frame.plaque["burden"][region.samples] >= LESION_BURDEN_PCT - 1e-9
    edges = np.flatnonzero(np.diff(diseased, prepend=False, append=False)).reshape(-1, 2)
    return [
        region.part(region.samples[start], region.samples[stop - 1])
        for start, stop in edges
        if stop - start >= LESION_FRAMES
    ]


def risk_marks(figures: Figures) -> Figures:
    """PROSPECT's two marks, from a region's figures. The lumen's needs a calibration."""
    smallest = figures["stenosis"].get("min_lumen_area_mm2")
    return {
        "burden_70_pct_or_more": figures["plaque"]["max_burden_pct"] >= HIGH_BURDEN_PCT,
        "lumen_4_mm2_or_less": None if smallest is None else smallest <= SMALL_LUMEN_MM2,
    }


def _references(region: Region, lumen: np.ndarray, first: int, last: int) -> dict[str, int]:
    """The largest lumen within 10 mm on each side of a run of frames, with no branch between.

    A pullback runs from distal to proximal. Without positions, each side is searched whole.
    """
    decisions, positions, frames = region.result.decisions, region.per_frame.positions, region.valid(lumen)
    branches = [(own.first, own.last) for own in decisions.exclusions if "branch" in own.reason.casefold()]
    branches += [(own.frame, own.frame) for own in decisions.landmarks if "branch" in own.name.casefold()]
    low = max((end for _, end in branches if end < first), default=-1)
    high = min((start for start, _ in branches if start > last), default=len(lumen))
    # Headers round their frame times, and the tenth sample at 1 mm is only the frame nearest to 10 mm.
    reach, found = REFERENCE_MM + (0.5 if region.sampling == "mm" else 1e-3), {}
    for side, edge, bounds in (("distal", first, (low + 1, first)), ("proximal", last, (last + 1, high))):
        near = frames[slice(*np.searchsorted(frames, bounds))]
        if positions is not None:
            near = near[np.abs(positions[near] - positions[edge]) <= reach]
        if len(near):
            found[side] = int(near[lumen[near].argmax()])
    return found


def _described(region: Region, sides: dict[str, int]) -> Figures:
    per_frame = region.per_frame
    found = {
        side: {
            "frame": frame,
            **{
                f"{role}_area_{per_frame.unit}2": _mean(per_frame.area_of(role), [frame])
                for role in ("lumen", "eem")
            },
        }
        for side, frame in sides.items()
    }
    return {f"{side}_reference": found.get(side) for side in ("distal", "proximal")}


def _mean(values: np.ndarray | None, frames: list[int]) -> float | None:
    return None if values is None or not frames else number(sum(values[f] for f in frames) / len(frames))
