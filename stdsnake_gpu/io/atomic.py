"""Files that appear whole or not at all."""

import os
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


def write_together(
    folder: Path, contents: dict[str, bytes], last_check: Callable[[], None] | None = None
) -> None:
    """Write every file in full beside its place, and only then, unless `last_check` raises, move them all in.

    A name with ".private." in it is readable by its owner alone.
    """
    folder.mkdir(parents=True, exist_ok=True)
    drafts = {name: folder / f".{name}.{uuid.uuid4().hex}.part" for name in contents}
    try:
        for name, draft in drafts.items():
            draft.touch(0o600 if ".private." in name else 0o666)
            with draft.open("wb") as file:
                file.write(contents[name])
                file.flush()
                os.fsync(file.fileno())
        if last_check:
            last_check()
        with _uninterrupted():
            for name, draft in drafts.items():
                draft.replace(folder / name)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore an interrupt that would leave new files beside old ones. Only the main thread gets any."""
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = [signal.signal(number, signal.SIG_IGN) for number in signals]
    try:
        yield
    finally:
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)
