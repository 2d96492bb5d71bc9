"""What all CSV files share, however a spreadsheet saved them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice, starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InputError

TITLE_LINES = 100
_NUMBER_STYLES = {"time_s": "%.4f", "position_mm": "%.4f", "_confidence": "%.3f"}  # by a header's ending
_SEPARATORS = ",;\t|"
_WIDE = "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"
_ENCODINGS = "utf-8", "utf-8-sig", *_WIDE, "cp1252"


class Header(NamedTuple):
    line: int
    separator: str
    titles: list[str]


def open_text(path: Path) -> io.TextIOWrapper:
    return decoded_text(path.read_bytes())


def decoded_text(data: bytes) -> io.TextIOWrapper:
    """A file's contents in Unicode, or in the Windows-1252 of Excel's plain CSV."""
    from chardet import detect

    found = detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"] or "utf-8", errors="replace", newline="")


def find_header(lines: Iterable[str], columns: Collection[str], title: Callable[[str], str]) -> Header | None:
    """Read up to the first line that has all the columns, as `title` spells its cells."""
    for number, line in enumerate(islice(lines, TITLE_LINES), 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if set(columns) <= set(titles := [title(cell) for cell in cells]):
                if twice := [column for column in columns if titles.count(column) > 1]:
                    raise InputError(f"Its header, on line {number}, has the column {twice[0]} twice.")
                return Header(number, separator, titles)
    return None


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def table_bytes(rows: Iterable[Mapping[str, Any]]) -> bytes:
    """A CSV file with a column for each key that has a value in some row. Text never runs as a formula."""

    def written(value: Any) -> Any:
        is_text = isinstance(value, str) and not re.fullmatch(r"-[0-9]+([.,][0-9]+)?", value)
        return as_text(value) if is_text else value

    cells = [{as_text(key): written(v) for key, v in row.items() if v is not None} for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(column for row in cells for column in row)))
    writer.writeheader()
    writer.writerows(cells)
    return text.getvalue().encode()


def columns_bytes(columns: Mapping[str, np.ndarray | list[str]]) -> bytes:
    """A CSV file from columns of numbers, with NaN for none, or of text."""

    def cells(header: str, column: np.ndarray | list[str]) -> list[str]:
        if isinstance(column, list):
            return list(map({text: _cell(text) for text in set(column)}.__getitem__, column))
        style = next((style for ending, style in _NUMBER_STYLES.items() if header.endswith(ending)), "%.6g")
        return (f"{style}," * len(column) % tuple(column.tolist())).replace("nan", "").split(",")[:-1]

    rows = map(_cell, columns), *zip(*starmap(cells, columns.items()), strict=True)
    return "\r\n".join([*map(",".join, rows), ""]).encode()


def _cell(text: str) -> str:
    """A text as a CSV file holds it. `csv` is slow on many rows, so it is asked only about these."""
    line = io.StringIO()
    csv.writer(line).writerow([as_text(text), ""])
    return line.getvalue().removesuffix(",\r\n")


def as_name(cell: str) -> str:
    """The name that `as_text` was given."""
    return unicodedata.normalize("NFC", re.sub(r"^'(?=\s*[=+@-])", "", cell))
