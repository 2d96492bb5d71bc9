"""How the CPU kernels are compiled, and shared out to threads.

Each kernel states its signature, so it is compiled once, at its first call, cached on disk, and never
compiled again for a read-only array or another kind of number. Its first two arguments are the range
of jobs to do, and its last is the output.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numba import config, njit, types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from ...threads import in_threads, thread_count
from ..caches import announce_compiling, beside_package, cache_folder, level_settings, precompiled_folder
from .simd import LANES

Lanes: TypeAlias = Any  # a simd.Vector
INT, FLOAT = types.intp, types.float32
WORTH_A_THREAD = 500_000  # array elements; waking a thread for fewer takes longer than they do
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def reads(ndim: int, dtype: Any = FLOAT) -> Any:
    return types.Array(dtype, ndim, "C", readonly=True)


def writes(ndim: int, dtype: Any = FLOAT) -> Any:
    return types.Array(dtype, ndim, "C")


class _Cache(FunctionCache):
    """numba's cache of one kernel, which starts faster and also reads kernels that were compiled ahead.

    These classes are private to numba, so pyproject.toml bounds its version, and CI runs both ends.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        users_folder, folder = config.CACHE_DIR, cache_folder()
        config.CACHE_DIR = "" if folder == beside_package() else str(folder)  # numba reads it only here
        try:
            super().__init__(function)
        finally:
            config.CACHE_DIR = users_folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all of its compiler, and SciPy. Machine code needs neither."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            if found := self._precompiled(signature, context) or self._load_overload(signature, context):
                return found
        announce_compiling(self._py_func.__name__.strip("_"))
        return None

    def _precompiled(self, signature: Any, context: Any) -> Any:
        """numba would take it only from a writable folder, and only for this very model of processor."""
        if (folder := precompiled_folder()) is None:
            return None
        locator = self._impl.locator
        folder_of_file = folder / locator.get_suitable_cache_subpath(self._py_func.__code__.co_filename)
        index = IndexDataCacheFile(str(folder_of_file), self._impl.filename_base, locator.get_source_stamp())
        signature, (system, *_), hashes = self._index_key(signature, context.codegen())
        stored = index.load((signature, (system, *level_settings(folder.name).values()), hashes))
        return stored and self._impl.rebuild(context, stored)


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

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return types.Dispatcher(self.load())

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


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, and that may allocate."""
    return njit(function, no_cpython_wrapper=True, **_OPTIONS)


@subroutine
def scratch(size: int) -> np.ndarray:
    """Unset floats that start on a cache line, so that no vector straddles two."""
    spare = np.empty(size + LANES, np.float32)
    skip = -np.intp(spare.ctypes.data) % 64 // 4
    return spare[skip : skip + size]


@helper
def clip(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return min(max(value, low), high)


def run(kernel: Callable[..., None], jobs: int, *args: Any) -> None:
    """Share jobs among threads. The first argument and the last, the output, tell how much work there is."""
    size = args[0].size + args[-1].size
    if size < 2 * WORTH_A_THREAD or (parts := min(jobs, size // WORTH_A_THREAD, thread_count())) < 2:
        kernel(0, jobs, *args)
    else:
        in_threads(lambda span: kernel(*span, *args), pairwise(jobs * i // parts for i in range(parts + 1)))


def by_item(kernel: Callable[..., None]) -> Callable[..., None]:
    return lambda *args: run(kernel, len(args[-1]), *args)
