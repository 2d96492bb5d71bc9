"""Where compiled kernels are kept, when they are compiled ahead or the usual places are read-only.

numba takes a cached kernel only from a folder that it can write to, and only for a processor with
the same name and features. It reads these settings when it is imported, so this runs first.
"""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..version import VERSION

_V2 = "sse3 ssse3 sse4.1 sse4.2 popcnt cx16 sahf"
_V3 = f"{_V2} avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
_V4 = f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl"
LEVELS = {"x86-64-v4": _V4.split(), "x86-64-v3": _V3.split(), "x86-64-v2": _V2.split()}  # the best first

_listeners: list[Callable[[str], object]] = []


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


def prepare_caches() -> None:
    """A cache folder or a processor that the user has named is left as it is."""
    named = {name for name in ("NUMBA_CACHE_DIR", "NUMBA_CPU_NAME", "CUPY_CACHE_DIR") if os.environ.get(name)}
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 - Path.home raises for a user with no home
    if (ahead := os.environ.get("STDSNAKE_KERNELS")) and named <= {"CUPY_CACHE_DIR"}:
        _use_compiled(Path(ahead))
    usual = (
        Path(__file__).with_name("cpu") / "__pycache__",
        Path(os.environ.get("XDG_CACHE_HOME", home / ".cache")),
    )
    if not os.environ.get("NUMBA_CACHE_DIR") and not any(map(_can_write, usual)):
        os.environ["NUMBA_CACHE_DIR"] = str(_private_folder() / "numba")
    if "CUPY_CACHE_DIR" not in named and not _can_write(home / ".cupy"):
        os.environ["CUPY_CACHE_DIR"] = str(_private_folder() / "cupy")


def _use_compiled(folder: Path) -> None:
    """Work on a copy of the best level that this processor has."""
    from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    for level, needed in LEVELS.items():
        if (folder / level).is_dir() and all(map(features.get, needed)):
            copy = _passing_folder()
            for file in (folder / level).glob("*/*"):
                (copy / file.parent.name).mkdir(exist_ok=True)
                shutil.copyfile(file, copy / file.parent.name / file.name)
            os.environ.update(level_settings(level), NUMBA_CACHE_DIR=str(copy))
            return


def _can_write(folder: Path) -> bool:
    existing = (path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return folder.is_absolute() and os.access(next(existing), os.W_OK)


def _private_folder() -> Path:
    """One that outlasts this run. Cached kernels are code, so nobody else may be able to write there."""
    if hasattr(os, "getuid"):
        folder = Path(tempfile.gettempdir(), f"stdsnake-{VERSION}-{os.getuid()}")
        if not os.path.lexists(folder):
            folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            return folder
    return _passing_folder()


def _passing_folder() -> Path:
    folder, owner = Path(tempfile.mkdtemp(prefix="stdsnake-")), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # not a fork, whose parent still needs it
            shutil.rmtree(folder, ignore_errors=True)

    return folder
