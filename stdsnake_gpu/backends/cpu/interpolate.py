"""Planes between their pixels, with a row's four in SIMD lanes. CUDA twin: kernels/interpolate.cu."""

import numpy as np

from ..snakes import TAPS
from .jit import Lanes, clip, helper, kernel, reads, writes
from .simd import lane_numbers, load, store, take_lanes, where


@helper
def _weights(place: float, size: int) -> tuple[int, Lanes]:
    """The first of the four pixels round a place, and their weights in Catmull-Rom's cubic."""
    held = clip(place, np.float32(1), np.float32(size - 2))
    first = clip(int(held), 1, size - 3) - 1
    ahead = lane_numbers(TAPS) - (held - np.float32(first))
    d = max(ahead, 0 - ahead)
    return first, where(d < 1, (d * 1.5 - 2.5) * d * d + 1, ((d * -0.5 + 2.5) * d - 4) * d + 2)


@kernel(reads(3), reads(2), writes(2))
def interpolate(start: int, stop: int, planes: np.ndarray, points: np.ndarray, values: np.ndarray) -> None:
    _, height, width = planes.shape
    count = len(points)
    corners, taps = np.empty(count, np.intp), np.empty((count, 2, TAPS), np.float32)
    for i in range(count):
        (left, along), (top, down) = _weights(points[i, 0], width), _weights(points[i, 1], height)
        corners[i] = top * width + left
        store(taps, (i, 0, 0), along)
        store(taps, (i, 1, 0), down)
    for plane in range(start, stop):  # outermost, so that a plane's pixels stay in the cache
        for i in range(count):
            at = plane * height * width + corners[i]
            row = load(planes, at, TAPS) * taps[i, 1, 0]
            for line in range(1, TAPS):
                row += load(planes, at + line * width, TAPS) * taps[i, 1, line]
            row *= load(taps, (i, 0, 0), TAPS)
            pairs = take_lanes(row, 0, 2) + take_lanes(row, 2, 2)
            store(values, plane * count + i, take_lanes(pairs, 0, 1) + take_lanes(pairs, 1, 1))
