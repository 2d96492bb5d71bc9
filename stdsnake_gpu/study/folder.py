"""The files of a result: writing them, and opening them again with their input."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson

from ..errors import InputError
from ..io import read
from ..io.atomic import write_together
from ..io.frame_table import frame_table_bytes
from ..io.json_files import Texts, parsed, read_result, result_bytes
from ..measure import Measurements, measure
from ..report import report_bytes
from ..results.result import Result, Source
from ..sequence import Sequence
from .locking import turn_at

RESULT, TABLE, SUMMARY, REPORT = "contours.json", "frames.csv", "summary.json", "report.html"
PRIVATE, LOG = "source.private.json", "edits.jsonl"
FILES = RESULT, TABLE, SUMMARY, REPORT, PRIVATE  # those that are replaced whole


def open_result(folder: Path, input_path: Path | None = None) -> tuple[Result, Sequence]:
    """A stored result, and the input that it was made from. `input_path` says where that has moved."""
    result, input_path = read_result(folder / RESULT), input_path or stored_input(folder)
    sequence = read(input_path, series=_private(folder).get("series"))
    if (source := Source.of(sequence.frames)) != result.source:
        raise InputError(
            f"{folder / RESULT} was made from another input ({result.source}), "
            f"not from {input_path} ({source})."
        )
    return result, sequence


def write_result(
    folder: Path,
    result: Result,
    input_path: Path,
    *,
    series: str | None = None,
    measured: Measurements | None = None,
    last_check: Callable[[], None] | None = None,
) -> None:
    """Write all but the report, which needs the frames. If `last_check` raises, nothing is replaced."""
    contents = result_files(result, measured or measure(result), input_path, series)
    with turn_at(folder, FILES):
        write_together(folder, contents, last_check)


def write_report(
    folder: Path,
    result: Result,
    sequence: Sequence,
    measured: Measurements | None = None,
    last_check: Callable[[], None] | None = None,
) -> Path:
    page = report_bytes(result, sequence, measured or measure(result))
    with turn_at(folder, FILES):
        write_together(folder, {REPORT: page}, last_check)
    return folder / REPORT


def result_files(
    result: Result, measured: Measurements, input_path: Path, series: str | None
) -> dict[str, bytes]:
    return stored_files(result, input_path, series) | table_files(result, measured)


def stored_files(
    result: Result, input_path: Path, series: str | None, texts: Texts | None = None
) -> dict[str, bytes]:
    private = {"input": str(input_path.resolve())} | ({"series": series} if series else {})
    return {RESULT: result_bytes(result, texts), PRIVATE: json.dumps(private).encode()}


def table_files(result: Result, measured: Measurements) -> dict[str, bytes]:
    summary = orjson.dumps(_rounded(measured.summary), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    return {TABLE: frame_table_bytes(result, measured), SUMMARY: summary}


def stored_result(folder: Path, source: Source) -> Result | None:
    """The work that an output folder already holds. It is refused if it belongs to another input."""
    if not (folder / RESULT).exists():
        return None
    try:
        return read_result(folder / RESULT, source)
    except InputError as error:
        raise InputError(f"{error} It is left as it is: choose another output folder.") from None


def result_stamp(folder: Path) -> tuple[int, int] | None:
    """Changes whenever the result is written."""
    status = (folder / RESULT).stat() if (folder / RESULT).exists() else None
    return (status.st_ino, status.st_mtime_ns) if status else None


def stored_input(folder: Path) -> Path:
    """Where the input of a stored result is."""
    if "input" not in (private := _private(folder)):
        raise InputError(f"{folder} has no {PRIVATE} that says where its input is. Name it with --input.")
    if not (input_path := Path(private["input"])).exists():
        raise InputError(f"The input of {folder} is no longer at {input_path}. Name it with --input.")
    return input_path


def stored_series(folder: Path, input_path: Path) -> str | None:
    """The series that an earlier run picked from the same input."""
    private = _private(folder)
    return private.get("series") if private.get("input") == str(input_path.resolve()) else None


def check_writable(out: Path) -> None:
    existing = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"The output folder {out} cannot be made: {existing} is a file.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"The output folder {out} cannot be written: {existing} is read-only.")


def check_reader(reader: str | None) -> None:
    if reader and not reader.isprintable():
        raise InputError(f"The reader's name must be plain text, got {reader!r}.")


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
