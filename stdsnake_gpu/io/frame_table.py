"""`frames.csv`: a row for each frame."""

import csv
import io
from collections.abc import Iterator, Mapping

import numpy as np

from ..engine.nesting import plain_name
from ..measure import Measurements
from ..results.result import Result
from .spreadsheet import as_text

UNITS = {"area": "_{}2", "burden": "_pct"} | dict.fromkeys(
    ("perimeter", "diameter", "thickness", "error"), "_{}"
)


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
        return words({frame: as_text("; ".join(own)) for frame, own in held.items()})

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
    for name, own in per_frame.borders.items():
        yield from (quantity(f"{name}_{key}", values) for key, values in own.items() if key != "area")
        yield (
            f"{name}_flag",
            words({frame: as_text(why) for frame, why in result.flags.get(name, {}).items()}),
        )
        excluded = [
            own for own in result.decisions.exclusions if plain_name(own.structure) == plain_name(name)
        ]
        yield (
            f"{name}_excluded",
            labels([(own.first, own.last, own.reason or "excluded") for own in excluded]),
        )
    yield from (quantity(f"plaque_{key}", values) for key, values in per_frame.plaque.items())
    yield from (quantity(key, values) for key, values in per_frame.stent.items())
    if per_frame.plaque:
        lesions = enumerate(summary["whole"]["lesions"], 1)
        yield "lesion", labels([(own["first"], own["last"], str(number)) for number, own in lesions])
    if result.decisions.segments:
        yield "segment", labels([(own.first, own.last, own.name) for own in result.decisions.segments])
    if result.gating and (gated := set(result.gating.end_diastolic)):
        yield "end_diastolic", [str(int(frame in gated)) for frame in frames]
