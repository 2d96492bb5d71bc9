"""How far each reported number can be trusted: its interval, and the caveat that stands beside it.

A contour's expected error is its mean distance from the true border. Times its perimeter, that gives the
standard deviation of its area. The errors of neighbouring frames are much alike, and a part of them is
common to the whole pullback, so a sum over many frames is not much surer than one frame. The lumen's
errors are taken to be independent of the EEM's.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ..quality.flags import BRANCH, SHADOW
from ..quality.review import DOUBTFUL, LOW
from ..results import Result
from ..results.changes import is_tracked
from .per_frame import PerFrame
from .region import Figures, Region, frame_word

# The error model.
OFFSET_PER_ERROR = 0.9  # the standard deviation of a contour's mean outward offset, over its expected error
COMMON_SHARE = 0.3  # of an area's variance, which all the frames of a pullback share
CORRELATION_MM = 1.5  # over this distance, the correlation of the rest falls to 1/e
DEVIATIONS = 1.96  # on each side, for a coverage of 95 %


def area_deviations(per_frame: PerFrame, role: str) -> np.ndarray | None:
    """The standard deviation of a border's area on each frame."""
    columns = per_frame.borders.get(per_frame.roles.get(role, ""), {})
    if "expected_error" not in columns:
        return None
    return OFFSET_PER_ERROR * columns["expected_error"] * columns["perimeter"]


def burden_deviations(per_frame: PerFrame) -> dict[str, np.ndarray]:
    """What the lumen and the EEM each add to the standard deviation of the burden, in points."""
    deviations = {role: area_deviations(per_frame, role) for role in ("lumen", "eem")}
    if (of_lumen := deviations["lumen"]) is None or (of_eem := deviations["eem"]) is None:
        return {}
    eem = np.maximum(per_frame.borders[per_frame.roles["eem"]]["area"], 1e-12)
    return {"lumen": 100 * of_lumen / eem, "eem": (100 - per_frame.plaque["burden"]) * of_eem / eem}


def deviation_of_mean(deviations: np.ndarray, along_mm: np.ndarray) -> float:
    """The standard deviation of the mean of areas that have these, at these positions in order."""
    along = np.abs(along_mm - along_mm[0]) / CORRELATION_MM
    with np.errstate(divide="ignore"):  # a tracing has none
        up_to_here = np.exp(np.logaddexp.accumulate(np.log(deviations) + along) - along)
    local = deviations @ (2 * up_to_here - deviations)
    return float(np.sqrt(COMMON_SHARE * deviations.sum() ** 2 + (1 - COMMON_SHARE) * local) / len(deviations))


def add_intervals(region: Region, figures: Figures) -> None:
    """Give the narrowest lumen, the burden and the atheroma volumes their `interval`."""
    per_frame, site, plaque = region.per_frame, figures["stenosis"], figures["plaque"]
    lumen, of_lumen = per_frame.area_of("lumen"), area_deviations(per_frame, "lumen")
    if lumen is None or of_lumen is None:
        return
    if site:  # any frame that is nearly as narrow may be the narrowest
        frames = region.valid(lumen)
        low, high = _bounds(lumen[frames], of_lumen[frames])
        site["interval"] = {f"min_lumen_area_{per_frame.unit}2": _interval(low.min(), high.min())}
    eem, of_eem = per_frame.area_of("eem"), area_deviations(per_frame, "eem")
    if not plaque or eem is None or of_eem is None:
        return
    low, high = _bounds(per_frame.plaque["burden"], np.hypot(*burden_deviations(per_frame).values()))
    if site and site["plaque_burden_pct"] is not None:
        site["interval"]["plaque_burden_pct"] = _interval(low[site["frame"]], high[site["frame"]], 100)
    frames = region.valid(per_frame.plaque["area"])
    intervals = plaque["interval"] = {"max_burden_pct": _interval(low[frames].max(), high[frames].max(), 100)}

    in_lumen, in_eem = (deviation_of_mean(of[frames], region.along[frames]) for of in (of_lumen, of_eem))
    mean_lumen, mean_eem = lumen[frames].mean(), eem[frames].mean()
    if not mean_eem > mean_lumen:
        return
    points = 100 * np.hypot(in_lumen, in_eem * mean_lumen / mean_eem) / mean_eem
    intervals["percent_atheroma_volume"] = _interval(*_bounds(plaque["percent_atheroma_volume"], points), 100)
    share = np.hypot(in_lumen, in_eem) / (mean_eem - mean_lumen)
    for key in "volume_mm3", "total_atheroma_volume_mm3", "normalised_atheroma_volume_mm3":
        if plaque[key] is not None:
            intervals[key] = _interval(*_bounds(plaque[key], plaque[key] * share))


def _bounds(values: np.ndarray, deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return values - DEVIATIONS * deviations, values + DEVIATIONS * deviations


def _interval(low: np.ndarray, high: np.ndarray, most: float = np.inf) -> Figures:
    return {"low": max(float(low), 0.0), "high": min(float(high), most)}


def doubt(result: Result, name: str, frame: int) -> str | None:
    """Why a contour is doubtful, if it is."""
    low = result.confidence[name].get(frame, 1) < DOUBTFUL
    return result.flags.get(name, {}).get(frame) or (LOW if low else None)


def add_caveats(region: Region, figures: Figures) -> None:
    """Give each headline number that comes from a doubtful frame or an untracked border its `caveat`."""
    per_frame, area = region.per_frame, f"area_{region.per_frame.unit}2"
    untracked = {name for name in per_frame.borders if _is_untracked(region.result, name)}

    def add(part: Figures, keys: Iterable[str], frames: dict[str, list[int]], summed: bool = False) -> None:
        """`frames` has, for each structure, those that the numbers come from."""
        pending = [name for name in frames if name in untracked]
        text = _not_tracked(pending) if pending else _doubted(region.result, frames, summed)
        if text and (caveats := {key: text for key in keys if part.get(key) is not None}):
            part.setdefault("caveat", {}).update(caveats)

    lumen, eem, stent = (per_frame.roles.get(role, "") for role in ("lumen", "eem", "stent"))
    if site := figures["stenosis"]:
        narrowest, compared = [site["frame"]], [site["frame"], *site["reference_frames"]]
        add(site, [f"min_lumen_{area}"], {lumen: narrowest})
        add(site, ["area_stenosis_pct"], {lumen: compared})
        if eem:
            add(site, ["plaque_burden_pct"], {lumen: narrowest, eem: narrowest})
            add(site, ["remodelling_index"], {eem: compared})
    if plaque := figures["plaque"]:
        add(plaque, ["max_burden_pct"], {key: [plaque["max_burden_frame"]] for key in (lumen, eem)})
        summed = dict.fromkeys((lumen, eem), region.valid(per_frame.plaque["area"]).tolist())
        add(plaque, [key for key in plaque if "volume" in key], summed, summed=True)
    if stented := figures["stent"]:
        references = {lumen: stented["reference_frames"]} if lumen else {}
        add(stented, [f"min_stent_{area}"], {stent: [stented["frame"]]})
        add(stented, ["expansion_pct"], {stent: [stented["frame"]], **references})
        if (ends := region.result.ends(stent)).first is None and ends.last is None:
            keys = f"min_stent_{area}", "expansion_pct"
            stented["caveat"] = dict.fromkeys(keys, "the stent's ends are not known") | stented.get(
                "caveat", {}
            )
    for name, part in figures["structures"].items():
        if part:
            smallest, largest = [part["min_area_frame"]], [part["max_area_frame"]]
            add(part, [f"min_{area}"], {name: smallest})
            add(part, [f"max_{area}"], {name: largest})
            add(part, [key for key in part if key.endswith(_OF_BOTH_EXTREMES)], {name: smallest + largest})
            summed = {name: region.valid(per_frame.borders[name]["area"]).tolist()}
            add(part, [f"mean_{area}", *_SUMS], summed, summed=True)


_OF_BOTH_EXTREMES = "_pct", "_per_mmhg", "_per_1000_mmhg", "_ml"  # the endings of a cine loop's numbers
_SUMS = "volume_mm3", "slab_volume_mm3", "surface_area_mm2", "length_mm"


def _is_untracked(result: Result, name: str) -> bool:
    """Whether a structure has only its tracings, and is missing from frames that it should be on."""
    frames = result.contours[name]
    if not frames or is_tracked(result, name):
        return False
    ends = result.ends(name)
    expected = [frame for frame in result.frames if frame in ends]
    if result.kind == "volume" and len(frames) > 1:  # a solid that is traced throughout
        expected = [frame for frame in expected if min(frames) <= frame <= max(frames)]
    return any(frame not in frames for frame in expected)


def _not_tracked(names: list[str]) -> str:
    return f"{' and '.join(names)} {'is' if len(names) == 1 else 'are'} not tracked yet"


def _doubted(result: Result, frames: dict[str, list[int]], summed: bool) -> str | None:
    """Shadows and side branches are bridged well enough for a sum, unless confidence is low there too."""
    reasons = {
        frame: reason
        for name, numbers in frames.items()
        for frame in numbers
        if (reason := doubt(result, name, frame))
        and not (summed and reason in (SHADOW, BRANCH) and result.confidence[name][frame] >= DOUBTFUL)
    }
    if not reasons:
        return None
    word, reason = frame_word(result.kind), Counter(reasons.values()).most_common(1)[0][0]
    if len(reasons) == 1:
        return f"{word} {min(reasons)} is doubtful: {reason}"
    if summed:
        return f"{len(reasons)} of {max(map(len, frames.values()))} {word}s are doubtful: {reason}"
    return f"{word}s {', '.join(map(str, sorted(reasons)))} are doubtful: {reason}"
