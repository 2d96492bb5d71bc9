"""A whole sequence, shrunk to fit in memory, from which a cut at any angle is quick to take."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

BUDGET_BYTES = 200 << 20
MOST_FRAMES = 4096


class Overview:
    """Holds every `stride`-th frame, at every `step`-th pixel. It can be cut while it is being filled."""

    def __init__(self, frames: Any) -> None:
        self._frames = frames
        count, height, width = frames.shape
        self.stride = math.ceil(count / MOST_FRAMES)
        kept = math.ceil(count / self.stride)
        self.step = math.ceil(math.sqrt(kept * height * width * frames.dtype.itemsize / BUDGET_BYTES))
        self._pixels = np.zeros((kept, -(-height // self.step), -(-width // self.step)), frames.dtype)
        self._filled = np.zeros(kept, bool)

    @property
    def share(self) -> float:
        return float(self._filled.mean())

    def unfilled(self) -> Iterator[int]:
        """The frames to give to `fill`, from coarse to fine, so that an early cut shows the whole length."""
        for place in sorted(range(len(self._filled)), key=lambda place: -(place & -place or math.inf)):
            if not self._filled[place]:
                yield place * self.stride

    def fill(self, frame: int) -> None:
        self._pixels[frame // self.stride] = self._frames[frame][:: self.step, :: self.step]
        self._filled[frame // self.stride] = True

    def cut(self, start: tuple[float, float], end: tuple[float, float]) -> np.ndarray:
        """Grey values (along the line, frame) between two points (x, y); NaN beyond the image.

        A frame that is not filled yet shows the filled one before it.
        """
        kept, height, width = self._pixels.shape
        rows = int(np.clip(math.dist(start, end) / self.step, 2, 2 * max(height, width)))
        shares = (np.arange(rows)[:, None] + 0.5) / rows
        x, y = np.rint((start + shares * np.subtract(end, start)) / self.step).T
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        shown = np.maximum.accumulate(np.arange(kept) * self._filled)
        grey = np.full((rows, kept), np.nan, np.float32)
        grey[inside] = self._pixels[:, y[inside].astype(int), x[inside].astype(int)][shown].T
        return grey
