"""Frames to standardised samples. CUDA twin: kernels/sample_frames.cu."""

from collections.abc import Callable

import numpy as np
from numba import from_dtype, types

from .jit import Lanes, helper, kernel, reads, scratch, writes
from .simd import LANES, full, load, store
from .unroll import bilinear


@helper
def _sum(vector: Lanes, lanes: np.ndarray) -> float:
    store(lanes, 0, vector)
    total = 0.0
    for lane in lanes:
        total += lane
    return total


def _sample_frames(
    start: int, stop: int, frames: np.ndarray, index: np.ndarray, poses: np.ndarray, points: np.ndarray,
    deviations: np.ndarray, samples: np.ndarray,
) -> None:  # fmt: skip
    n_points, lanes = points.shape[1], scratch(LANES)
    for item in range(start, stop):
        pose, total = poses[item % len(poses)], full(0, LANES)
        for point in range(0, n_points, LANES):
            u, v = load(points, (0, point), LANES), load(points, (1, point), LANES)
            x, y = u * pose[0, 0] + v * pose[0, 1] + pose[0, 2], u * pose[1, 0] + v * pose[1, 1] + pose[1, 2]
            store(samples, (item, point), bilinear(frames, index[item], x, y))
        origin = samples[item, 0]  # sums about it keep their digits under any offset of the grey values
        for point in range(0, n_points, LANES):
            total += load(samples, (item, point), LANES) - origin
        mean, total = _sum(total, lanes) / n_points, full(0, LANES)
        for point in range(0, n_points, LANES):
            apart = load(samples, (item, point), LANES) - origin - mean
            total += apart * apart
        deviations[item] = np.sqrt(_sum(total, lanes) / n_points)
        gain = 1 / deviations[item] if deviations[item] > 0 else 0.0
        for point in range(0, n_points, LANES):
            store(samples, (item, point), (load(samples, (item, point), LANES) - origin - mean) * gain)


def sample_frames_for(pixel: np.dtype) -> Callable[..., None]:
    """The kernel for frames of one pixel type."""
    frames = reads(3, from_dtype(pixel))
    return kernel(frames, reads(1, types.int32), reads(3), reads(2), writes(1), writes(2))(_sample_frames)
