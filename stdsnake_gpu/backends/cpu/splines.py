"""Fitting closed cubic B-splines, and reading the scene round them.

CUDA twins: kernels/splines.cuh, kernels/fit_splines.cu and kernels/sample_patches.cu.
"""

import numpy as np
from numba import types

from ..snakes import FIT_SAMPLES, MIN_CONTROL_POINTS, TAPS
from .jit import FLOAT, Lanes, clip, helper, kernel, reads, scratch, writes
from .simd import LANES, full, lane_numbers, load, store, take_lanes, where


@helper
def basis_weight(offset: float) -> float:
    """Of a control point, at this parameter from its knot."""
    far, near = max(2 - abs(offset), 0), max(1 - abs(offset), 0)
    return (far * far * far - 4 * near * near * near) / 6


@helper
def point_at(points: np.ndarray, n: int, place: float) -> tuple[float, float]:
    """The curve of n control points (n, 2), at a parameter from −1 to n."""
    x = y = 0.0
    first = int(place + 1) - 2
    for knot in range(first, first + 4):
        p, weight = knot + n * ((knot < 0) - (knot >= n)), basis_weight(place - knot)
        x, y = x + weight * points[p, 0], y + weight * points[p, 1]
    return x, y


@helper
def between_patches(table: np.ndarray, count: int, share: float, row: np.ndarray) -> None:
    """The row of a table (count, k) at a share of the way round, from −1 to 1."""
    place = (share + 1) * count
    low, high, part = table[int(place) % count], table[(int(place) + 1) % count], np.float32(place % 1)
    for i in range(len(row)):
        row[i] = low[i] + part * (high[i] - low[i])


@kernel(reads(3), reads(1), FLOAT, writes(3), writes(1, types.int32))
def fit_splines(
    start: int, stop: int, rays: np.ndarray, taps: np.ndarray, spacing_px: float, points: np.ndarray,
    counts: np.ndarray,
) -> None:  # fmt: skip
    m, most, half = rays.shape[2], points.shape[1], len(taps) // 2
    weights, lanes = np.zeros(len(taps) + -len(taps) % LANES, np.float32), scratch(LANES)
    weights[: len(taps)] = taps
    resampled = scratch(most * FIT_SAMPLES + len(weights))
    for item in range(start, stop):
        outline, length = rays[item], 0.0
        for i in range(m):
            length += np.sqrt(
                (outline[0, i] - outline[0, i - 1]) ** 2 + (outline[1, i] - outline[1, i - 1]) ** 2
            )
        n = counts[item] = int(clip(np.rint(length / spacing_px), MIN_CONTROL_POINTS, most))
        size = n * FIT_SAMPLES
        for axis in range(2):
            line, origin = outline[axis], outline[axis, 0]  # small numbers round less
            for j in range(size):
                place = (j - half) % size * (m / size)
                i = int(place)
                resampled[j] = line[i] - origin + (place - i) * (line[i + 1 - m] - line[i])
            for j in range(size, size + len(weights)):
                resampled[j] = resampled[j - size]
            for p in range(n):
                total = full(0, LANES)
                for j in range(0, len(weights), LANES):
                    total += load(weights, j, LANES) * load(resampled, p * FIT_SAMPLES + j, LANES)
                store(lanes, 0, total)
                points[item, p, axis] = origin + lanes.sum()


@helper
def _cubic_weights(place: float, size: int) -> tuple[int, Lanes]:
    """The first of the four pixels round a place, and their weights in Catmull-Rom's cubic."""
    held = clip(place, 1.0, size - 2.0)
    first = clip(int(held), 1, size - 3) - 1
    ahead = lane_numbers(TAPS) - (held - first)
    d = max(ahead, 0 - ahead)
    return first, where(d < 1, (d * 1.5 - 2.5) * d * d + 1, ((d * -0.5 + 2.5) * d - 4) * d + 2)


@helper
def _locate_samples(
    control: np.ndarray, stencil: np.ndarray, corner: np.ndarray, height: int, width: int, pixels: np.ndarray,
    taps: np.ndarray,
) -> None:  # fmt: skip
    """Each sample's first pixel in a plane, and its weights along x and along y."""
    n = len(control)
    for p in range(n):
        tangent_x, tangent_y = (
            control[p + 1 - n, 0] - control[p - 1, 0],
            control[p + 1 - n, 1] - control[p - 1, 1],
        )
        length = max(np.sqrt(tangent_x**2 + tangent_y**2), 1e-12)
        for s in range(len(stencil)):
            x, y = point_at(control, n, p + np.float64(stencil[s, 0]))
            outwards, i = stencil[s, 1] / length, p * len(stencil) + s
            left, along = _cubic_weights(x + outwards * tangent_y - corner[0], width)
            top, down = _cubic_weights(y - outwards * tangent_x - corner[1], height)
            pixels[i] = top * width + left
            store(taps, (i, 0, 0), along)
            store(taps, (i, 1, 0), down)


@helper
def _read_plane(plane: np.ndarray, pixels: np.ndarray, taps: np.ndarray, values: np.ndarray) -> None:
    """With a row's four pixels in the lanes."""
    for i in range(len(pixels)):
        row = load(plane, pixels[i], TAPS) * taps[i, 1, 0]
        for line in range(1, TAPS):
            row += load(plane, pixels[i] + line * plane.shape[1], TAPS) * taps[i, 1, line]
        row *= load(taps, (i, 0, 0), TAPS)
        pairs = take_lanes(row, 0, 2) + take_lanes(row, 2, 2)
        store(values, i, take_lanes(pairs, 0, 1) + take_lanes(pairs, 1, 1))


@kernel(reads(4), reads(2, types.int32), reads(2), reads(3), reads(1, types.int32), reads(2), writes(4))
def sample_patches(
    start: int, stop: int, planes: np.ndarray, corners: np.ndarray, mixing: np.ndarray, points: np.ndarray,
    counts: np.ndarray, stencil: np.ndarray, samples: np.ndarray,
) -> None:  # fmt: skip
    _, n_features, height, width = planes.shape
    group, by_sample = len(mixing), samples.reshape(len(samples), -1, n_features)
    for item in range(start, stop):
        count = counts[item] * len(stencil)
        pixels, taps = np.empty(count, np.intp), np.empty((count, 2, TAPS), np.float32)
        _locate_samples(points[item, : counts[item]], stencil, corners[item], height, width, pixels, taps)
        values, mixed = np.zeros((group, count + LANES), np.float32), scratch(count + LANES)
        for first in range(0, n_features, group):
            for plane in range(group):  # outermost, so that a plane's pixels stay in the cache
                _read_plane(planes[item, first + plane], pixels, taps, values[plane])
            for feature in range(group):
                for i in range(0, count, LANES):
                    total = full(0, LANES)
                    for plane in range(group):
                        total += load(values, (plane, i), LANES) * mixing[feature, plane]
                    store(mixed, i, total)
                for i in range(count):
                    by_sample[item, i, np.uintp(first + feature)] = mixed[i]
