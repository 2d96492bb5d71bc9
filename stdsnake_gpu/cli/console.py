"""What commands print with."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from ..backends.caches import on_compiling

# Names and paths are the user's text, never markup.
say = Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print


def has_screen() -> bool:
    return sys.platform != "linux" or bool(os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"})


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, which names what is being compiled. It pulses until a share is reported."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda share: None
        return

    from rich.progress import Progress

    with Progress(console=console, transient=True) as bar:
        task = bar.add_task(label, total=None)
        with on_compiling(lambda name: bar.update(task, description=f"Compiling {name}, which is done once")):
            yield lambda share: bar.update(task, description=label, total=1, completed=share)
