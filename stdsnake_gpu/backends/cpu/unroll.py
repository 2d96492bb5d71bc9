"""Frames to strips. CUDA twin: kernels/unroll.cu."""

from collections.abc import Callable

import numpy as np
from numba import from_dtype, types

from .bilinear import BATCH, new_points, place, sample
from .jit import INT, clip, kernel, reads, scratch, writes
from .simd import LANES, load, store

BATCH_STEPS = BATCH // LANES


def _unroll(
    start: int, stop: int, frames: np.ndarray, index: np.ndarray, rays: np.ndarray, tone: np.ndarray,
    first: int, along: int, across: int, strips: np.ndarray,
) -> None:  # fmt: skip
    n_steps, n_rays = strips.shape[2:]
    fans = np.empty((across, 4, n_rays), np.float32)  # each ray, split into `across` finer ones
    batch, totals = new_points(frames), scratch(BATCH)
    for item in range(start, stop):
        if item == start or len(rays) > 1:
            for j in range(across):
                lean = np.float32(((j + 0.5) / across - 0.5) / 2)
                for part in range(4):
                    line = rays[item % len(rays), part]
                    for ray in range(n_rays):
                        fans[j, part, ray] = line[ray] + lean * (line[ray + 1 - n_rays] - line[ray - 1])
        level, gain, limit, own_level, own_gain = tone[item % len(tone)]
        frame = frames[index[item]]
        for ray in range(0, n_rays, LANES):
            for start_step in range(0, n_steps, BATCH_STEPS):
                count = min(BATCH_STEPS, n_steps - start_step)
                for i in range(along):
                    for j in range(across):
                        x, y = load(fans, (j, 0, ray), LANES), load(fans, (j, 1, ray), LANES)
                        dx, dy = load(fans, (j, 2, ray), LANES), load(fans, (j, 3, ray), LANES)
                        for step in range(count):
                            distance = first + start_step + step + (i + 0.5) / along - 0.5
                            place(batch, step * LANES, frame, x + dx * distance, y + dy * distance)
                        sample(batch, count * LANES, frame, i + j > 0, totals)
                for step in range(start_step, start_step + count):
                    grey = load(totals, (step - start_step) * LANES, LANES) * (1 / (along * across))
                    store(strips, (item, 0, step, ray), clip((grey - level) * gain, -limit, limit))
                    unlike = (grey - own_level) * own_gain
                    store(strips, (item, 1, step, ray), 1 - 1 / (1 + unlike * unlike))


def unroll_for(pixel: np.dtype) -> Callable[..., None]:
    """The kernel for frames of one pixel type."""
    frames = reads(3, from_dtype(pixel))
    return kernel(frames, reads(1, types.int32), reads(3), reads(2), INT, INT, INT, writes(4))(_unroll)
