"""The table with a row for each frame, which `frames.csv` holds."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from ..kinds.pullback.intervals import burden_bounds, burden_deviations
from ..quantities.per_frame import PerFrame
from ..quantities.region import region
from ..results import Record

Column: TypeAlias = np.ndarray | list[str]  # numbers, with NaN for none; booleans; or text, with "" for none

LENGTHS = "perimeter", "diameter", "thickness", "distance", "error"
# By a quantity's last word.
UNITS = {"area": "_{}2", "burden": "_pct", "arc": "_deg", **dict.fromkeys(LENGTHS, "_{}")}


def frame_table(result: Record, per_frame: PerFrame, summary: dict[str, Any]) -> dict[str, Column]:
    table: dict[str, Column] = {}
    for header, column in _columns(result, per_frame, summary):
        while header in table:  # a structure may be named "plaque"
            header = f"derived_{header}"
        table[header] = column
    return table


def _columns(result: Record, per_frame: PerFrame, summary: dict[str, Any]) -> Iterator[tuple[str, Column]]:
    frames = result.frames

    def numbers(values: np.ndarray) -> np.ndarray:
        return values[frames.start : frames.stop].copy()

    def quantity(name: str, values: np.ndarray) -> tuple[str, Column]:
        return name + UNITS.get(name.rpartition("_")[2], "").format(per_frame.unit), numbers(values)

    def words(cells: Mapping[int, str]) -> list[str]:
        return [cells.get(frame, "") for frame in frames]

    def labels(runs: list[tuple[int, int, str]]) -> list[str]:
        held: dict[int, list[str]] = {}
        for first, last, label in runs:
            for frame in range(first, min(last + 1, frames.stop)):
                held.setdefault(frame, []).append(label)
        return words({frame: "; ".join(texts) for frame, texts in held.items()})

    def marks(marked: Collection[int]) -> np.ndarray:
        return np.isin(frames, list(marked))

    yield "frame", np.array(frames)
    if slices := result.settings.slices:
        yield from zip(("phase", "slice"), np.divmod(frames, slices), strict=True)
    for header, values in (("time_s", per_frame.times), ("position_mm", per_frame.positions)):
        if values is not None:
            yield header, numbers(values)
    for name in result.contours:
        yield quantity(f"{name}_area", per_frame.borders[name]["area"])
        yield f"{name}_confidence", np.array([result.confidence[name].get(f, np.nan) for f in frames], float)
        yield f"{name}_origin", words(result.origins(name))
    for name, columns in per_frame.borders.items():
        yield from (quantity(f"{name}_{key}", values) for key, values in columns.items() if key != "area")
        yield f"{name}_flag", words(result.flags.get(name, {}))
        excluded = [
            (run.first, run.last, run.reason or "excluded") for run in result.decisions.exclusions_of(name)
        ]
        excluded += [
            (f, f, flag) for f, flag in per_frame.left_out.items() if f not in per_frame.contours[name]
        ]
        yield f"{name}_excluded", labels(excluded)
    yield from (quantity(f"plaque_{key}", values) for key, values in per_frame.plaque.items())
    if per_frame.shadow_arc is not None:
        yield quantity("shadow_arc", per_frame.shadow_arc)
        yield "eem_inferred", numbers(per_frame.is_inferred)
        if burden_deviations(per_frame):
            for end, bound in zip(("low", "high"), burden_bounds(per_frame), strict=True):
                yield f"plaque_burden_pct_{end}", numbers(bound)
    yield from (quantity(key, values) for key, values in per_frame.stent.items())
    yield from (quantity(f"calcium_{key}", values) for key, values in per_frame.calcium.items())
    yield from (quantity(f"nirs_{key}", values) for key, values in per_frame.nirs.items())
    yield from (quantity(key, values) for key, values in per_frame.findings.items())
    if per_frame.plaque:
        lesions = enumerate(summary["whole"]["lesions"], 1)
        yield "lesion", labels([(run["first"], run["last"], str(number)) for number, run in lesions])
    if segments := result.decisions.segments:
        yield "segment", labels([(segment.first, segment.last, segment.name) for segment in segments])
    if landmarks := result.decisions.landmarks:
        yield "landmark", labels([(mark.frame, mark.frame, mark.name) for mark in landmarks])
    if dissections := result.decisions.dissections:
        yield "dissection", labels([(run.first, run.last, run.depth) for run in dissections])
    for key in f"distance_{per_frame.unit}", "angle_deg":  # as text, since a frame may have several
        made = [(one["frame"], one["frame"], f"{one[key]:.3f}") for one in summary["callipers"] if key in one]
        if made:
            yield f"calliper_{key}", labels(made)
    if result.gating and result.gating.end_diastolic:
        yield "end_diastolic", marks(result.gating.end_diastolic)
    if (whole := summary["whole"])["sampling"] != "frame":
        sampled = region(result, per_frame, whole["sampling"], whole["first"], whole["last"])
        yield (
            "sampled",
            marks([f for f in sampled.samples if any(f in kept for kept in per_frame.contours.values())]),
        )
    yield "review", marks(summary["review"]["frames"])
