"""`stdsnake track`."""

import math
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from .. import Calibration, Catheter, InputError, backend
from ..methods import DEFAULT_METHODS
from ..sequence import Kind
from .console import progress_bar, say

if TYPE_CHECKING:
    from ..record import Record
    from ..study import Study


def track(
    input_path: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A folder of images, one for each frame.")
    ],
    seeds: Annotated[Path, typer.Option(metavar="FILE", help="JSON tracings, or an earlier contours.json.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where contours.json and frames.csv go.")],
    kind: Annotated[
        str | None,
        typer.Option(
            metavar="K", help="ivus, volume or cine. Default: ivus for a lumen or eem, else volume."
        ),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="M", help="polar or ribbon. Default: polar for ivus, else ribbon.")
    ] = None,
    frames: Annotated[
        str | None, typer.Option(metavar="A:B", help="Track frames A to B-1, counted from 0.")
    ] = None,
    pixel_mm: Annotated[
        str | None, typer.Option(metavar="MM", help="A pixel's size, or XxY for its width and height.")
    ] = None,
    pullback_mm_s: Annotated[float | None, typer.Option(metavar="V", help="The pullback rate.")] = None,
    fps: Annotated[float | None, typer.Option(metavar="F", help="Frames a second.")] = None,
    catheter: Annotated[
        str | None, typer.Option(metavar="X,Y[,R]", help="Its centre and radius in pixels. Default: found.")
    ] = None,
    reader: Annotated[str | None, typer.Option(metavar="NAME", help="Who traced the seeds.")] = None,
) -> None:
    """Follow traced borders through every frame."""
    from ..study import Options, Study

    sizes = _numbers("--pixel-mm", pixel_mm, "x", (1, 2), "0.02 or 0.7x0.8")
    disc = _numbers("--catheter", catheter, ",", (2, 3), "240,240 or 240,240,29")
    options = Options(
        kind=_kind(kind),
        method=method and method.lower(),
        frames=_frames(frames),
        catheter=Catheter(*disc) if disc else None,
        calibration=Calibration(
            pixel_mm=(sizes[0], sizes[-1]) if sizes else None, fps=fps, pullback_mm_s=pullback_mm_s
        ),
        reader=reader,
    )
    run_study(Study(input_path, seeds, out, options))


def run_study(study: "Study") -> "Record":
    from ..notes import notes_on

    with progress_bar("Loading the kernels; the first run compiles them"):
        backend.loops("strips")
    began = time.perf_counter()
    with progress_bar("Tracking") as progress:
        record = study.track(progress)
    seconds = time.perf_counter() - began
    study.save(record)

    settings = record.settings
    say(
        f"Tracked {', '.join(map(repr, record.contours))} on {len(settings.frames.numbers):,} frames "
        f"in {seconds:.1f} s ({settings.kind}, {settings.method}, {record.backend})."
    )
    for note in notes_on(study, record):
        say(note)
    say(f"Wrote contours.json and frames.csv to {study.out}")
    return record


def _kind(text: str | None) -> Kind | None:
    if text is not None and text.lower() not in DEFAULT_METHODS:
        raise InputError(f"--kind must be one of {', '.join(DEFAULT_METHODS)}, got {text!r}.")
    return cast("Kind | None", text and text.lower())


def _frames(text: str | None) -> slice | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d*):(\d*)", text.strip())):
        raise InputError(f"--frames must look like 100:400, 100: or :400, got {text!r}.")
    return slice(*(int(end) if end else None for end in match.groups()))


def _numbers(
    option: str, text: str | None, separator: str, counts: tuple[int, ...], example: str
) -> list[float]:
    if text is None:
        return []
    try:
        numbers = [float(part) for part in text.lower().split(separator)]
    except ValueError:
        numbers = []
    if len(numbers) not in counts or not all(map(math.isfinite, numbers)):
        raise InputError(f"{option} must look like {example}, got {text!r}.")
    return numbers
