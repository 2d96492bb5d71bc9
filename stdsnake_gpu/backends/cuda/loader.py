"""Finds, compiles and launches the kernels in `kernels/`."""

from importlib.resources import files
from importlib.resources.abc import Traversable
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..layout import Array


def kernel_folder() -> Traversable:
    try:
        return files("stdsnake_gpu.kernels")
    except ModuleNotFoundError:  # a checkout that is not installed
        return Path(__file__).parents[3] / "kernels"


def source_of(file: str) -> str:
    """The CUDA source, set up so that the compiler's messages name its file."""
    return f'#line 1 "{file}.cu"\n' + (kernel_folder() / f"{file}.cu").read_text("utf-8")


class Launcher:
    """Launches entry points, compiling each at its first use. CuPy keeps the binaries on disk."""

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self._functions: dict[tuple[int, str], Any] = {}

    def __call__(
        self,
        kernel: str,
        grid: tuple[int, ...],
        block: tuple[int, ...],
        arrays: list[tuple[Array, DTypeLike]],
        *scalars: int | float,
        shared_bytes: int = 0,
        variant: str = "",
    ) -> None:
        """Run `kernel`, of the file with its name. Arrays come first, each with the type that it must have.

        CuPy passes arguments unchecked, so this checks the arrays, and narrows the scalars to 32 bits.
        """
        for place, (array, dtype) in enumerate(arrays):
            if not (
                isinstance(array, self._cupy.ndarray) and array.dtype == dtype and array.flags.c_contiguous
            ):
                raise TypeError(
                    f"Argument {place} of {kernel} must be a C-contiguous device array of {np.dtype(dtype)}, "
                    f"got a {type(array)} of {getattr(array, 'dtype', None)}."
                )
        key = self._cupy.cuda.runtime.getDevice(), kernel + variant
        if key not in self._functions:
            self._functions[key] = self._cupy.RawModule(code=source_of(kernel)).get_function(key[1])
        numbers = [np.int32(value) if isinstance(value, Integral) else np.float32(value) for value in scalars]
        if min(grid) > 0:
            self._functions[key](
                grid, block, (*(array for array, _ in arrays), *numbers), shared_mem=shared_bytes
            )
