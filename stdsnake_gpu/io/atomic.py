"""Files that appear whole or not at all."""

import hashlib
import os
import shutil
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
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


def write_folder(parent: Path, place: str, write: Callable[[Path], None]) -> tuple[list[Path], list[Path]]:
    """Have `write` fill a draft, then put its files in `parent/place`, instead of the last call's.

    A file that someone has changed or added since is never lost: if it is in the way, it is renamed.
    Returns the files written, and those renamed.
    """
    folder = parent / place
    ledger = folder.with_name(f".{folder.name}.sha256")
    draft = parent / f".{folder.name}.{uuid.uuid4().hex}.part"
    draft.mkdir()
    try:
        write(draft)
        entries = {file.name: _entry(file) for file in sorted(draft.iterdir())}
        for name in entries:
            with (draft / name).open("rb+") as stream:
                os.fsync(stream.fileno())
        (draft / ledger.name).write_bytes(b"\n".join(entries.values()))
        ours = set(ledger.read_bytes().splitlines()) if ledger.is_file() else set()
        folder.mkdir(parents=True, exist_ok=True)
        stale = {file for file in folder.iterdir() if file.is_file() and _entry(file) in ours}
        in_the_way = [file for name in entries if (file := folder / name).exists() and file not in stale]
        with _uninterrupted():
            renamed = [file.replace(_unused(file)) for file in in_the_way]
            written = [(draft / name).replace(folder / name) for name in entries]
            for path in stale.difference(written):
                path.unlink()
            (draft / ledger.name).replace(ledger)
        return written, renamed
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _entry(path: Path) -> bytes:
    with path.open("rb") as file:
        return os.fsencode(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}")


def _unused(path: Path) -> Path:
    return next(
        free for number in count(1) if not (free := path.with_name(f"edited{number}_{path.name}")).exists()
    )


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
