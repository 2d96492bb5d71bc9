"""How the CPU kernels are compiled.

Each kernel states its signature, so it is compiled once, at its first call, cached on disk, and never
compiled again for a read-only array or another kind of number. Its first two arguments are the range
of jobs to do, and its last is the output.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numba import njit, types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from ..caches import announce_compiling
from .simd import LANES

Lanes: TypeAlias = Any  # a simd.Vector
INT, FLOAT = types.intp, types.float32
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def reads(ndim: int, dtype: Any = FLOAT) -> Any:
    return types.Array(dtype, ndim, "C", readonly=True)


def writes(ndim: int, dtype: Any = FLOAT) -> Any:
    return types.Array(dtype, ndim, "C")


class _Cache(FunctionCache):
    """numba's own imports all of its compiler, and SciPy, before it loads. Machine code needs neither."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            found = self._load_overload(signature, context)
        if found is None:
            announce_compiling(self._py_func.__name__.strip("_"))
        return found


class Kernel:
    """A function that is compiled, or read from the cache, when a run first needs it."""

    def __init__(self, signature: Any, function: Callable[..., None]) -> None:
        self._signature, self._function = signature, function
        self._loaded: Any = None

    def load(self) -> Any:
        """numba's dispatcher."""
        with global_compiler_lock:
            if self._loaded is None:
                dispatcher = njit(self._function, **_OPTIONS)
                dispatcher._cache = _Cache(self._function)
                dispatcher.compile(self._signature)
                dispatcher.disable_compile()
                self._loaded = dispatcher
        return self._loaded

    def __call__(self, *args: Any) -> None:
        (self._loaded or self.load())(*args)


KERNELS: list[Kernel] = []  # of the modules imported so far


def kernel(*arguments: Any) -> Callable[[Callable[..., None]], Kernel]:
    def declare(function: Callable[..., None]) -> Kernel:
        KERNELS.append(Kernel(types.none(INT, INT, *arguments), function))
        return KERNELS[-1]

    return declare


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
