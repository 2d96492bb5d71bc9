"""The semi-implicit descent of a B-spline snake, with a patch in each SIMD lane.

CUDA twin: kernels/relax.cu.
"""

import numpy as np

from ..snakes import LEAST_HEADWAY, PATCH_SPAN, SAMPLES, TAPS, WATCHED_STEPS
from .jit import FLOAT, Lanes, clip, helper, kernel, reads, scratch, writes
from .simd import LANES, any_lane, floor, full, lane_numbers, load, sqrt, store, where

HALO = PATCH_SPAN // 2
CELL = TAPS * TAPS * LANES  # the scores round one sample of LANES patches: by row, column and patch
STRIDE = 2 * LANES  # control points that are solved for at once


@helper
def _differ(one: Lanes, other: Lanes) -> Lanes:
    return max(one, other) > min(one, other)


@helper
def _locate(place: Lanes, size: int) -> tuple[Lanes, Lanes, Lanes]:
    """The first of the four pixels, the share of the way from the second to the third, and 1 if free."""
    held = clip(place, 1, size - 2)
    second = min(floor(held), size - 3)
    return second - 1, held - second, where(_differ(held, place), 0, 1)


@helper
def _cubic(a: Lanes, b: Lanes, c: Lanes, d: Lanes, share: Lanes) -> tuple[Lanes, Lanes]:
    """The value and slope of Catmull-Rom's cubic, a share of the way from b to c."""
    first, third = (c - a) * 0.5, (b - c) * 1.5 + (d - a) * 0.5
    second = c - b - first - third
    return b + share * (first + share * (second + share * third)), first + share * (
        second * 2 + share * third * 3
    )


@helper
def _along_row(cells: np.ndarray, cell: int, row: int, share: Lanes) -> tuple[Lanes, Lanes]:
    at = cell + row * TAPS * LANES
    a, b = load(cells, at, LANES), load(cells, at + LANES, LANES)
    return _cubic(a, b, load(cells, at + 2 * LANES, LANES), load(cells, at + 3 * LANES, LANES), share)


@helper
def _force(cells: np.ndarray, cell: int, along: Lanes, down: Lanes) -> tuple[Lanes, Lanes]:
    """Minus the gradient of a sample's energy."""
    (a, slope_a), (b, slope_b) = _along_row(cells, cell, 0, along), _along_row(cells, cell, 1, along)
    (c, slope_c), (d, slope_d) = _along_row(cells, cell, 2, along), _along_row(cells, cell, 3, along)
    score, slope_y = _cubic(a, b, c, d, down)
    pull = score * (-2 / SAMPLES)
    return pull * _cubic(slope_a, slope_b, slope_c, slope_d, down)[0], pull * slope_y


@helper
def _placed(values: np.ndarray, axis: int, p: int, basis: np.ndarray, sample: int) -> Lanes:
    """One coordinate of a sample, in the patches from p on."""
    total = full(0, LANES)
    for k in range(PATCH_SPAN):
        total += load(values, (axis, p + k), LANES) * basis[sample, k]
    return total


@helper
def _gathered(forces: np.ndarray, axis: int, p: int, basis: np.ndarray) -> Lanes:
    """One coordinate of equation 7, for the control points from p on."""
    total = full(0, LANES)
    for sample in range(SAMPLES):
        for k in range(PATCH_SPAN):
            total += load(forces, (axis * SAMPLES + sample, p + 2 * HALO - k), LANES) * basis[sample, k]
    return total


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
    for row in range(len(values)):
        for i in range(first):
            values[row, i] = values[row, i + n]
        for i in range(first + n, values.shape[1]):
            values[row, i] = values[row, i - n]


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


@helper
def _solve(pushed: np.ndarray, inverse: np.ndarray, solved: np.ndarray) -> None:
    """Apply the circulant matrix whose first row is `inverse`."""
    _wrap(pushed, len(inverse), 0)
    for p in range(0, len(inverse), STRIDE):
        x = y = full(0, STRIDE)
        for k in range(len(inverse)):
            x += load(pushed, (0, p + k), STRIDE) * inverse[k]
            y += load(pushed, (1, p + k), STRIDE) * inverse[k]
        store(solved, (0, p), x)
        store(solved, (1, p), y)


@helper
def _distance(points: np.ndarray, p: int, x: Lanes, y: Lanes) -> Lanes:
    x, y = x - load(points, (0, p), LANES), y - load(points, (1, p), LANES)
    return sqrt(x * x + y * y)


@kernel(reads(3), reads(2), reads(1), reads(2), reads(2), reads(1), FLOAT, FLOAT, FLOAT, FLOAT, writes(2))
def relax(
    start: int, stop: int, planes: np.ndarray, vectors: np.ndarray, centres: np.ndarray, control: np.ndarray,
    basis: np.ndarray, inverse: np.ndarray, max_force: float, rest: float, ratio: float, ratio_weight: float,
    relaxed: np.ndarray,
) -> None:  # fmt: skip
    """Its jobs are the steps. A sample's scores are kept for as long as it stays among the same pixels."""
    n, (_, height, width) = len(control), planes.shape
    room = n + -n % STRIDE
    now, forces = (
        np.zeros((2, room + 2 * HALO), np.float32),
        np.zeros((2 * SAMPLES, room + 2 * HALO), np.float32),
    )
    pushed, solved = np.zeros((2, n + room), np.float32), np.zeros((2, room), np.float32)
    corners, paths = np.full((SAMPLES, room), -1, np.float32), np.zeros(room, np.float32)
    cells, spare = scratch(room // LANES * SAMPLES * CELL), scratch(2 * LANES)
    cells[:] = 0
    for p in range(n):
        for axis in range(2):
            now[axis, HALO + p] = solved[axis, p] = control[p, axis]
    anchors = solved.copy()
    for step in range(start, stop):
        _wrap(now, n, HALO)
        for p in range(0, n, LANES):
            for s in range(SAMPLES):
                left, along, free_x = _locate(_placed(now, 0, p, basis, s), width)
                top, down, free_y = _locate(_placed(now, 1, p, basis, s), height)
                corner, cell = top * width + left, (p // LANES * SAMPLES + s) * CELL
                if any_lane(_differ(corner, load(corners, (s, p), LANES))):
                    store(spare, LANES, corner)
                    for lane in range(min(LANES, n - p)):
                        if spare[LANES + lane] != corners[s, p + lane]:
                            j = (p + lane) * SAMPLES + s
                            _score_cell(planes, int(spare[LANES + lane]), vectors[j], centres[j], spare)
                            for tap in range(TAPS * TAPS):
                                cells[cell + tap * LANES + lane] = spare[tap]
                    store(corners, (s, p), corner)
                force_x, force_y = _force(cells, cell, along, down)
                store(forces, (s, HALO + p), force_x * free_x)
                store(forces, (SAMPLES + s, HALO + p), force_y * free_y)

        _wrap(forces, n, HALO)
        stretch, middle_x, middle_y = (
            _stretch(now, n, ratio, ratio_weight) if ratio_weight else (0.0, 0.0, 0.0)
        )
        for p in range(0, n, LANES):
            x, y = load(now, (0, HALO + p), LANES), load(now, (1, HALO + p), LANES)
            gx = _gathered(forces, 0, p, basis) + (x - middle_x) * stretch
            gy = _gathered(forces, 1, p, basis) - (y - middle_y) * stretch
            force = sqrt(gx * gx + gy * gy)
            cut, sound = (
                max_force / max(force, max_force),
                force < np.inf,
            )  # scores beyond float32 say nothing
            store(pushed, (0, p), where(sound, x + cut * gx, x))
            store(pushed, (1, p), where(sound, y + cut * gy, y))
        _solve(pushed, inverse, solved)

        watching, moving = (step + 1) % WATCHED_STEPS == 0, False
        for p in range(0, n, LANES):
            x, y = load(now, (0, HALO + p), LANES), load(now, (1, HALO + p), LANES)
            path = load(paths, p, LANES) + _distance(solved, p, x, y)
            x, y = load(solved, (0, p), LANES), load(solved, (1, p), LANES)
            store(now, (0, HALO + p), x)
            store(now, (1, HALO + p), y)
            if watching:
                headway = where(lane_numbers(LANES) < n - p, _distance(anchors, p, x, y), 0)
                moving |= any_lane(headway > max(path * LEAST_HEADWAY, rest))
                store(anchors, (0, p), x)
                store(anchors, (1, p), y)
            store(paths, p, full(0, LANES) if watching else path)
        if watching and not moving:
            break
    for p in range(n):
        relaxed[p, 0], relaxed[p, 1] = solved[0, p], solved[1, p]
