"""Closed polygons: arrays (n, 2) of x and y, whose last point joins the first."""

import numpy as np

_PAIRS_AT_ONCE = 1 << 18
_ENOUGH_OUTLINES = 64  # to tell about where the middle of many is


def _following(points: np.ndarray) -> np.ndarray:
    return np.concatenate([points[1:], points[:1]])


def _closed(points: np.ndarray) -> np.ndarray:
    return np.concatenate([points, points[:1]])


def _changes(sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the side of each line that each corner lies on, the few pairs of a line and an edge that cross."""
    return np.divmod(np.flatnonzero(sides[:, :-1] != sides[:, 1:]), sides.shape[1] - 1)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def signed_area(points: np.ndarray) -> float:
    """Positive if the outline turns from +x towards +y, which is clockwise on a screen."""
    return float(_cross(points, _following(points)).sum() / 2)


def area(points: np.ndarray) -> float:
    return abs(signed_area(points))


def areas(outlines: np.ndarray) -> np.ndarray:
    """Of each of outlines (n, n_points, 2)."""
    return (
        np.abs(_cross(outlines, np.concatenate([outlines[:, 1:], outlines[:, :1]], axis=1)).sum(axis=1)) / 2
    )


def perimeter(points: np.ndarray) -> float:
    return float(np.hypot(*(_following(points) - points).T).sum())


def centroid(points: np.ndarray) -> np.ndarray:
    """The centre of the enclosed area."""
    after = _following(points)
    triangles = _cross(points, after)
    return ((points + after) * triangles[:, None]).sum(axis=0) / (3 * triangles.sum())


def without_repeats(points: np.ndarray) -> np.ndarray:
    """Drop each point that equals the one before it, and a last point that equals the first."""
    points = points[np.concatenate([[True], (points[1:] != points[:-1]).any(axis=1)])]
    return points[:-1] if len(points) > 1 and (points[0] == points[-1]).all() else points


def canonical(points: np.ndarray) -> np.ndarray:
    """The same outline with positive area, starting at its leftmost point, however it was traced."""
    points = points if signed_area(points) > 0 else points[::-1]
    leftmost = np.flatnonzero(points[:, 0] == points[:, 0].min())
    first = leftmost[points[leftmost, 1].argmin()]
    return np.concatenate([points[first:], points[:first]])


def resample(points: np.ndarray, count: int) -> np.ndarray:
    """`count` points at equal arc length, from the first point on."""
    closed = np.ascontiguousarray(_closed(points), float).view(complex)[:, 0]
    along = np.zeros(len(closed))
    np.abs(closed[1:] - closed[:-1]).cumsum(out=along[1:])
    return np.interp(np.arange(count) * (along[-1] / count), along, closed)[:, None].view(float)


def contains(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether each of points (m, 2) is inside."""
    if len(points) > 1 and len(points) * len(polygon) > _PAIRS_AT_ONCE:
        return np.concatenate([contains(polygon, half) for half in np.array_split(points, 2)])
    closed = _closed(polygon)
    point, edge = _changes(closed[:, 1] > points[:, 1:])
    start, end = closed[edge] - points[point], closed[edge + 1] - points[point]
    to_the_right = (_cross(start, end) > 0) == (end[:, 1] > 0)
    return np.bincount(point[to_the_right], minlength=len(points)) % 2 == 1


def encloses(outer: np.ndarray, inner: np.ndarray) -> bool:
    """Whether every corner of `inner` is inside `outer`, and no corner of `outer` is inside `inner`."""
    return bool(contains(outer, inner).all() and not contains(inner, outer).any())


def shared_bounds(outlines: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest (x, y) of the overlap of the outlines' bounding boxes."""
    low = np.max([outline.min(axis=0) for outline in outlines], axis=0)
    high = np.min([outline.max(axis=0) for outline in outlines], axis=0)
    return low, high


def inside_all(outlines: list[np.ndarray], points: np.ndarray) -> np.ndarray:
    """Those of points (m, 2) that every outline contains."""
    for outline in outlines:
        points = points[contains(outline, points)]
    return points


def deepest_point(outlines: list[np.ndarray]) -> np.ndarray | None:
    """About the point inside all outlines that is farthest from them; None if they share none."""
    low, high = shared_bounds(outlines)
    points = inside_all(outlines, low + (high - low) * (np.mgrid[:15, :15].reshape(2, -1).T + 0.5) / 15)
    if not len(points):
        return None
    sample = outlines[:: 1 + len(outlines) // _ENOUGH_OUTLINES]
    return points[np.min([distances_to(outline, points) for outline in sample], axis=0).argmax()]


def ray_lengths(polygon: np.ndarray, centre: np.ndarray, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each ray from a `centre` inside runs to its first crossing of the outline, and to its last."""
    closed = _closed(polygon) - centre
    beside = np.outer(np.cos(angles), closed[:, 1]) - np.outer(np.sin(angles), closed[:, 0])
    ray, edge = _changes(beside > 0)
    lengths = _cross(closed[:-1], closed[1:])[edge] / (beside[ray, edge + 1] - beside[ray, edge])
    ray, lengths, last = ray[lengths >= 0], lengths[lengths >= 0], np.zeros(len(angles))
    np.maximum.at(last, ray, lengths)
    np.minimum.at(first := last.copy(), ray, lengths)
    return first, last


def _is_star(start: np.ndarray, end: np.ndarray) -> bool:
    """Whether the edges go once round the origin and never turn back, as those of most outlines do."""
    sweeps = _cross(start, end)
    one_way = sweeps.min() > 0 or sweeps.max() < 0
    return bool(one_way and np.count_nonzero((start[:, 1] > 0) != (end[:, 1] > 0)) == 2)


def self_crossing(points: np.ndarray) -> np.ndarray | None:
    """A point near where the outline crosses itself, or None. Touching itself is not crossing."""
    after = _following(points)
    if _is_star(points - (middle := points.mean(axis=0)), after - middle):
        return None
    edges = after - points
    low, high = np.minimum(points[:, 0], after[:, 0]), np.maximum(points[:, 0], after[:, 0])
    order = np.argsort(low)
    # Only edges that overlap in x can cross: each is paired with those that start within its span.
    partners = np.searchsorted(low[order], high[order]) - np.arange(1, len(points) + 1)
    rows = max(1, _PAIRS_AT_ONCE // max(1, int(partners.max())))
    for first in range(0, len(points), rows):
        counts = partners[first : first + rows].clip(0)
        i = np.repeat(np.arange(first, first + len(counts)), counts)
        j = i + 1 + np.arange(len(i)) - np.repeat(counts.cumsum() - counts, counts)
        i, j = order[i], order[j]
        a, b = _cross(edges[i], points[j] - points[i]), _cross(edges[i], after[j] - points[i])
        c, d = _cross(edges[j], points[i] - points[j]), _cross(edges[j], after[i] - points[j])
        for k in np.flatnonzero((a * b < -1e-12) & (c * d < -1e-12))[:1]:
            return points[j[k]] + edges[j[k]] * a[k] / (a[k] - b[k])
    # A figure of eight can cross exactly at a vertex. Its direction then makes no whole turn.
    heading = edges @ np.array([1, 1j])
    bends = np.angle(_following(heading) / heading)
    reversals = np.abs(bends) > np.pi - 1e-9  # each may count for half a turn either way
    if abs(abs(bends[~reversals].sum()) - 2 * np.pi) > np.pi * reversals.sum() + 1:
        return points.mean(axis=0)
    return None


def distances_to(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How far each of points (m, 2) lies from the outline."""
    edge_x, edge_y = np.ascontiguousarray((_following(polygon) - polygon).T)
    x, y = points[:, :1] - polygon[:, 0], points[:, 1:] - polygon[:, 1]
    along = ((x * edge_x + y * edge_y) / np.maximum(edge_x**2 + edge_y**2, 1e-24)).clip(0, 1)
    return np.sqrt((np.square(x - along * edge_x) + np.square(y - along * edge_y)).min(axis=1))


def mean_distance(one: np.ndarray, other: np.ndarray, samples: int = 64) -> float:
    """The mean distance from each outline to the other."""
    there, back = distances_to(other, resample(one, samples)), distances_to(one, resample(other, samples))
    return float(there.mean() + back.mean()) / 2


def triangulate(points: np.ndarray) -> np.ndarray:
    """The n − 2 triangles that fill an outline with positive area, as indices of its points."""
    import shapely

    if (polygon := shapely.Polygon(points)).is_valid:
        corners = shapely.get_coordinates(shapely.constrained_delaunay_triangles(polygon)).reshape(-1, 4, 2)
        triangles = (corners[:, :3, None] == points).all(axis=3).argmax(axis=2)
        if len(triangles) == len(points) - 2:
            return triangles if _cross(corners[:, :3], corners[:, 1:]).sum() > 0 else triangles[:, ::-1]
    # The outline touches itself. Triangles that share its first point overlap, but still close a surface.
    return np.arange(1, len(points) - 1)[:, None] * [0, 1, 1] + [0, 0, 1]
