"""Class moments, with a patch in each SIMD lane. CUDA twin: kernels/class_moments.cu."""

import numpy as np

from ..layout import PATCHES, ZONES
from .jit import FLOAT, INT, Lanes, clip, helper, kernel, reads, scratch, writes
from .simd import WIDE, floor, full, gather, lane_numbers, load, sqrt, store, take_lanes, to_ints, where

TILE = 4  # rows of the product that are summed at once, each WIDE // PATCHES entries long


@helper
def _pooled(sums: Lanes, whole: float) -> Lanes:
    near = sums + take_lanes(sums, 1, PATCHES) + take_lanes(sums, -1, PATCHES)
    total = sums + take_lanes(sums, 8, PATCHES)
    total += take_lanes(total, 4, PATCHES)
    total += take_lanes(total, 2, PATCHES)
    total += take_lanes(total, 1, PATCHES)
    return near * ((1 - whole) / 3) + total * (whole / PATCHES)


@helper
def _collect(
    features: np.ndarray, border: np.ndarray, zone: int, depth: int, first: int, pitch: int, out: np.ndarray
) -> int:
    """Lay one zone's samples of (features, 1) in rows, times the root of their weight; count them."""
    n_features, n_steps, n_rays = features.shape
    lowest, count = (0, 2) if zone == 0 else (-depth, depth) if zone == 1 else (2, depth)
    row = 0
    for member in range(n_rays // PATCHES):
        ray = to_ints(lane_numbers(PATCHES)) * (n_rays // PATCHES) + member
        position = gather(border, 0, ray)
        for offset in range(lowest, lowest + count):
            step = floor(position) + offset
            distance = max(step - position, position - step)
            weight = 1 - distance if zone == 0 else min(distance - 1, depth + 1 - distance)
            root = where(min(step - first, n_steps - 1 - step) < 0, 0, sqrt(clip(weight, 0, 1)))
            offsets = to_ints(clip(step, 0, n_steps - 1)) * n_rays + ray
            for feature in range(n_features):
                store(out, row * pitch + feature * PATCHES, gather(features, (feature, 0, 0), offsets) * root)
            store(out, row * pitch + n_features * PATCHES, root)
            row += 1
    return row


@kernel(reads(4), reads(2), INT, INT, FLOAT, writes(4))
def class_moments(
    start: int, stop: int, features: np.ndarray, border: np.ndarray, depth: int, first: int, whole: float,
    moments: np.ndarray,
) -> None:  # fmt: skip
    size = features.shape[1] + 1
    pitch = ((size + TILE - 1) // TILE * TILE + 1) * PATCHES  # an odd count of cache lines, against aliasing
    samples = scratch(features.shape[3] // PATCHES * max(depth, 2) * pitch)
    samples[:] = 0
    tile = scratch(TILE * WIDE)
    for item in range(start, stop):
        for zone in range(ZONES):
            rows = _collect(features[item], border[item], zone, depth, first, pitch, samples)
            for i in range(0, size, TILE):
                for j in range(0, i + TILE, WIDE // PATCHES):
                    s0 = s1 = s2 = s3 = full(0, WIDE)
                    for at in range(0, rows * pitch, pitch):
                        right = load(samples, at + j * PATCHES, WIDE)
                        s0 += right * take_lanes(load(samples, at + i * PATCHES, PATCHES), 0, WIDE)
                        s1 += right * take_lanes(load(samples, at + (i + 1) * PATCHES, PATCHES), 0, WIDE)
                        s2 += right * take_lanes(load(samples, at + (i + 2) * PATCHES, PATCHES), 0, WIDE)
                        s3 += right * take_lanes(load(samples, at + (i + 3) * PATCHES, PATCHES), 0, WIDE)
                    store(tile, 0, s0)
                    store(tile, WIDE, s1)
                    store(tile, 2 * WIDE, s2)
                    store(tile, 3 * WIDE, s3)
                    for row in range(i, min(i + TILE, size)):
                        for column in range(j, min(j + WIDE // PATCHES, row + 1)):
                            sums = load(tile, (row - i) * WIDE + (column - j) * PATCHES, PATCHES)
                            entry = row * (row + 1) // 2 + column
                            store(moments, (item, zone, entry, 0), _pooled(sums, whole))
