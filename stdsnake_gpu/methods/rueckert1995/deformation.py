"""The deformation and resampling processes of section 2.2, for a batch of splines."""

import math
from dataclasses import dataclass

import numpy as np

from ...backends.annealing import MOVED_SAMPLES, NEIGHBOURS, SEGMENT_SAMPLES, SHORTEST_SIDE, Schedule, Splines
from ...backends.layout import Array
from ...geometry import polygons, quintic
from .settings import MAX_CONTROL_POINTS, Settings
from .windows import Windows

SHORTEST_SPLIT = 2.5 * SHORTEST_SIDE  # curvature does not subdivide a shorter segment
ROUND_POINTS = 16  # with these, no segment of a round object is near the sharpest turn
ICM = Schedule(sweeps=0, heat=0.0, reach=0.0, step=0.5, steps=4)


def _basis() -> np.ndarray:
    tau = (np.arange(SEGMENT_SAMPLES) + 0.5) / SEGMENT_SAMPLES
    table = np.zeros((2, NEIGHBOURS, 4, SEGMENT_SAMPLES))
    for order, segment in np.ndindex(2, 4):
        table[order, segment : segment + 4, segment] = quintic.weights(tau, order).T
    return table.reshape(2, NEIGHBOURS, MOVED_SAMPLES)


BASIS = _basis()


def random_states(random_seed: int, names: list[tuple[int, ...]], restarts: int) -> np.ndarray:
    """Generator states (len(names), restarts). They depend on an item's name, never on its batch."""
    seeds = [np.random.SeedSequence([random_seed % 2**64, *name]) for name in names]
    return np.array([seed.generate_state(restarts) for seed in seeds]).view(np.int32)


@dataclass(frozen=True)
class Deformer:
    """Minimises equation 13 on a batch of maps. Points are in the cells of each map's window."""

    windows: Windows
    which: np.ndarray  # (b,): the window of each map
    maps: Array
    anchors: np.ndarray  # (b, 2): a point inside each object
    settings: Settings

    def anneal(
        self, starts: np.ndarray, rng_states: np.ndarray, reach: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Anneal splines (b, n, 2) once for each of their rng_states (b, restarts), and quench them with ICM.

        Returns points (b, restarts, n, 2) and energies (b, restarts).
        """
        items = np.repeat(np.arange(len(rng_states)), rng_states.shape[1])
        schedule = Schedule(self.settings.sweeps, self.settings.heat, reach, step=0.5, steps=1)
        counts = np.full(len(items), starts.shape[1])
        points, energies = self.relax(
            items, starts[items], counts, rng_states.ravel(), schedule, self.settings.slack
        )
        return points.reshape(*rng_states.shape, -1, 2), energies.reshape(rng_states.shape)

    def adapt(self, splines: list[np.ndarray]) -> list[list[np.ndarray]]:
        """Subdivide and run ICM in turn, until no segment needs it. Returns every stage of each spline."""
        stages = [[points] for points in splines]
        waiting = {item: subdivide(points, self.settings) for item, points in enumerate(splines)}
        while waiting:
            items, counts = np.array(list(waiting)), np.array([len(points) for points in waiting.values()])
            padded = np.zeros((len(items), counts.max(), 2))
            padded[np.arange(counts.max()) < counts[:, None]] = np.concatenate(list(waiting.values()))
            moved, waiting = self.relax(items, padded, counts, np.zeros(len(items)), ICM)[0], {}
            for item, points, count in zip(items.tolist(), moved, counts, strict=True):
                stages[item].append(points[:count])
                if len(finer := subdivide(points[:count], self.settings)) > count:
                    waiting[item] = finer
        return stages

    def relax(
        self, items: np.ndarray, points: np.ndarray, counts: np.ndarray, rng_states: np.ndarray,
        schedule: Schedule, share: float = 1.0,
    ) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
        """`Backend.anneal` from and to the host, on maps `items`, with a share of the internal energy."""
        backend, bounds = self.windows.backend, self.windows.bounds[self.which[items]]
        put, fences = backend.asarray, np.column_stack([self.anchors[items], bounds])
        points = points.clip(bounds[:, None, :2], bounds[:, None, 2:])
        splines = Splines(
            put(points), put(counts, np.int32), put(items, np.int32), put(fences), put(rng_states, np.int32)
        )
        stiffness = put(share * quintic.stiffness(self.settings.elasticity, self.settings.bending))
        moved, energies = backend.anneal(self.maps, splines, put(BASIS), stiffness, schedule)
        return backend.to_numpy(moved).astype(float), backend.to_numpy(energies)


def subdivide(points: np.ndarray, settings: Settings) -> np.ndarray:
    """Add a control point to every segment that is too long or too curved."""
    lengths, turning_angles = quintic.lengths_and_turns(points)
    curved = (turning_angles > settings.sharpest_turn) & (lengths > SHORTEST_SPLIT)
    segments = np.flatnonzero((lengths > settings.longest_segment) | curved)
    return quintic.subdivided(points, segments[: MAX_CONTROL_POINTS - len(points)])


def respaced(points: np.ndarray, settings: Settings) -> np.ndarray:
    """Even control points on the same curve, the first to the right of its middle.

    Moves along normals cannot undo the uneven spacing that annealing leaves, and the result depends on it.
    """
    curve = polygons.resample(quintic.outline(points), 512)
    first = abs(np.angle((curve - curve.mean(axis=0)) @ np.array([1, 1j]))).argmin()
    quarter = polygons.perimeter(curve) / 4
    for_length = math.ceil(quarter / (0.75 * settings.longest_segment))
    for_turn = min(ROUND_POINTS // 4, int(quarter / (SHORTEST_SPLIT / 2)))
    count = max(4 * for_length, 4 * for_turn, settings.first_points)
    return polygons.resample(np.roll(curve, -first, axis=0), min(count, MAX_CONTROL_POINTS))
