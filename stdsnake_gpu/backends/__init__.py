"""Chooses the back end when `backend` is first read. STDSNAKE_BACKEND is auto, cpu or cuda.

It is not chosen at import, because asking the driver for a card spoils CUDA for every later fork.
"""

import os

from ..core.errors import BackendError
from . import cuda
from .cpu import CpuBackend
from .interface import Backend

__all__ = ["Backend", "backend", "select"]

backend: Backend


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
                f"STDSNAKE_BACKEND is cuda, but {error}. Set STDSNAKE_BACKEND=cpu to run on the CPU."
            ) from None
        return CpuBackend(str(error))


def __getattr__(name: str) -> Backend:
    if name != "backend":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, select(os.environ.get("STDSNAKE_BACKEND", "auto")))


def _forget_card() -> None:
    """A fork cannot use its parent's card, so it chooses again, and is told why."""
    if isinstance(globals().get("backend"), cuda.CudaBackend):
        del globals()["backend"]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_card)
