"""The ribbon tracker, for volumes and cine loops.

A *front* leaves each tracing in each direction. On every frame it searches a ribbon along the
normals of its last contour, with discriminants learnt half from the tracing and half from the
frame before. Where two fronts cover a frame, their contours are blended by distance.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..backends.layout import ROW_MULTIPLE, Array
from ..curves import polygons
from ..discriminant import Learner, Learning, tone_of
from .fronts import Front, blend, fronts
from .job import Job, Keys, Outcome, Track
from .nesting import nest
from .rays import RAW_TONE, samples_for

LEG = 32  # frames that a front marches between reports of progress
FRONTS_AT_ONCE = 64


@dataclass(frozen=True, kw_only=True)
class Settings:
    learning: Learning
    radius_steps: float = 36  # a larger structure is searched in steps longer than a pixel
    ray_spacing_steps: float = 5  # at most; a longer outline gets more rays
    max_rays: int = 256
    reach_steps: int = 10  # to each side of the last contour
    margin_steps: int = 12  # seen by the filters beyond the reach
    stiffness: float = 0.4


SETTINGS = Settings(
    learning=Learning(sigma_across=0.4, unlikeness_scales=3, depth=10, whole=0.4, ridge=0.15, region=0.18)
)


def track(job: Job) -> Outcome:
    job.feed.hold()
    tracks = {name: _Ribbon(job, keys, SETTINGS).track() for name, keys in job.seeds.items()}
    nest(tracks, job.seeds, range(job.feed.count))
    return Outcome(tracks)


class _Ribbon:
    """Tracks one structure."""

    def __init__(self, job: Job, keys: Keys, settings: Settings) -> None:
        self.job, self.keys, self.settings, self.backend = job, keys, settings, job.feed.backend
        self.learner = Learner(self.backend, settings.learning)
        radius = math.sqrt(max(map(polygons.area, keys.values())) / math.pi)
        length = max(map(polygons.perimeter, keys.values()))
        self.step_px = max(1.0, radius / settings.radius_steps)
        wanted = math.ceil(length / self.step_px / settings.ray_spacing_steps / ROW_MULTIPLE)
        self.n_rays = min(wanted * ROW_MULTIPLE, settings.max_rays)
        self.samples = samples_for(self.step_px, length / self.n_rays)
        half = settings.reach_steps + settings.margin_steps
        self.steps = range(-half, half + 1)
        self.fronts = fronts(keys, job.feed.count)
        self.contours_per_visit = job.feed.count / max(1, sum(front.length for front in self.fronts))
        # Row 0 is what the forward fronts found and row 1 the backward; `travelled` is 0 where none came.
        self.found = np.zeros((2, job.feed.count, 2, self.n_rays), np.float32)
        self.confidence = np.zeros((2, job.feed.count))
        self.travelled = np.zeros((2, job.feed.count), int)

    def track(self) -> Track:
        at_once = min(FRONTS_AT_ONCE, self.job.feed.most_at_once * self.backend.concurrency)
        for first in range(0, len(self.fronts), at_once):
            batch = self.fronts[first : first + at_once]
            teams = min(self.backend.concurrency, len(batch))
            marches = [self._march(batch[team::teams]) for team in range(teams)]
            for _ in range(0, batch[0].length, LEG):
                self.backend.each(lambda march: next(march, None), marches)
        return blend(self.backend, self.found, self.confidence, self.travelled, self.job.feed.frame_shape)

    def _advance(self, rays: Array, shift: Array) -> Array:
        return self.backend.advance(rays, shift, self.step_px, self.job.feed.frame_shape)

    def _features(self, frames: tuple[Array, Array], rays: Array, tone: Array) -> Array:
        strips = self.backend.unroll(*frames, rays, tone, self.steps, self.samples)
        return self.learner.features(strips, self.settings.margin_steps)

    def _start(self, fronts: list[Front]) -> tuple[Array, Array, Array]:
        """Each front's first rays, its tone, and the moments of its tracing."""
        backend, reach = self.backend, self.settings.reach_steps
        outlines = np.zeros((len(fronts), 4, self.n_rays), np.float32)
        outlines[:, :2] = [polygons.resample(self.keys[front.key], self.n_rays).T for front in fronts]
        still = backend.xp.zeros((len(fronts), self.n_rays), np.float32)
        rays = self._advance(backend.asarray(outlines), still)
        frames = self.job.feed.fetch(np.array([front.key for front in fronts]))
        band = backend.unroll(
            *frames, rays, backend.asarray(RAW_TONE), range(-reach, reach + 1), self.samples
        )
        tone = backend.asarray([tone_of(grey, grey[: reach - 1]) for grey in backend.to_numpy(band)[:, 0]])
        return rays, tone, self.learner.moments(self._features(frames, rays, tone), still + reach)

    def _march(self, fronts: list[Front]) -> Iterator[None]:
        """Move fronts to their ends, pausing after each leg to bring its contours to the host."""
        backend, learner, reach = self.backend, self.learner, self.settings.reach_steps
        rays, tone, traced = self._start(fronts)
        keys, ways, lengths = np.transpose(fronts)
        moments = traced
        for leg in range(0, lengths[0], LEG):
            distance, front = np.nonzero(np.arange(leg, leg + LEG)[:, None] < lengths)
            numbers = keys[front] + ways[front] * (leg + distance + 1)
            visits = []
            for frames in self.job.feed.fetch_in_turn(numbers, np.bincount(distance)):
                active = len(frames[1])
                features = self._features(frames, rays[:active], tone[:active])
                costs = learner.costs(features, learner.weights(moments[:active]))
                path = backend.closed_path(costs, self.settings.stiffness)
                rays = self._advance(rays[:active], path - reach)
                moments = learner.moments(features, path)
                moments += traced[:active]
                visits.append((rays, costs, path))
            found, costs, path = (backend.xp.concatenate(part) for part in zip(*visits, strict=True))
            where = (ways[front] < 0).astype(int), numbers
            self.found[where] = backend.to_numpy(found)[:, :2]
            self.confidence[where] = backend.to_numpy(learner.confidence(costs, path))
            self.travelled[where] = leg + distance + 1
            self.job.done(len(numbers) * self.contours_per_visit)
            yield
