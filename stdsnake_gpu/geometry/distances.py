"""Distances to the borders of shapes, in compiled loops: Shapely takes too long for a whole pullback."""

import math

import numpy as np
from numba import types

from ..backends.cpu.jit import DOUBLE, INT, compiled, helper, reads, writes
from . import masks
from .shape import Shape

_EDGES = _POINTS = reads(2, DOUBLE)


def edges_of(shape: Shape) -> np.ndarray:
    """(5, n_edges): x and y of each edge's start, its run and rise, and one over its squared length."""
    starts = np.concatenate(shape.rings)
    steps = np.concatenate([np.roll(ring, -1, axis=0) for ring in shape.rings]) - starts
    return np.array([*starts.T, *steps.T, 1 / np.maximum(np.square(steps).sum(axis=1), 1e-200)], float)


@helper
def _gap(edges: np.ndarray, j: int, x: float, y: float) -> tuple[float, float]:
    """From the nearest point of edge j to (x, y)."""
    x, y = x - edges[0, j], y - edges[1, j]
    along = min(max((x * edges[2, j] + y * edges[3, j]) * edges[4, j], 0.0), 1.0)
    return x - along * edges[2, j], y - along * edges[3, j]


@compiled(_EDGES, _EDGES, INT, returns=types.UniTuple(DOUBLE, 4))
def distances_along(ours: np.ndarray, theirs: np.ndarray, samples: int) -> tuple[float, float, float, float]:
    """The length of our edges, and along them the mean, mean square and greatest distance to theirs.

    Each edge is cut into equal parts no longer than the length over `samples`, and measured at their middles.
    """
    squares, near = np.empty(theirs.shape[1]), np.empty(theirs.shape[1], np.intp)
    length = total = total_squared = greatest = 0.0
    for i in range(ours.shape[1]):
        length += math.hypot(ours[2, i], ours[3, i])
    for i in range(ours.shape[1]):
        x, y, run, rise = ours[0, i], ours[1, i], ours[2, i], ours[3, i]
        side = math.hypot(run, rise)
        for j in range(theirs.shape[1]):
            gap_x, gap_y = _gap(theirs, j, x + run / 2, y + rise / 2)
            squares[j] = gap_x * gap_x + gap_y * gap_y
        # No edge that is farther than this from the middle can be the nearest to any point of ours.
        limit, count = (math.sqrt(squares.min()) + side) ** 2 * (1 + 1e-9), 0
        for j in range(theirs.shape[1]):
            if squares[j] <= limit:
                near[count] = j
                count += 1
        cuts = max(1, math.ceil(samples * side / length - 1e-9))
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


@compiled(_EDGES, _POINTS, returns=writes(2, DOUBLE))
def nearest_points(edges: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The point of the edges that is nearest to each of points (m, 2)."""
    squares, nearest = np.empty(edges.shape[1]), np.empty(points.shape)
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        for j in range(edges.shape[1]):
            gap_x, gap_y = _gap(edges, j, x, y)
            squares[j] = gap_x * gap_x + gap_y * gap_y
        gap_x, gap_y = _gap(edges, int(squares.argmin()), x, y)
        nearest[i, 0], nearest[i, 1] = x - gap_x, y - gap_y
    return nearest


def signed_distance(shape: Shape, size: tuple[int, int], limit: float) -> np.ndarray:
    """How far each pixel of a frame (height, width) lies inside a shape, as float32 within ±`limit`."""
    distances = np.full(size, -limit, np.float32)
    _mark_near(distances, edges_of(shape), float(limit))
    rows, columns, inside = masks.fill(shape, size)
    np.negative(distances[rows, columns], out=distances[rows, columns], where=inside)
    return distances


@compiled(writes(2), _EDGES, DOUBLE)
def _mark_near(negated: np.ndarray, edges: np.ndarray, limit: float) -> None:
    """Raise each pixel within `limit` of an edge to minus its distance from the nearest."""
    for j in range(edges.shape[1]):
        x, y = edges[0, j] + edges[2, j] / 2, edges[1, j] + edges[3, j] / 2
        across, down = abs(edges[2, j]) / 2 + limit, abs(edges[3, j]) / 2 + limit
        for row in range(max(int(y - down), 0), min(int(y + down) + 1, negated.shape[0])):
            for column in range(max(int(x - across), 0), min(int(x + across) + 1, negated.shape[1])):
                gap_x, gap_y = _gap(edges, j, float(column), float(row))
                negated[row, column] = max(negated[row, column], -math.sqrt(gap_x * gap_x + gap_y * gap_y))
