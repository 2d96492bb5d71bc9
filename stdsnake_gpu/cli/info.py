"""`stdsnake info`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import __version__, backend, read
from ..threads import thread_count
from .console import say

if TYPE_CHECKING:
    pass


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
