"""The manifest: a CSV file with a row for each case."""

import csv
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import TextIO

from ..core.errors import InputError
from ..core.file_system import IS_WINDOWS, names_a_device
from ..io.criteria import trial_named
from ..io.spreadsheet import Header, as_name, find_header, open_text
from ..models.model import names_built_in
from .table import COHORT_FILES, RESERVED
from .visits import PATIENT, VISIT, Labels, visit_pairs

REQUIRED = "id", "input"
COLUMNS = *REQUIRED, "seeds"
MAX_BYTES = 64 << 20
MAX_ID_BYTES = 200


@dataclass(frozen=True)
class Row:
    id: str
    input_path: Path | None  # absolute; None for an empty cell
    seeds_path: Path | None
    options: list[tuple[str, str]]  # the column and the text of each cell that is filled in
    labels: Labels  # the cells that go into the tables


def read_manifest(
    path: Path, out: Path, options: Collection[str], named: Collection[str] = ()
) -> tuple[list[Row], list[str]]:
    """The rows, and the columns that are not used. `named` are further columns for the tables."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"It is larger than {MAX_BYTES >> 20} MB.")
        with open_text(path) as text:
            header = find_header(text, REQUIRED, lambda cell: _title(cell, options))
            if not header:
                raise InputError("It must be a CSV file whose header has the columns id and input.")
            labels = _label_columns(header, options, named)
            unused = _unused_columns(header, options, labels)
            lines = list(_lines(text, header, options, labels))
        _check_ids([(line, dict(cells).get("id", "")) for line, cells in lines], out)
        rows = _spelt_alike([_row(cells, path.absolute().parent, labels) for _, cells in lines])
        visit_pairs({row.id: row.labels for row in rows})
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (InputError, csv.Error, UnicodeError) as error:
        raise InputError(f"{path} cannot be used as a manifest. {error}") from None
    return rows, unused


def _title(cell: str, options: Collection[str]) -> str:
    """Both "Pixel mm" and "--pixel-mm" are pixel_mm. Spreadsheets number a repeated column: exclude2."""
    title = re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")
    return stem if (stem := title.rstrip("_0123456789")) in options else title


def _label_columns(header: Header, options: Collection[str], named: Collection[str]) -> list[str]:
    """Any column may identify someone, so only these reach the tables: those that pair, and those named."""
    pairing = [PATIENT, VISIT] if {PATIENT, VISIT} <= set(header.titles) else []
    columns = list(dict.fromkeys([*pairing, *(_title(name, options) for name in named)]))
    for column in columns:
        if not column or column not in header.titles:
            raise InputError(
                f"It has no column {column!r}. It has: {', '.join(filter(None, header.titles))}."
            )
        if column in (*COLUMNS, *options, *RESERVED):
            raise InputError(f"The column {column!r} cannot go into the tables. Copy it under another name.")
    if twice := [column for column in (*COLUMNS, *columns) if header.titles.count(column) > 1]:
        raise InputError(f"Its header, on line {header.line}, has the column {twice[0]} twice.")
    return columns


def _unused_columns(header: Header, options: Collection[str], labels: list[str]) -> list[str]:
    unused = [title for title in header.titles if title and title not in (*COLUMNS, *options, *labels)]
    missing = [column for column in COLUMNS if column not in header.titles]
    for title in unused:
        for meant in get_close_matches(title, [*options, *missing], 1, 0.8):
            raise InputError(f"Is the column {title!r} the option {meant}? Spell it so, or rename it.")
    return unused


def _lines(
    text: TextIO, header: Header, options: Collection[str], labels: list[str]
) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Each case's line number, and those of its cells that are used and filled in."""
    rows = csv.reader(text, delimiter=header.separator, skipinitialspace=True)
    for row in rows:
        line = header.line + rows.line_num
        if "".join(row[len(header.titles) :]).strip():
            raise InputError(
                f"Line {line} has more cells than the header. "
                f"Put quotes round a cell that holds {header.separator!r}."
            )
        cells = [
            (title, cell.strip())
            for title, cell in zip(header.titles, row, strict=False)
            if cell.strip() and title in (*COLUMNS, *options, *labels)
        ]
        if any(title in COLUMNS and len(cell.splitlines()) > 1 for title, cell in cells):
            raise InputError(
                f"An id or a path runs over several lines, up to line {line}. Is a quote left open?"
            )
        # An empty row is no case, nor is the header again.
        if any(title != _title(cell, options) for title, cell in cells if title not in labels):
            yield line, cells


def _check_ids(ids: list[tuple[int, str]], out: Path) -> None:
    if not ids:
        raise InputError("It lists no cases.")
    lines: dict[str, int] = {}
    for line, cell in ids:
        if not (name := as_name(cell)):
            raise InputError(f"Line {line} has no id.")
        folded = name.casefold()  # as on the disks of Windows and macOS
        if (
            re.search(r'^\.|\.$|\.private\.|[/\\:*?"<>|]', folded)
            or not name.isprintable()
            or len(name.encode()) > MAX_ID_BYTES
            or folded in COHORT_FILES
        ):
            raise InputError(
                f"The id {name!r} on line {line} cannot name a folder directly inside {out}. "
                "Use letters, digits, - and _."
            )
        if IS_WINDOWS and names_a_device(name):
            raise InputError(f"The id {name!r} on line {line} names a device on Windows. Choose another.")
        if (out / name).is_symlink():
            raise InputError(f"The id {name!r} on line {line} would leave {out}, where it names a link.")
        if lines.setdefault(folded, line) != line:
            raise InputError(f"The id {name!r} is a duplicate: it is on lines {lines[folded]} and {line}.")


def _spelt_alike(rows: list[Row]) -> list[Row]:
    """Labels that differ only in letter case take the first spelling, or one arm would count as two."""
    first: dict[tuple[str, str], str] = {}
    return [
        replace(
            row,
            labels={key: first.setdefault((key, text.casefold()), text) for key, text in row.labels.items()},
        )
        for row in rows
    ]


def _is_path(option: str, cell: str) -> bool:
    """Whether a cell names a file beside the manifest. A model or criteria may be built in instead."""
    if option == "model":
        return not names_built_in(cell)
    if option == "criteria":
        return not trial_named(cell)
    return option == "predictions"


def _row(cells: list[tuple[str, str]], folder: Path, labels: list[str]) -> Row:
    def path(column: str) -> Path | None:
        cell = dict(cells).get(column)
        return folder / os.path.expanduser(cell.replace("\\", "/")) if cell else None  # noqa: PTH111

    options = [(title, cell) for title, cell in cells if title not in (*COLUMNS, *labels)]
    options = [(title, str(path(title)) if _is_path(title, cell) else cell) for title, cell in options]
    labelled = {column: " ".join(as_name(dict(cells).get(column, "")).split()) for column in labels}
    return Row(as_name(dict(cells)["id"]), path("input"), path("seeds"), options, labelled)
