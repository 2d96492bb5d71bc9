"""`done.json`: a reader's signature on a case or a pair, which fixes it until it is reopened."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ..core.errors import InputError
from ..io.json_files import RESULT, json_bytes, parsed, plain, validated
from .audit_log import file_digest

DONE, PAIR = "done.json", "pair.json"
UNSIGNED = b"{}"  # what `done.json` holds after reopening


class SignedError(InputError):
    """A case or a pair is signed, so it was not changed."""


@dataclass(frozen=True, kw_only=True)
class Signature:
    """Who signed and when. The size, time and SHA-256 are those of `contours.json`, or of `pair.json`."""

    reader: str
    time: str  # ISO 8601, in UTC
    size: int
    modified_ns: int  # spares reading the file, unless its folder was copied
    sha256: str
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of every signed file
    visits: list[str | None] = field(default_factory=list)  # of a pair: the SHA-256 of its two results

    @classmethod
    def of(cls, folder: Path) -> Self | None:
        """The folder's signature. A mark of version 0.3.0 lists no files, and ended with any change.

        One that cannot be read still guards the folder until that is reopened, but fits no result.
        """
        try:
            if not (folder / DONE).exists() or (stored := parsed(folder / DONE)) == {}:
                return None
            signature = validated(cls, stored, DONE)
            return signature if signature.files or signature.fits(folder) else None
        except (InputError, OSError):
            return cls(reader=f"someone ({DONE} is damaged)", time="", size=-1, modified_ns=0, sha256="")

    @classmethod
    def valid_in(cls, folder: Path) -> Self | None:
        """The folder's signature, unless what it signs was altered by other means."""
        signature = cls.of(folder)
        return signature if signature and signature.fits(folder) else None

    def fits(self, folder: Path) -> bool:
        if not (record := record_in(folder)).exists():
            return False
        status = record.stat()
        return self.size == status.st_size and (
            self.modified_ns == status.st_mtime_ns or self.sha256 == file_digest(record)
        )

    def refusal(self, folder: Path) -> SignedError:
        return SignedError(
            f"This {subject_of(folder)} is signed by {self.reader}, and cannot change until it is reopened.",
            hint=f'To change it, first run: stdsnake reopen "{folder}" --reason "..."',
        )

    def to_bytes(self) -> bytes:
        return json_bytes(plain(self))


def record_in(folder: Path) -> Path:
    """The file from which all the folder's others follow."""
    return folder / (PAIR if (folder / PAIR).exists() and not (folder / RESULT).exists() else RESULT)


def subject_of(folder: Path) -> str:
    return "pair" if record_in(folder).name == PAIR else "case"


def refuse_if_signed(folder: Path) -> None:
    if signature := Signature.of(folder):
        raise signature.refusal(folder)
