"""Programs that write one result take turns, so that none writes between another's check and its write."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def turn_at(folder: Path, names: tuple[str, ...] = ()) -> Iterator[None]:
    """Wait for the folder, then remove the drafts of `names` that a killed program left in it.

    The lock is on the folder itself, so it leaves no file and ends with its process. Where the system
    has no such lock, the check before each write stands alone.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                for name in names:
                    for draft in folder.glob(f".{name}.*.part"):
                        draft.unlink()
        yield
