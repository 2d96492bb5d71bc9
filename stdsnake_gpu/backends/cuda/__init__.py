"""The CUDA back end. Importing it is cheap: CuPy loads only once a driver has reported a card."""

import ctypes
import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from ...errors import BackendError
from ..device import ChunkTask, Item, Source
from ..interface import Backend
from ..layout import Array
from .double_buffer import convey
from .loader import Launcher

DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
MOST_BLOCKS, BLOCK_BYTES = 128, 4 << 20  # a block's pooled costs and their indices, with as much slack


class CudaBackend(Backend):
    name = "cuda"
    chunk_frames = 256  # 250 MB of strips and features
    concurrency = 1  # the card runs a batch side by side, and launches queue behind one another

    def __init__(self, cupy: Any) -> None:
        self.xp, self.launch = cupy, Launcher(cupy)
        self.device = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()
        self.reason = "a test kernel gave the right answer on it"

    def loops(self, family: str) -> Any:
        return import_module(f".{family}", __name__).Launchers(self.launch)

    @property
    def fft(self) -> ModuleType:
        return import_module("cupyx.scipy.fft")

    @property
    def chunk_blocks(self) -> int:
        return min(max(self.free_bytes // BLOCK_BYTES, 1), MOST_BLOCKS)

    @property
    def free_bytes(self) -> int:
        """What the driver has left and CuPy's pool holds idle, within any CUPY_GPU_MEMORY_LIMIT."""
        pool = self.xp.get_default_memory_pool()
        free = self.xp.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
        return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free

    def each(self, task: Callable[[Item], object], items: Iterable[Item]) -> None:
        for item in items:
            task(item)

    def stream(self, task: ChunkTask, source: Source, chunks: list[slice]) -> None:
        convey(self.xp, task, source, chunks)

    def to_numpy(self, array: Array) -> np.ndarray:
        return array.get()


def _require_card() -> None:
    try:
        driver = ctypes.CDLL(DRIVER)
    except OSError:
        raise BackendError(f"no NVIDIA driver was found ({DRIVER})") from None
    count = ctypes.c_int()
    status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    if status or not count.value:
        raise BackendError(f"the NVIDIA driver reports no usable card (CUDA status {status})")


def has_card() -> bool:
    """Whether the driver reports one, which may yet fail to run a kernel."""
    try:
        _require_card()
    except BackendError:
        return False
    return True


def start() -> CudaBackend:
    """The back end, once a kernel has run on it; otherwise a BackendError with the reason."""
    _require_card()
    try:
        cupy = import_module("cupy")
    except ImportError as error:
        cause = "is not installed" if error.name == "cupy" else f"does not load ({_first_line(error)})"
        raise BackendError(f"CuPy {cause}; install the cuda13 or cuda12 extra") from None
    try:
        backend = CudaBackend(cupy)
        squares = cupy.empty(32, np.float32)
        backend.launch("probe", (1,), (len(squares),), [(squares, np.float32)])
        answer = backend.to_numpy(squares + 1)  # CuPy's own kernels need headers that ours do not
    except Exception as error:  # CuPy, NVRTC and the driver share no base class for their errors
        raise BackendError(f"a test kernel failed ({_first_line(error)})") from None
    if not np.array_equal(answer, np.arange(32) ** 2 + 1):
        raise BackendError("a test kernel gave a wrong answer")
    return backend


def _first_line(error: Exception) -> str:
    lines = [line for line in str(error).splitlines() if any(map(str.isalpha, line))]
    return lines[0].strip() if lines else type(error).__name__
