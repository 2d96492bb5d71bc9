"""The command line. It parses options and prints; each command imports what it needs when it runs."""

import json
import math
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from rich.console import Console

from . import Calibration, Catheter, InputError, __version__, backend, read
from .methods import DEFAULT_METHODS
from .sequence import Kind
from .threads import thread_count

if TYPE_CHECKING:
    from .record import Record
    from .study import Study

app = typer.Typer(
    help="Learn a border from a few traced frames, and follow it through IVUS, CT, MR and cine.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# Names and paths are the user's text, never markup.
say = Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print


def run() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a name may not fit the encoding
    try:
        app(prog_name="stdsnake")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: there is not enough memory. Track fewer frames at a time with --frames.")


@app.command()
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
    from .study import Options, Study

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
    _track(Study(input_path, seeds, out, options))


@app.command()
def info(
    input_path: Annotated[
        Path | None, typer.Argument(metavar="[INPUT]", help="Describe this input too.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Name the back end, and the reason for it."""
    facts: dict[str, Any] = {"version": __version__, "backend": backend.name, "reason": backend.reason}
    facts |= {"device": backend.device, "threads": thread_count()}
    if input_path:
        sequence = read(input_path)
        facts |= zip(("frames", "height", "width"), sequence.frames.shape, strict=True)
        facts |= {"dtype": sequence.frames.dtype.name, "pixel_mm": sequence.calibration.pixel_mm}
    if as_json:
        print(json.dumps(facts))
    else:
        for name, value in facts.items():
            say(f"{name:10}{'unknown' if value is None else value}")
        for note in sequence.notes if input_path else ():
            say(note)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the phantom and its result go.")] = Path(
        "stdsnake-demo"
    ),
    show: Annotated[bool, typer.Option(help="Open the picture, if there is a screen.")] = True,
) -> None:
    """Track a synthetic IVUS pullback, and show a picture of the result."""
    from .demo import Demo

    with _progress("Drawing a phantom"):
        example = Demo(out)
    record = _track(example.study())
    errors = ", ".join(f"{name} {error:.2f} px" for name, error in example.errors_px(record).items())
    say(f"Mean distance from the true borders: {errors}.")
    picture = example.draw(record)
    say(f"The picture is {picture}")
    screen = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    if show and screen and sys.stdout.isatty():
        typer.launch(str(picture))


def _track(study: "Study") -> "Record":
    from .notes import notes_on

    with _progress("Loading the kernels; the first run compiles them"):
        _ = backend.loops
    began = time.perf_counter()
    with _progress("Tracking") as progress:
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


@contextmanager
def _progress(label: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal. It pulses until the first share is reported."""
    from rich.progress import Progress

    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda share: None
        return
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda share: bar.update(task, total=1, completed=share)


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
