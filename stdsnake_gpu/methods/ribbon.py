"""The ribbon tracker, for volumes and cine loops.

A *front* leaves each tracing in each direction. On every frame it searches a ribbon along the
normals of its last contour, for what looks like the border on the tracing and on the frame before.
Where two fronts cover a frame, their contours are blended by distance.

A front that runs up against the ribbon's side has met a fast border or a bad frame. It marches
again *warily*, which is slower: in a wider ribbon, and standing still where no border shows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..backends.layout import ROW_MULTIPLE, Array
from ..engine.fronts import Front, blend, fronts, open_if_torn
from ..engine.job import Job, Keys, Outcome, Track
from ..engine.nesting import nest
from ..engine.rays import RAW_TONE, kept_by_bending, normals, samples_for
from ..geometry import polygons
from ..models.discriminant import Learner, Learning, tone_of

LEG = 32  # frames that a front marches between reports of progress
FRONTS_AT_ONCE = 64
TEAM_RAYS = 192  # a thread with fewer rays spends longer waiting for the interpreter than working
STRAINED = 0.2  # a border has outrun the ribbon if this share of a contour ends within two steps of its side
CLEARER = 0.2  # the least gain in confidence, summed over a front, for which its wary march is kept
UNSEEN = 0.1  # the confidence below which a wary front stands still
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


def track(job: Job) -> Outcome:
    job.source.hold()
    settings = SETTINGS.get(job.kind, SETTINGS["volume"])
    tracks = {name: _Ribbon(job, keys, settings).track() for name, keys in job.seeds.items()}
    nest(tracks, job.seeds, range(job.source.count))
    return Outcome(tracks)


class _Ribbon:
    """Tracks one structure."""

    def __init__(self, job: Job, keys: Keys, settings: Settings) -> None:
        self.job, self.keys, self.settings, self.backend = job, keys, settings, job.source.backend
        self.learner = Learner(self.backend, settings.learning)
        radius = math.sqrt(max(map(polygons.area, keys.values())) / math.pi)
        length = max(map(polygons.perimeter, keys.values()))
        self.step_px = max(settings.least_step_px, radius / settings.radius_steps)
        wanted = math.ceil(length / self.step_px / settings.ray_spacing_steps / ROW_MULTIPLE)
        self.n_rays = min(wanted * ROW_MULTIPLE, settings.max_rays)
        self.samples = samples_for(self.step_px, length / self.n_rays)
        self.outlines = {frame: polygons.resample(points, self.n_rays) for frame, points in keys.items()}
        self.taps = self.backend.asarray(self._taps())
        self.loop = job.kind == "cine" and self._is_loop()
        self.fronts = fronts(keys, job.source.count, loop=self.loop)
        self.contours_per_visit = job.source.count / max(1, sum(front.length for front in self.fronts))
        # Row 0 is what the forward fronts found and row 1 the backward; `travelled` is 0 where none came.
        self.found = np.zeros((2, job.source.count, 2, self.n_rays), np.float32)
        self.confidence = np.zeros((2, job.source.count))
        self.travelled = np.zeros((2, job.source.count), int)
        self.strained: set[Front] = set()

    def _taps(self) -> np.ndarray:
        """The smoothing of each new contour: as stiff as the settings and the tracings' own detail allow."""
        kept = kept_by_bending(self.n_rays, self.settings.bending / 3.0 ** np.arange(8)[:, None])
        spectra = np.abs(np.fft.rfft(list(self.outlines.values()), axis=1)) / self.n_rays
        moves = np.sqrt(2 * (1 - kept) ** 2 @ np.square(spectra).sum(axis=2).mean(axis=0))
        too_stiff = np.count_nonzero(moves[:-1] > self.settings.rounding_steps * self.step_px)
        return np.fft.irfft(kept[too_stiff])

    def _is_loop(self) -> bool:
        """Whether the first frame follows from the last, round the structure, as well as any other does."""
        source = self.job.source
        is_part = self.job.whole and self.job.whole.source.count > source.count
        if is_part or source.count < 4 or not source.is_short:
            return False
        rays, tone = self._cast([next(iter(self.keys))]), self.backend.asarray(RAW_TONE)
        parts = np.array_split(np.arange(source.count), math.ceil(source.count / source.most_at_once))
        strips = (self._unroll(source.fetch(part), rays, tone, 8) for part in parts)
        grey = np.concatenate([self.backend.to_numpy(own)[:, 0] for own in strips], dtype=float)
        changes = np.abs(grey - np.roll(grey, 1, axis=0)).mean(axis=(1, 2))
        return bool(changes[0] <= LOOP_SLACK * np.quantile(changes[1:], 0.9))

    def track(self) -> Track:
        self._march_all(self.fronts, wary=False)
        if self.strained:
            self._march_again([front for front in self.fronts if front in self.strained])
        if self.loop:
            open_if_torn(self.keys, self.found, self.travelled)
        return blend(self.backend, self.found, self.confidence, self.travelled, self.job.source.frame_shape)

    def _march_again(self, fronts: list[Front]) -> None:
        """Warily. More reach also offers more wrong borders, so those found must be clearer to be kept."""
        found, confidence = self.found.copy(), self.confidence.copy()
        self.contours_per_visit = 0  # they are counted already
        self._march_all(fronts, wary=True)
        for front in fronts:
            frames = (front.key + front.way * np.arange(1, front.length + 1)) % self.job.source.count
            where, goal = (int(front.way < 0), frames), self._goal(front)
            clearer = (self.confidence[where] - confidence[where]).sum() > CLEARER
            astray = goal is not None and (
                polygons.mean_distance(self.found[where][-1].T, goal)
                > polygons.mean_distance(found[where][-1].T, goal) + self.step_px
            )
            if astray or not clearer:
                self.found[where], self.confidence[where] = found[where], confidence[where]

    def _march_all(self, fronts: list[Front], *, wary: bool) -> None:
        at_once = min(FRONTS_AT_ONCE, self.job.source.most_at_once * self.backend.concurrency)
        for first in range(0, len(fronts), at_once):
            batch = fronts[first : first + at_once]
            teams = min(self.backend.concurrency, len(batch), max(1, len(batch) * self.n_rays // TEAM_RAYS))
            marches = [self._march(batch[team::teams], wary) for team in range(teams)]
            for _ in range(0, batch[0].length, LEG):
                self.backend.each(lambda march: next(march, None), marches)

    def _cast(self, traced: list[int]) -> Array:
        outlines = np.array([self.outlines[frame] for frame in traced])
        return normals(self.backend, outlines, self.step_px, self.job.source.frame_shape)

    def _unroll(self, frames: tuple[Array, Array], rays: Array, tone: Array, reach: int) -> Array:
        return self.backend.unroll(*frames, rays, tone, range(-reach, reach + 1), self.samples)

    def _look(self, frames: tuple[Array, Array], rays: Array, tone: Array, reach: int) -> tuple[Array, Array]:
        """The strips round contours, and their features within reach."""
        strips = self._unroll(frames, rays, tone, reach + self.settings.margin_steps)
        return strips, self.learner.features(strips, self.settings.margin_steps)

    def _start(self, fronts: list[Front]) -> tuple[Array, Array, Array, Array]:
        """Each front's first rays, its tone, and the moments and the profile of its tracing."""
        backend, settings = self.backend, self.settings
        traced = sorted({front.key for front in fronts})
        rays, frames = self._cast(traced), self.job.source.fetch(np.array(traced))
        band = backend.to_numpy(self._unroll(frames, rays, backend.asarray(RAW_TONE), 10))
        tone = backend.asarray([tone_of(grey, grey[:9]) for grey in band[:, 0]])
        middle = backend.xp.zeros((len(traced), self.n_rays), np.float32) + settings.reach_steps
        features = self._look(frames, rays, tone, settings.reach_steps)[1]
        moments = self.learner.moments(features, middle) * settings.traced_weight
        profile = self._unroll(frames, rays, tone, settings.profile_steps)
        own = backend.asarray([traced.index(front.key) for front in fronts], np.int32)
        return rays[own], tone[own], moments[own], profile[own]

    def _goal(self, front: Front) -> np.ndarray | None:
        """The tracing that a front marches up to; None if it runs to the end of the sequence."""
        frame = front.key + front.way * (front.length + 1)
        return self.outlines.get(frame % self.job.source.count if self.loop else frame)

    def _weights(self, front: Front) -> tuple[float, float]:
        """For `Backend.add_mismatch`."""
        if self._goal(front) is not None:
            return self.settings.mismatch, 0.0
        return self.settings.open_mismatch, self.settings.open_growth

    def _march(self, fronts: list[Front], wary: bool) -> Iterator[None]:
        """Move fronts to their ends, pausing after each leg to bring its contours to the host."""
        backend, learner, settings, source = self.backend, self.learner, self.settings, self.job.source
        reach = settings.wide_reach_steps if wary else settings.reach_steps
        rays, tone, traced_moments, traced_profile = self._start(fronts)
        moments, profile = traced_moments, traced_profile
        weights = backend.asarray([self._weights(front) for front in fronts])
        keys, ways, lengths = np.transpose(fronts)
        for leg in range(0, lengths[0], LEG):
            distance, front = np.nonzero(np.arange(leg, leg + LEG)[:, None] < lengths)
            numbers = (keys[front] + ways[front] * (leg + distance + 1)) % source.count
            visits = []
            for frames in source.fetch_in_turn(numbers, np.bincount(distance)):
                if (active := len(frames[1])) < len(rays):
                    state = rays, tone, moments, profile, traced_moments, traced_profile, weights
                    rays, tone, moments, profile, traced_moments, traced_profile, weights = (
                        part[:active] for part in state
                    )
                strips, features = self._look(frames, rays, tone, reach)
                costs = learner.costs(features, learner.weights(moments))
                totals = backend.add_mismatch(costs, strips, traced_profile, profile, weights)
                path = backend.closed_path(totals, settings.stiffness)
                before = rays, profile, moments
                rays = backend.advance(rays, path - reach, self.step_px, source.frame_shape, self.taps)
                profile = self._unroll(frames, rays, tone, settings.profile_steps)
                moments = learner.moments(features, path)
                moments += traced_moments
                if wary:
                    unseen = learner.confidence(costs, path) < UNSEEN
                    rays, profile, moments = (
                        backend.xp.where(unseen.reshape(-1, *[1] * (new.ndim - 1)), old, new)
                        for old, new in zip(before, (rays, profile, moments), strict=True)
                    )
                visits.append((rays, costs, path))
            found, costs, path = (backend.xp.concatenate(part) for part in zip(*visits, strict=True))
            where = (ways[front] < 0).astype(int), numbers
            self.found[where] = backend.to_numpy(found)[:, :2]
            self.confidence[where] = backend.to_numpy(learner.confidence(costs, path))
            self.travelled[where] = leg + distance + 1
            at_side = np.abs(backend.to_numpy(path) - reach) > reach - 2
            self.strained.update(fronts[place] for place in front[at_side.mean(axis=1) > STRAINED])
            self.job.done(len(numbers) * self.contours_per_visit)
            yield
