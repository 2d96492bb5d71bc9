"""CSV with the columns structure, frame, x and y, as spreadsheets save it."""

import csv
import io
import json
import re
import unicodedata
from array import array
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...methods.nesting import plain_name
from .tracing_file import TracingFile

COLUMNS = ("structure", "frame", "x", "y")
TITLE_LINES = 100
_SEPARATORS = ",;\t|"
_PIXELS = re.compile(r"[\s_]*[(\[]?(px|pixels?)[)\]]?$")
_NOT_UNICODE = re.compile("[\udc80-\udcff]")
_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")
_GROUPED = re.compile(r"\d(?:[\s']\d{3}(?:[.,]\d*)?|,\d{3}\.\d*|\.\d{3},\d*)")


def read_table(path: Path) -> TracingFile:
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.peek(4))
        text = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")
        points: dict[tuple[str, int], array[float]] = {}
        spelt: dict[str, str] = {}
        numbers = _Numbers()
        before = None
        for line, (name, frame, x, y) in _rows(text):
            if (name, frame) != before:
                before = name, frame
                name = _name(name, line)
                key = spelt.setdefault(plain_name(name), name), _frame(frame, line)
                outline = points.setdefault(key, array("d"))
            outline.extend((numbers.read(x, line), numbers.read(y, line)))
    numbers.check()
    found = TracingFile({})
    for (name, number), outline in points.items():
        found.contours.setdefault(name, {})[number] = np.array(outline).reshape(-1, 2)
    return found


def _rows(text: io.TextIOWrapper) -> Iterator[tuple[int, list[str]]]:
    """Each point's line number and four cells. An empty structure or frame is the one above."""
    above, separator, header = _header(text)
    places = [header.index(column) for column in COLUMNS]
    rows = csv.reader(text, delimiter=separator, skipinitialspace=True)
    name = frame = ""
    for row in rows:
        line = above + rows.line_num
        if len(row) != len(header):
            if "".join(row[len(header) :]).strip():
                raise InputError(
                    f"Line {line} has more cells than the header. "
                    "With decimal commas, separate the cells with semicolons."
                )
            row += [""] * len(header)
        cells = [row[place].strip() for place in places]
        if not any(cells) or (cells[2].isalpha() and _titles(cells) == list(COLUMNS)):
            continue
        if cells[0] and not cells[1] and cells[0] != name:
            frame = ""
        cells[:2] = name, frame = cells[0] or name, cells[1] or frame
        yield line, cells


def _header(text: io.TextIOWrapper) -> tuple[int, str, list[str]]:
    seen = []
    for number, line in enumerate(islice(text, TITLE_LINES), 1):
        seen.append(line)
        for separator in _SEPARATORS:
            header = _titles(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            if set(COLUMNS) <= set(header):
                if twice := [column for column in COLUMNS if header.count(column) > 1]:
                    raise InputError(f"Its header, on line {number}, has the column {twice[0]} twice.")
                return number, separator, header
    needed = "Tracings need a header with the columns structure, frame, x and y, and points in pixels."
    if seen and re.fullmatch(r"\d+([\t,]-?[\d.e-]+){3}\s*", seen[0]):
        raise InputError(
            "It looks like a multimodars file: frame, x, y and z in millimetres, without the pixel size "
            f"that would place its points on an image. {needed}"
        )
    if seen and "lumen_area" in seen[0]:
        raise InputError(f"It is a table of measurements, and holds no outlines. {needed}")
    raise InputError(f"No header was found in it. {needed}")


def _titles(cells: list[str]) -> list[str]:
    return [_PIXELS.sub("", cell.strip().casefold()) for cell in cells]


def _name(cell: str, line: int) -> str:
    if not cell:
        raise InputError(f"Line {line} names no structure.")
    if _NOT_UNICODE.search(cell):  # Excel's plain CSV is Windows-1252
        cell = cell.encode(errors="surrogateescape").decode("cp1252", "replace")
    # An apostrophe keeps a spreadsheet from running a cell.
    return unicodedata.normalize("NFC", re.sub(r"^'(?=\s*[=+@-])", "", cell))


def _frame(cell: str, line: int) -> int:
    if _THOUSANDS.fullmatch(cell):
        raise InputError(f"The frame {cell!r} on line {line} is ambiguous. Write it with digits alone.")
    if not (match := re.fullmatch(r"(\d{1,9})([.,]0*)?", cell)):
        raise InputError(f"The frame on line {line} must be a whole number from 0, got {cell!r}.")
    return int(match[1])


class _Numbers:
    """Coordinates with either decimal mark. One like 1,234 is a decimal only if others show that mark."""

    def __init__(self) -> None:
        self._decimal: dict[str, int] = {}  # each mark, and the first line that has it
        self._unclear: dict[str, int] = {}

    def read(self, cell: str, line: int) -> float:
        if _GROUPED.fullmatch(cell):
            cell = cell[0] + cell[2:]
        for mark in ".,":
            if mark in cell:
                unclear = len(cell) == len("1,234") and _THOUSANDS.fullmatch(cell)
                (self._unclear if unclear else self._decimal).setdefault(mark, line)
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            raise InputError(f"On line {line}, x and y must be numbers with no unit, got {cell!r}.") from None

    def check(self) -> None:
        for mark in self._unclear.keys() - self._decimal.keys():
            raise InputError(
                f"On line {self._unclear[mark]}, {mark!r} may mark decimals or thousands. "
                "Use one decimal mark, and no thousands separator."
            )
