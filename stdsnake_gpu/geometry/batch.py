"""Areas, diameters and wall thicknesses of many outlines at once. Points are complex numbers, x + iy."""

from collections.abc import Sequence

import numpy as np

from . import polygons

SPARSE_POINTS, DENSE_POINTS = 48, 192  # an outline with few corners gets points along its edges
FINE_STEPS = np.linspace(-1, 1, 6)[1:-1]  # between the neighbours of the best coarse direction
OVERLAP_RAYS = 128
CHAIN_SPAN = 6
AT_ONCE = 256  # outlines, whose points then stay in the processor's cache
LEAST_GAP_PX = 1e-6  # more than arithmetic can be off by
FULL_CIRCLE = 2 * np.pi


class Outlines:
    """Closed outlines with any numbers of points, scaled and laid end to end in one array."""

    def __init__(self, contours: Sequence[np.ndarray], scale: tuple[float, float]) -> None:
        contours = [points if len(points) >= SPARSE_POINTS else _subdivided(points) for points in contours]
        self.counts = np.array([len(points) for points in contours])
        self.starts = self.counts.cumsum() - self.counts
        self.outline_of = np.repeat(np.arange(len(contours)), self.counts)  # for each point
        points = np.concatenate(contours, dtype=float).view(complex)[:, 0]
        points.real *= scale[0]
        points.imag *= scale[1]

        after = self.following(points)
        triangles = _cross(points, after)
        doubled = self.sums(triangles)
        self.area = np.abs(doubled) / 2
        self.perimeter = self.sums(np.abs(after - points))
        weighted, mean = self.sums((points + after) * triangles), self.sums(points) / self.counts
        self.centroid = np.divide(weighted, 3 * doubled, out=mean, where=self.area > 1e-12)
        if (doubled < 0).any():
            places, mirror = np.arange(len(points)), 2 * self.starts + self.counts - 1
            points = points[np.where(doubled[self.outline_of] < 0, mirror[self.outline_of] - places, places)]
        self.points = points

    def following(self, values: np.ndarray) -> np.ndarray:
        after = np.roll(values, -1)
        after[self.starts + self.counts - 1] = values[self.starts]
        return after

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts)

    def extremes(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest, on each outline, of a value at each point."""
        return np.minimum.reduceat(values, self.starts), np.maximum.reduceat(values, self.starts)


class RadialView:
    """Outlines as they are seen from one centre each. From outside an outline, every length is NaN.

    Nearly every outline can be seen whole from its centroid. The angles of its points then rise,
    and one search finds the edge that each ray meets. The few others are taken one at a time.
    """

    def __init__(self, outlines: Outlines, centres: np.ndarray) -> None:
        self.outlines, self.centres = outlines, centres
        outline_of = outlines.outline_of
        self.offsets = outlines.points - centres[outline_of]
        self.angles = np.angle(self.offsets)
        sweeps = outlines.following(self.angles) - self.angles
        sweeps -= FULL_CIRCLE * np.rint(sweeps / FULL_CIRCLE)
        self.inside = outlines.sums(sweeps) > np.pi
        self.starlike = self.inside & (outlines.extremes(sweeps)[0] > 1e-9)
        self._first = self.angles[outlines.starts]
        # Each outline's angles are lifted above those of the one before, so that one search serves all.
        self._sorted = self._from_start(outline_of, self.angles) * self.starlike[outline_of] + 8 * outline_of
        self._edges = outlines.following(self.offsets) - self.offsets
        self._heights = _cross(self.offsets, self._edges)

    def _from_start(self, rows: np.ndarray, angles: np.ndarray) -> np.ndarray:
        turned = angles - self._first[rows]
        return turned - FULL_CIRCLE * np.floor(turned / FULL_CIRCLE)

    def ray_lengths(self, rows: np.ndarray, angles: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """How far rays run to their last crossing: `rows` rise, and `rays` are exp(i angles)."""
        edge = np.searchsorted(self._sorted, self._from_start(rows, angles) + 8 * rows, "right") - 1
        lengths = self._heights[edge] / np.maximum(_cross(rays, self._edges[edge]), 1e-12)
        for row in np.flatnonzero(~self.starlike).tolist():
            part = slice(*np.searchsorted(rows, [row, row + 1]))
            lengths[part] = self._lengths_of_one(row, angles[part]) if self.inside[row] else np.nan
        return lengths

    def _lengths_of_one(self, row: int, angles: np.ndarray) -> np.ndarray:
        start = self.outlines.starts[row]
        polygon = self.offsets[start : start + self.outlines.counts[row], None].view(float)
        chunks = np.array_split(angles, 1 + len(angles) * len(polygon) // (1 << 18))
        return np.concatenate([polygons.ray_lengths(polygon, np.zeros(2), chunk)[1] for chunk in chunks])

    def ray_lengths_at(self, angles: np.ndarray) -> np.ndarray:
        """`ray_lengths` for angles (n_outlines, k), or for the same k angles on every outline."""
        shape = len(self.centres), angles.shape[-1]
        flat = (np.broadcast_to(part, shape).ravel() for part in (angles, np.exp(1j * angles)))
        return self.ray_lengths(np.repeat(np.arange(shape[0]), shape[1]), *flat).reshape(shape)

    def spokes(self) -> tuple[np.ndarray, np.ndarray]:
        """The ray through each point, and its length."""
        radii = np.abs(self.offsets)
        rays = self.offsets * (1 / np.maximum(radii, 1e-12))
        hidden = ~self.starlike[self.outlines.outline_of]
        radii[hidden] = self.ray_lengths(self.outlines.outline_of[hidden], self.angles[hidden], rays[hidden])
        return rays, radii


def radii_about(contours: Sequence[np.ndarray], centres: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """(n_contours, n_angles): how far rays run to their last crossing, from one centre or one each."""
    origins = np.broadcast_to(centres @ np.array([1, 1j]), len(contours))
    parts = (slice(first, first + AT_ONCE) for first in range(0, len(contours), AT_ONCE))
    views = (RadialView(Outlines(contours[part], (1, 1)), origins[part]) for part in parts)
    return np.concatenate([view.ray_lengths_at(angles) for view in views])


def diameters(view: RadialView) -> tuple[np.ndarray, np.ndarray]:
    """The shortest and the longest chord through each centre.

    The longest runs through a corner. The shortest may pass between two, so it is sought there too.
    """
    outlines, (rays, radii) = view.outlines, view.spokes()
    chords = radii + view.ray_lengths(outlines.outline_of, view.angles + np.pi, -rays)
    shortest, longest = outlines.extremes(chords)
    places = np.flatnonzero(chords == shortest[outlines.outline_of])
    best = np.zeros_like(outlines.starts)
    best[outlines.outline_of[places]] = places
    gap = outlines.perimeter / outlines.counts / np.maximum(shortest / 2, 1e-12)
    fine = np.nan_to_num(view.angles[best, None] + np.minimum(gap, 0.5)[:, None] * FINE_STEPS)
    both = view.ray_lengths_at(np.hstack([fine, fine + np.pi])).reshape(len(fine), 2, -1)
    return np.minimum(shortest, both.sum(axis=1).min(axis=1)), longest


def thicknesses(inner: RadialView, outer: Outlines) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest distance out to another outline, on rays through the corners of both."""
    return _gaps(inner, RadialView(outer, inner.centres))


def _gaps(inner: RadialView, around: RadialView) -> tuple[np.ndarray, np.ndarray]:
    found = []
    for view, other, sign in (inner, around, 1), (around, inner, -1):
        rays, radii = view.spokes()
        walls = sign * (other.ray_lengths(view.outlines.outline_of, view.angles, rays) - radii)
        found.append(view.outlines.extremes(np.maximum(walls, 0)))
    return np.min(found, axis=0)[0], np.max(found, axis=0)[1]


def plainly_nested(inner: Sequence[np.ndarray], outer: Sequence[np.ndarray]) -> np.ndarray:
    """Whether both of each pair are seen whole from the inner one's centroid, with a gap all round."""
    inside, outside = Outlines(inner, (1, 1)), Outlines(outer, (1, 1))
    view, around = RadialView(inside, inside.centroid), RadialView(outside, inside.centroid)
    return view.starlike & around.starlike & (_gaps(view, around)[0] > LEAST_GAP_PX)


def perimeters(outlines: Outlines, scale: tuple[float, float]) -> np.ndarray:
    """A chain of whole pixels, as echoPlaque stores, zigzags by 5 %. Its chords of a few steps do not."""
    steps = outlines.following(outlines.points) - outlines.points
    across = np.maximum(np.abs(steps.real) / scale[0], np.abs(steps.imag) / scale[1])
    lengths = outlines.perimeter.copy()
    for row in np.flatnonzero(outlines.extremes(np.abs(across - 1))[1] < 1e-9).tolist():
        chain = outlines.points[outlines.starts[row] :][: outlines.counts[row]]
        span = int(np.clip(len(chain) // 20, 1, CHAIN_SPAN))
        lengths[row] = np.abs(np.roll(chain, span) - chain).sum() / span
    return lengths


def area_beyond(one: Outlines, other: Outlines) -> np.ndarray:
    """The area inside each outline and outside the other's, whichever way the two overlap."""
    centres = np.where(one.area < other.area, one.centroid, other.centroid)
    angles = (np.arange(OVERLAP_RAYS) + 0.5) * (FULL_CIRCLE / OVERLAP_RAYS)
    ours, theirs = (RadialView(outlines, centres).ray_lengths_at(angles) ** 2 for outlines in (one, other))
    beyond, short = (np.maximum(gap, 0).mean(axis=1) * np.pi for gap in (ours - theirs, theirs - ours))
    # Rays measure only the smaller of the two parts, so nested outlines give an exact result.
    return np.where(beyond < short, beyond, np.maximum(one.area - other.area + short, 0))


def _subdivided(points: np.ndarray) -> np.ndarray:
    steps = np.linspace(0, 1, -(-DENSE_POINTS // len(points)), endpoint=False)[:, None]
    return (points[:, None] + steps * (np.roll(points, -1, axis=0) - points)[:, None]).reshape(-1, 2)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a.real * b.imag - a.imag * b.real


def line_crossings(
    rings: Sequence[np.ndarray], start: tuple[float, float], end: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Each crossing of the rings with a line: its ring's index, and its share of `start` to `end`."""
    origin, stops = complex(*start), np.cumsum([len(ring) for ring in rings])
    points = (np.concatenate(rings, dtype=float).view(complex)[:, 0] - origin) / (complex(*end) - origin)
    following = np.arange(1, len(points) + 1)
    following[stops - 1] = np.append(0, stops[:-1])
    is_left = points.imag < 0
    edges = np.flatnonzero(is_left != is_left[following])
    one, other = points[edges], points[following[edges]]
    shares = one.real + (other - one).real * one.imag / (one - other).imag
    return np.searchsorted(stops, edges, "right"), shares
