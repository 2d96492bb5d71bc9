"""The little that gating and the report need of each frame, kept while frames pass through tracking."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..geometry import polygons
from ..results.result import Work
from ..sequence import Kind

GRID = 32  # a thumbnail has this many pixels a side, spread over the tracings
CUT_FRAMES = 1200  # the most that a longitudinal cut shows
BAND_BYTES = 16 << 20
DECODE_BYTES = 32 << 20


class Thumbnails:
    """Stands in for `frames`. Of those in `span` that are read, it keeps a thumbnail and a band of columns.

    Where the cut should run is known only after tracking, so the band is as wide as its budget allows.
    """

    ndim = 3

    def __init__(self, frames: Any, span: range, work: Work, kind: Kind) -> None:
        self._frames, self.span, self.shape, self.dtype = frames, span, frames.shape, frames.dtype
        _, height, width = self.shape
        outlines = [np.array(tracing.points) for own in work.tracings.values() for tracing in own.values()]
        reach = np.array([[-1], [1]]) * min(height, width) / 4
        outlines += [point + reach for own in work.clicks.values() for point in own.values()]
        points = np.concatenate(outlines or [np.array([[0, 0], [width, height]])]).clip(
            0, [width - 1, height - 1]
        )
        self._grid = np.linspace(points.min(axis=0), points.max(axis=0), GRID).astype(int).T

        middle = points[:, 0].mean()
        if kind == "ivus" and outlines:  # the catheter: as stated, or at the middle of an uncropped export
            low, high = polygons.shared_bounds(outlines)
            middle = width / 2 if low[0] < width / 2 < high[0] else (low[0] + high[0]) / 2
            middle = work.decisions.catheter.x if work.decisions.catheter else middle
        self.cut_frames = span[:: -(-len(span) // CUT_FRAMES)]
        count = int(np.clip(BAND_BYTES // (len(self.cut_frames) * height * self.dtype.itemsize), 1, width))
        left = int(np.clip(middle - count // 2, 0, width - count))
        self.columns = range(left, left + count)

        self._seen = np.zeros(len(frames), bool)
        self._thumbnails = np.zeros((len(span), GRID, GRID), self.dtype)
        self._band = np.zeros((len(self.cut_frames), height, count), self.dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        frames = self._frames[key]
        if isinstance(key, int | np.integer | slice | list | np.ndarray):
            numbers = np.atleast_1d(np.arange(len(self))[key]).ravel().tolist()
            for number, frame in zip(numbers, frames.reshape(-1, *self.shape[1:]), strict=True):
                if number in self.span and not self._seen[number]:
                    self._keep(number, frame)
        return frames

    def _keep(self, number: int, frame: np.ndarray) -> None:
        self._thumbnails[number - self.span.start] = frame[self._grid[1]][:, self._grid[0]]
        if number in self.cut_frames:
            self._band[self.cut_frames.index(number)] = frame[:, self.columns.start : self.columns.stop]
        self._seen[number] = True

    def _read(self, numbers: Iterable[int]) -> None:
        """Decode those that have not passed yet."""
        missing = [number for number in numbers if not self._seen[number]]
        at_once = max(1, DECODE_BYTES // (self.shape[1] * self.shape[2] * self.dtype.itemsize))
        for first in range(0, len(missing), at_once):
            self[missing[first : first + at_once]]

    def thumbnails(self) -> np.ndarray:
        """(len(span), GRID, GRID)."""
        self._read(self.span)
        return self._thumbnails

    def cut(self, column: int) -> np.ndarray:
        """One of `columns` on each of `cut_frames`, as (height, len(cut_frames))."""
        self._read(self.cut_frames)
        return self._band[:, :, self.columns.index(column)].T
