"""The first and second derivative across edges. CUDA twin: kernels/edge_features.cu."""

import numpy as np
from numba import types

from .jit import clip, kernel, reads, writes
from .simd import LANES, lane_numbers, load, sqrt, store, where

TINY = 1e-12


@kernel(reads(4), reads(1, types.int32), reads(2), writes(4))
def edge_features(
    start: int, stop: int, planes: np.ndarray, index: np.ndarray, edges: np.ndarray, features: np.ndarray
) -> None:
    side = planes.shape[2]
    for item in range(start, stop):
        anchor_x, anchor_y, polarity, level = edges[item]
        window = planes[index[item]]
        for y in range(side):
            for x in range(0, side, LANES):
                gx, gy = load(window, (1, y, x), LANES) / level, load(window, (2, y, x), LANES) / level
                gxx, gyy = load(window, (3, y, x), LANES) / level, load(window, (5, y, x), LANES) / level
                gxy = load(window, (4, y, x), LANES) / level
                squared = gx * gx + gy * gy
                to_x, to_y = anchor_x - x - lane_numbers(LANES), anchor_y - y
                cosine = (gx * to_x + gy * to_y) / sqrt(squared * (to_x * to_x + to_y * to_y) + TINY)
                facing = clip(1 - abs(polarity) / 2 + polarity * cosine, 0, 1)
                along = (gx * gx * gxx + 2 * gx * gy * gxy + gy * gy * gyy) / max(squared, TINY)
                store(features, (item, 0, y, x), squared * facing)
                store(features, (item, 1, y, x), where(squared > TINY, (along + gxx + gyy) / 2, 0))
