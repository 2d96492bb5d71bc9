"""`frames.csv`: a row for each frame."""

import csv
import io
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from ..engine.nesting import plain_name
from ..measure import Measurements
from ..measure.region import region
from ..results.result import Result
from .spreadsheet import as_text

LENGTHS = "perimeter", "diameter", "thickness", "error"
UNITS = {"area": "_{}2", "burden": "_pct", **dict.fromkeys(LENGTHS, "_{}")}  # by a quantity's last word


def frame_table_bytes(result: Result, measured: Measurements) -> bytes:
    columns: dict[str, list[str]] = {}
    for header, cells in _columns(result, measured):
        while header in columns:  # a structure may be named "plaque"
            header = f"derived_{header}"
        columns[header] = cells
    text = io.StringIO()
    csv.writer(text).writerows([map(as_text, columns), *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()


def _columns(result: Result, measured: Measurements) -> Iterator[tuple[str, list[str]]]:
    frames, per_frame, summary = result.frames, measured.per_frame, measured.summary

    def numbers(values: np.ndarray, style: str = "%.6g") -> list[str]:
        return [style % v if v == v else "" for v in values[frames.start : frames.stop].tolist()]

    def quantity(name: str, values: np.ndarray) -> tuple[str, list[str]]:
        return name + UNITS.get(name.rpartition("_")[2], "").format(per_frame.unit), numbers(values)

    def words(cells: Mapping[int, str]) -> list[str]:
        return [cells.get(frame, "") for frame in frames]

    def labels(runs: list[tuple[int, int, str]]) -> list[str]:
        held: dict[int, list[str]] = {}
        for first, last, label in runs:
            for frame in range(first, min(last + 1, frames.stop)):
                held.setdefault(frame, []).append(label)
        return words({frame: as_text("; ".join(texts)) for frame, texts in held.items()})

    def marks(marked: Collection[int]) -> list[str]:
        return np.where(np.isin(frames, list(marked)), "1", "0").tolist()

    yield "frame", [str(frame) for frame in frames]
    for header, values in (("time_s", per_frame.times), ("position_mm", per_frame.positions)):
        if values is not None:
            yield header, numbers(values, "%.4f")
    for name, contours in result.contours.items():
        yield quantity(f"{name}_area", per_frame.borders[name]["area"])
        yield (
            f"{name}_confidence",
            words({frame: f"{result.confidence[name][frame]:.3f}" for frame in contours}),
        )
        yield f"{name}_origin", words({frame: result.origin(name, frame) for frame in contours})
    for name, columns in per_frame.borders.items():
        yield from (quantity(f"{name}_{key}", values) for key, values in columns.items() if key != "area")
        yield f"{name}_flag", words({f: as_text(flag) for f, flag in result.flags.get(name, {}).items()})
        excluded = [
            (run.first, run.last, run.reason or "excluded")
            for run in result.decisions.exclusions
            if plain_name(run.structure) == plain_name(name)
        ]
        excluded += [
            (f, f, flag) for f, flag in per_frame.left_out.items() if f not in per_frame.contours[name]
        ]
        yield f"{name}_excluded", labels(excluded)
    yield from (quantity(f"plaque_{key}", values) for key, values in per_frame.plaque.items())
    yield from (quantity(key, values) for key, values in per_frame.stent.items())
    if per_frame.plaque:
        lesions = enumerate(summary["whole"]["lesions"], 1)
        yield "lesion", labels([(run["first"], run["last"], str(number)) for number, run in lesions])
    if segments := result.decisions.segments:
        yield "segment", labels([(segment.first, segment.last, segment.name) for segment in segments])
    if landmarks := result.decisions.landmarks:
        yield "landmark", labels([(mark.frame, mark.frame, mark.name) for mark in landmarks])
    if result.gating and result.gating.end_diastolic:
        yield "end_diastolic", marks(result.gating.end_diastolic)
    if (whole := summary["whole"])["sampling"] != "frame":
        sampled = region(result, per_frame, whole["sampling"], whole["first"], whole["last"])
        yield (
            "sampled",
            marks([f for f in sampled.samples if any(f in kept for kept in per_frame.contours.values())]),
        )
    yield "review", marks(summary["review"]["frames"])
