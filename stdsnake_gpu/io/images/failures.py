"""Keeps the libraries' exceptions, warnings and log lines from the user, who gets one message."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ...errors import InputError

_MODULES = r"(pydicom|nibabel|nrrd|tifffile|PIL|openjpeg|rle|jpeg_ls)\b"
_LOGGERS = [logging.getLogger(name) for name in ("nibabel.global", "tifffile")]


class _Quiet:
    """Warning filters belong to the process, so the first thread in sets them and the last restores them."""

    def __init__(self) -> None:
        self._lock, self._inside, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            if self._inside == 1:
                self._undo.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", module=_MODULES)
                for logger in _LOGGERS:
                    logger.addFilter(_keep)
                    self._undo.callback(logger.removeFilter, _keep)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._undo.close()


quietly = _Quiet()
_this_thread = threading.local()


def _keep(result: logging.LogRecord) -> bool:
    if result.levelno >= logging.ERROR and hasattr(_this_thread, "logged"):
        _this_thread.logged.append(result.getMessage())
    return False


@contextmanager
def reading(label: str) -> Iterator[list[str]]:
    """Turn whatever goes wrong into an InputError about `label`. Yields the errors that were only logged."""
    _this_thread.logged = []
    try:
        with quietly:
            yield _this_thread.logged
    except (InputError, MemoryError):
        raise
    except Exception as error:  # decoders raise many kinds for a damaged file
        cause = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
        if not isinstance(error, ValueError | OSError | EOFError):  # the others do not speak for themselves
            cause = f"it is damaged ({cause or type(error).__name__})"
        raise InputError(f"{label} cannot be read: {cause}.") from None


class CutShort(InputError):
    """A file holds fewer frames than it states."""


def cut_short(name: str, whole: int, count: int) -> CutShort:
    return CutShort(
        f"{name} is cut short or damaged at frame {whole}: its header states {count:,} frames. "
        "Copy or export it again."
    )
