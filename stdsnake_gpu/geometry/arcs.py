"""Arcs round the catheter, such as those of calcium, or those in which the EEM is hidden.

Angles are true ones, whatever the pixels' shape. They start at +x and turn towards +y, which is clockwise on
a screen. Distances from the catheter count in a pixel's shorter side.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

SPOKE_DEG = 6  # the most between two points along an arc; a model's rays are a little closer


class Arc(NamedTuple):
    """Its distances are evenly spread from its start to its end. A single one holds all along."""

    start: float
    width: float  # it may run on past 360
    radii: tuple[float, ...] = ()  # of calcium's face, a cap's far side, a strut, or the outer wall
    back: tuple[float, ...] = ()  # of calcium's far side, which only OCT shows


ALL_ROUND = Arc(0, 360)


class Spokes:
    """Rays through each of many arcs, from its start to its end, laid end to end in one array."""

    def __init__(self, arcs: Sequence[Arc]) -> None:
        starts, widths = np.array([arc[:2] for arc in arcs], float).reshape(-1, 2).T
        self.widths = widths.clip(0, 360)
        counts = np.maximum(np.ceil(self.widths / SPOKE_DEG), 1).astype(int) + 1
        self.firsts = counts.cumsum() - counts
        self.arc_of = np.repeat(np.arange(len(arcs)), counts)
        self.shares = (np.arange(counts.sum()) - self.firsts[self.arc_of]) / (counts - 1)[self.arc_of]
        self.degrees = starts[self.arc_of] + self.shares * self.widths[self.arc_of]

    def along(self, values: Sequence[Sequence[float]]) -> np.ndarray:
        """Each arc's evenly spread values on its spokes, and NaN on those of an arc that has none."""
        values = [of_arc or (np.nan,) for of_arc in values]
        lengths = np.array(list(map(len, values)), int)
        places = (lengths.cumsum() - lengths)[self.arc_of] + self.shares * (lengths - 1)[self.arc_of]
        flat = np.fromiter(chain.from_iterable(values), float)
        low, high = flat[places.astype(int)], flat[np.ceil(places).astype(int)]
        return low + (high - low) * (places % 1)

    def offsets(self, radii: Sequence[Sequence[float]]) -> np.ndarray:
        """The points at each arc's radii, as x + iy from the catheter."""
        return self.along(radii) * np.exp(1j * np.radians(self.degrees))

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, self.firsts)[1:]


def arcs_of(marked: np.ndarray, least_deg: float = 0) -> list[list[Arc]]:
    """Each frame's unbroken runs of marked rays, from (n_frames, n_rays). A ray stands for its sector."""
    n_rays = marked.shape[1]
    # Frames with none share one list, and so do those with a whole ring. Each new list would bring the
    # next garbage collection nearer.
    none, ring = list[Arc](), [ALL_ROUND]
    found = [ring if is_whole else none for is_whole in np.asarray(marked.all(axis=1)).tolist()]
    frames, rays = np.divmod(np.flatnonzero(marked != np.roll(marked, 1, axis=1)), n_rays)
    # A run ends at its frame's next change, which for one that passes ray 0 is the frame's first.
    is_last = np.diff(frames, append=len(marked)) > 0
    following = np.where(is_last, np.searchsorted(frames, frames), np.arange(1, len(frames) + 1))
    starts = marked[frames, rays]
    in_rays = np.array([rays - 0.5, (rays[following] - rays) % n_rays])[:, starts]
    degrees = np.floor(in_rays * 360 / n_rays + 0.5).astype(int) % 360
    for frame, start, width in zip(frames[starts].tolist(), *degrees.tolist(), strict=True):
        if width >= least_deg:
            found[frame] = [*found[frame], Arc(start, width)]
    return found


def widest(arcs: Iterable[Arc]) -> float:
    """In degrees, and 0 if there is none."""
    return max((arc.width for arc in arcs), default=0)


def overlap(one: Arc, other: Arc) -> bool:
    return (other.start - one.start) % 360 < one.width or (one.start - other.start) % 360 < other.width


def in_arcs(offsets: np.ndarray, arcs: Iterable[Arc]) -> np.ndarray:
    """Whether each of the points (n, 2), given from the catheter in square units, lies in an arc."""
    angles, inside = np.degrees(np.arctan2(offsets[:, 1], offsets[:, 0])), np.zeros(len(offsets), bool)
    for arc in arcs:
        inside |= (angles - arc.start) % 360 <= arc.width
    return inside
