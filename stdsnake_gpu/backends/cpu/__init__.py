"""The numba back end. Importing it is cheap: numba loads with the first primitive."""

import platform
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from itertools import pairwise
from types import ModuleType

import numpy as np

from ...core.threads import in_threads, thread_count
from ..device import ChunkTask, HostFrames, Item
from ..interface import Backend
from ..layout import Array

KEPT_BYTES = 24 << 20
SHARD_ITEMS = 4  # at most; each shard has its own sums to clear and to add, so smaller ones waste time


@cache
def _loops(family: str) -> ModuleType:
    # glibc gives freed memory back to the system unless it has seen a larger block freed. Without this
    # one, which is never touched, each chunk's arrays fault in again, and a pullback takes a third longer.
    np.empty(KEPT_BYTES, np.uint8)
    return import_module(f".{family}", __name__)


class CpuBackend(Backend):
    name = "cpu"
    xp = np
    chunk_frames = 8  # their features stay in the processor's cache
    batch_snakes = 1  # threads share them out, and each filters no more than its box
    batch_bytes = 12 << 20  # so that they are still in the processor's last cache when a snake reads them
    fuses_steps = True
    free_bytes = sys.maxsize  # its chunks are small, and the system pages

    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.device = f"the {platform.machine()} processor"

    def loops(self, family: str) -> ModuleType:
        return _loops(family)

    @property
    def fft(self) -> ModuleType:
        return import_module("scipy.fft")

    @property
    def concurrency(self) -> int:
        return thread_count()

    def each(self, task: Callable[[Item], object], items: Iterable[Item]) -> None:
        in_threads(task, items)

    def shards(self, count: int) -> list[slice]:
        n_shards = min(2 * -(-count // (2 * SHARD_ITEMS)), count)  # even, so that two cores finish together
        return [slice(*span) for span in pairwise(count * i // n_shards for i in range(n_shards + 1))]

    def stream(self, task: ChunkTask, source: HostFrames, chunks: list[slice]) -> None:
        self.each(lambda chunk: task(chunk, source.read(chunk)), chunks)

    def to_numpy(self, array: Array) -> np.ndarray:
        return array
