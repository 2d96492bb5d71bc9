"""Frames to standardised samples. CUDA twin: kernels/sample_frames.cu."""

from collections.abc import Callable

import numpy as np
from numba import from_dtype, types

from .corners import copy_corners, load_corners, store_ints
from .jit import Lanes, clip, helper, kernel, reads, scratch, writes
from .simd import LANES, floor, full, load, store, to_ints

BATCH = 256  # points that are placed, then fetched, then blended, within the processor's first cache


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
    frame: np.ndarray, pose: np.ndarray, points: np.ndarray, first: int, count: int, offsets: np.ndarray,
    shares: np.ndarray,
) -> None:  # fmt: skip
    """Each point's upper left pixel, and how far it lies from there along x and along y."""
    height, width = frame.shape
    x_u, x_v, x_0 = pose[0, 0], pose[0, 1], pose[0, 2]
    y_u, y_v, y_0 = pose[1, 0], pose[1, 1], pose[1, 2]
    for at in range(0, count, LANES):
        u, v = load(points, (0, first + at), LANES), load(points, (1, first + at), LANES)
        x, y = clip(u * x_u + v * x_v + x_0, 0, width - 1), clip(u * y_u + v * y_v + y_0, 0, height - 1)
        column, row = min(floor(x), width - 2), min(floor(y), height - 2)
        store_ints(offsets, at, to_ints(row) * width + to_ints(column))
        store(shares, at, x - column)
        store(shares, BATCH + at, y - row)


@helper
def _fetch(frame: np.ndarray, offsets: np.ndarray, count: int, corners: np.ndarray) -> None:
    for first in range(0, count, LANES):
        for lane in range(LANES):
            offset = np.intp(offsets[np.uintp(first + lane)])
            copy_corners(corners, 4 * (first + lane), frame, offset, offset + frame.shape[1])


@helper
def _blend(corners: np.ndarray, shares: np.ndarray, count: int, adds: bool, samples: np.ndarray) -> None:
    for at in range(0, count, LANES):
        a, b, c, d = load_corners(corners, 4 * at)
        across, down = load(shares, at, LANES), load(shares, BATCH + at, LANES)
        upper, lower = a + (b - a) * across, c + (d - c) * across
        grey = upper + (lower - upper) * down
        store(samples, at, load(samples, at, LANES) + grey if adds else grey)


def _sample_frames(
    start: int, stop: int, frames: np.ndarray, index: np.ndarray, poses: np.ndarray, points: np.ndarray,
    deviations: np.ndarray, samples: np.ndarray,
) -> None:  # fmt: skip
    n_points, lanes = points.shape[1], scratch(LANES)
    offsets, shares = scratch(BATCH).view(np.uint32), scratch(2 * BATCH)
    corners = scratch(4 * BATCH).view(frames.dtype)
    for item in range(start, stop):
        pose, total = poses[item % len(poses)], full(0, LANES)
        deviations[item] = _fetch_in_order(frames[index[item]], pose, n_points)
        for first in range(0, n_points, BATCH):
            count = min(BATCH, n_points - first)
            for part in range(0, len(points), 2):
                _place(frames[index[item]], pose, points[part : part + 2], first, count, offsets, shares)
                _fetch(frames[index[item]], offsets, count, corners)
                _blend(corners, shares, count, part > 0, samples[item, first:])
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
