"""The primitives of the adaptive spline: what each takes and returns.

They work on square *windows* of cells, indexed ``[y, x]``, whose side is a multiple of ROW_MULTIPLE.
Points and lengths are in cells.
"""

from typing import Any, NamedTuple

import numpy as np

from .device import Device
from .layout import Array

EDGE_REACH = 4  # the distance to a zero crossing is cut off here
SEGMENT_SAMPLES = 8  # at which a segment meets the image
MOVED_SAMPLES = 4 * SEGMENT_SAMPLES  # a control point moves four segments ...
NEIGHBOURS = 7  # ... which depend on this many points
SHORTEST_SIDE = 2.0  # of the control polygon
ANCHOR_CLEARANCE = 0.5
ICM_SWEEPS = 32  # at most, for each length of step


class Splines(NamedTuple):
    """A batch of closed splines with positive signed area."""

    points: Array  # (b, most, 2): x and y of the control points
    counts: Array  # int32 (b,): how many of them are in use; at least NEIGHBOURS
    index: Array  # int32 (b,): the map of image energy that each lies on
    fences: Array  # (b, 6): x and y of its anchor, then the least x and y, then the greatest
    streams: Array  # int32 (b,): names its random numbers


class Schedule(NamedTuple):
    """Simulated annealing, and iterated conditional modes after it."""

    sweeps: int  # of annealing; may be 0
    heat: float  # c of the cooling law
    reach: float  # the longest move that annealing proposes
    step: float  # the first step of ICM; each later one is a quarter of the one before
    steps: int  # how many lengths of step ICM takes; may be 0


class Annealing(Device):
    @property
    def _annealing(self) -> Any:
        return self.loops("annealing")

    def edge_features(self, planes: Array, index: Array, edges: Array) -> Array:
        """The first and second derivative across edges.

        planes  (n, 6, side, side): G; Gx, Gy; Gxx, Gxy, Gyy
        index   int32 (b,): the planes of each item
        edges   (b, 4): x and y of an anchor, the polarity, and a positive level

        Returns (b, 2, side, side). Plane 0 is |∇G|² / level², times clip(½ + polarity × cos θ, 0, 1) unless
        the polarity is 0; θ is the angle between the gradient and the way to the anchor. Plane 1 is
        (Gww + ½ Gvv) / level, where w runs along the gradient and v across it; 0 where there is none.
        """
        features = self.xp.empty((len(index), 2, *planes.shape[2:]), np.float32)
        self._annealing.edge_features(planes, index, edges, features)
        return features

    def image_energy(
        self, features: Array, gradient: float, distance: float, faint: float, strong: float
    ) -> Array:
        """Maps (b, side, side) of −gradient × min(plane 0, strong) + distance × D², from `edge_features`.

        D is the distance to the nearest zero crossing of plane 1, up to EDGE_REACH. A crossing lies between
        two neighbours in a row or column, where the line through their values meets 0. It counts if
        the mean of their plane 0 is at least `faint`.
        """
        maps = self.xp.empty((len(features), *features.shape[2:]), np.float32)
        self._annealing.image_energy(features, gradient, distance, faint, strong, maps)
        return maps

    def anneal(
        self, maps: Array, splines: Splines, basis: Array, stiffness: Array, schedule: Schedule
    ) -> tuple[Array, Array]:
        """Lower each spline's energy by moving its control points along their normals, one after another.

        basis      (2, NEIGHBOURS, MOVED_SAMPLES): the weight of points i − 3 to i + 3 in the position, then
                   the tangent, at the samples of segments i − 2 to i + 1
        stiffness  (NEIGHBOURS,): their weights in the internal energy; see `quintic.stiffness`

        The image energy of a segment is the mean over its samples of |tangent| × the map, read bilinearly.

        Sweep k of annealing, from 1, has the temperature T = heat / log(1 + k). It proposes a move of
        reach × u |u| with u uniform in (−1, 1), and takes it if exp(−ΔE / T) is above a uniform number.
        The two numbers are the halves of a hash of the stream and the count of proposals so far.
        A sweep of ICM gives each point the best of the moves 0, ±step and ±2 steps. A step is used until
        no point moves, or ICM_SWEEPS times.

        No move leaves the fence or shrinks a side of the control polygon to under SHORTEST_SIDE. While
        annealing, a side that has the anchor on its inner side, ANCHOR_CLEARANCE away, keeps it there.

        Returns the points (b, most, 2) and each spline's energy (b,).
        """
        energies, moved = self.xp.empty(len(splines.points), np.float32), splines.points.copy()
        self._annealing.anneal(maps, *splines[1:], basis, stiffness, *schedule, energies, moved)
        return moved, energies
