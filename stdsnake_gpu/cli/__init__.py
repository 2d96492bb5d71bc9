"""The command line. It parses options and prints; each command imports what it needs when it runs."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from ..errors import InputError

app = typer.Typer(
    help="Learn a border from a few traced frames, and follow it through IVUS, CT, MR and cine.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in ("demo", "info", "track", "edit", "export", "compare", "match", "batch", "check"):
    if find_spec(f".{_name}", __name__):
        app.command()(getattr(import_module(f".{_name}", __name__), _name))


def run() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a name may not fit the encoding
    try:
        app(prog_name="stdsnake")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: there is not enough memory. Track fewer frames at a time with --frames.")
