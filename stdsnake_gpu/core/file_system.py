"""What Windows asks of files and other systems do not.

There, no file can be replaced or removed while a program has it open. A spreadsheet keeps its file for as
long as it shows it, and a virus scanner or one of our own readers for a moment.
"""

import errno
import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from .errors import FileInUseError

IS_WINDOWS = sys.platform == "win32"
PATIENCE_S = 2.0  # a scanner or a reader lets go of a file sooner
_POLL_S = 0.01
_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|(com|lpt)\d) *(\..*)?")
_SHARING_VIOLATION = 32  # Windows' number for the error
_DELETE_ACCESS = 0x10000
_OPEN_EXISTING = 3

Outcome = TypeVar("Outcome")


def names_a_device(name: str) -> bool:
    """Whether Windows takes this name of a file or a folder for a device, as it does "CON" and "aux.1"."""
    return bool(_DEVICES.fullmatch(name))


def can_write_in(folder: Path) -> bool:
    """On Windows, `os.access` ignores a folder's rights, so a file is made, which goes as it is closed."""
    if sys.platform != "win32":
        return os.access(folder, os.W_OK | os.X_OK)
    try:
        os.close(os.open(folder / f".{os.urandom(8).hex()}", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY))
    except OSError:
        return False
    return True


def patiently(action: Callable[[], Outcome]) -> Outcome:
    """Read, move or remove a file. If Windows refuses, try again while another program may let go of it."""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return action()
        except PermissionError:
            if not IS_WINDOWS or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_S)


def check_replaceable(paths: Iterable[Path]) -> None:
    """Raise if Windows would refuse to replace or remove one of these files. Ask before changing any."""
    files = [path for path in paths if path.is_file()] if IS_WINDOWS else []

    def check_closed() -> None:
        for file in filter(_is_open, files):
            raise FileInUseError.of(file)

    for file in files:
        if not os.access(file, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is marked read-only", str(file))
    patiently(check_closed)


def _is_open(file: Path) -> bool:
    """Whether a program has the file open: Windows then refuses to open it for one alone."""
    if sys.platform != "win32":
        return False
    import ctypes
    from ctypes.wintypes import HANDLE

    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    kernel.CreateFileW.restype = HANDLE
    handle = kernel.CreateFileW(str(file), _DELETE_ACCESS, 0, None, _OPEN_EXISTING, 0, None)
    if handle == HANDLE(-1).value:
        return ctypes.get_last_error() == _SHARING_VIOLATION
    kernel.CloseHandle(HANDLE(handle))
    return False
