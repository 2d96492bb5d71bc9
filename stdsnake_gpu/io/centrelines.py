"""Centrelines from CT or angiography: VMTK's VTP, 3D Slicer's markups, or a table of points."""

import csv
import math
import re
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from .json_files import parsed
from .spreadsheet import Header, find_header, open_text
from .vtp import RADIUS_NAMES, Line, read_lines

LEAST_MM, MOST_MM = 1.0, 2000.0  # of length; any other line is in another unit
LEAP = 20  # times the usual step between points; a longer one joins two branches
_MILLIMETRES = re.compile(r"[\s_]*[(\[]?mm[)\]]?$")
_SYSTEM = re.compile(r"#\s*CoordinateSystem\s*=\s*(\w+)")
_SYSTEMS = {"0": "RAS", "1": "LPS"}  # as older versions of Slicer number them
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # a spreadsheet's error is none
_COLUMNS = "xyz", "lps", "ras"  # the last two are Slicer's


def read_centreline(path: Path, branch: int | None = None) -> Line:
    """A file's only line, or the branch that is named, counting from 0."""
    try:
        path.open("rb").close()
        reader = {".vtp": read_lines, ".json": _markups}.get(path.suffix.lower(), _table)
        lines = reader(path)
        if not lines or (branch is None and len(lines) > 1) or (branch or 0) not in range(len(lines)):
            raise _which_branch([line.points for line in lines])
        _check(lines[branch or 0].points)
        return lines[branch or 0]
    except OSError as error:
        raise InputError(f"The centreline {path} cannot be read: {error.strerror}.") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path} cannot be used as a centreline. {error}") from None


def _steps(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(points, axis=0), axis=1)


def _which_branch(lines: list[np.ndarray]) -> InputError:
    listed = "; ".join(
        f"{number} is {_steps(line).sum():.0f} mm long and ends at {', '.join(f'{v:.0f}' for v in line[-1])}"
        for number, line in enumerate(lines)
    )
    return InputError(f"Choose with --branch: {listed}." if lines else "It holds no line.")


def _check(points: np.ndarray) -> None:
    if not np.isfinite(points).all():
        raise InputError("A coordinate is not a finite number.")
    steps = _steps(points)
    if not LEAST_MM <= steps.sum() <= MOST_MM:
        raise InputError(f"Its length is {steps.sum():.3g}. It needs two or more points, in millimetres.")
    if steps.max() > max(LEAP * np.median(steps[steps > 0]), LEAST_MM):
        raise InputError(
            f"It leaps {steps.max():.1f} mm after its point {steps.argmax() + 1}. Keep one branch, in order."
        )


def _markups(path: Path) -> list[Line]:
    try:
        lines = []
        for markup in parsed(path)["markups"]:
            if (unit := markup.get("coordinateUnits", "mm")) != "mm" and unit[0] != "mm":
                raise InputError(f"Its unit is {unit!r}, and not mm.")
            placed = [p for p in markup["controlPoints"] if p.get("positionStatus", "defined") == "defined"]
            points = np.array([p["position"] for p in placed], float).reshape(len(placed), 3)
            lines.append(Line(points, space=markup.get("coordinateSystem")))
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError("It is not a markups file of 3D Slicer, with control points.") from None
    return [line for line in lines if len(line.points)]


def _table(path: Path) -> list[Line]:
    with open_text(path) as text:
        lines = text.readlines()
    if lines and lines[0].casefold().split()[:3] == [*"xyz"]:  # as VMTK writes its point data
        lines = ["\t".join(line.split()) for line in lines]
    for names in _COLUMNS:
        if header := find_header(lines, tuple(names), _title):
            return [_under_header(lines, header, names)]
    rows = [(number, _bare_cells(line)) for number, line in enumerate(lines, 1)]
    return [Line(_points([(number, cells) for number, cells in rows if cells]))]


def _under_header(lines: list[str], header: Header, names: str) -> Line:
    places, rows, radii = [header.titles.index(name) for name in names], [], []
    reader = csv.reader(lines[header.line :], delimiter=header.separator, skipinitialspace=True)
    for row in reader:
        number, cells = header.line + reader.line_num, [row[p] for p in places if p < len(row)]
        if "".join(row[len(header.titles) :]).strip():
            raise InputError(f"Line {number} has more cells than the header. Are there decimal commas?")
        if "".join(row).strip() and list(map(_title, cells)) != [*names]:
            rows.append((number, cells))
            by_title = dict(zip(header.titles, row, strict=False))
            radii.append(_number(next(filter(None, (by_title.get(_title(n)) for n in RADIUS_NAMES)), "")))
    stated = _SYSTEM.search("".join(lines[: header.line]))
    space = _SYSTEMS.get(stated[1], stated[1]) if stated else None if names == "xyz" else names.upper()
    return Line(_points(rows), np.array(radii), space)


def _title(cell: str) -> str:
    return _MILLIMETRES.sub("", cell.strip().casefold())


def _bare_cells(line: str) -> list[str]:
    """Of a table with no header. A comma separates only if nothing else does."""
    line = _COMMENT.sub("", line).strip().replace('"', "")
    is_commas = not re.search(r"[;\t|]|\d\s+[-+\d]", line)
    cells = [cell.strip() for cell in re.split("," if is_commas else r"\s*[;|]\s*|\s+", line)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def _points(rows: list[tuple[int, list[str]]]) -> np.ndarray:
    points = []
    for number, cells in rows:
        point = list(map(_number, cells))
        if len(point) != 3 or not math.isfinite(sum(point)):
            raise InputError(
                f"Line {number} must give x, y and z as plain numbers, but has {cells[:4]}. "
                "A table that holds anything else needs a header with x, y and z."
            )
        points.append(point)
    return np.array(points).reshape(-1, 3)
