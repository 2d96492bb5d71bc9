"""The semi-implicit descent of a B-spline snake, with a patch in each SIMD lane.

CUDA twin: kernels/relax.cu.
"""

import numpy as np
from numba import types

from ..snakes import LEAST_HEADWAY, PATCH_PLACES, PATCH_SPAN, SAMPLES, TAPS, WATCHED_STEPS
from .jit import FLOAT, INT, Lanes, clip, helper, kernel, reads, scratch, subroutine, writes
from .simd import LANES, any_lane, floor, full, lane_numbers, load, sqrt, store, where
from .splines import basis_weight, between_patches, point_at

HALO = PATCH_SPAN // 2
CELL = TAPS * TAPS * LANES  # the scores round one sample of LANES patches: by row, column and patch
STRIDE = 2 * LANES  # control points that are solved for at once


@helper
def _differ(one: Lanes, other: Lanes) -> Lanes:
    return max(one, other) > min(one, other)


@helper
def _locate(place: Lanes, first: int, size: int) -> tuple[Lanes, Lanes, Lanes]:
    """The first of the four pixels, the share of the way from the second to the third, and 1 if free.

    The box's pixels start at the place `first`.
    """
    held = clip(place, first + 1, first + size - 2)
    second = min(floor(held), first + size - 3)
    return second - (first + 1), held - second, where(_differ(held, place), 0, 1)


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
def _score_cell(
    planes: np.ndarray, corner: int, vector: np.ndarray, centre: float, gain: float, cell: np.ndarray
) -> None:
    """One sample's classifier on the 4 × 4 pixels from `corner` on."""
    count, height, width = planes.shape
    a = b = c = d = full(-centre, TAPS)
    for plane in range(count):
        at = plane * height * width + corner
        a += load(planes, at, TAPS) * vector[plane]
        b += load(planes, at + width, TAPS) * vector[plane]
        c += load(planes, at + 2 * width, TAPS) * vector[plane]
        d += load(planes, at + 3 * width, TAPS) * vector[plane]
    for row, scores in enumerate((a, b, c, d)):
        store(cell, row * TAPS, scores * gain)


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


@subroutine
def _descend(
    planes: np.ndarray, left_px: int, top_px: int, vectors: np.ndarray, centres: np.ndarray, gain: float,
    inverse: np.ndarray, ratio: float, ratio_weight: float, max_steps: int, max_force: float, rest: float,
    control: np.ndarray,
) -> None:  # fmt: skip
    """One stage. A sample's scores are kept for as long as it stays among the same pixels."""
    n, (_, height, width) = len(inverse), planes.shape
    room = n + -n % STRIDE
    basis = np.empty((SAMPLES, PATCH_SPAN), np.float32)
    for s in range(SAMPLES):
        for k in range(PATCH_SPAN):
            basis[s, k] = basis_weight(PATCH_PLACES[s] + HALO - k)
    now = np.zeros((2, room + 2 * HALO), np.float32)
    forces = np.zeros((2 * SAMPLES, room + 2 * HALO), np.float32)
    pushed, solved = np.zeros((2, n + room), np.float32), np.zeros((2, room), np.float32)
    corners, paths = np.full((SAMPLES, room), -1, np.float32), np.zeros(room, np.float32)
    cells, spare = scratch(room // LANES * SAMPLES * CELL), scratch(2 * LANES)
    cells[:] = 0
    for p in range(n):
        for axis in range(2):
            now[axis, HALO + p] = solved[axis, p] = control[p, axis]
    anchors = solved.copy()
    for step in range(max_steps):
        _wrap(now, n, HALO)
        for p in range(0, n, LANES):
            for s in range(SAMPLES):
                left, along, free_x = _locate(_placed(now, 0, p, basis, s), left_px, width)
                top, down, free_y = _locate(_placed(now, 1, p, basis, s), top_px, height)
                corner, cell = top * width + left, (p // LANES * SAMPLES + s) * CELL
                if any_lane(_differ(corner, load(corners, (s, p), LANES))):
                    store(spare, LANES, corner)
                    for lane in range(min(LANES, n - p)):
                        if spare[LANES + lane] != corners[s, p + lane]:
                            j = (p + lane) * SAMPLES + s
                            _score_cell(planes, int(spare[LANES + lane]), vectors[j], centres[j], gain, spare)
                            for tap in range(TAPS * TAPS):
                                cells[np.uintp(cell + tap * LANES + lane)] = spare[tap]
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
            cut = max_force / max(force, max_force)
            sound = force < np.inf  # scores beyond float32 say nothing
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
        control[p, 0], control[p, 1] = solved[0, p], solved[1, p]


@subroutine
def _step_inverse(n: int, stiffness: np.ndarray) -> np.ndarray:
    """The first row of the circulant (A + I)⁻¹, from its eigenvalues."""
    cosines, gains, inverse = np.empty(n), np.empty(n), np.empty(n, np.float32)
    for k in range(n):
        cosines[k] = np.cos(2 * np.pi * k / n)
    for k in range(n):
        eigenvalue = 1.0
        for j in range(stiffness.shape[1]):
            eigenvalue += (1 + (j > 0)) * (stiffness[0, j] + stiffness[1, j] * n * n) * n * cosines[j * k % n]
        gains[k] = 1 / (n * eigenvalue)
    for p in range(n // 2 + 1):
        total, at = 0.0, 0
        for k in range(n):
            total += gains[k] * cosines[at]
            at += p if at + p < n else p - n
        inverse[p] = inverse[-p] = total
    return inverse


@subroutine
def _on_planes(table: np.ndarray, n_features: int, mixing: np.ndarray) -> np.ndarray:
    """The table with weights of the planes in place of those of the features."""
    weights, group = table.copy(), len(mixing)
    for p in range(len(table)):
        for first in range(0, n_features, group):
            given, found = table[p, first:], weights[p, first:]
            for plane in range(group):
                total = np.float32(0)
                for feature in range(group):
                    total += given[feature] * mixing[feature, plane]
                found[plane] = total
    return weights


@helper
def _gap(control: np.ndarray, n: int, p: int) -> float:
    q = p + 1 if p + 1 < n else 0
    return np.sqrt((control[q, 0] - control[p, 0]) ** 2 + (control[q, 1] - control[p, 1]) ** 2)


@subroutine
def _bounds(control: np.ndarray) -> np.ndarray:
    """The greatest x, y, −x and −y."""
    bounds = np.full(4, -np.inf)
    for p in range(len(control)):
        for side in range(4):
            bounds[side] = max(bounds[side], control[p, side % 2] * (1 if side < 2 else -1))
    return bounds


@subroutine
def _subdivide(control: np.ndarray, n: int, longest: float) -> int:
    """Halve the gaps that are too long. A row of `control` is x, y and a share. Returns the new count."""
    old, count = control[:n].copy(), 0
    for p in range(n):
        halved = _gap(old, n, p) > longest and count + n - p < len(control)
        for column in range(3):
            control[count, column] = old[p, column]
            if halved:
                following = old[p + 1 - n, column] + (column == 2 and p == n - 1)
                control[count + 1, column] = (old[p, column] + following) / 2
        count += 1 + halved
    return count


@kernel(
    reads(4), reads(2, types.int32), reads(2), reads(3), reads(1, types.int32), reads(3),
    reads(2, types.float64), reads(1, types.int32), reads(2), reads(2, types.float64), reads(3),
    types.boolean, INT, INT, *[FLOAT] * 5, writes(3), writes(1, types.int32), writes(3),
)  # fmt: skip
def relax(
    start: int, stop: int, planes: np.ndarray, corners: np.ndarray, mixing: np.ndarray, points: np.ndarray,
    counts: np.ndarray, table: np.ndarray, steepness: np.ndarray, patch_counts: np.ndarray,
    priors: np.ndarray, stiffness: np.ndarray, rays: np.ndarray, join_scales: bool, max_steps: int,
    max_fits: int, image_weight: float, max_force: float, rest: float, spacing: float, far_px: float,
    relaxed: np.ndarray, relaxed_counts: np.ndarray, moves: np.ndarray,
) -> None:  # fmt: skip
    """Places count from a whole pixel near the curve, so that their rounding does not depend on the box."""
    n_features, n_scales, group = planes.shape[1], steepness.shape[1], len(mixing)
    control = np.empty((points.shape[1], 3), np.float32)
    for item in range(start, stop):
        n, x0, y0, length = int(counts[item]), int(points[item, 0, 0]), int(points[item, 0, 1]), 0.0
        for p in range(n):
            control[p, 0], control[p, 1], control[p, 2] = (
                points[item, p, 0] - x0,
                points[item, p, 1] - y0,
                p / n,
            )
            length += _gap(points[item], n, p)
        longest = 2 * max(length / n, spacing)
        weights = _on_planes(table[item, : patch_counts[item]], n_features, mixing)
        for fit in range(max_fits):
            inverse, bounds = _step_inverse(n, stiffness), _bounds(control[:n])
            rows, centres = (
                np.empty((n * SAMPLES, weights.shape[1]), np.float32),
                np.zeros(n * SAMPLES, np.float32),
            )
            for p in range(n):
                before = control[p, 2] - (control[p - 1, 2] if p else control[n - 1, 2] - 1)
                after = (control[p + 1, 2] if p + 1 < n else 1) - control[p, 2]
                for s, place in enumerate(PATCH_PLACES):
                    share = control[p, 2] + place * (before if place < 0 else after)
                    between_patches(weights, len(weights), share, rows[p * SAMPLES + s])
            for scale in range(n_scales - 1, -1, -1):
                for j in range(len(centres)):
                    centres[j] = rows[j, n_features + scale] + (centres[j] if join_scales else 0)
                if steepness[item, scale] > 0:
                    first, last = scale * group, n_features if join_scales else (scale + 1) * group
                    _descend(
                        planes[item, first:last], corners[item, 0] - x0, corners[item, 1] - y0,
                        rows[:, first:last], centres, np.sqrt(image_weight / steepness[item, scale]), inverse,
                        priors[item, 0], priors[item, 1] * n, max_steps, max_force, rest, control,
                    )  # fmt: skip
            far = False
            for side, bound in enumerate(_bounds(control[:n])):
                far |= bound - bounds[side] > far_px
            more = _subdivide(control, n, longest) if fit + 1 < max_fits else n
            if more == n and not far:
                break
            n = more
        relaxed_counts[item] = n
        for p in range(n):
            relaxed[item, p, 0], relaxed[item, p, 1] = control[p, 0] + x0, control[p, 1] + y0
        for i in range(rays.shape[2]):
            for axis, place in enumerate(point_at(relaxed[item], n, i * n / rays.shape[2])):
                moves[item, axis, i], moves[item, 2 + axis, i] = (
                    rays[item, axis, i],
                    place - rays[item, axis, i],
                )
