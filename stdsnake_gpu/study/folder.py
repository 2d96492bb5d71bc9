"""The files of a result: writing them, and opening them again with their input."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson

from ..errors import InputError
from ..io import read
from ..io.atomic import write_together
from ..io.frame_table import frame_table_bytes
from ..io.json_files import parsed, read_record, record_bytes
from ..measure import Measurements, measure
from ..record import Record, Source
from ..report import report_bytes
from ..sequence import Sequence

RESULT, TABLE, SUMMARY, REPORT = "contours.json", "frames.csv", "summary.json", "report.html"
PRIVATE = "source.private.json"


def open_result(folder: Path, input_path: Path | None = None) -> tuple[Record, Sequence]:
    """A stored result, and the input that it was made from. `input_path` says where that has moved."""
    record, private = read_record(folder / RESULT), _private(folder)
    if input_path is None:
        if "input" not in private:
            raise InputError(f"{folder} has no {PRIVATE} that says where its input is. Name it with --input.")
        if not (input_path := Path(private["input"])).exists():
            raise InputError(f"The input of {folder} is no longer at {input_path}. Name it with --input.")
    sequence = read(input_path, series=private.get("series"))
    if (source := Source.of(sequence.frames)) != record.source:
        raise InputError(
            f"{folder / RESULT} was made from another input ({record.source}), "
            f"not from {input_path} ({source})."
        )
    return record, sequence


def write_result(
    folder: Path,
    record: Record,
    input_path: Path,
    *,
    series: str | None = None,
    measured: Measurements | None = None,
    last_check: Callable[[], None] | None = None,
) -> None:
    """Write all but the report, which needs the frames. If `last_check` raises, nothing is replaced."""
    write_together(folder, result_files(record, measured or measure(record), input_path, series), last_check)


def write_report(
    folder: Path, record: Record, sequence: Sequence, measured: Measurements | None = None
) -> Path:
    write_together(folder, {REPORT: report_bytes(record, sequence, measured or measure(record))})
    return folder / REPORT


def result_files(
    record: Record, measured: Measurements, input_path: Path, series: str | None
) -> dict[str, bytes]:
    private = {"input": str(input_path.resolve())} | ({"series": series} if series else {})
    summary = orjson.dumps(_rounded(measured.summary), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    return {
        RESULT: record_bytes(record),
        TABLE: frame_table_bytes(record, measured),
        SUMMARY: summary,
        PRIVATE: json.dumps(private).encode(),
    }


def stored_series(folder: Path, input_path: Path) -> str | None:
    """The series that an earlier run picked from the same input."""
    private = _private(folder)
    return private.get("series") if private.get("input") == str(input_path.resolve()) else None


def _private(folder: Path) -> dict[str, str]:
    private = parsed(folder / PRIVATE) if (folder / PRIVATE).exists() else {}
    entries = private.items() if isinstance(private, dict) else ()
    return {key: value for key, value in entries if isinstance(value, str)}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(own) for key, own in value.items()}
    if isinstance(value, list):
        return [_rounded(own) for own in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value
