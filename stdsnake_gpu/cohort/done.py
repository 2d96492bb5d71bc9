"""A reader's mark that a case is done. It holds only for the result that the reader saw."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from ..errors import InputError
from ..io.json_files import json_bytes, parsed, plain, validated
from ..study import RESULT

DONE = "done.json"
REOPENED = {DONE: b"{}"}


@dataclass(frozen=True, kw_only=True)
class Done:
    """The contents of `done.json`: who marked the case and when, and which `contours.json` it had."""

    reader: str
    time: str  # ISO 8601, in UTC
    size: int
    modified_ns: int  # spares reading the result, unless its folder was copied
    sha256: str

    @classmethod
    def now(cls, folder: Path, reader: str) -> Self:
        status, time = (folder / RESULT).stat(), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        return cls(
            reader=reader, time=time, size=status.st_size, modified_ns=status.st_mtime_ns,
            sha256=_digest(folder),
        )  # fmt: skip

    @classmethod
    def of(cls, folder: Path) -> Self | None:
        """The folder's mark, unless its result has changed since."""
        with suppress(InputError, OSError):
            if (folder / DONE).exists():
                mark, status = validated(cls, parsed(folder / DONE), DONE), (folder / RESULT).stat()
                if mark.size == status.st_size and (
                    mark.modified_ns == status.st_mtime_ns or mark.sha256 == _digest(folder)
                ):
                    return mark
        return None

    def as_file(self) -> dict[str, bytes]:
        return {DONE: json_bytes(plain(self))}


def _digest(folder: Path) -> str:
    with (folder / RESULT).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
