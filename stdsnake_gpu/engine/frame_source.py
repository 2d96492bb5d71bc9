"""Brings frames to the device, a few at a time, in a type that the kernels sample."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any

import numpy as np

from ..backends import Backend
from ..backends.device import HostFrames
from ..backends.layout import PIXEL_TYPES, Array
from ..core.errors import InputError
from ..core.threads import thread_count
from .isotropic import IsotropicResampling

HOLD_BYTES = 256 << 20  # a sequence up to this size may be decoded and kept whole
FETCH_BYTES = 256 << 20  # of frames on their way to the device, over all threads
AHEAD_BYTES = 96 << 20  # of frames that are decoded before they are wanted
_CHECK_PIXELS = 1 << 24


class FrameSource:
    """The frames in `span` of an array-like (n, height, width), numbered from 0.

    With a `resampling`, they travel as they are, and get their square pixels on the device.
    """

    def __init__(
        self, backend: Backend, frames: Any, span: range, resampling: IsotropicResampling | None = None
    ) -> None:
        self.backend, self._frames, self.span = backend, frames, span
        self._resampling = resampling or IsotropicResampling(None, frames.shape[1:])
        self.count, self.frame_shape = len(span), self._resampling.frame_shape
        self._pixel = frames.dtype if frames.dtype in PIXEL_TYPES else np.dtype(np.float32)
        pixel_bytes = self._pixel.itemsize + 4 * self._resampling.needed  # on the device
        frame_bytes = math.prod(self.frame_shape) * (frames.dtype.itemsize + pixel_bytes)
        self._frame_bytes = math.prod(self.frame_shape) * pixel_bytes
        self.is_short = self.count * frame_bytes <= FETCH_BYTES  # whatever the device and its free memory
        self.most_at_once = min(
            max(1, FETCH_BYTES // frame_bytes // backend.concurrency),
            backend.frames_that_fit(self._frame_bytes),
        )
        self._held: Array | None = None
        self._ahead: dict[int, np.ndarray] = {}  # by frame of the span
        if (
            isinstance(frames, backend.xp.ndarray)
            and frames.dtype == self._pixel
            and frames.flags.c_contiguous
            and not self._resampling.needed
        ):
            self._held = self._load(slice(span.start, span.stop))

    def part(self, span: range) -> "FrameSource":
        """The frames of a span within this one. What is held already is not read again."""
        if span == self.span:
            return self
        part = FrameSource(self.backend, self._frames, span, self._resampling)
        if self._held is not None:
            part._held = self._held[span.start - self.span.start : span.stop - self.span.start]
        return part

    def hold(self) -> None:
        """Keep all frames on the device if they are few, for a method that visits each several times."""
        size = self.count * self._frame_bytes
        if self._held is None and size <= min(HOLD_BYTES, self.backend.free_bytes // 4):
            self._held = self._load(slice(self.span.start, self.span.stop))

    @contextmanager
    def reading_ahead(self) -> Iterator[None]:
        """While a step runs that keeps one core busy, another decodes the first frames for `stream`."""
        if thread_count() == 1 or isinstance(self._frames, np.ndarray) or _on_card(self._frames):
            yield
            return

        def read() -> None:
            with suppress(Exception):  # `stream` meets the same fault, and reports it
                for frame, number in enumerate(self.span[: AHEAD_BYTES // self._frame_bytes]):
                    if stop.is_set():
                        return
                    self._ahead[frame] = self._read(slice(number, number + 1))

        stop, reader = threading.Event(), threading.Thread(target=read, name="stdsnake", daemon=True)
        reader.start()
        try:
            yield
        finally:
            stop.set()
            reader.join()

    def fetch(self, numbers: np.ndarray) -> tuple[Array, Array]:
        """An array of frames on the device, and the int32 place in it of each frame asked for."""
        if self._held is not None:
            return self._held, self.backend.asarray(numbers, np.int32)
        return self._load(numbers + self.span.start), self.backend.xp.arange(len(numbers), dtype=np.int32)

    def fetch_in_runs(
        self, numbers: np.ndarray, sizes: np.ndarray, period: int
    ) -> Iterator[tuple[Array, Array]]:
        """`fetch` for consecutive batches of `numbers`, with places (n_batches, size) for runs of one size.

        No run spans a multiple of `period` batches. Unless the frames are held, each run is one batch.
        """
        batches = np.arange(len(sizes))
        is_first = (batches % (1 if self._held is None else period) == 0) | (sizes != sizes[batches - 1])
        starts = (np.cumsum(sizes) - sizes)[is_first].tolist()
        held = None if self._held is None else self.fetch(numbers)[1]  # one upload for all
        for size, (start, stop) in zip(
            sizes[is_first].tolist(), pairwise([*starts, len(numbers)]), strict=True
        ):
            frames, places = (
                self.fetch(numbers[start:stop]) if held is None else (self._held, held[start:stop])
            )
            yield frames, places.reshape(-1, size)

    def chunks(self, count: int, work_bytes: int, kept_bytes: int = 0) -> list[slice]:
        """Parts of `count` frames. Each frame takes `work_bytes` in its chunk, and `kept_bytes` for good."""
        fitting = self.backend.frames_that_fit(3 * self._frame_bytes + work_bytes, count * kept_bytes)
        each_thread = -(-count // self.backend.concurrency)
        size = min(self.backend.chunk_frames, self.most_at_once, fitting, max(each_thread, 1))
        return [slice(first, min(first + size, count)) for first in range(0, count, size)]

    def stream(
        self,
        task: Callable[[slice, tuple[Array, Array]], None],
        chunks: list[slice],
        between: tuple[float, float] | None = None,
    ) -> None:
        """Give `task` each chunk, and its frames as `fetch` would. They are gone once it returns.

        If it samples them only `between` two values of y, the other rows may hold anything.
        """
        backend, start = self.backend, self.span.start
        if self._held is not None or _on_card(self._frames):
            backend.each(lambda chunk: task(chunk, self.fetch(np.arange(chunk.start, chunk.stop))), chunks)
            return

        def read(part: slice) -> np.ndarray:
            ready = [self._ahead.pop(frame) for frame in range(part.start, part.stop) if frame in self._ahead]
            if len(ready) == part.stop - part.start:
                return np.concatenate(ready)
            return self._read(slice(start + part.start, start + part.stop))

        def work(chunk: slice, frames: Array) -> None:
            task(chunk, (self._resampling.stretched(backend, frames), places[: len(frames)]))

        places = backend.xp.arange(self.count, dtype=np.int32)
        rows = range(self._frames.shape[1])
        if between and not self._resampling.needed:  # with the row to each side, and one more for rounding
            rows = rows[max(math.floor(between[0]) - 1, 0) : math.ceil(between[1]) + 2]
        backend.stream(work, HostFrames(read, self._frames.shape[1:], self._pixel, rows), chunks)

    def _load(self, which: slice | np.ndarray) -> Array:
        return self._resampling.stretched(
            self.backend, self.backend.read_only(self._read(which), self._pixel)
        )

    def _read(self, which: slice | np.ndarray) -> Array:
        """Frames of the right type, checked where they lie, so that a card is not waited for."""
        frames = self._frames[which]
        if _on_card(frames) and self.backend.xp is np:
            frames = frames.get()
        xp = self.backend.xp if _on_card(frames) else np
        with np.errstate(over="ignore"):  # what float32 cannot hold is refused below
            frames = xp.ascontiguousarray(xp.asarray(frames, dtype=self._pixel))
        if self._pixel.kind == "f":
            self._refuse_nan(xp, frames, which)
        return frames

    def _refuse_nan(self, xp: Any, frames: Array, which: slice | np.ndarray) -> None:
        at_once = max(1, _CHECK_PIXELS // math.prod(self.frame_shape))
        for first in range(0, len(frames), at_once):
            finite = xp.isfinite(frames[first : first + at_once]).all(axis=(1, 2)).tolist()
            if not all(finite):
                number = np.arange(len(self._frames))[which][first + finite.index(False)]
                raise InputError(
                    f"Frame {number} has pixels that are NaN or infinite. "
                    "Replace them with a grey value, such as the background's."
                )


def _on_card(frames: Any) -> bool:
    return hasattr(frames, "__cuda_array_interface__")
