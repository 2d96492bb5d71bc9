"""An error as the page shows it: put together from its parts, with dialogs where the command has options."""

import os
from pathlib import Path

from pydantic import ValidationError

from ..core.errors import FileInUseError, InputError
from ..results import Record
from ..study.edits import called, place_of

CALIBRATION_FIELDS = {
    "pixel_mm": "width",
    "fps": "fps",
    "pullback_mm_s": "pullback_mm_s",
    "frame_mm": "frame_mm",
}


def page_message(error: Exception, result: Record | None = None) -> str:
    error = _cause(error)
    if isinstance(error, ValidationError):
        return f"The {_place(error) or 'request'} cannot be used. {error.errors()[0]['msg']}."
    if isinstance(error, OSError) and not isinstance(error, FileInUseError):
        return f"{error.strerror or error}: {error.filename or 'the output folder'}."
    if not isinstance(error, InputError):
        return str(error)
    if error.structure is None or result is None:
        return error.problem
    place = "" if error.frame is None else f" on {place_of(result, error.frame)}"
    problem = error.problem
    for name in result.structures:  # it may name the other border
        problem = problem.replace(repr(name), called(name))
    return f"The outline of {called(error.structure)}{place} {problem}"


def with_short_paths(message: str, *folders: Path) -> str:
    """Name these folders as the page does, without the path to them. Blinding goes by the whole path."""
    for folder in folders:
        for path in folder.resolve(), folder.absolute():
            message = message.replace(f"{path.parent}{os.sep}{path.name}", path.name)
    return message


def field_at_fault(error: Exception) -> str:
    """The name of the form's field to show the message beside, if the error tells."""
    error = _cause(error)
    name = _place(error) if isinstance(error, ValidationError) else getattr(error, "setting", None) or ""
    return CALIBRATION_FIELDS.get(name, name) if name.isascii() and name.isidentifier() else ""


def _cause(error: Exception) -> Exception:
    """pydantic wraps an error that a part raises as it is built."""
    causes = (
        (entry.get("ctx", {}).get("error") for entry in error.errors())
        if isinstance(error, ValidationError)
        else ()
    )
    return next((cause for cause in causes if isinstance(cause, InputError)), error)


def _place(error: ValidationError) -> str:
    return next((part for part in error.errors()[0]["loc"][::-1] if isinstance(part, str)), "")
