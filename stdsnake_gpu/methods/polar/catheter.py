"""Finds the catheter: the one sharp circle inside the vessel that stays put along a pullback."""

import math

import numpy as np

from ...backends import Backend
from ...backends.layout import Array
from ...engine.frame_source import FrameSource
from ...engine.job import Catheter, Tracings, thinned
from ...engine.rays import RAW_TONE, angles_of, fans
from ...geometry import polygons

SAMPLED_FRAMES, SAMPLED_KEYS = 12, 4
GRID = 20  # candidate centres along the vessel's radius
RAYS = 32
FINALISTS = 3
# Of the vessel's radius. Smaller circles are burned-in ticks, and larger ones the vessel itself.
SMALLEST, LARGEST = 0.1, 0.8
LEAST_RADIUS_PX = 4  # noise makes smaller circles
LEAST_SCORE = 0.9  # catheters in real frames score over 1, and chance circles under 0.8
LEAST_CONTRAST = 0.08  # of the spread of grey values in the vessel


def find_catheter(source: FrameSource, keys: Tracings) -> Catheter | None:
    """The catheter inside all tracings of a vessel.

    If none shows, this is the middle of the area that they share, with no radius; if they share none, None.
    """
    if (middle := polygons.deepest_point(list(keys.values()))) is None:
        return None
    tracings = [polygons.resample(tracing, 64) for tracing in keys.values()]
    vessel = math.sqrt(np.median([polygons.area(tracing) for tracing in tracings]) / math.pi)
    low, high = polygons.shared_bounds(tracings)
    spacing = max(vessel, (high - low).max() / 4) / GRID
    grid = _grid((low + high) / 2, spacing, max(0, int((high - low).max() / 2 / spacing)))
    shared = np.vstack([polygons.inside_all(tracings, grid), middle])

    traced = thinned(keys, SAMPLED_KEYS)
    frames, places = source.fetch(
        np.array([*np.linspace(0, source.count - 1, SAMPLED_FRAMES).round(), *traced], int)
    )
    frames = frames.take(places, axis=0)
    search = _Search(source.backend, frames.mean(axis=0, dtype=np.float32)[None], middle, vessel)
    for catheter in search.finalists(shared, spacing):
        if surrounds(keys, catheter) and search.stays_put(frames, catheter):
            return catheter._replace(radius=min(catheter.radius, room_around(catheter, keys)))
    return Catheter(*middle.tolist())


def surrounds(keys: Tracings, catheter: Catheter) -> bool:
    """Whether the catheter's centre is inside every tracing."""
    return all(polygons.contains(tracing, catheter.centre[None])[0] for tracing in keys.values())


def room_around(catheter: Catheter, keys: Tracings) -> float:
    """The radius beyond which the catheter would cover most of a tracing."""
    centre, angles = catheter.centre, angles_of(RAYS)
    return float(min(np.median(polygons.ray_lengths(t, centre, angles)[1]) for t in keys.values()))


def _grid(middle: np.ndarray, spacing: float, half: int) -> np.ndarray:
    return middle + spacing * np.mgrid[-half : half + 1, -half : half + 1].reshape(2, -1).T


def _contrast(grey: np.ndarray) -> np.ndarray:
    """At each inner step of (..., steps, RAYS), the change of grey outwards that three rays in four reach."""
    slopes = np.sort(grey[..., 2:, :] - grey[..., :-2, :], axis=-1)
    return np.maximum(slopes[..., RAYS // 4], -slopes[..., -1 - RAYS // 4])


class _Search:
    """Looks for circles in the mean of some frames, where blood and tissue have blurred away."""

    def __init__(self, backend: Backend, mean_frame: Array, middle: np.ndarray, vessel_px: float) -> None:
        self.backend, self.mean_frame, self.vessel_px = backend, mean_frame, vessel_px
        self.finest_px = max(vessel_px / 64, 0.5)
        around = self._grey(mean_frame, np.zeros(1), middle[None], vessel_px / 16, range(20))
        self.faint = LEAST_CONTRAST * float(around.std(dtype=float)) or 1.0  # in grey values

    def finalists(self, centres: np.ndarray, spacing: float) -> list[Catheter]:
        """The best few circles that lie apart, refined, best first."""
        scores, radii = self._best_circles(centres, 0, math.inf, max(spacing, self.finest_px))
        found = []
        for _ in range(FINALISTS):
            best = scores.argmax()
            found.append(self._refined(centres[best], radii[best], spacing))
            scores[np.hypot(*(centres - centres[best]).T) < 3 * spacing] = -np.inf
        return [catheter for score, catheter in sorted(found, reverse=True) if score > LEAST_SCORE]

    def stays_put(self, frames: Array, catheter: Catheter) -> bool:
        """Whether the circle shows in nearly all sampled frames, and in the traced ones that follow them."""
        edge = max(1, round(catheter.radius / self.finest_px))
        steps = range(edge - 1, edge + 2)
        grey = self._grey(frames, np.arange(len(frames)), catheter.centre[None], self.finest_px, steps)
        change = np.abs(np.median(grey[:, 2] - grey[:, 0], axis=1))
        least = min(np.quantile(change[:SAMPLED_FRAMES], 0.2), np.median(change[SAMPLED_FRAMES:]))
        return bool(least > self.faint)

    def _refined(self, centre: np.ndarray, radius: float, spacing: float) -> tuple[float, Catheter]:
        for _ in range(4):
            slack = 2 * max(spacing, self.finest_px)
            spacing /= 2
            centres = _grid(centre, spacing, 2)
            scores, radii = self._best_circles(
                centres, radius - slack, radius + slack, max(spacing, self.finest_px)
            )
            centre, radius = centres[scores.argmax()], radii[scores.argmax()]
        return scores.max(), Catheter(*np.append(centre, radius).tolist())

    def _best_circles(
        self, centres: np.ndarray, least_px: float, most_px: float, step_px: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The score and radius of the best circle about each centre."""
        first = math.ceil(max(least_px, SMALLEST * self.vessel_px, LEAST_RADIUS_PX) / step_px)
        last = max(first, math.floor(min(most_px, LARGEST * self.vessel_px) / step_px))
        grey = self._grey(self.mean_frame, np.zeros(len(centres)), centres, step_px, range(last + 2))
        radii = np.arange(first, last + 1) * step_px
        # Within its edge a catheter looks the same on all rays, and a long edge is seldom chance.
        lopsided = grey.std(axis=2).cumsum(axis=1)[:, first - 1 : last] / np.arange(first, last + 1)
        scores = _contrast(grey[:, first - 1 :]) * np.sqrt(radii / self.vessel_px) / (lopsided + self.faint)
        return scores.max(axis=1), radii[scores.argmax(axis=1)]

    def _grey(
        self, frames: Array, index: np.ndarray, centres: np.ndarray, step_px: float, steps: range
    ) -> np.ndarray:
        put = self.backend.asarray
        rays = put(fans(centres, RAYS, step_px))
        strips = self.backend.unroll(frames, put(index, np.int32), rays, put(RAW_TONE), steps, (2, 1))
        return self.backend.to_numpy(strips)[:, 0]
