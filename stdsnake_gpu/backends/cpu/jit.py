"""How the CPU kernels are compiled, and shared out to threads.

Each kernel states its signature, so it is compiled once, at its first call, cached on disk, and never
compiled again for a read-only array or another kind of number. Its first two arguments are the range
of jobs to do, and its last is the output. All of the package's compiled code is declared here, because
numba's own decorators find no cache in a read-only install, and cannot be compiled ahead.
"""

import threading
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from types import FunctionType
from typing import Any, TypeAlias

import llvmlite
import numba
import numpy as np
from numba import config, njit, types
from numba.core import event

from ...core.threads import in_threads, thread_count
from ..caches import announce_compiling, cache_folder
from . import simd
from .fingerprint import fingerprint
from .simd import LANES

Lanes: TypeAlias = Any  # a simd.Vector
INT, FLOAT, DOUBLE = types.intp, types.float32, types.float64
WORTH_A_THREAD = 500_000  # array elements; waking a thread for fewer takes longer than they do
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
NEWEST_TRIED_NUMBA = (0, 68)  # with `quick_cache`; later versions get numba's public cache
_loading = threading.RLock()  # a kernel loads the kernels that it calls


def reads(ndim: int, dtype: Any = FLOAT) -> Any:
    return types.Array(dtype, ndim, "C", readonly=True)


def writes(ndim: int, dtype: Any = FLOAT) -> Any:
    return types.Array(dtype, ndim, "C")


class _Announcer(event.Listener):
    """Says when numba begins to compile one kernel, which it does only if no cache holds it."""

    def __init__(self, dispatcher: Any, name: str) -> None:
        self._dispatcher, self._name = dispatcher, name

    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] is self._dispatcher:
            announce_compiling(self._name)

    def on_end(self, compiling: Any) -> None:
        pass


class Kernel:
    """A function that is compiled, or read from the cache, when a run first needs it."""

    def __init__(self, signature: Any, function: Callable[..., Any]) -> None:
        self._signature, self.__wrapped__ = signature, function
        self._loaded: Any = None

    @property
    def name(self) -> str:
        return self.__wrapped__.__name__.strip("_")

    @property
    def argument_types(self) -> tuple[Any, ...]:
        return self._signature.args

    def cache_name(self) -> str:
        """A name that changes with anything that the machine code depends on, except the processor."""
        operators = Path(simd.__file__).read_text("utf-8")  # it teaches numba `+`, which no kernel names
        compiler = (
            numba.__version__,
            llvmlite.__version__,
            np.__version__,
            int(config.OPT),
            config.BOUNDSCHECK,
        )
        digest = fingerprint(self.__wrapped__, self.argument_types, _OPTIONS, operators, compiler)
        return f"{self.name}_{digest}"

    def load(self) -> Any:
        """numba's dispatcher."""
        with _loading:
            if self._loaded is None:
                dispatcher = _cached_dispatcher(self.__wrapped__, self.cache_name())
                with event.install_listener("numba:compile", _Announcer(dispatcher, self.name)):
                    dispatcher.compile(self._signature)
                dispatcher.disable_compile()
                self._loaded = dispatcher
        return self._loaded

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return types.Dispatcher(self.load())

    def __call__(self, *args: Any) -> Any:
        return (self._loaded or self.load())(*args)


def has_quick_cache() -> bool:
    return tuple(map(int, numba.__version__.split(".")[:2])) <= NEWEST_TRIED_NUMBA


def _cached_dispatcher(function: Any, name: str) -> Any:
    renamed = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
    renamed.__qualname__ = name  # numba names its files and its symbols after this
    if has_quick_cache():
        from .quick_cache import QuickCache

        dispatcher = njit(renamed, **_OPTIONS)
        dispatcher._cache = QuickCache(name)
        return dispatcher
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(cache_folder())  # numba reads it only here
    try:
        return njit(renamed, cache=True, **_OPTIONS)
    finally:
        config.CACHE_DIR = users_folder


KERNELS: list[Kernel] = []  # of the modules imported so far


def compiled(*arguments: Any, returns: Any = types.none) -> Callable[[Callable[..., Any]], Kernel]:
    """Declare a function that Python calls whole, with no range of jobs."""

    def declare(function: Callable[..., Any]) -> Kernel:
        KERNELS.append(Kernel(returns(*arguments), function))
        return KERNELS[-1]

    return declare


def kernel(*arguments: Any) -> Callable[[Callable[..., None]], Kernel]:
    return compiled(INT, INT, *arguments)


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
    share_out(kernel, jobs, (args[0].size + args[-1].size) // WORTH_A_THREAD, *args)


def share_out(kernel: Callable[..., None], jobs: int, most_threads: int, *args: Any) -> None:
    if most_threads < 2 or (parts := min(jobs, most_threads, thread_count())) < 2:
        kernel(0, jobs, *args)
    else:
        in_threads(lambda span: kernel(*span, *args), pairwise(jobs * i // parts for i in range(parts + 1)))


def by_item(kernel: Callable[..., None]) -> Callable[..., None]:
    return lambda *args: run(kernel, len(args[-1]), *args)
