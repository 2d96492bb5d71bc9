"""`stdsnake compare`."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import InputError, read
from .console import say

if TYPE_CHECKING:
    from ..io.tracings import TracingFile
    from ..measure.agreement import Agreement
    from ..measure.comparison import Compared, Comparison
    from ..sequence import Sequence

DECIMALS = {"px": 3, "mm": 5}
# A label, the field of an Agreement, its unit with {} for px or mm, and the format.
PAIR_ROWS = [
    ("mean distance", "mean", "{}", "12.{}f"),
    ("variance", "variance", "{}²", "12.{}f"),
    ("Hausdorff distance", "hausdorff", "{}", "12.{}f"),
    ("area difference", "area_difference", "{}²", "+12.{}f"),
    ("", "area_difference_percent", "%", "+12.2f"),
    ("absolute area difference", "absolute_area_difference_percent", "%", "12.2f"),
    ("Dice", "dice", "", "12.4f"),
    ("Jaccard", "jaccard", "", "12.4f"),
]


def compare(
    paths: Annotated[
        list[Path], typer.Argument(metavar="A B [C ...]", help="Results, their folders, or seeds files.")
    ],
    input_path: Annotated[
        Path | None, typer.Option("--input", metavar="INPUT", help="The images, to place masks and give mm.")
    ] = None,
    series: Annotated[
        str | None, typer.Option(metavar="S", help="Pick one of the input's sequences, as they are listed.")
    ] = None,
    structure: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Take only this one; OLD=NEW renames it. Repeatable."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with every frame.")] = False,
) -> None:
    """Say how well contours agree: two with each other, or more with their mean."""
    from ..measure import comparison

    if len(paths) < 2:
        raise InputError("Give at least two results or seeds files to compare.")
    sequence = read(input_path, series=series) if input_path else None
    files = _read_all(paths, sequence, structure or [])
    labels = [str(path) for path in paths]
    pixel_mm, notes = _pixel_mm(labels, files, sequence)
    observers = [
        comparison.Observer(label, file.contours, file.result)
        for label, file in zip(labels, files, strict=True)
    ]
    result = comparison.compare(observers, pixel_mm)
    notes = [*(note for file in files for note in file.notes), *result.notes, *notes]
    if as_json:
        structures = {name: _described(own) for name, own in result.structures.items()}
        print(json.dumps({"files": labels, "pixel_mm": pixel_mm, "structures": structures, "notes": notes}))
    else:
        for line in (*(_pair if len(paths) == 2 else _table)(labels, result), *notes):
            say(line)


def _read_all(paths: list[Path], sequence: "Sequence | None", structures: list[str]) -> list["TracingFile"]:
    """Results come first: without the images, one of them says where a mask's slices lie."""
    from ..io.tracings import read_tracings

    files: dict[Path, TracingFile] = {}
    grid: Any = sequence
    for path in sorted(
        dict.fromkeys(paths), key=lambda path: not (path.is_dir() or path.suffix.lower() == ".json")
    ):
        files[path] = read_tracings(path, grid, structures=structures)
        grid = grid or files[path].grid
    return [files[path] for path in paths]


def _pixel_mm(
    labels: list[str], files: list["TracingFile"], sequence: "Sequence | None"
) -> tuple[tuple[float, float] | None, list[str]]:
    """The size that the files agree on, or else that of the images; and a note if they disagree."""
    stated = {
        label: size for label, file in zip(labels, files, strict=True) if (size := file.calibration.pixel_mm)
    }
    if not stated:
        return sequence.calibration.pixel_mm if sequence else None, []
    first = next(iter(stated.values()))
    if all(
        math.isclose(*pair, rel_tol=1e-3)
        for size in stated.values()
        for pair in zip(size, first, strict=True)
    ):
        return first, []
    sizes = "; ".join(f"{label}: {x:g} × {y:g} mm" for label, (x, y) in stated.items())
    return None, [f"The files state different pixel sizes ({sizes}), so nothing is given in mm."]


def _described(compared: "Compared") -> dict[str, Any]:
    def plain(agreements: "list[Agreement] | None") -> Any:
        return agreements and (
            asdict(agreements[0]) if len(agreements) == 1 else list(map(asdict, agreements))
        )

    pools = {name: plain(getattr(compared, name)) for name in ("px", "mm", "px_with_copied")}
    by_frame = {frame: plain(own) for frame, own in compared.by_frame.items()}
    return {"frames": compared.frames, "copied": compared.copied, **pools, "px_by_frame": by_frame}


def _units(compared: "Compared") -> list[tuple[str, list["Agreement"]]]:
    return [(unit, own) for unit, own in (("px", compared.px), ("mm", compared.mm)) if own]


def _pair(labels: list[str], result: "Comparison") -> list[str]:
    lines = [f"{labels[1]} against {labels[0]}"]
    for name, own in result.structures.items():
        lines += ["", f"{name}, on {len(own.frames):,} frame{'s' * (len(own.frames) > 1)}"]
        worst = max(own.frames, key=lambda frame: own.by_frame[frame][0].hausdorff)
        for label, field, unit, style in PAIR_ROWS:
            units = _units(own) if "{}" in unit else _units(own)[:1]
            cells = [
                f"{getattr(pool, field):{style.format(DECIMALS[text])}} {unit.format(text):4}"
                for text, (pool,) in units
            ]
            where = f" on frame {worst}" if field == "hausdorff" else ""
            lines.append(f"  {label:25}{''.join(cells)}{where}".rstrip())
    return [*lines, ""]


def _table(labels: list[str], result: "Comparison") -> list[str]:
    """Table 1 of Pardo 2003, with all observers pooled as in its table 2."""
    from ..measure.agreement import pooled

    rows = [["structure", "frames", "unit", *labels, "all"]]
    for name, own in result.structures.items():
        for unit, pools in _units(own):
            cells = [
                f"{pool.mean:.{DECIMALS[unit]}f}, {pool.variance:.{DECIMALS[unit]}f}"
                for pool in (*pools, pooled(pools))
            ]
            rows.append([name, f"{len(own.frames):,}", unit, *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return ["Distance from the mean contour: mean, variance", "", *lines, ""]
