"""`edits.jsonl`, the log of a result or a pair. Each entry ends with the SHA-256 of all that precedes it."""

import getpass
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from ..core.errors import InputError
from ..core.file_system import patiently
from ..core.threads import in_threads
from ..core.version import VERSION
from ..io.json_files import json_bytes

LOG = "edits.jsonl"
_SEALED = re.compile(rb'(.*),"sha256":"([0-9a-f]{64})"}\n')

Entry: TypeAlias = dict[str, Any]
Interface: TypeAlias = Literal["command", "batch", "editor", "python"]


class Author(NamedTuple):
    """Who makes a change, and through what."""

    interface: Interface = "python"
    reader: str | None = None

    @property
    def name(self) -> str:
        """The reader, or else the login name."""
        if self.reader:
            return plain_line(self.reader, "The reader's name")
        with suppress(KeyError, OSError):  # a container's user may have no name
            return getpass.getuser()
        return "unknown"


class Line(NamedTuple):
    number: int  # from 1
    entry: Entry | None  # None if it cannot be read
    seal: Literal["intact", "broken", "absent"]  # versions up to 0.3.0 wrote none


def plain_line(text: str, label: str) -> str:
    """A name or a reason without the spaces round it. It must be one line of text."""
    if not (line := " ".join(text.split())):
        raise InputError(f"{label} is empty.", setting="reason")
    if not line.isprintable():
        raise InputError(f"{label} must be plain text, got {text!r}.", setting="reason")
    return line


def file_digest(path: Path) -> str | None:
    """A file's SHA-256; None if it is missing."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _file_digests(paths: Iterable[Path]) -> dict[Path, str | None]:
    """Side by side, since each edit of a long run waits for two of many megabytes."""
    digests: dict[Path, str | None] = {}
    in_threads(lambda path: digests.update({path: file_digest(path)}), paths)
    return digests


def altered_files(folder: Path, digests: Mapping[str, str]) -> list[str]:
    return [name for name, digest in digests.items() if file_digest(folder / name) != digest]


def vouched_files(entry: Entry | None) -> dict[str, str]:
    """The SHA-256 of each file that an entry vouches for, by name."""
    files = entry.get("files") if entry else None
    return {name: files[name] for name in files if Path(name).name == name} if isinstance(files, dict) else {}


def extended_log(folder: Path, author: Author, entry: Entry, files: Sequence[Path]) -> bytes:
    """The folder's log with one more entry, which vouches for those of `files` that exist.

    Hold the folder's lock until it is in place. A file that is not as the last entry left it is named in the
    new one, or writing over it would hide that.
    """
    log = _log_bytes(folder)
    if log and not log.endswith(b"\n"):
        log += b"\n"
    vouched = vouched_files(_parsed(log[log.rfind(b"\n", 0, -1) + 1 :]))
    digests = _file_digests({*files, *(folder / name for name in vouched)})
    first = {"time": datetime.now(UTC), "reader": author.name, "action": entry["action"]}
    entry = first | {"interface": author.interface, "version": VERSION} | entry
    entry["files"] = {file.name: digests[file] for file in files if digests[file]}
    if altered := [name for name, digest in vouched.items() if digests[folder / name] != digest]:
        entry["found_altered"] = altered
    log += json_bytes(entry).removesuffix(b"}")
    return log + b',"sha256":"%s"}\n' % hashlib.sha256(log).hexdigest().encode()


def read_log(folder: Path) -> Iterator[Line]:
    digest = hashlib.sha256()
    for number, text in enumerate(_log_bytes(folder).splitlines(keepends=True), 1):
        seal: Any = "absent"
        if sealed := _SEALED.fullmatch(text):
            (so_far := digest.copy()).update(sealed[1])
            seal = "intact" if so_far.hexdigest().encode() == sealed[2] else "broken"
        digest.update(text)
        yield Line(number, _parsed(text), seal)


def entries_of(folder: Path) -> list[Entry]:
    """Those that can be read, sealed or not."""
    return [line.entry for line in read_log(folder) if line.entry]


def _log_bytes(folder: Path) -> bytes:
    return patiently((folder / LOG).read_bytes) if (folder / LOG).exists() else b""


def _parsed(text: bytes) -> Entry | None:
    with suppress(ValueError, RecursionError):
        if isinstance(entry := json.loads(text), dict) and "action" in entry:
            return entry
    return None
