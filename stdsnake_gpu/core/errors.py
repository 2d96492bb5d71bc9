"""The errors that a user can act on."""

import errno
from pathlib import Path
from typing import Self


class InputError(ValueError):
    """Frames, tracings, files or options that cannot be used.

    The message names the cause. Its parts are kept too, so that the editor can word it for its page.

    Attributes
    ----------
    problem : str
        What is wrong. With a `structure`, it continues a sentence about that structure's outline.
    structure, frame
        The seed that is at fault, if one is.
    hint : str or None
        Advice that holds only for the command and for Python, such as an option to give.
    setting : str or None
        The value whose change would put it right, such as "pixel_mm".
    """

    def __init__(
        self, problem: str, *, structure: str | None = None, frame: int | None = None,
        hint: str | None = None, setting: str | None = None,
    ) -> None:  # fmt: skip
        super().__init__(problem)
        self.problem, self.structure, self.frame = problem, structure, frame
        self.hint, self.setting = hint, setting
        self.place = None if frame is None else f"frame {frame}"  # a heart's is named by phase and slice

    def __str__(self) -> str:
        subject = self.structure and f"Seed {self.structure!r}"
        place = f"on {self.place}" if subject and self.place else None
        return " ".join(filter(None, (subject, place, self.problem, self.hint)))


class ConflictError(InputError):
    """Another program changed a stored result after it was read, so it was not overwritten."""


class FileInUseError(PermissionError):
    """Another program has a file open, so Windows does not let it be replaced. Nothing has been changed."""

    _ADVICE = "is open in another program, such as a spreadsheet. Close it there, and try again"

    @classmethod
    def of(cls, path: Path) -> Self:
        """Its `strerror` has the file's name without the folders, which a blinded reader must not see."""
        return cls(errno.EACCES, f"{path.name} {cls._ADVICE}", str(path))

    def __str__(self) -> str:
        return f"{self.filename} {self._ADVICE}."


class BackendError(ImportError):
    """The back end that was asked for cannot run here."""
