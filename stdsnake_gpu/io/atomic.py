"""Files that appear whole or not at all, and the lock that keeps two writers apart."""

import errno
import glob
import hashlib
import os
import re
import shutil
import signal
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from itertools import count
from pathlib import Path

from ..core.file_system import can_write_in, check_replaceable, patiently

LOCK = ".lock"
_LOCK_MODE = 0o666  # whatever the umask, since locking a file needs the right to write to it
_CLOSED_LOCK_WAIT_S = 10.0  # for a lock that we may not open: one that is being made, or an older version's
_POLL_S = 0.005
_NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL}  # as drives say it
_NAME_KEPT = 48  # characters of a folder's name in its draft's, which must fit the file system
_INSIDE, _BESIDE = ".part", ".new"  # the suffix of a folder's draft, by where it lies
_DRAFT = re.compile(r"\..*\.[0-9a-f]{32}\.\w+")


def write_together(folder: Path, contents: Mapping[str, bytes], outdated: Collection[str] = ()) -> None:
    """Write every file in full, and only then remove the outdated ones and move them all into the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with draft_of(folder) as draft:
        write_files(draft, contents)
        publish(draft, folder, contents, outdated)


def write_folder(parent: Path, place: str, write: Callable[[Path], None]) -> tuple[list[Path], list[Path]]:
    """Have `write` fill a draft, then put its files in `parent/place`, instead of the last call's.

    A file that someone has changed or added since is never lost: if it is in the way, it is renamed.
    Returns the files written, and those renamed.
    """
    folder = parent / place
    ledger = folder.with_name(f".{folder.name}.sha256")
    with draft_of(parent, place) as draft:
        write(draft)
        entries = {file.name: _entry(file) for file in sorted(draft.iterdir())}
        for name in entries:
            with (draft / name).open("rb+") as stream:
                os.fsync(stream.fileno())
        (draft / ledger.name).write_bytes(b"\n".join(entries.values()))
        ours = set(ledger.read_bytes().splitlines()) if ledger.is_file() else set()
        folder.mkdir(parents=True, exist_ok=True)
        earlier = {file.name for file in folder.iterdir() if file.is_file() and _entry(file) in ours}
        in_the_way = [file for name in entries if (file := folder / name).exists() and name not in earlier]
        check_replaceable([*in_the_way, *(folder / name for name in earlier), ledger])
        with _uninterrupted():
            renamed = [_move(file, _unused(file)) for file in in_the_way]
            publish(draft, folder, entries, outdated=earlier.difference(entries))
            _move(draft / ledger.name, ledger)
    return [folder / name for name in entries], renamed


@contextmanager
def draft_of(folder: Path, place: str = "") -> Iterator[Path]:
    """An empty folder in which to prepare the files of `folder/place`. Nobody else can read it.

    It lies inside `folder`, or beside it if that does not exist yet. Whatever is left in it is removed, and
    so are the drafts of killed writers. An OSError names the file that was meant, not its draft.
    """
    parent, suffix = (folder, _INSIDE) if folder.is_dir() else (folder.absolute().parent, _BESIDE)
    hidden = parent / f".{folder.name[:_NAME_KEPT]}.{uuid.uuid4().hex}{suffix}"
    draft = hidden / "files"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned_drafts(folder)
        with _holding(hidden.with_suffix(LOCK)):
            try:
                draft.mkdir(parents=True)
                with suppress(OSError):  # only now, so that the files inherit the rights of their folder
                    hidden.chmod(0o700)
                yield draft
            finally:
                shutil.rmtree(hidden, ignore_errors=True)
    except OSError as error:
        path = Path(os.fsdecode(error.filename)) if isinstance(error.filename, str | os.PathLike) else hidden
        if error.errno is None or not path.is_relative_to(hidden):
            raise
        meant = folder / place / (path.relative_to(draft) if path.is_relative_to(draft) else "")
        raise OSError(error.errno, error.strerror, str(meant)) from None


def remove_abandoned_drafts(folder: Path, *, of_subfolders: bool = False) -> None:
    """Remove a folder's drafts whose lock is free. A writer holds that lock for as long as it lives.

    Ask for those `of_subfolders` only while none is being written, since not all locks reach other hosts.
    """
    beside = folder.absolute().parent.glob(f".{glob.escape(folder.name[:_NAME_KEPT])}.*{_BESIDE}")
    below = folder.glob(f".*{_BESIDE}") if of_subfolders else ()
    for draft in (*folder.glob(f".*{_INSIDE}"), *beside, *below):
        if _DRAFT.fullmatch(draft.name):
            from filelock import FileLock

            lock = draft.with_suffix(LOCK)
            if_free = FileLock(lock, timeout=0, mode=_LOCK_MODE)
            with suppress(OSError, NotImplementedError), if_free:  # Timeout is an OSError
                if draft.is_dir():
                    shutil.rmtree(draft)
                draft.unlink(missing_ok=True)
                lock.unlink()


def write_files(draft: Path, contents: Mapping[str, bytes]) -> None:
    """A name with ".private." in it is readable by its owner alone."""
    for name, content in contents.items():
        (draft / name).touch(0o600 if ".private." in name else 0o666)
        with (draft / name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


def publish(draft: Path, folder: Path, names: Collection[str], outdated: Collection[str] = ()) -> None:
    """Remove the folder's outdated files, and move the draft's in, in this order.

    Raises FileInUseError, before any change, if on Windows another program keeps one of them open.
    """
    check_replaceable(folder / name for name in (*outdated, *names))
    with _uninterrupted():
        for name in outdated:
            patiently(partial((folder / name).unlink, missing_ok=True))
        for name in names:
            _move(draft / name, folder / name)


def _move(file: Path, target: Path) -> Path:
    return patiently(partial(file.replace, target))


def locked(folder: Path) -> AbstractContextManager[None]:
    """Wait until no other program or thread is writing to a folder. The lock ends with its process."""
    return _holding(folder / LOCK)


@contextmanager
def _holding(lock: Path) -> Iterator[None]:
    """The lock's file is removed while it is held, which filelock allows for by taking a new one."""
    with _acquired(lock):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release instead
                lock.unlink()


def _acquired(lock: Path) -> AbstractContextManager[object]:
    """The lock, once it is free. There is none to take on a drive without locks, or in a read-only folder."""
    from filelock import FileLock

    deadline = time.monotonic() + _CLOSED_LOCK_WAIT_S
    while True:
        try:
            return FileLock(lock, mode=_LOCK_MODE).acquire(poll_interval=_POLL_S)
        except NotImplementedError:
            return nullcontext()
        except OSError as error:
            if error.errno in _NO_LOCKS or not can_write_in(lock.parent):
                return nullcontext()
            if not isinstance(error, PermissionError):
                raise
            if time.monotonic() > deadline:
                advice = "Another user's lock is in the way. If nobody is writing to this folder, delete it"
                raise PermissionError(error.errno, advice, str(lock)) from None
            time.sleep(_POLL_S)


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
