"""`stdsnake edit`."""

import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .console import has_screen, progress_bar, say

if TYPE_CHECKING:
    from ..study import Editing

PHANTOM_FOLDER = Path("stdsnake-phantom")


def edit(
    given: Annotated[
        Path | None,
        typer.Argument(metavar="[INPUT]", help="What track reads, or a result's folder. Default: a phantom."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the work is kept. Default: stdsnake-<fingerprint>."),
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="Default: 8642, or any free one.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, if there is a screen.")] = True,
    series: Annotated[
        str | None, typer.Option(metavar="S", help="Which series, where the input holds several.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", metavar="MODEL", help="For a pullback: a file from `stdsnake learn`, or built-in."
        ),
    ] = None,
    reader: Annotated[str | None, typer.Option(metavar="NAME", help="Who traces and accepts.")] = None,
    moved: Annotated[
        Path | None,
        typer.Option("--input", metavar="PATH", help="Where a result's input is, if it has moved."),
    ] = None,
) -> None:
    """Trace, track, review and correct in a browser."""
    from ..editor import Server
    from ..study import REPORT

    editing = _opened(given, out, moved, series, reader, model)
    server = Server(editing, port)
    say(f"The editor is at {server.address}")
    say(f"From another computer, first run: ssh -L {server.port}:127.0.0.1:{server.port} THIS_COMPUTER")
    say(f"Every edit is saved in {editing.out}. Press Ctrl+C to stop.")
    if browser and has_screen():
        threading.Thread(target=webbrowser.open, args=[server.address_for_one_use()], daemon=True).start()
    server.serve_until_stopped()
    editing.refresh()
    if editing.now.measured:
        with progress_bar("Writing the report"):
            editing.write_report()
        say(f"The report is {editing.out / REPORT}")


def _opened(
    given: Path | None, out: Path | None, moved: Path | None, series: str | None, reader: str | None,
    model: str | None,
) -> "Editing":  # fmt: skip
    from ..demo import Demo
    from ..study import RESULT, Editing
    from ..study.store import check_writable, stored_input

    if given and given.name == RESULT:
        given = given.parent
    if given and not out and (given / RESULT).is_file():
        given, out = None, given
    if not (input_path := moved or given) and out and (out / RESULT).is_file():
        input_path = stored_input(out)
    if input_path:
        return Editing(input_path, out, series=series, reader=reader, model=model)
    check_writable(out := out or PHANTOM_FOLDER)
    with progress_bar("Drawing a phantom"):
        return Demo(out).editing(reader, model)
