"""Bytes at any offset of a file or of a packed stream, for many threads at once."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol

from ...errors import InputError

MAX_UNPACKED_BYTES = 64 << 30
PIECE_BYTES = 1 << 20
_IN_MEMORY_BYTES = 32 << 20


class Stored(Protocol):
    def read(self, offset: int, size: int) -> bytes: ...


class PlainFile:
    """Opened for each read, so that a series of any length holds no handles."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()

    def read(self, offset: int, size: int) -> bytes:
        with self._path.open("rb") as stream:
            return _exactly(stream, offset, size)


class Unpacked:
    """A stream that only runs forwards, unpacked as far as needed into a nameless temporary file."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._lock = pieces, threading.Lock()
        self.file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self.size = 0
        weakref.finalize(self, self.file.close)

    def reach(self, size: int) -> None:
        """Unpack until `size` bytes are held, or the stream ends."""
        with self._lock:
            self.file.seek(self.size)
            while self.size < size and (piece := next(self._pieces, None)) is not None:
                self.size += self.file.write(piece)

    def read(self, offset: int, size: int) -> bytes:
        self.reach(offset + size)
        with self._lock:
            return _exactly(self.file, offset, size)


def pieces_of(stream: IO[bytes]) -> Iterator[bytes]:
    """What a gzip or bzip2 stream holds. One that was cut short just ends; a wrong checksum raises."""
    with suppress(EOFError):
        while piece := stream.read1(PIECE_BYTES):  # type: ignore[attr-defined]
            yield piece


def check_unpacked_size(name: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} would unpack to {size >> 30:,} GiB; the limit for a compressed stream is "
            f"{MAX_UNPACKED_BYTES >> 30} GiB."
        )


def _exactly(stream: IO[bytes], offset: int, size: int) -> bytes:
    stream.seek(offset)
    if len(data := stream.read(size)) < size:
        raise EOFError("the data ends before this frame does")
    return data
