"""Compiled loops over every pair of edges of two polygons (n, 2), for `agreement`."""

import math

import numpy as np
from numba import njit

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})


@_compiled
def _edges(polygon: np.ndarray) -> np.ndarray:
    """Rows: x and y of each edge's start, its run and rise, and one over its squared length."""
    edges = np.empty((5, len(polygon)))
    for i in range(len(polygon)):
        x, y = polygon[i - 1, 0], polygon[i - 1, 1]
        run, rise = polygon[i, 0] - x, polygon[i, 1] - y
        edges[0, i], edges[1, i], edges[2, i], edges[3, i] = x, y, run, rise
        edges[4, i] = 1 / max(run * run + rise * rise, 1e-200)
    return edges


@_compiled
def _gap(edges: np.ndarray, j: int, x: float, y: float) -> tuple[float, float]:
    """From the nearest point of edge j to (x, y)."""
    x, y = x - edges[0, j], y - edges[1, j]
    along = min(max((x * edges[2, j] + y * edges[3, j]) * edges[4, j], 0.0), 1.0)
    return x - along * edges[2, j], y - along * edges[3, j]


@_compiled
def _nearest_edge(edges: np.ndarray, x: float, y: float, squares: np.ndarray) -> int:
    """Also fills `squares` with the squared distance to every edge."""
    for j in range(len(squares)):
        gap_x, gap_y = _gap(edges, j, x, y)
        squares[j] = gap_x * gap_x + gap_y * gap_y
    nearest, least = 0, squares[0]
    for j in range(1, len(squares)):
        if squares[j] < least:
            nearest, least = j, squares[j]
    return nearest


@_compiled
def nearest_points(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The point of the outline that is nearest to each of points (m, 2)."""
    edges, squares, found = _edges(polygon), np.empty(len(polygon)), np.empty((len(points), 2))
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        gap_x, gap_y = _gap(edges, _nearest_edge(edges, x, y, squares), x, y)
        found[i, 0], found[i, 1] = x - gap_x, y - gap_y
    return found


@_compiled
def distances_along(one: np.ndarray, other: np.ndarray, pieces: int) -> tuple[float, float, float, float]:
    """The length of `one`, and along it the mean, mean square and greatest distance to `other`.

    Each edge is cut into equal pieces no longer than the length over `pieces`, and measured at their middles.
    """
    ours, theirs = _edges(one), _edges(other)
    squares, near = np.empty(len(other)), np.empty(len(other), np.intp)
    length = total = total_squared = greatest = 0.0
    for i in range(len(one)):
        length += math.hypot(ours[2, i], ours[3, i])
    for i in range(len(one)):
        x, y, run, rise = ours[0, i], ours[1, i], ours[2, i], ours[3, i]
        side = math.hypot(run, rise)
        middle = squares[_nearest_edge(theirs, x + run / 2, y + rise / 2, squares)]
        # No edge that is farther than this from the middle can be the nearest to any point of ours.
        limit, count = (math.sqrt(middle) + side) ** 2 * (1 + 1e-9), 0
        for j in range(len(other)):
            if squares[j] <= limit:
                near[count] = j
                count += 1
        cuts = max(1, math.ceil(pieces * side / length - 1e-9))
        for cut in range(-1, cuts):  # -1 is the corner, which counts for the greatest distance only
            along, least = max(cut + 0.5, 0.0) / cuts, np.inf
            for k in range(count):
                gap_x, gap_y = _gap(theirs, near[k], x + along * run, y + along * rise)
                least = min(least, gap_x * gap_x + gap_y * gap_y)
            weight = side / cuts if cut >= 0 else 0.0
            total += weight * math.sqrt(least)
            total_squared += weight * least
            greatest = max(greatest, least)
    return length, total / length, total_squared / length, math.sqrt(greatest)


@_compiled
def shared_area(one: np.ndarray, other: np.ndarray) -> float:
    """The exact area inside both.

    A polygon is a signed sum of the trapezia under its edges, so the overlap is a signed sum over pairs
    of trapezia. Unlike clipping, this needs no care where edges touch or coincide.
    """
    ours, theirs, total = _edges(one), _edges(other), 0.0
    for i in range(len(one)):
        low, high = min(one[i - 1, 0], one[i, 0]), max(one[i - 1, 0], one[i, 0])
        for j in range(len(other)):
            left, right = max(low, min(theirs[0, j], other[j, 0])), min(high, max(theirs[0, j], other[j, 0]))
            if left < right:
                a_left, a_right = _heights(ours, i, left, right)
                b_left, b_right = _heights(theirs, j, left, right)
                first, last = a_left - b_left, a_right - b_right
                spread = abs(first) + abs(last)
                apart = (first * first + last * last) / spread if first * last < 0 else spread
                lower = (a_left + a_right + b_left + b_right - apart) / 4  # min(a, b) = (a + b − |a − b|) / 2
                total += math.copysign(right - left, ours[2, i] * theirs[2, j]) * lower
    return abs(total)


@_compiled
def _heights(edges: np.ndarray, i: int, left: float, right: float) -> tuple[float, float]:
    x, y, run, rise = edges[0, i], edges[1, i], edges[2, i], edges[3, i]
    return y + rise * ((left - x) / run), y + rise * ((right - x) / run)
