"""Copies chunks of frames to the card while it works on earlier ones."""

import math
from itertools import cycle
from typing import Any

import numpy as np

from ...core.threads import in_threads
from ..device import ChunkTask, HostFrames

FRAMES_PER_READ = 8  # by one thread


class _Buffer:
    """Pinned host memory and as much on the card, with the events after which each may be overwritten."""

    def __init__(self, cupy: Any, source: HostFrames, count: int) -> None:
        self._source, shape = source, (count, len(source.rows), source.frame_shape[1])
        pinned = cupy.cuda.alloc_pinned_memory(math.prod(shape) * source.pixel.itemsize)
        self.on_host, self.on_card = np.ndarray(shape, source.pixel, pinned), cupy.empty(shape, source.pixel)
        self.copied, self.used = (cupy.cuda.Event(disable_timing=True) for _ in range(2))
        cupy.cuda.get_current_stream().record(self.used)  # the pool hands out what queued kernels still use

    def fill(self, chunk: slice) -> None:
        read, _, _, rows = self._source

        def fill_from(first: int) -> None:
            frames = read(slice(first, min(first + FRAMES_PER_READ, chunk.stop)))
            self.on_host[first - chunk.start :][: len(frames)] = frames[:, rows.start : rows.stop]

        in_threads(fill_from, range(chunk.start, chunk.stop, FRAMES_PER_READ))


def stream_chunks(cupy: Any, task: ChunkTask, source: HostFrames, chunks: list[slice]) -> None:
    """The host fills one chunk while the last is copied, and the kernels of the one before that run.

    Only the rows that will be looked at travel, since the host's memory and the bus are the limit.
    """
    kernels, copies = cupy.cuda.get_current_stream(), cupy.cuda.Stream(non_blocking=True)
    buffers = [_Buffer(cupy, source, chunk.stop - chunk.start) for chunk in chunks[:2]]
    frames = cupy.empty((chunks[0].stop - chunks[0].start, *source.frame_shape), source.pixel)
    try:
        for chunk, buffer in zip(chunks, cycle(buffers)):
            count = chunk.stop - chunk.start
            buffer.copied.synchronize()
            buffer.fill(chunk)
            copies.wait_event(buffer.used)
            buffer.on_card[:count].set(buffer.on_host[:count], stream=copies)
            kernels.wait_event(copies.record(buffer.copied))
            frames[:count, source.rows.start : source.rows.stop] = buffer.on_card[:count]
            kernels.record(buffer.used)
            task(chunk, frames[:count])
    finally:
        copies.synchronize()  # before the pinned buffers go back to their pool
