"""`stdsnake demo`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .console import has_screen, progress_bar, say
from .track import run_study


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the phantom and its result go.")] = Path(
        "stdsnake-demo"
    ),
    show: Annotated[bool, typer.Option(help="Open the report, if there is a screen.")] = True,
) -> None:
    """Track a synthetic IVUS pullback, and show its report."""
    from ..demo import Demo
    from ..study import REPORT

    with progress_bar("Drawing a phantom"):
        example = Demo(out)
    result = run_study(example.study())
    errors = ", ".join(f"{name} {error:.2f} px" for name, error in example.errors_px(result).items())
    say(f"Mean distance from the true borders: {errors}.")
    say(f"The report is {out / REPORT}")
    if show and has_screen() and sys.stdout.isatty():
        typer.launch(str(out / REPORT))
