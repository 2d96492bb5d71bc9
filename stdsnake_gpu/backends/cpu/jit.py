"""How the CPU kernels are compiled.

Each kernel states its signature, so it is compiled once, cached on disk, and never compiled
again for a read-only array or another kind of number. Its first two arguments are the range of
jobs to do, and its last is the output.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numba import njit, types

from .simd import LANES

Lanes: TypeAlias = Any  # a simd.Vector
INT, FLOAT = types.intp, types.float32
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def reads(ndim: int, dtype: Any = FLOAT) -> Any:
    return types.Array(dtype, ndim, "C", readonly=True)


def writes(ndim: int, dtype: Any = FLOAT) -> Any:
    return types.Array(dtype, ndim, "C")


def kernel(*arguments: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return njit(types.none(INT, INT, *arguments), cache=True, **_OPTIONS)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, into their code.

    It may not allocate: counting references to its arrays would take longer than the arithmetic.
    """
    return njit(function, no_cpython_wrapper=True, forceinline=True, _nrt=False, **_OPTIONS)


@njit(no_cpython_wrapper=True, **_OPTIONS)
def scratch(size: int) -> np.ndarray:
    """Unset floats that start on a cache line, so that no vector straddles two."""
    spare = np.empty(size + LANES, np.float32)
    skip = -np.intp(spare.ctypes.data) % 64 // 4
    return spare[skip : skip + size]


@helper
def clip(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return min(max(value, low), high)
