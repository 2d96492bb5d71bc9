"""The ribbon tracker, for volumes and cine loops.

A *front* leaves each tracing in each direction. On every frame it searches a ribbon along the
normals of its last contour, for what looks like the border on the tracing and on the frame before.
Where two fronts cover a frame, their contours are blended by distance.

A front that runs up against the ribbon's side has met a fast border or a bad frame. It gets a
slower *retry*: in a wider ribbon, standing still where no border shows, and jumping where the
whole structure has.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import compress, product
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from ...backends.layout import ROW_MULTIPLE, Array
from ...backends.ribbons import Templates
from ...engine import marching
from ...engine.brightness import measure_brightness
from ...engine.frame_source import FrameSource
from ...engine.job import BorderTrack, Job, Outcome, Tracings
from ...engine.marching import Front, March, Steps
from ...engine.nesting import nest
from ...engine.rays import kept_by_bending, sampled, samples_for
from ...engine.ribbon_search import RibbonSearch
from ...geometry import polygons
from ...models.discriminant import Learner
from .appearance import Appearance, learn_appearance
from .fronts import Fronts
from .jumps import jump_between
from .settings import CINE, VOLUME, Settings
from .shape_prior import hold_to_tracings

FRONTS_AT_ONCE = 64  # in one batch


class SearchPlan(NamedTuple):
    """How to search for one structure. Its discriminants are learnt again on every frame."""

    step_px: float
    n_rays: int
    samples: tuple[int, int]  # as for `Backend.unroll`
    smoothing: np.ndarray  # the taps of `Backend.advance`
    core: range  # the steps that lie well inside the structure
    loop_frames: int = 0  # the length of the cine, if it is a closed loop


def learn(job: Job) -> dict[str, SearchPlan]:
    job.source.hold()
    return {name: _learn(job, tracings) for name, tracings in job.tracings.items()}


def track(job: Job, learnt: dict[str, SearchPlan]) -> Outcome:
    job.source.hold()
    tracks = {name: _Ribbon(job, tracings, learnt[name]).track() for name, tracings in job.tracings.items()}
    nest(tracks, job.tracings, range(job.source.count))
    return Outcome(tracks)


def _learn(job: Job, tracings: Tracings) -> SearchPlan:
    settings = CINE if job.traits.is_loop else VOLUME
    radius = math.sqrt(max(map(polygons.area, tracings.values())) / math.pi)
    length = max(map(polygons.perimeter, tracings.values()))
    step_px = max(settings.least_step_px, radius / settings.radius_steps)
    wanted = math.ceil(length / step_px / settings.ray_spacing_steps / ROW_MULTIPLE)
    n_rays = min(wanted * ROW_MULTIPLE, settings.max_rays)
    outlines = np.array([polygons.resample(points, n_rays) for points in tracings.values()])
    smoothing = _smoothing(outlines, settings.bending, settings.rounding_steps * step_px)
    thickness = min(2 * polygons.area(outline) / polygons.perimeter(outline) for outline in outlines)
    depth = int(min(max(thickness / step_px, 2), settings.deepest_core_steps))
    core = range(-depth, 1 - min(settings.core_steps, depth // 2))
    learnt = SearchPlan(step_px, n_rays, samples_for(step_px, length / n_rays), smoothing, core)
    if job.traits.is_loop and _is_loop(
        _search(job.source, settings, learnt), outlines[0], settings.loop_slack
    ):
        return learnt._replace(loop_frames=job.source.count)
    return learnt


def _smoothing(outlines: np.ndarray, bending: float, tolerance_px: float) -> np.ndarray:
    """The stiffest smoothing, up to `bending`, that moves the tracings by no more than the tolerance."""
    n_rays = outlines.shape[1]
    kept = kept_by_bending(n_rays, bending / 3.0 ** np.arange(8)[:, None])
    spectra = np.abs(np.fft.rfft(outlines, axis=1)) / n_rays
    moves = np.sqrt(2 * (1 - kept) ** 2 @ np.square(spectra).sum(axis=2).mean(axis=0))
    return np.fft.irfft(kept[np.count_nonzero(moves[:-1] > tolerance_px)])


def _search(source: FrameSource, settings: Settings, learnt: SearchPlan) -> RibbonSearch:
    return RibbonSearch(
        source=source, learner=Learner(source.backend, settings.learning), step_px=learnt.step_px,
        samples=learnt.samples, margin_steps=settings.margin_steps, stiffness=settings.stiffness,
        smoothing=source.backend.asarray(learnt.smoothing),
    )  # fmt: skip


def _is_loop(search: RibbonSearch, outline: np.ndarray, slack: float) -> bool:
    """Whether the first frame follows from the last, round the structure, as well as any other does."""
    source, rays = search.source, search.rays(outline[None])
    if source.count < 4 or not source.is_short:
        return False
    grey = sampled(source, np.arange(source.count), rays, range(-8, 9), (1, 1)).reshape(source.count, -1)
    across, changes = np.abs(grey[0] - grey[-1]).sum(dtype=float), np.abs(grey[1:] - grey[:-1]).sum(1, float)
    big_step = np.interp(0.9 * (len(changes) - 1), np.arange(len(changes)), np.sort(changes))  # a quantile
    return bool(across <= slack * big_step)


class _Ribbon:
    """Tracks one structure."""

    def __init__(self, job: Job, tracings: Tracings, learnt: SearchPlan) -> None:
        self.job, self.settings, self.backend = (
            job,
            CINE if job.traits.is_loop else VOLUME,
            job.source.backend,
        )
        self.search, self.n_rays = _search(job.source, self.settings, learnt), learnt.n_rays
        outlines = {frame: polygons.resample(points, self.n_rays) for frame, points in tracings.items()}
        self.march = March(job, outlines, self.n_rays, loop=learnt.loop_frames == job.source.count)
        self.core, first = learnt.core, min(outlines)
        self.brightness = measure_brightness(job.source, outlines[first], first, still=job.traits.is_loop)
        self.strained: dict[Front, int] = {}  # the step at which each of these first met the ribbon's side
        self.jumping: set[Front] = set()

    def track(self) -> BorderTrack:
        self._run(self.march.fronts, retry=False)
        self.jumping = {front for front in self.march.fronts if self._meets_a_jump(front)}
        if again := [front for front in self.march.fronts if front in self.strained or front in self.jumping]:
            self._retry(again)
        track = self.march.blended()._replace(brightness=self.brightness)
        hold_to_tracings(self.job.source, track, self.march.tracings, same_tissue=self.job.traits.is_loop)
        return track

    def _meets_a_jump(self, front: Front) -> bool:
        """Whether the structure has jumped where a front first ran into trouble."""
        row, frames = self.march.visited_by(front)
        confidence = self.march.confidence[row, frames]
        before = np.concatenate([[1], confidence[:-1]])
        collapses = np.flatnonzero(
            (confidence < self.settings.collapse * before) & (before > self.settings.collapse)
        )
        if (step := min([self.strained.get(front, front.length), *collapses[:1].tolist()])) == front.length:
            return False
        last = frames[step - 1] if step else front.start
        contour = self.march.contours[row, last].T if step else self.march.tracings[last]
        return jump_between(self.job.source, self.brightness, contour, last, frames[step]) is not None

    def _jump(self, batch: Fronts, fronts: list[Front], numbers: np.ndarray, step: int) -> None:
        """Carry the contours of jumping fronts from the frames `numbers[step]` to those of the next row."""
        for place, front in enumerate(fronts[: len(batch.rays)]):
            if front in self.jumping:
                contour, (last, frame) = (
                    self.backend.to_numpy(batch.rays[place, :2]).T,
                    numbers[step : step + 2, place],
                )
                if (jump := jump_between(self.job.source, self.brightness, contour, last, frame)) is not None:
                    moves = np.zeros((len(batch.rays), 4, 1))
                    moves[place, :2, 0] = jump
                    batch.rays = batch.rays + self.backend.asarray(moves)

    def _retry(self, fronts: list[Front]) -> None:
        """More reach also offers more wrong borders, so those found must be clearer to be kept."""
        march = self.march
        contours, confidence = march.contours.copy(), march.confidence.copy()
        self._run(fronts, retry=True)
        for front in fronts:
            where, goal = march.visited_by(front), march.goal_of(front)
            clearer = (march.confidence[where] - confidence[where]).sum() > self.settings.clearer
            astray = goal is not None and (
                polygons.mean_distance(march.contours[where][-1].T, goal)
                > polygons.mean_distance(contours[where][-1].T, goal) + self.search.step_px
            )
            if (astray or not clearer) and front not in self.jumping:
                march.contours[where], march.confidence[where] = contours[where], confidence[where]

    def _run(self, fronts: list[Front], *, retry: bool) -> None:
        threads = self.backend.concurrency
        at_once = min(FRONTS_AT_ONCE, self.job.source.most_at_once * threads)
        for first in range(0, len(fronts), at_once):
            batch = fronts[first : first + at_once]
            traced = sorted({front.start for front in batch})
            rays = self.search.rays(np.array([self.march.tracings[frame] for frame in traced]))
            seen = learn_appearance(
                self.search, self.settings, self.brightness, np.array(traced), rays, self.core
            )
            follow = partial(self._follow, traced, rays, seen, retry)
            n_tasks = min(threads, len(batch)) if retry else 1  # other steps share out their own fronts
            tasks = [self.march.rounds(batch[task::n_tasks], follow) for task in range(n_tasks)]
            marching.run_side_by_side(self.job, tasks)

    def _mismatch_weights(self, front: Front) -> tuple[float, float]:
        if self.march.goal_of(front) is not None:
            return self.settings.mismatch, 0.0
        return self.settings.open_mismatch, self.settings.open_growth

    def _follow(
        self, traced: list[int], rays: Array, seen: Appearance, retry: bool, fronts: list[Front], steps: Steps
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A `marching.Follower`, given the rays and the appearance on the `traced` frames."""
        backend, settings, (starts, directions, lengths) = self.backend, self.settings, np.transpose(fronts)
        reach = settings.wide_reach_steps if retry else settings.reach_steps
        tracing = np.searchsorted(traced, starts)
        of_each_front = methodcaller("take", backend.asarray(tracing, np.int32), axis=0)
        batch = Fronts(
            search=self.search, settings=settings, reach=reach, cautious=retry, core=self.core,
            rays=of_each_front(rays), templates=Templates(*map(of_each_front, seen.templates)),
            traced_moments=of_each_front(seen.moments), moments=of_each_front(seen.moments),
            profile=of_each_front(seen.profile),
            mismatch_weights=backend.asarray([self._mismatch_weights(front) for front in fronts]),
            bias=backend.xp.zeros((len(fronts), 1), np.float32),
        )  # fmt: skip
        numbers = (starts + directions * np.arange(lengths[0] + 1)[:, None]) % self.job.source.count
        tones = backend.asarray(self.brightness.tones(numbers, seen.level[tracing], seen.gain[tracing]))
        batch.remove_bias(*self.job.source.fetch(starts), tones[0])
        done, visits = 0, []
        visitors: list[tuple[int, Front]] = []
        for frames, places in steps:
            count, active = places.shape
            batch.keep_first(active)
            frame_tones = backend.xp.ascontiguousarray(tones[done + 1 : done + 1 + count, :active])
            jump = partial(self._jump, batch, fronts, numbers[done:])
            visits.append(batch.advance(frames, places, frame_tones, jump))
            visitors += product(range(done, done + count), fronts[:active])
            done += count
            if done % marching.FRAMES_PER_ROUND == 0 or done == lengths[0]:  # to the host, once in each round
                found, costs, path = (backend.xp.concatenate(part) for part in zip(*visits, strict=True))
                at_side = (np.abs(backend.to_numpy(path) - reach) > reach - 2).mean(axis=1)
                for step, front in compress(visitors, at_side > self.settings.strained):
                    self.strained.setdefault(front, step)
                visits, visitors = [], []
                yield (
                    backend.to_numpy(found)[:, :2],
                    backend.to_numpy(self.search.learner.confidence(costs, path)),
                )
