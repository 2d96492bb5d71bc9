"""CSV with the columns structure, frame, x and y, and perhaps ring, as spreadsheets save it."""

import csv
import io
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry import polygons
from ...geometry.shape import Shape
from ...structures import plain_name
from ..spreadsheet import Header, as_name, find_header, open_text
from .tracing_file import TracingFile, add_outline

COLUMNS = ("structure", "frame", "x", "y")
_PIXELS = re.compile(r"[\s_]*[(\[]?(px|pixels?)[)\]]?$")
_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")
_GROUPED = re.compile(r"\d(?:[\s']\d{3}(?:[.,]\d*)?|,\d{3}\.\d*|\.\d{3},\d*)")


def read_table(path: Path) -> TracingFile:
    with open_text(path) as text:
        points: dict[tuple[str, int, str], array[float]] = {}
        spelt: dict[str, str] = {}
        numbers = _Numbers()
        before = None
        for line, (name, frame, x, y, ring) in _rows(text):
            if (name, frame, ring) != before:
                before = name, frame, ring
                name = _name(name, line)
                key = spelt.setdefault(plain_name(name), name), _frame(frame, line), ring
                outline = points.setdefault(key, array("d"))
            outline.extend((numbers.read(x, line), numbers.read(y, line)))
    numbers.check()
    rings: dict[tuple[str, int], list[np.ndarray]] = defaultdict(list)
    for (name, number, _), outline in points.items():
        rings[name, number].append(corners := np.array(outline).reshape(-1, 2))
        if len(corners) > 3 and polygons.self_crossing(polygons.without_repeats(corners)) is not None:
            raise InputError(
                f"{name!r} on frame {number} crosses itself. Its rows must go once round the border."
            )
    found = TracingFile({})
    for (name, number), of_frame in rings.items():
        if len(of_frame) > 1 and min(map(len, of_frame)) < 3:
            raise InputError(f"{name!r} on frame {number} has a ring of fewer than 3 points.")
        add_outline(found.contours, name, number, Shape.from_rings(of_frame))
    return found


def _rows(text: io.TextIOWrapper) -> Iterator[tuple[int, list[str]]]:
    """Each point's line number and five cells. An empty structure, frame or ring is the one above."""
    above, separator, header = _header(text)
    places = [header.index(column) for column in COLUMNS]
    rows = csv.reader(text, delimiter=separator, skipinitialspace=True)
    name = frame = ring = ""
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
        if not any(cells) or (cells[2].isalpha() and tuple(map(_title, cells)) == COLUMNS):
            continue
        if cells[0] and not cells[1] and cells[0] != name:
            frame = ""
        ring_above = ring if (cells[0] or name, cells[1] or frame) == (name, frame) else ""
        ring = (row[header.index("ring")].strip() if "ring" in header else "") or ring_above
        name, frame = cells[0] or name, cells[1] or frame
        yield line, [name, frame, *cells[2:], ring]


def _header(text: io.TextIOWrapper) -> Header:
    first = text.readline()
    if header := find_header(chain([first], text), COLUMNS, _title):
        return header
    needed = "Tracings need a header with the columns structure, frame, x and y, and points in pixels."
    if re.fullmatch(r"\d+([\t,]-?[\d.e-]+){3}\s*", first):
        raise InputError(
            "It looks like a multimodars file: frame, x, y and z in millimetres, without the pixel size "
            f"that would place its points on an image. {needed}"
        )
    if "lumen_area" in first:
        raise InputError(f"It is a table of measurements, and holds no outlines. {needed}")
    raise InputError(f"No header was found in it. {needed}")


def _title(cell: str) -> str:
    return _PIXELS.sub("", cell.strip().casefold())


def _name(cell: str, line: int) -> str:
    if not cell:
        raise InputError(f"Line {line} names no structure.")
    return as_name(cell)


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
        with suppress(ValueError):
            if math.isfinite(number := float(cell.replace(",", "."))):
                return number
        raise InputError(f"On line {line}, x and y must be numbers with no unit, got {cell!r}.")

    def check(self) -> None:
        for mark in self._unclear.keys() - self._decimal.keys():
            raise InputError(
                f"On line {self._unclear[mark]}, {mark!r} may mark decimals or thousands. "
                "Use one decimal mark, and no thousands separator."
            )
