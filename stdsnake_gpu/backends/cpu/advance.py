"""Move a contour and cast its next rays. CUDA twin: kernels/advance.cu."""

import numpy as np

from .jit import FLOAT, INT, clip, helper, kernel, reads, writes
from .simd import LANES, WIDE, any_lane, load, store

LEAST_AREA = 4  # square steps


@helper
def _repeat(points: np.ndarray, n: int) -> None:
    """Copy the n points after themselves, so that no index needs to wrap."""
    for i in range(n):
        points[0, n + i], points[1, n + i] = points[0, i], points[1, i]


@helper
def _mark_loops(points: np.ndarray, n: int, looped: np.ndarray, lanes: np.ndarray) -> bool:
    """Mark the points on the shorter way between any two edges that cross; say if there are any."""
    looped[:] = False
    crossed = False
    for i in range(n):
        x, y = points[0, i], points[1, i]
        dx, dy = points[0, i + 1] - x, points[1, i + 1] - y
        for j in range(i + 2, i + n // 2 + 2, LANES):
            ax, ay = load(points, (0, j), LANES) - x, load(points, (1, j), LANES) - y
            bx, by = load(points, (0, j + 1), LANES) - x, load(points, (1, j + 1), LANES) - y
            ex, ey = bx - ax, by - ay
            start = ax * ey - ay * ex
            sides = max((ay * dx - ax * dy) * (by * dx - bx * dy), start * (start - (ey * dx - ex * dy)))
            if any_lane(sides < -1e-6):
                store(lanes, 0, sides)
                for lane in range(min(LANES, i + n // 2 + 1 - j)):
                    if lanes[lane] < -1e-6:
                        crossed = True
                        for k in range(i + 1, j + lane + 1):
                            looped[k % n] = True
    return crossed


@helper
def _space_evenly(kept: np.ndarray, count: int, lengths: np.ndarray, points: np.ndarray, n: int) -> None:
    kept[0, count], kept[1, count] = kept[0, 0], kept[1, 0]
    lengths[0] = 0
    for i in range(count):
        dx, dy = kept[0, i + 1] - kept[0, i], kept[1, i + 1] - kept[1, i]
        lengths[i + 1] = lengths[i] + np.sqrt(dx * dx + dy * dy)
    edge = 0
    for i in range(n):
        wanted = lengths[count] * i / n
        while edge < count - 1 and lengths[edge + 1] <= wanted:
            edge += 1
        share = (wanted - lengths[edge]) / max(lengths[edge + 1] - lengths[edge], 1e-12)
        for axis in range(2):
            points[axis, i] = kept[axis, edge] + share * (kept[axis, edge + 1] - kept[axis, edge])


@kernel(reads(3), reads(2), reads(1), FLOAT, INT, INT, writes(3))
def advance(
    start: int, stop: int, rays: np.ndarray, shift: np.ndarray, taps: np.ndarray, step_px: float, height: int,
    width: int, moved: np.ndarray,
) -> None:  # fmt: skip
    n = rays.shape[2]
    points, kept = np.empty((2, 2 * n), np.float32), np.empty((2, n + 1), np.float32)
    looped, lengths, lanes = np.empty(n, np.bool_), np.empty(n + 1, np.float32), np.empty(LANES, np.float32)
    rough = np.empty(2 * n, np.float32)
    for item in range(start, stop):
        for axis, size in enumerate((width, height)):
            for i in range(0, n, WIDE):
                move = load(shift, (item, i), WIDE) * load(rays, (item, 2 + axis, i), WIDE)
                for lap in (0, n):
                    store(rough, lap + i, load(rays, (item, axis, i), WIDE) + move)
            for i in range(0, n, WIDE):
                point = smooth = load(rough, i, WIDE)
                for j in range(1, len(taps)):
                    smooth += (load(rough, i + j, WIDE) - point) * taps[j]
                store(points, (axis, i), clip(smooth, -0.5, size - 0.5))
        _repeat(points, n)
        _mark_loops(points, n, looped, lanes)
        count = 0
        for i in range(n):
            if not looped[i]:
                kept[0, count], kept[1, count] = points[0, i], points[1, i]
                count += 1
        sound = count >= 3
        if sound:
            _space_evenly(kept, count, lengths, points, n)
            _repeat(points, n)
            area = 0.0
            for i in range(n):
                area += (points[0, i] - points[0, 0]) * (points[1, i + 1] - points[1, i + n - 1]) / 2
            sound = area >= LEAST_AREA * step_px * step_px and not _mark_loops(points, n, looped, lanes)
        if not sound:
            for i in range(n):
                points[0, i], points[1, i] = rays[item, 0, i], rays[item, 1, i]
            _repeat(points, n)
        for i in range(n):
            tx = ty = 0.0
            for reach in range(1, 4):
                tx += (4 - reach) * (points[0, i + reach] - points[0, i + n - reach])
                ty += (4 - reach) * (points[1, i + reach] - points[1, i + n - reach])
            scale = step_px / max(np.sqrt(tx * tx + ty * ty), 1e-12)
            moved[item, 0, i], moved[item, 1, i] = points[0, i], points[1, i]
            moved[item, 2, i], moved[item, 3, i] = ty * scale, -tx * scale
