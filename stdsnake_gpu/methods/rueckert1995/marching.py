"""Carries the adaptive spline through a sequence. The frames of a leg all start from the frame before it."""

import numpy as np

from ...errors import InputError
from ..fronts import Front, blend, fronts
from ..job import Job, Keys, Outcome, Track
from ..nesting import nest
from .deformation import streams
from .fitting import POINTS, Start, fit_from, start_from
from .search import fit_click
from .settings import Settings

LEG = 4  # frames of a front that are fitted as one batch
FITS_AT_ONCE = 64
SETTINGS = Settings()
ONWARD = Settings(heat=2.0)  # the last contour is a good start, and should not be forgotten


def track(job: Job) -> Outcome:
    tracks = {name: _March(job, name, keys).track() for name, keys in job.seeds.items()}
    traced = {
        name: {f: points for f, points in keys.items() if len(points) > 1} for name, keys in job.seeds.items()
    }
    nest(tracks, traced, range(job.feed.count))
    return Outcome(tracks)


class _March:
    """Tracks one structure."""

    def __init__(self, job: Job, name: str, keys: Keys) -> None:
        self.job, self.name, self.keys, self.feed = job, name, keys, job.feed
        self.fronts = fronts(keys, job.feed.count)
        self.contours_per_visit = job.feed.count / max(1, sum(front.length for front in self.fronts))
        self.found = np.zeros((2, job.feed.count, 2, POINTS), np.float32)  # as `blend` takes them
        self.confidence = np.zeros((2, job.feed.count))
        self.travelled = np.zeros((2, job.feed.count), int)

    def track(self) -> Track:
        seeded = {frame: self._seeded(frame, points) for frame, points in self.keys.items()}
        starts = {front: seeded[front.key] for front in self.fronts}
        at_once = min(FITS_AT_ONCE, self.feed.most_at_once)
        for gone in range(0, max((front.length for front in self.fronts), default=0), LEG):
            visits = [
                (front, distance + 1, starts[front])
                for front in self.fronts
                for distance in range(gone, min(gone + LEG, front.length))
            ]
            for first in range(0, len(visits), at_once):
                starts |= self._visit(visits[first : first + at_once])
        return blend(self.feed.backend, self.found, self.confidence, self.travelled, self.feed.frame_shape)

    def _seeded(self, frame: int, points: np.ndarray) -> Start:
        backend, frames = self.feed.backend, self.feed.fetch(np.array([frame]))
        if len(points) > 1:
            start = start_from(backend, *frames, points)
        else:
            try:
                fit = fit_click(backend, *frames, points[0], SETTINGS, self.job.random_seed)
            except InputError as error:
                raise InputError(f"Seed {self.name!r}: {error}") from None
            start, self.confidence[:, frame] = Start(fit.contour, fit.polarity), fit.confidence
        self.found[:, frame] = start.outline.T
        return start

    def _visit(self, visits: list[tuple[Front, int, Start]]) -> dict[Front, Start]:
        """Fit each front at a distance from its seed. Returns where the fronts have got to."""
        numbers = np.array([front.key + front.way * distance for front, distance, _ in visits])
        keys = streams(self.job.random_seed, [(distance,) for _, distance, _ in visits], ONWARD.restarts)
        starts = [start for _, _, start in visits]
        fits, _ = fit_from(self.feed.backend, *self.feed.fetch(numbers), starts, keys, ONWARD)
        arrivals = {}
        for (front, distance, _), number, fit in zip(visits, numbers, fits, strict=True):
            where = int(front.way < 0), number
            self.found[where], self.confidence[where], self.travelled[where] = (
                fit.contour.T,
                fit.confidence,
                distance,
            )
            arrivals[front] = Start(fit.contour, fit.polarity)
        self.job.done(len(visits) * self.contours_per_visit)
        return arrivals
