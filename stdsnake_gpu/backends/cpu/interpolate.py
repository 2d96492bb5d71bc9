"""Planes between their pixels. CUDA twin: kernels/interpolate.cu."""

import numpy as np

from .cubic import TAPS, locate, mix, store_sum, weights
from .jit import kernel, reads, writes
from .simd import load, store


@kernel(reads(3), reads(2), writes(2))
def interpolate(start: int, stop: int, planes: np.ndarray, points: np.ndarray, values: np.ndarray) -> None:
    _, height, width = planes.shape
    count = len(points)
    corners, taps = np.empty(count, np.intp), np.empty((count, 2, TAPS), np.float32)
    for i in range(count):
        left, along, _ = locate(points[i, 0], width)
        top, down, _ = locate(points[i, 1], height)
        corners[i] = top * width + left
        store(taps, (i, 0, 0), weights(along)[0])
        store(taps, (i, 1, 0), weights(down)[0])
    for plane in range(start, stop):  # outermost, so that a plane's pixels stay in the cache
        for i in range(count):
            at = plane * height * width + corners[i]
            rows = (
                load(planes, at, TAPS), load(planes, at + width, TAPS),
                load(planes, at + 2 * width, TAPS), load(planes, at + 3 * width, TAPS),
            )  # fmt: skip
            row = mix(rows, load(taps, (i, 1, 0), TAPS))
            store_sum(values, plane * count + i, row * load(taps, (i, 0, 0), TAPS))
