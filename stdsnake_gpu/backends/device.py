"""What a back end has besides its primitives: arrays, threads, and the loops of each family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .layout import Array

Item = TypeVar("Item")


class Device(ABC):
    """An array library on a processor or a card."""

    name: str  # "cpu" or "cuda"
    reason: str  # why this one was chosen
    device: str  # what it runs on
    xp: Any  # numpy or cupy
    chunk_frames: int  # frames that go through the filter bank together
    chunk_blocks: int  # blocks of frames that are pooled together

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

    @abstractmethod
    def each(self, task: Callable[[Item], object], items: Iterable[Item]) -> None:
        """Run independent tasks, side by side if that is faster."""

    @abstractmethod
    def to_numpy(self, array: Array) -> np.ndarray:
        """The array in host memory."""

    def __repr__(self) -> str:
        return f"<{self.name} back end on {self.device}: {self.reason}>"

    def asarray(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Array:
        """A C-contiguous array on the device; no copy if it already is one."""
        return self.xp.ascontiguousarray(self.xp.asarray(values, dtype=dtype))
