"""Measures both visits on their matched frames, and gives each change with its interval."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from ..measure.region import Figures
from ..measure.reliability import mean_interval
from ..results.decisions import Segment
from ..version import VERSION
from .pair import Pair
from .path import STEPS

FORMAT = 1
VISITS = "baseline", "follow_up"
BLOCK_MM, MOST_BLOCKS, LEAST_BLOCKS = 3.0, 12, 4  # the errors of frames within a block are alike
SLAB_SAMPLES, STEADY_SECTIONS = 8, 2.5
DEVIATIONS = 1.96


class Estimate(NamedTuple):
    values: np.ndarray  # of the baseline and the follow-up
    margin: float | None  # on each side of their difference, for a coverage of 95 %


def summarise(pair: Pair, segments: Iterable[Segment] = ()) -> Figures:
    """The contents of `pair.json`. The baseline's segments and these, in its frames, are measured too."""
    named = {segment.name: segment for segment in (*pair.baseline.result.decisions.segments, *segments)}
    in_range = np.ones(len(pair.frames), bool)
    for visit, frames in zip(pair.visits, pair.frames.T, strict=True):
        if stated := visit.result.decisions.analysis.range:
            in_range &= np.isin(frames, stated.numbers)
    whole = _measured(pair, in_range)
    parts = [
        {
            "name": name,
            **_measured(pair, (segment.first <= pair.matches[:, 0]) & (pair.matches[:, 0] <= segment.last)),
        }
        for name, segment in named.items()
    ]
    return {
        "format": FORMAT,
        "version": VERSION,
        "notes": [*pair.notes, *_notes(pair, whole, parts)],
        "similarity": pair.similarity,
        **whole,
        "segments": parts,
        "pins": [asdict(pin) for pin in pair.pins.values()],
        "matches": [
            {"baseline": before, "follow_up": after, "turn_deg": round(turn, 1)}
            for (before, after), turn in zip(pair.matches.tolist(), pair.turns_deg.tolist(), strict=True)
        ],
    }


def common_unit(pair: Pair) -> str | None:
    """Of both visits' areas; None if only one has a pixel size, or neither has and their frames differ."""
    units = {
        "mm" if visit.result.calibration.pixel_mm else visit.result.frames_shape[1:] for visit in pair.visits
    }
    return None if len(units) > 1 else pair.baseline.measured.per_frame.unit


def paired_areas(pair: Pair) -> dict[str, np.ndarray]:
    """The areas (k, 2) of the lumen, the EEM, the stent and the plaque; NaN unless both visits have one."""
    areas = {}
    for role in "lumen", "eem", "stent":
        both = np.column_stack([v.areas(role)[f] for v, f in zip(pair.visits, pair.frames.T, strict=True)])
        areas[role] = both + 0 * both[:, ::-1]
    return areas | {"plaque": areas["eem"] - areas["lumen"]}


def summed_areas(pair: Pair) -> dict[str, np.ndarray]:
    """As `paired_areas`, but each is the mean over the slab of vessel that its pair stands for.

    Sums then take in the sections that have no partner, and hardly depend on which of two neighbouring
    beats was paired. Where the vessel changes quickly, as at a branch, that choice would pass for a change.
    """
    areas, places = paired_areas(pair), _slab_places(pair)
    for role in "lumen", "eem", "stent":
        curves = [visit.averaged(visit.areas(role)) for visit in pair.visits]
        samples = np.array([np.interp(at, range(len(c)), c) for at, c in zip(places, curves, strict=True)])
        known = ~np.isnan(samples).any(axis=0)
        means = np.where(known, samples, 0).sum(axis=2) / np.maximum(known.sum(axis=1), 1)
        areas[role] = np.where(known.any(axis=1), means, areas[role].T).T + 0 * areas[role]
    return areas | {"plaque": areas["eem"] - areas["lumen"]}


def _slab_places(pair: Pair) -> np.ndarray:
    """(2, k, SLAB_SAMPLES): the same places in each pair's slab, as fractional sections of each visit."""
    places = np.empty((2, len(pair.sections), SLAB_SAMPLES))
    breaks = np.flatnonzero(np.diff(pair.sections, axis=0).max(axis=1) > np.max(STEPS)) + 1
    for run in np.split(np.arange(len(pair.sections)), breaks):  # between stalls and jumps
        before, after = (pair.sections[run] + pair.offsets[run]).T
        if len(run) > 2:  # the catheters' speeds change slowly, so a line fits the nearby pairs
            closeness = np.exp(-0.25 * ((before - before[:, None]) / STEADY_SECTIONS) ** 2)
            after = np.array(
                [np.polyfit(before - at, after, 1, w=w)[1] for at, w in zip(before, closeness, strict=True)]
            )
        steps = np.arange(len(run))[:, None] + (np.arange(SLAB_SAMPLES) + 0.5) / SLAB_SAMPLES - 0.5
        places[:, run] = [np.interp(steps, range(len(run)), side) for side in (before, after)]
    return places


def _measured(pair: Pair, chosen: np.ndarray) -> Figures:
    """The common segment among some of the pairs, with each visit's figures on it and their changes."""
    areas = {name: values[chosen] for name, values in paired_areas(pair).items()}
    summed = {name: values[chosen] for name, values in summed_areas(pair).items()}
    frames, along = pair.frames[chosen], pair.along_mm[chosen]
    counted = ~np.isnan([values[:, 0] for values in areas.values()]).all(axis=0)
    estimates = dict([*_sums(pair, summed, along), *_extremes(pair, areas)]) if counted.any() else {}
    changes = {key: float(np.diff(values)[0]) for key, (values, _) in estimates.items()}
    extent: Figures = {"pairs": int(counted.sum()), "length_mm": None, "pairs_to_review": 0}
    if counted.any():
        to_review = np.zeros(len(frames), bool)
        for key, visit, numbers in zip(VISITS, pair.visits, frames.T, strict=True):
            extent[key] = {"first": int(numbers[counted][0]), "last": int(numbers[counted][-1])}
            to_review |= np.isin(numbers, visit.measured.summary["review"]["frames"])
        extent["length_mm"] = float(np.ptp(along[counted])) if pair.has_positions else None
        extent["pairs_to_review"] = int((to_review & counted).sum())
    return {
        "common_segment": extent,
        **{
            visit: {key: float(values[side]) for key, (values, _) in estimates.items()}
            for side, visit in enumerate(VISITS)
        },
        "change": changes,
        "interval": {
            key: {"low": changes[key] - margin, "high": changes[key] + margin}
            for key, (_, margin) in estimates.items()
            if margin is not None
        },
    }


def _sums(pair: Pair, areas: dict[str, np.ndarray], along: np.ndarray) -> Iterator[tuple[str, Estimate]]:
    unit, count = common_unit(pair), pair.baseline.result.decisions.analysis.cohort_frames
    slabs = np.maximum(np.gradient(along), 1e-9) if len(along) > 1 else np.ones(1)
    for name in "plaque", "lumen", "eem", "stent":
        if not (rows := ~np.isnan(areas[name][:, 0])).any():
            continue
        lengths = np.repeat(slabs[rows, None], 2, axis=1)
        volumes = areas[name][rows] * lengths
        mean = _ratio_of_sums(volumes, lengths, along[rows])
        if name == "plaque":
            yield (
                "percent_atheroma_volume",
                _ratio_of_sums(100 * volumes, areas["eem"][rows] * lengths, along[rows]),
            )
        if name == "plaque" and unit == "mm" and count:
            yield "normalised_atheroma_volume_mm3", _scaled(mean, count)
        if unit == "mm" and pair.has_positions and len(along) > 1:
            yield (
                f"{'total_atheroma' if name == 'plaque' else name}_volume_mm3",
                _scaled(mean, slabs[rows].sum()),
            )
        if unit:
            yield f"mean_{name}_area_{unit}2", mean


def _extremes(pair: Pair, areas: dict[str, np.ndarray]) -> Iterator[tuple[str, Estimate]]:
    """An extreme rests on one frame of each visit, so its change is as unsure as that of one such pair."""
    quantities = {"max_plaque_burden_pct": 100 * areas["plaque"] / areas["eem"]}
    if unit := common_unit(pair):
        quantities |= {f"min_{name}_area_{unit}2": areas[name] for name in ("lumen", "stent")}
    for key, values in quantities.items():
        if len(values := values[~np.isnan(values[:, 0])]):
            order = np.argsort(values.sum(axis=1) * (1 if key.startswith("min") else -1))
            differences = np.diff(
                values[order[: max(len(values) // 2, LEAST_BLOCKS)]]
            )  # the more extreme half
            margin = DEVIATIONS * float(differences.std(ddof=1)) if len(values) >= LEAST_BLOCKS else None
            yield key, Estimate(values.min(axis=0) if key.startswith("min") else values.max(axis=0), margin)


def _ratio_of_sums(above: np.ndarray, below: np.ndarray, along: np.ndarray) -> Estimate:
    """The margin is a jackknife's, which leaves out one block of neighbouring pairs at a time."""
    values = above.sum(axis=0) / np.maximum(below.sum(axis=0), 1e-12)
    if len(above) < LEAST_BLOCKS:
        return Estimate(values, None)
    count = min(int(np.clip(np.ptp(along) / BLOCK_MM, LEAST_BLOCKS, MOST_BLOCKS)), len(above))
    starts = np.arange(count) * len(above) // count
    rest = [part.sum(axis=0) - np.add.reduceat(part, starts) for part in (above, below)]
    low, high = mean_interval((count - 1) * np.diff(rest[0] / np.maximum(rest[1], 1e-12))[:, 0]) or (0, 0)
    return Estimate(values, (high - low) / 2)


def _scaled(estimate: Estimate, factor: float) -> Estimate:
    return Estimate(estimate.values * factor, estimate.margin and float(estimate.margin * factor))


def _notes(pair: Pair, whole: Figures, segments: list[Figures]) -> Iterator[str]:
    if common_unit(pair) is None:
        yield "Not both visits have a pixel size, so only the changes in percent are given."
    elif common_unit(pair) == "px":
        yield "Neither visit has a pixel size. Areas are in pixels, and assume that both have the same size."
    if not pair.has_positions:
        yield "The frames' positions are unknown, so there are no lengths or volumes."
    for word, visit in zip(("Baseline", "Follow-up"), pair.visits, strict=True):
        yield from (f"{word}: {warning}" for warning in visit.result.warnings)
    extent = whole["common_segment"]
    if not extent["pairs"]:
        yield "No matched frames are measured in both visits. Check their ranges and exclusions."
    if extent["pairs_to_review"]:
        yield f"{extent['pairs_to_review']} of the {extent['pairs']} pairs have a contour that awaits review."
    for segment in segments:
        if not segment["common_segment"]["pairs"]:
            yield f"The segment {segment['name']!r} has no frames that both visits measure."
