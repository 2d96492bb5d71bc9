"""The numba back end. Importing it is cheap: numba loads with the first primitive."""

import platform
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib import import_module
from types import ModuleType

import numpy as np

from ...threads import in_threads, thread_count
from ..interface import Backend, Item
from ..layout import Array


class CpuBackend(Backend):
    name = "cpu"
    xp = np
    chunk_frames = 8  # their features stay in the processor's cache
    chunk_blocks = 1

    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.device = f"the {platform.machine()} processor"

    @cached_property
    def loops(self) -> ModuleType:
        return import_module(".loops", __name__)

    @property
    def fft(self) -> ModuleType:
        return import_module("scipy.fft")

    @property
    def concurrency(self) -> int:
        return thread_count()

    def each(self, task: Callable[[Item], object], items: Iterable[Item]) -> None:
        in_threads(task, items)

    def to_numpy(self, array: Array) -> np.ndarray:
        return array
