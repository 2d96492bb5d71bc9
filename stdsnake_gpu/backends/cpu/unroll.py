"""Frames to strips. CUDA twin: kernels/unroll.cu."""

from collections.abc import Callable

import numpy as np
from numba import from_dtype, types

from .jit import INT, Lanes, clip, helper, kernel, reads, writes
from .simd import LANES, floor, full, gather_pairs, load, store, to_ints


@helper
def bilinear(frames: np.ndarray, frame: int, x: Lanes, y: Lanes) -> Lanes:
    _, height, width = frames.shape
    x, y = clip(x, 0, width - 1), clip(y, 0, height - 1)
    column, row = min(floor(x), width - 2), min(floor(y), height - 2)
    offsets = to_ints(row) * width + to_ints(column)
    a, b = gather_pairs(frames, (frame, 0, 0), offsets)
    c, d = gather_pairs(frames, (frame, 1, 0), offsets)
    upper, lower = a + (b - a) * (x - column), c + (d - c) * (x - column)
    return upper + (lower - upper) * (y - row)


def _unroll(
    start: int, stop: int, frames: np.ndarray, index: np.ndarray, rays: np.ndarray, tone: np.ndarray,
    first: int, along: int, across: int, strips: np.ndarray,
) -> None:  # fmt: skip
    n_steps, n_rays = strips.shape[2:]
    fans = np.empty((across, 4, n_rays), np.float32)  # each ray, split into `across` finer ones
    for item in range(start, stop):
        if item == start or len(rays) > 1:
            for j in range(across):
                lean = np.float32(((j + 0.5) / across - 0.5) / 2)
                for part in range(4):
                    line = rays[item % len(rays), part]
                    for ray in range(n_rays):
                        fans[j, part, ray] = line[ray] + lean * (line[ray + 1 - n_rays] - line[ray - 1])
        level, gain, limit, own_level, own_gain = tone[item % len(tone)]
        for ray in range(0, n_rays, LANES):
            for step in range(n_steps):
                total = full(0, LANES)
                for i in range(along):
                    distance = first + step + (i + 0.5) / along - 0.5
                    for j in range(across):
                        x = load(fans, (j, 0, ray), LANES) + load(fans, (j, 2, ray), LANES) * distance
                        y = load(fans, (j, 1, ray), LANES) + load(fans, (j, 3, ray), LANES) * distance
                        total += bilinear(frames, index[item], x, y)
                grey = total * (1 / (along * across))
                store(strips, (item, 0, step, ray), clip((grey - level) * gain, -limit, limit))
                unlike = (grey - own_level) * own_gain
                store(strips, (item, 1, step, ray), 1 - 1 / (1 + unlike * unlike))


def unroll_for(pixel: np.dtype) -> Callable[..., None]:
    """The kernel for frames of one pixel type."""
    frames = reads(3, from_dtype(pixel))
    return kernel(frames, reads(1, types.int32), reads(3), reads(2), INT, INT, INT, writes(4))(_unroll)
