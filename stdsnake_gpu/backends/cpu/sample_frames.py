"""Frames to standardised samples. CUDA twin: kernels/sample_frames.cu."""

from collections.abc import Callable

import numpy as np
from numba import from_dtype, types

from .bilinear import BATCH, Points, new_points, place, sample
from .jit import Lanes, helper, kernel, reads, scratch, writes
from .simd import LANES, full, load, store


@helper
def lane_sum(vector: Lanes, lanes: np.ndarray) -> float:
    store(lanes, 0, vector)
    total = 0.0
    for lane in lanes:
        total += lane
    return total


@helper
def _fetch_in_order(frame: np.ndarray, pose: np.ndarray, n_points: int) -> float:
    """Read a pixel of each cache line round the pose's unit disc, since memory gives rows far faster than
    scattered pixels. The caller must store what this returns, or the compiler drops the reads.
    """
    half_width, half_height = abs(pose[0, 0]) + abs(pose[0, 1]), abs(pose[1, 0]) + abs(pose[1, 1])
    a_line, peak = 64 // frame.itemsize, 0.0
    if 4 * half_width * half_height > n_points * a_line:  # most of it would go unused
        return peak
    for row in range(max(int(pose[1, 2] - half_height), 0), min(int(pose[1, 2] + half_height), len(frame))):
        right = min(int(pose[0, 2] + half_width), frame.shape[1])
        for column in range(max(int(pose[0, 2] - half_width), 0), right, a_line):
            peak = max(peak, frame[np.uintp(row), np.uintp(column)])
    return peak


@helper
def _place(
    batch: Points, frame: np.ndarray, pose: np.ndarray, points: np.ndarray, first: int, count: int
) -> None:
    x_u, x_v, x_0 = pose[0, 0], pose[0, 1], pose[0, 2]
    y_u, y_v, y_0 = pose[1, 0], pose[1, 1], pose[1, 2]
    for at in range(0, count, LANES):
        u, v = load(points, (0, first + at), LANES), load(points, (1, first + at), LANES)
        place(batch, at, frame, u * x_u + v * x_v + x_0, u * y_u + v * y_v + y_0)


def _sample_frames(
    start: int, stop: int, frames: np.ndarray, index: np.ndarray, poses: np.ndarray, points: np.ndarray,
    deviations: np.ndarray, samples: np.ndarray,
) -> None:  # fmt: skip
    n_points, lanes, batch = points.shape[1], scratch(LANES), new_points(frames)
    for item in range(start, stop):
        pose, total = poses[item % len(poses)], full(0, LANES)
        deviations[item] = _fetch_in_order(frames[index[item]], pose, n_points)
        for first in range(0, n_points, BATCH):
            count = min(BATCH, n_points - first)
            for part in range(0, len(points), 2):
                _place(batch, frames[index[item]], pose, points[part : part + 2], first, count)
                sample(batch, count, frames[index[item]], part > 0, samples[item, first:])
        origin = samples[item, 0]  # sums about it keep their digits under any offset of the grey values
        for point in range(0, n_points, LANES):
            total += load(samples, (item, point), LANES) - origin
        mean, total = lane_sum(total, lanes) / n_points, full(0, LANES)
        for point in range(0, n_points, LANES):
            apart = load(samples, (item, point), LANES) - origin - mean
            total += apart * apart
        deviation = np.float32(
            np.sqrt(lane_sum(total, lanes) / n_points)
        )  # of the sums of each sample's points
        deviations[item], gain = deviation / (len(points) // 2), 1 / deviation if deviation > 0 else 0.0
        for point in range(0, n_points, LANES):
            store(samples, (item, point), (load(samples, (item, point), LANES) - origin - mean) * gain)


def sample_frames_for(pixel: np.dtype) -> Callable[..., None]:
    """The kernel for frames of one pixel type."""
    frames = reads(3, from_dtype(pixel))
    return kernel(frames, reads(1, types.int32), reads(3), reads(2), writes(1), writes(2))(_sample_frames)
