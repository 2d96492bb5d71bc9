"""`stdsnake learn`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .console import progress_bar, say


def learn(
    results: Annotated[
        list[Path], typer.Argument(metavar="RESULT...", help="Folders of results, or of a whole cohort.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model's file.", show_default=False)],
    start: Annotated[str, typer.Option(metavar="MODEL", help="The model to go on from.")] = "built-in",
) -> None:
    """Make a model from the contours that people traced, imported or accepted in earlier pullbacks."""
    from .. import Model, learning
    from ..study import RESULT
    from ..study.store import check_writable

    check_writable(out.absolute().parent)
    if out.exists():
        try:
            Model.load(out)
        except InputError:
            raise InputError(f"{out} is not a model, so it was not overwritten.") from None
    folders = []
    for path in results:
        folder = path.parent if path.name == RESULT else path
        found = [folder / RESULT] if (folder / RESULT).exists() else sorted(folder.glob(f"*/{RESULT}"))
        if not found:
            raise InputError(f"{path} holds no result: there is no {RESULT} in it, or in a folder in it.")
        folders += [file.parent for file in found]
    with progress_bar("Learning") as progress:
        model = learning.learn(dict.fromkeys(folders), start=start, progress=progress)
    out.absolute().parent.mkdir(parents=True, exist_ok=True)
    model.save(out)
    say(f"Learnt {' and '.join(model.structures)} for {model.kind} pullbacks.")
    if errors := ", ".join(f"{name} {px:.1f} px" for name, px in model.held_out_error_px.items()):
        say(f"Mean error on the cases that were left out, a frame at a time: {errors}.")
    else:
        say("No case could be left out, so the model's error is not known.")
    say(f"The model {model.hash[:12]} is {out}")
