"""The semi-implicit descent of a B-spline snake. CUDA twin: kernels/relax.cu."""

import numpy as np

from ..snakes import LEAST_HEADWAY, PATCH_SPAN, SAMPLES, WATCHED_STEPS
from .cubic import TAPS, locate, mix, store_sum, weights
from .jit import FLOAT, helper, kernel, reads, writes
from .simd import LANES, full, load, store

HALO = PATCH_SPAN // 2


@helper
def _score_cell(planes: np.ndarray, corner: int, vector: np.ndarray, centre: float, cell: np.ndarray) -> None:
    """One sample's classifier on the 4 × 4 pixels from `corner` on."""
    count, height, width = planes.shape
    a = b = c = d = full(-centre, TAPS)
    for plane in range(count):
        at = plane * height * width + corner
        a += load(planes, at, TAPS) * vector[plane]
        b += load(planes, at + width, TAPS) * vector[plane]
        c += load(planes, at + 2 * width, TAPS) * vector[plane]
        d += load(planes, at + 3 * width, TAPS) * vector[plane]
    store(cell, 0, a)
    store(cell, TAPS, b)
    store(cell, 2 * TAPS, c)
    store(cell, 3 * TAPS, d)


@helper
def _wrap(values: np.ndarray, n: int, first: int) -> None:
    """Repeat the n columns from `first` on to both sides."""
    for axis in range(2):
        for i in range(first):
            values[axis, i] = values[axis, i + n]
        for i in range(first + n, values.shape[1]):
            values[axis, i] = values[axis, i - n]


@helper
def _stretch(now: np.ndarray, n: int, ratio: float, weight: float) -> tuple[float, float, float]:
    """The share by which the prior widens and flattens the curve, and the x and y that stay."""
    left = right = now[0, 0]
    top = bottom = now[1, 0]
    for p in range(1, n):
        left, right = min(left, now[0, p]), max(right, now[0, p])
        top, bottom = min(top, now[1, p]), max(bottom, now[1, p])
    x, y, spread = (left + right) / 2, (top + bottom) / 2, 1.0
    for p in range(n):
        spread += (now[0, p] - x) ** 2 + (now[1, p] - y) ** 2
    found = max(right - left, 1) / max(bottom - top, 1)
    return min(8 * weight * found * found / spread, 1) * (ratio - found) / (2 * found), x, y


@kernel(reads(3), reads(2), reads(1), reads(2), reads(2), reads(1), FLOAT, FLOAT, FLOAT, FLOAT, writes(2))
def relax(
    start: int, stop: int, planes: np.ndarray, vectors: np.ndarray, centres: np.ndarray, control: np.ndarray,
    basis: np.ndarray, inverse: np.ndarray, max_force: float, rest: float, ratio: float, ratio_weight: float,
    relaxed: np.ndarray,
) -> None:  # fmt: skip
    """Its jobs are the steps. A sample's scores are kept for as long as it stays among the same pixels."""
    n, (_, height, width) = len(control), planes.shape
    now, pushed = np.zeros((2, n + LANES + HALO), np.float32), np.zeros((2, 2 * n + LANES), np.float32)
    places, forces = np.empty((2, SAMPLES), np.float32), np.empty((2, n * SAMPLES), np.float32)
    corners, cells = np.full(n * SAMPLES, -1), np.empty((n * SAMPLES, TAPS * TAPS), np.float32)
    anchors, paths, sums = np.empty((n, 2), np.float32), np.zeros(n), np.empty(3, np.float32)
    for p in range(n):
        for axis in range(2):
            now[axis, HALO + p] = anchors[p, axis] = relaxed[p, axis] = control[p, axis]
    for step in range(start, stop):
        _wrap(now, n, HALO)
        for p in range(n):
            for axis in range(2):
                for s in range(SAMPLES):
                    place = np.float32(0)
                    for k in range(PATCH_SPAN):
                        place += basis[s, k] * now[axis, p + k]
                    places[axis, s] = place
            for s in range(SAMPLES):
                j = p * SAMPLES + s
                left, along, free_x = locate(places[0, s], width)
                top, down, free_y = locate(places[1, s], height)
                if corners[j] != top * width + left:
                    corners[j] = top * width + left
                    _score_cell(planes, corners[j], vectors[j], centres[j], cells[j])
                rows = (
                    load(cells, (j, 0), TAPS), load(cells, (j, TAPS), TAPS),
                    load(cells, (j, 2 * TAPS), TAPS), load(cells, (j, 3 * TAPS), TAPS),
                )  # fmt: skip
                (by_x, slope_x), (by_y, slope_y) = weights(along), weights(down)
                row = mix(rows, by_y)
                store_sum(sums, 0, row * by_x)
                store_sum(sums, 1, row * slope_x)
                store_sum(sums, 2, mix(rows, slope_y) * by_x)
                pull = sums[0] * np.float32(-2 / SAMPLES)
                forces[0, j], forces[1, j] = pull * sums[1] * free_x, pull * sums[2] * free_y

        stretch, middle_x, middle_y = _stretch(now, n, ratio, ratio_weight)
        for p in range(n):
            x, y = now[0, HALO + p], now[1, HALO + p]
            gx, gy = stretch * (x - middle_x), stretch * (middle_y - y)
            for k in range(PATCH_SPAN):
                patch = p + HALO - k
                first = (patch + n * ((patch < 0) - (patch >= n))) * SAMPLES
                part_x = part_y = np.float32(0)
                for s in range(SAMPLES):
                    part_x += basis[s, k] * forces[0, first + s]
                    part_y += basis[s, k] * forces[1, first + s]
                gx, gy = gx + part_x, gy + part_y
            force = np.sqrt(gx * gx + gy * gy)
            if not force < np.inf:  # scores beyond float32 say nothing
                gx = gy = force = 0.0
            cut = max_force / max(force, max_force)
            pushed[0, p], pushed[1, p] = x + cut * gx, y + cut * gy

        _wrap(pushed, n, 0)
        for p in range(0, n, LANES):
            new_x = new_y = full(0, LANES)
            for k in range(n):
                new_x += load(pushed, (0, p + k), LANES) * inverse[k]
                new_y += load(pushed, (1, p + k), LANES) * inverse[k]
            store(now, (0, HALO + p), new_x)
            store(now, (1, HALO + p), new_y)

        watching, moving = (step + 1) % WATCHED_STEPS == 0, False
        for p in range(n):
            x, y = now[0, HALO + p], now[1, HALO + p]
            paths[p] += np.sqrt((x - relaxed[p, 0]) ** 2 + (y - relaxed[p, 1]) ** 2)
            relaxed[p, 0], relaxed[p, 1] = x, y
            if watching:
                headway = np.sqrt((x - anchors[p, 0]) ** 2 + (y - anchors[p, 1]) ** 2)
                moving |= headway >= max(rest, LEAST_HEADWAY * paths[p])
                anchors[p, 0], anchors[p, 1], paths[p] = x, y, 0
        if watching and not moving:
            return
