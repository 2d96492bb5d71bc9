"""The ribbon tracker, for volumes and cine loops.

A *front* leaves each tracing in each direction. On every frame it searches a ribbon along the
normals of its last contour, for what looks like the border on the tracing and on the frame before.
Where two fronts cover a frame, their contours are blended by distance.

A front that runs up against the ribbon's side has met a fast border or a bad frame. It gets a
slower *retry*: in a wider ribbon, and standing still where no border shows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..backends.layout import ROW_MULTIPLE, Array
from ..engine import marching
from ..engine.frame_source import FrameSource
from ..engine.job import Job, Outcome, Tracings, Track
from ..engine.marching import Front, March, Steps
from ..engine.nesting import nest
from ..engine.rays import kept_by_bending, samples_for
from ..engine.ribbon_search import RibbonSearch
from ..geometry import polygons
from ..models.discriminant import Learner, Learning, tone_of

FRONTS_AT_ONCE = 64
RAYS_PER_THREAD = 192  # a thread with fewer rays spends longer waiting for the interpreter than working
STRAINED = 0.2  # a border has outrun the ribbon if this share of a contour ends within two steps of its side
CLEARER = 0.2  # the least gain in confidence, summed over a front, for which its retry is kept
UNSEEN = 0.1  # the confidence below which a front stands still in a retry
LOOP_SLACK = 1.5  # a cine is a loop if its last frame differs from its first by at most this many big steps


@dataclass(frozen=True, kw_only=True)
class Settings:
    learning: Learning
    radius_steps: float = 36  # a structure's radius is this many steps ...
    least_step_px: float = 0.6  # ... unless they would be shorter than this
    ray_spacing_steps: float = 5  # at most; a longer outline gets more rays
    max_rays: int = 256
    reach_steps: int = 12  # to each side of the last contour
    wide_reach_steps: int = 24  # for a border that has outrun that
    margin_steps: int = 8  # seen by the filters beyond the reach
    profile_steps: int = 5  # to each side of the border
    traced_weight: float = 1.5  # of the tracing's samples, beside those of the frame before
    stiffness: float = 0.6  # of the movement from frame to frame
    bending: float = 4e-5  # of the contour itself, at most ...
    rounding_steps: float = 0.5  # ... and less if it would move a tracing by more than this
    mismatch: float = 10.0  # weight of the profile beside the discriminants
    open_mismatch: float = 3.0  # the same beyond the last tracing, where a structure may change or end
    open_growth: float = 0.1  # for each step outwards there, since a leak never heals by itself


VOLUME = Settings(learning=Learning(depth=8, whole=0.5, ridge=0.04, region=0.27))
SETTINGS = {"volume": VOLUME, "cine": replace(VOLUME, bending=2.5e-4, open_mismatch=6.0, open_growth=0.0)}


class Learnt(NamedTuple):
    """How to search for one structure. Its discriminants are learnt again on every frame."""

    step_px: float
    n_rays: int
    samples: tuple[int, int]  # as for `Backend.unroll`
    smoothing: np.ndarray  # the taps of `Backend.advance`
    loop_frames: int = 0  # the length of the cine, if it is a closed loop


def learn(job: Job) -> dict[str, Learnt]:
    job.source.hold()
    return {name: _learn(job, tracings) for name, tracings in job.tracings.items()}


def track(job: Job, learnt: dict[str, Learnt]) -> Outcome:
    job.source.hold()
    tracks = {name: _Ribbon(job, tracings, learnt[name]).track() for name, tracings in job.tracings.items()}
    nest(tracks, job.tracings, range(job.source.count))
    return Outcome(tracks)


def _learn(job: Job, tracings: Tracings) -> Learnt:
    settings = SETTINGS.get(job.kind, VOLUME)
    radius = math.sqrt(max(map(polygons.area, tracings.values())) / math.pi)
    length = max(map(polygons.perimeter, tracings.values()))
    step_px = max(settings.least_step_px, radius / settings.radius_steps)
    wanted = math.ceil(length / step_px / settings.ray_spacing_steps / ROW_MULTIPLE)
    n_rays = min(wanted * ROW_MULTIPLE, settings.max_rays)
    outlines = np.array([polygons.resample(points, n_rays) for points in tracings.values()])
    smoothing = _smoothing(outlines, settings.bending, settings.rounding_steps * step_px)
    learnt = Learnt(step_px, n_rays, samples_for(step_px, length / n_rays), smoothing)
    if job.kind == "cine" and _is_loop(_search(job.source, settings, learnt), outlines[0]):
        return learnt._replace(loop_frames=job.source.count)
    return learnt


def _smoothing(outlines: np.ndarray, bending: float, tolerance_px: float) -> np.ndarray:
    """The stiffest smoothing, up to `bending`, that moves the tracings by no more than the tolerance."""
    n_rays = outlines.shape[1]
    kept = kept_by_bending(n_rays, bending / 3.0 ** np.arange(8)[:, None])
    spectra = np.abs(np.fft.rfft(outlines, axis=1)) / n_rays
    moves = np.sqrt(2 * (1 - kept) ** 2 @ np.square(spectra).sum(axis=2).mean(axis=0))
    return np.fft.irfft(kept[np.count_nonzero(moves[:-1] > tolerance_px)])


def _search(source: FrameSource, settings: Settings, learnt: Learnt) -> RibbonSearch:
    return RibbonSearch(
        source=source, learner=Learner(source.backend, settings.learning), step_px=learnt.step_px,
        samples=learnt.samples, margin_steps=settings.margin_steps, stiffness=settings.stiffness,
        smoothing=source.backend.asarray(learnt.smoothing),
    )  # fmt: skip


def _is_loop(search: RibbonSearch, outline: np.ndarray) -> bool:
    """Whether the first frame follows from the last, round the structure, as well as any other does."""
    source, rays = search.source, search.rays(outline[None])
    if source.count < 4 or not source.is_short:
        return False
    parts = np.array_split(np.arange(source.count), math.ceil(source.count / source.most_at_once))
    grey = np.concatenate([search.grey(source.fetch(part), rays, 8) for part in parts], dtype=float)
    changes = np.abs(grey - np.roll(grey, 1, axis=0)).mean(axis=(1, 2))
    return bool(changes[0] <= LOOP_SLACK * np.quantile(changes[1:], 0.9))


class _Ribbon:
    """Tracks one structure."""

    def __init__(self, job: Job, tracings: Tracings, learnt: Learnt) -> None:
        self.job, self.settings, self.backend = job, SETTINGS.get(job.kind, VOLUME), job.source.backend
        self.search, self.n_rays = _search(job.source, self.settings, learnt), learnt.n_rays
        outlines = {frame: polygons.resample(points, self.n_rays) for frame, points in tracings.items()}
        self.march = March(job, outlines, self.n_rays, loop=learnt.loop_frames == job.source.count)
        self.strained: set[Front] = set()

    def track(self) -> Track:
        self._run(self.march.fronts, retry=False)
        if self.strained:
            self._retry([front for front in self.march.fronts if front in self.strained])
        return self.march.blended()

    def _retry(self, fronts: list[Front]) -> None:
        """More reach also offers more wrong borders, so those found must be clearer to be kept."""
        march = self.march
        contours, confidence = march.contours.copy(), march.confidence.copy()
        self._run(fronts, retry=True)
        for front in fronts:
            where, goal = march.visited_by(front), march.goal_of(front)
            clearer = (march.confidence[where] - confidence[where]).sum() > CLEARER
            astray = goal is not None and (
                polygons.mean_distance(march.contours[where][-1].T, goal)
                > polygons.mean_distance(contours[where][-1].T, goal) + self.search.step_px
            )
            if astray or not clearer:
                march.contours[where], march.confidence[where] = contours[where], confidence[where]

    def _run(self, fronts: list[Front], *, retry: bool) -> None:
        follow, threads = partial(self._follow, retry=retry), self.backend.concurrency
        at_once = min(FRONTS_AT_ONCE, self.job.source.most_at_once * threads)
        for first in range(0, len(fronts), at_once):
            batch = fronts[first : first + at_once]
            n_tasks = min(threads, len(batch), max(1, len(batch) * self.n_rays // RAYS_PER_THREAD))
            tasks = [self.march.rounds(batch[task::n_tasks], follow) for task in range(n_tasks)]
            marching.run_side_by_side(self.job, tasks)

    def _start(self, fronts: list[Front]) -> tuple[Array, Array, Array, Array]:
        """Each front's first rays, its tone, and the moments and the profile of its tracing."""
        backend, settings, search = self.backend, self.settings, self.search
        traced = sorted({front.start for front in fronts})
        rays = search.rays(np.array([self.march.tracings[frame] for frame in traced]))
        frames = self.job.source.fetch(np.array(traced))
        tone = backend.asarray([tone_of(grey, grey[:9]) for grey in search.grey(frames, rays, 10)])
        moments = search.moments_on(frames, rays, tone, settings.reach_steps) * settings.traced_weight
        profile = search.strips(frames, rays, tone, settings.profile_steps)
        index = backend.asarray([traced.index(front.start) for front in fronts], np.int32)
        return rays[index], tone[index], moments[index], profile[index]

    def _weights(self, front: Front) -> tuple[float, float]:
        """For `Backend.add_mismatch`."""
        if self.march.goal_of(front) is not None:
            return self.settings.mismatch, 0.0
        return self.settings.open_mismatch, self.settings.open_growth

    def _follow(
        self, fronts: list[Front], steps: Steps, retry: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A `marching.BatchFollower`. Contours come to the host once in each round."""
        backend, search, learner, settings = self.backend, self.search, self.search.learner, self.settings
        reach = settings.wide_reach_steps if retry else settings.reach_steps
        rays, tone, traced_moments, traced_profile = self._start(fronts)
        moments, profile = traced_moments, traced_profile
        weights = backend.asarray([self._weights(front) for front in fronts])
        for _ in range(0, fronts[0].length, marching.FRAMES_PER_ROUND):
            visits, visitors = [], []
            for frames in islice(steps, marching.FRAMES_PER_ROUND):
                if (active := len(frames[1])) < len(rays):
                    state = rays, tone, moments, profile, traced_moments, traced_profile, weights
                    rays, tone, moments, profile, traced_moments, traced_profile, weights = (
                        part[:active] for part in state
                    )
                strips, features = search.look(frames, rays, tone, reach)
                costs = learner.costs(features, learner.weights(moments))
                before = rays, profile, moments
                path, rays = search.move(
                    rays, backend.add_mismatch(costs, strips, traced_profile, profile, weights)
                )
                profile = search.strips(frames, rays, tone, settings.profile_steps)
                moments = learner.moments(features, path)
                moments += traced_moments
                if retry:
                    unseen = learner.confidence(costs, path) < UNSEEN
                    rays, profile, moments = (
                        backend.xp.where(unseen.reshape(-1, *[1] * (new.ndim - 1)), old, new)
                        for old, new in zip(before, (rays, profile, moments), strict=True)
                    )
                visits.append((rays, costs, path))
                visitors += fronts[:active]
            found, costs, path = (backend.xp.concatenate(part) for part in zip(*visits, strict=True))
            at_side = (np.abs(backend.to_numpy(path) - reach) > reach - 2).mean(axis=1)
            self.strained.update(visitors[visit] for visit in np.flatnonzero(at_side > STRAINED))
            yield backend.to_numpy(found)[:, :2], backend.to_numpy(learner.confidence(costs, path))
