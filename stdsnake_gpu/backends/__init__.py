"""Chooses the back end, once, at import. STDSNAKE_BACKEND is auto, cpu or cuda."""

import os

from ..errors import BackendError
from . import cuda
from .cpu import CpuBackend
from .interface import Backend

__all__ = ["Backend", "backend", "select"]


def select(wanted: str) -> Backend:
    """The back end named. "auto" takes CUDA if CuPy can compile for a card, or keeps the reason."""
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


backend = select(os.environ.get("STDSNAKE_BACKEND", "auto"))
