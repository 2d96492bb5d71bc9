"""Finds the endocardium and the epicardium near where they are expected, on many frames at once.

Grey values are scaled on each frame so that the wall is 0 and blood is 1. So blood may be dark too.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...backends.layout import COST_UNIT
from ...engine.frame_source import FrameSource
from ...engine.job import Tracings
from ...engine.rays import sampled, samples_for
from ...geometry import polygons
from .sections import DIRECTIONS, LEAST_RADIUS_PX, N_RAYS, Rings, convex, radii_of, smoothed

RADIUS_STEPS = 40  # the largest traced cavity's radius is this many steps along a ray
ENDO_REACH, EPI_REACH, PROFILE = 18, 14, 7  # steps to each side
BLOOD_SHARE = 0.35  # a pixel that is this far from the wall's grey to the blood's belongs to the cavity
MUSCLE_SHARE = 0.45  # and one that is further is no muscle
LUNG_SHARES = 0.1, 0.2  # the least and the most by which lung must be darker than the wall
LEAST_CONTRAST = 0.7  # of the expected one; a cavity that has closed must not make blood of its wall
ENDO_HARMONICS, EPI_HARMONICS = 4.5, 4.5


class Greys(NamedTuple):
    """For each frame."""

    wall: np.ndarray
    contrast: np.ndarray  # blood less wall

    def scaled(self, grey: np.ndarray) -> np.ndarray:
        """Samples (n, steps, rays), with the wall at 0 and blood at 1."""
        return (grey - self.wall[:, None, None]) / self.contrast[:, None, None]

    def of(self, rows: np.ndarray) -> "Greys":
        return Greys(self.wall[rows], self.contrast[rows])


class Borders:
    """`frames` are numbers (n,), and rings and radii have a row for each."""

    def __init__(self, source: FrameSource, radius_px: float, polarity: float = 1.0) -> None:
        self.source, self.step_px, self.polarity = source, radius_px / RADIUS_STEPS, polarity

    @classmethod
    def of_tracings(cls, source: FrameSource, endo: Tracings) -> Self:
        """With steps to suit the cavity's size, and its largest tracing telling whether blood is bright."""
        frame = max(endo, key=lambda frame: polygons.area(endo[frame]))
        centre = polygons.centroid(endo[frame])[None]
        ring = Rings(centre, radii_of([endo[frame]], centre))
        radius = float(ring.radii.mean())
        greys = cls(source, radius).greys(np.array([frame]), ring, ring.radii / 4)
        return cls(source, radius, 1.0 if greys.contrast[0] >= 0 else -1.0)

    def _sample(self, frames: np.ndarray, rings: Rings, steps: range, lengths: np.ndarray) -> np.ndarray:
        """(n, steps, rays), from the rings outwards. `lengths` are those of a step on each ray."""
        moves = np.broadcast_to(lengths, rings.radii.shape)[..., None] * DIRECTIONS
        rays = np.concatenate([rings.points, moves], axis=2).transpose(0, 2, 1)
        rays = self.source.backend.asarray(rays, np.float32)
        samples = samples_for(self.step_px, 2 * np.pi * RADIUS_STEPS * self.step_px / N_RAYS)
        return self.polarity * sampled(self.source, frames, rays, steps, samples)

    def _scaled(self, frames: np.ndarray, rings: Rings, reach: int, greys: Greys) -> np.ndarray:
        return greys.scaled(self._sample(frames, rings, range(-reach, reach + 1), np.array(self.step_px)))

    def _cheapest(self, costs: np.ndarray, stiffness: float) -> np.ndarray:
        """The closed path through costs (n, steps, rays), in pixels from their middle step."""
        backend = self.source.backend
        whole = ((costs - costs.min(axis=1, keepdims=True)) * COST_UNIT).clip(0, 30_000)
        path = backend.to_numpy(backend.closed_path(backend.asarray(whole, np.int16), stiffness))
        return (path - costs.shape[1] // 2) * self.step_px

    def _inside(self, frames: np.ndarray, endo: Rings) -> np.ndarray:
        return self._sample(frames, endo, range(-8, -2), endo.radii / 10).reshape(len(frames), -1)

    def blood(self, frames: np.ndarray, endo: Rings) -> np.ndarray:
        return np.quantile(self._inside(frames, endo), 0.7, axis=1)

    def greys(self, frames: np.ndarray, endo: Rings, thickness: np.ndarray) -> Greys:
        wall = np.quantile(self._sample(frames, endo, range(3, 9), thickness / 10).mean(axis=1), 0.4, axis=1)
        return Greys(wall, self.blood(frames, endo) - wall)

    def adapted(self, frames: np.ndarray, endo: Rings, expected: Greys) -> Greys:
        """Blood brightens and dims from frame to frame, far more than the wall does."""
        contrast = self.blood(frames, endo) - expected.wall
        return Greys(expected.wall, np.maximum(contrast, LEAST_CONTRAST * expected.contrast))

    def walled(self, frames: np.ndarray, endo: Rings, thickness: np.ndarray, greys: Greys) -> np.ndarray:
        """The share of each cavity's rim that has muscle behind it, and neither blood nor lung."""
        scaled = greys.scaled(self._sample(frames, endo, range(2, 14), thickness / 10))
        layers = sliding_window_view(scaled, 6, axis=1)  # each half as thick as the wall
        lung = -np.abs(greys.wall / greys.contrast / 2).clip(*LUNG_SHARES)  # half way down to no signal
        is_muscle = (layers.max(axis=3) < MUSCLE_SHARE) & (layers.mean(axis=3) > lung[:, None, None])
        return is_muscle.any(axis=1).mean(axis=1)

    def pool(self, frames: np.ndarray, expected: Rings, thickness: np.ndarray, greys: Greys) -> Rings:
        """The smooth, convex outline of the blood pool, seen from its middle."""
        scaled = self._scaled(frames, expected, ENDO_REACH, greys)
        offsets = np.arange(-ENDO_REACH, ENDO_REACH + 1, dtype=np.float32)[:, None]
        is_blood = (2 * (scaled / BLOOD_SHARE - 1)).clip(-1, 1)
        # What is bright beyond the middle of the wall is fat, or the other ventricle.
        beyond = offsets * self.step_px > thickness[:, None] / 2
        is_blood = np.where(beyond, np.minimum(is_blood, 0), is_blood)
        costs = (
            is_blood / 2
            - is_blood.cumsum(axis=1)
            + 8 * np.gradient((scaled / (2 * BLOOD_SHARE)).clip(0, 1), axis=1)
        )
        # Where the cavity opens into the outflow tract or the atrium, the outline follows its neighbours.
        costs *= ((MUSCLE_SHARE + 0.1 - scaled[:, ENDO_REACH // 2 :].min(axis=1)) / 0.2).clip(0, 1)[:, None]
        costs *= np.ptp(scaled, axis=(1, 2), keepdims=True) > 0  # on a blank frame, it stays
        costs += 0.01 * offsets**2 + 50 * (expected.radii[:, None] + offsets * self.step_px < 0)
        radii = np.maximum(expected.radii + self._cheapest(costs, 0.5), LEAST_RADIUS_PX)
        return Rings(expected.centres, smoothed(convex(radii), ENDO_HARMONICS)).recentred()

    def profiles(self, frames: np.ndarray, epi: Rings, greys: Greys) -> np.ndarray:
        """How the epicardium looks on each ray: (n, 2 × PROFILE + 1, rays)."""
        return _compressed(self._scaled(frames, epi, PROFILE, greys))

    def epicardium(
        self, frames: np.ndarray, expected: Rings, profiles: np.ndarray, greys: Greys, pull: float
    ) -> np.ndarray:
        """The radii at which the frames look most like the `profiles`. `pull` holds them to the expected."""
        scaled = _compressed(self._scaled(frames, expected, EPI_REACH + PROFILE, greys))
        windows = sliding_window_view(scaled, 2 * PROFILE + 1, axis=1)
        weights = np.hanning(2 * PROFILE + 3)[1:-1].astype(np.float32)
        unlike = np.square(windows - profiles.transpose(0, 2, 1)[:, None]) @ (weights / weights.sum())
        offsets = np.arange(-EPI_REACH, EPI_REACH + 1)[:, None]
        costs = 30 * np.sqrt(unlike + 0.002) + pull * offsets**2
        return smoothed(expected.radii + self._cheapest(costs, 1.0), EPI_HARMONICS)


def _compressed(scaled: np.ndarray) -> np.ndarray:
    """The faint step from the wall to lung or liver must count beside the bright one to fat."""
    return (scaled / (1 + 1.5 * np.abs(scaled))).astype(np.float32)
