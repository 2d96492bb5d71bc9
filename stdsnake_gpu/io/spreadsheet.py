"""What all CSV files share, however a spreadsheet saved them."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from itertools import islice
from typing import NamedTuple

TITLE_LINES = 100
_SEPARATORS = ",;\t|"


class Header(NamedTuple):
    line: int
    separator: str
    titles: list[str]


def decoded(file: io.BufferedReader) -> io.TextIOWrapper:
    """UTF-8, or the UTF-16 of "Unicode text". A byte that fits neither becomes U+FFFD."""
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="replace", newline="")


def find_header(lines: Iterable[str], columns: Collection[str], title: Callable[[str], str]) -> Header | None:
    """Read up to the first line that has all the columns, as `title` spells its cells."""
    for number, line in enumerate(islice(lines, TITLE_LINES), 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if set(columns) <= set(titles := [title(cell) for cell in cells]):
                return Header(number, separator, titles)
    return None


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def as_name(cell: str) -> str:
    """The name that `as_text` was given."""
    return unicodedata.normalize("NFC", re.sub(r"^'(?=\s*[=+@-])", "", cell))
