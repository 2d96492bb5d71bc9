"""Brings frames to the device, a few at a time, in a type that the kernels sample."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ..backends import Backend
from ..backends.layout import PIXEL_TYPES, Array
from ..errors import InputError

HOLD_BYTES = 256 << 20  # a sequence up to this size may be decoded and kept whole
FETCH_BYTES = 256 << 20  # of frames on their way to the device, over all threads
_CHECK_PIXELS = 1 << 24


class Feed:
    """The frames in `span` of an array-like (n, height, width), numbered from 0."""

    def __init__(self, backend: Backend, frames: Any, span: range) -> None:
        self.backend, self._frames, self._span = backend, frames, span
        self.count, self.frame_shape = len(span), (frames.shape[1], frames.shape[2])
        self._pixel = frames.dtype if frames.dtype in PIXEL_TYPES else np.dtype(np.float32)
        frame_bytes = math.prod(self.frame_shape) * (frames.dtype.itemsize + self._pixel.itemsize)
        self.most_at_once = max(1, FETCH_BYTES // frame_bytes // backend.concurrency)
        self._held: Array | None = None
        if (
            isinstance(frames, backend.xp.ndarray)
            and frames.dtype == self._pixel
            and frames.flags.c_contiguous
        ):
            self._held = self._load(slice(span.start, span.stop))

    def hold(self) -> None:
        """Keep all frames on the device if they are few, for a method that visits each several times."""
        size = self.count * math.prod(self.frame_shape) * self._pixel.itemsize
        if self._held is None and size <= HOLD_BYTES:
            self._held = self._load(slice(self._span.start, self._span.stop))

    def fetch(self, numbers: np.ndarray) -> tuple[Array, Array]:
        """An array of frames on the device, and the int32 place in it of each frame asked for."""
        if self._held is not None:
            return self._held, self.backend.asarray(numbers, np.int32)
        return self._load(numbers + self._span.start), self.backend.xp.arange(len(numbers), dtype=np.int32)

    def fetch_in_turn(self, numbers: np.ndarray, sizes: np.ndarray) -> Iterator[tuple[Array, Array]]:
        """`fetch` for consecutive batches of `numbers`, with one upload for all if the frames are held."""
        places = None if self._held is None else self.fetch(numbers)[1]
        for start, stop in pairwise([0, *np.cumsum(sizes).tolist()]):
            yield self.fetch(numbers[start:stop]) if places is None else (self._held, places[start:stop])

    def _load(self, which: slice | np.ndarray) -> Array:
        frames = self._frames[which]
        if hasattr(frames, "__cuda_array_interface__") and self.backend.xp is np:
            frames = frames.get()
        with np.errstate(over="ignore"):  # what float32 cannot hold is refused below
            frames = self.backend.asarray(frames, self._pixel)
        if self._pixel.kind == "f":
            self._refuse_nan(frames, np.arange(len(self._frames))[which])
        return frames

    def _refuse_nan(self, frames: Array, numbers: np.ndarray) -> None:
        at_once = max(1, _CHECK_PIXELS // math.prod(self.frame_shape))
        for first in range(0, len(frames), at_once):
            finite = self.backend.xp.isfinite(frames[first : first + at_once]).all(axis=(1, 2))
            for place in np.flatnonzero(~self.backend.to_numpy(finite)):
                raise InputError(
                    f"Frame {numbers[first + place]} has pixels that are NaN or infinite. "
                    "Replace them with a grey value, such as the background's."
                )
