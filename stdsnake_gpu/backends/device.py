"""What a back end has besides its primitives: arrays, threads, and the loops of each family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..core.errors import InputError
from ..core.threads import Answer, map_in_threads
from .layout import Array

Item = TypeVar("Item")
ChunkTask: TypeAlias = Callable[[slice, Array], None]  # takes frame numbers, and those frames on the device


class HostFrames(NamedTuple):
    """Frames in host memory or in files."""

    read: Callable[[slice], np.ndarray]  # gives a C-contiguous array; any thread may call it
    frame_shape: tuple[int, int]
    pixel: np.dtype
    rows: range  # that will be looked at; on a card the others may hold anything


class Device(ABC):
    """An array library on a processor or a card."""

    name: str  # "cpu" or "cuda"
    reason: str  # why this one was chosen
    device: str  # what it runs on
    xp: Any  # numpy or cupy
    fuses_steps = False  # whether its ribbon loops have `follow`, which takes many steps in one call
    card_count = 0  # that this process can see
    chunk_frames: int  # the most frames that go through the filter bank together
    batch_snakes: int  # the most B-spline snakes in a batch
    batch_bytes: int  # the most that their planes take at once, unless one frame's take more
    has_fft = True  # whether the library behind `fft` is installed
    fft_cost: float | None = None  # see `features.fft_cost`, which measures it

    @abstractmethod
    def loops(self, family: str) -> Any:
        """A function for each primitive of a family, which fills its last argument. Compiled at first use."""

    @property
    @abstractmethod
    def fft(self) -> ModuleType:
        """scipy.fft or its CuPy counterpart."""

    @property
    @abstractmethod
    def concurrency(self) -> int:
        """How many tasks `each` runs at once."""

    @property
    @abstractmethod
    def free_bytes(self) -> int:
        """How much more the device's memory can hold."""

    @abstractmethod
    def each(self, task: Callable[[Item], object], items: Iterable[Item]) -> None:
        """Run independent tasks, side by side if that is faster."""

    @abstractmethod
    def stream(self, task: ChunkTask, source: HostFrames, chunks: list[slice]) -> None:
        """Run a task on each chunk, none longer than the one before. It must not keep the frames."""

    @abstractmethod
    def to_numpy(self, array: Array) -> np.ndarray:
        """The array in host memory."""

    def __repr__(self) -> str:
        return f"<{self.name} back end on {self.device}: {self.reason}>"

    def map(self, task: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
        """Like `each`, with what the tasks return, in their order."""
        return map_in_threads(task, items, self.each)

    def shards(self, count: int) -> list[slice]:
        """The parts of a batch whose sums `each` should take apart. They never depend on the threads."""
        return [slice(0, count)]

    def frames_that_fit(self, frame_bytes: int, kept_bytes: int = 0) -> int:
        """In half the memory that is free once `kept_bytes` are taken. The rest is slack for the pool."""
        free, least = self.free_bytes, kept_bytes + 2 * frame_bytes
        if free < least:
            raise InputError(
                f"Even one frame at a time needs {least / 1e6:,.1f} MB, and {self.device} has "
                f"{free / 1e6:,.1f} MB free. Close other programs that use the card, "
                f"{'track fewer frames, ' * (kept_bytes > frame_bytes)}or set STDSNAKE_BACKEND=cpu."
            )
        return (free - kept_bytes) // (2 * frame_bytes)

    def asarray(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Array:
        """A new C-contiguous array on the device. Writing to it never changes `values`, on any back end."""
        return self.xp.array(values, dtype=dtype, order="C")

    def read_only(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Array:
        """Like `asarray`, for large arrays that are only read: one that is on the device is not copied."""
        array = self.xp.ascontiguousarray(self.xp.asarray(values, dtype=dtype))
        if self.xp is np:  # CuPy has no such flag
            array = array.view()
            array.flags.writeable = False
        return array
