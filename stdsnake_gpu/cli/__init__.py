"""The command line. It parses options and prints; each command imports what it needs when it runs."""

import glob
import os
import sys

import typer

from ..core.errors import InputError
from ..core.file_system import IS_WINDOWS
from . import audit, batch, check, compare, edit, export, info, learn, match, track

app = typer.Typer(
    help="Learn a border from a few traced frames, and follow it through IVUS, CT, MR and cine.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    track.demo, info.info, track.track, edit.edit, learn.learn, export.export, compare.compare, match.match,
    batch.batch, audit.sign, audit.reopen, audit.audit, check.check,
):  # fmt: skip
    app.command()(_command)


def expanded(words: list[str]) -> list[str]:
    """Windows' shells leave `*` and `~\\` to the program. No file there can have a `*` in its name.

    Typer would expand more, and take the input "scan[1].dcm" for a pattern that finds "scan1.dcm".
    """
    result = []
    for word in words:
        word = os.path.expanduser(word) if word.startswith(("~/", "~\\")) else word  # noqa: PTH111
        pattern = "*".join(map(glob.escape, word.split("*")))
        result += ("*" in word and sorted(glob.glob(pattern))) or [word]  # noqa: PTH207
    return result


def run() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a name may not fit the encoding
    try:
        app(expanded(sys.argv[1:]) if IS_WINDOWS else sys.argv[1:], prog_name="stdsnake")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: there is not enough memory. Track fewer frames at a time with --frames.")
