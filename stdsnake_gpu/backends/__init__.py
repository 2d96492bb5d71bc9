"""Chooses the back end, once, at import. STDSNAKE_BACKEND is auto, cpu or cuda."""

import os

from ..errors import BackendError
from . import cuda
from .caches import prepare_caches
from .cpu import CpuBackend
from .interface import Backend

__all__ = ["Backend", "backend", "select"]


def select(wanted: str) -> Backend:
    """The back end named. "auto" takes CUDA if a kernel runs on it, and otherwise keeps the reason."""
    choice = wanted.strip().lower() or "auto"
    if choice not in ("auto", "cpu", "cuda"):
        raise BackendError(f"STDSNAKE_BACKEND is {wanted!r}, but must be auto, cpu or cuda.")
    if choice == "cpu":
        return CpuBackend("STDSNAKE_BACKEND=cpu")
    try:
        return cuda.start()
    except BackendError as error:
        if choice == "cuda":
            raise BackendError(
                f"STDSNAKE_BACKEND is cuda, but {error}. Unset it to run on the CPU."
            ) from None
        return CpuBackend(str(error))


try:
    prepare_caches()
except OSError as error:
    raise BackendError(f"compiled kernels need a folder to write to; name one in TMPDIR ({error}).") from None
backend = select(os.environ.get("STDSNAKE_BACKEND", "auto"))
