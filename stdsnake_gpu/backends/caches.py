"""Where compiled kernels are kept, when they are compiled ahead or the usual places are read-only."""

import atexit
import hashlib
import os
import platform
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from ..core.errors import BackendError
from ..core.file_system import can_write_in
from ..core.version import VERSION

_V2 = "sse3 ssse3 sse4.1 sse4.2 popcnt cx16 sahf"
_V3 = f"{_V2} avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
_V4 = f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl"
LEVELS = {  # the best first
    "cascadelake": f"{_V4} avx512vnni".split(),
    "x86-64-v4": _V4.split(),
    "x86-64-v3": _V3.split(),
    "x86-64-v2": _V2.split(),
}

_listeners: list[Callable[[str], object]] = []
_measuring = threading.Lock()


@contextmanager
def on_compiling(listener: Callable[[str], object]) -> Iterator[None]:
    """Meanwhile, `listener` hears the name of each CPU kernel that no cache holds, before it is compiled."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def announce_compiling(name: str) -> None:
    for listener in tuple(_listeners):
        listener(name)


def level_settings(level: str) -> dict[str, str]:
    """The environment in which numba compiles for every processor of a level."""
    return {"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": ",".join(f"+{name}" for name in LEVELS[level])}


@cache
def precompiled_folder() -> Path | None:
    """The folder in STDSNAKE_KERNELS of the best level that this processor has; its name is the level.

    A user who names a cache folder or a processor to numba gets kernels that are compiled accordingly.
    """
    root = os.environ.get("STDSNAKE_KERNELS")
    if not root or os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("NUMBA_CPU_NAME"):
        return None
    from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    folders = (Path(root, level) for level, needed in LEVELS.items() if all(map(features.get, needed)))
    return next(filter(Path.is_dir, folders), None)


@cache
def cache_folder() -> Path:
    """A writable folder for what is compiled or measured once: a usual one, or else a private one."""
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(named)
    beside_package = Path(__file__).with_name("cpu") / "__pycache__"
    usual = beside_package, Path(os.environ.get("XDG_CACHE_HOME", _home() / ".cache"), "numba")
    return next(filter(_can_write, usual), None) or _private_folder() / "numba"


def measured_once(name: str, device: str, measure: Callable[[], float]) -> float:
    """A figure of a device in this machine: from the cache folder, or else measured and kept there."""
    identity = hashlib.sha256(f"{VERSION} {platform.node()} {device}".encode()).hexdigest()[:16]
    file = cache_folder() / f"{name}-{identity}.txt"
    with _measuring:  # two threads would slow each other down
        with suppress(OSError, ValueError):
            return float(file.read_text("ascii"))
        figure = measure()
        with suppress(OSError):  # it is then measured again in the next run
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(repr(figure), "ascii")
        return figure


@contextmanager
def writable_cupy_cache() -> Iterator[None]:
    """CuPy reads CUPY_CACHE_DIR once, as it is imported, and fails if it cannot make that folder."""
    if "CUPY_CACHE_DIR" in os.environ or _can_write(_home() / ".cupy"):
        yield
        return
    os.environ["CUPY_CACHE_DIR"] = str(_private_folder() / "cupy")
    try:
        yield
    finally:
        del os.environ["CUPY_CACHE_DIR"]


def _home() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 - Path.home raises for a user with no home


def _can_write(folder: Path) -> bool:
    existing = (path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return folder.is_absolute() and can_write_in(next(existing))


def _private_folder() -> Path:
    """One that outlasts this run. Cached kernels are code, so nobody else may be able to write there."""
    try:
        if hasattr(os, "getuid"):
            folder = Path(tempfile.gettempdir(), f"stdsnake-{VERSION}-{os.getuid()}")
            if not os.path.lexists(folder):
                folder.mkdir(0o700, exist_ok=True)
            status = folder.lstat()
            if status.st_uid == os.getuid() and not status.st_mode & 0o077:
                return folder
        return _temporary_folder()
    except OSError as error:
        raise BackendError(
            f"Compiled kernels need a folder to write to; name one in TMPDIR ({error})."
        ) from None


def _temporary_folder() -> Path:
    folder, owner = Path(tempfile.mkdtemp(prefix="stdsnake-")), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # not a fork, whose parent still needs it
            shutil.rmtree(folder, ignore_errors=True)

    return folder
