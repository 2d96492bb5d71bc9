"""The polar tracker, for pullbacks.

It learns each border once, from all its tracings, and scores every frame along rays from the
catheter. Frames stream through in chunks, and only their costs are kept. Evidence is then pooled
along the pullback, and each frame takes its best closed path. No frame waits for another.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..backends.layout import Array, Pooling, Window
from ..curves import polygons
from ..discriminant import Learner, Learning, tone_of
from ..errors import InputError
from ..features import Stage, make_filters
from . import ribbon
from .calibre import relative_size
from .catheter import find_catheter, room_around, surrounds
from .job import Catheter, Job, Keys, Outcome, Track, thinned
from .nesting import GAP_PX, nest, nested_pair, plain_name
from .rays import RAW_TONE, angles_of, fans, frame_outline, outline_at, samples_for

WORST_FIT = 0.06  # of a tracing's radius: a shape that the rays miss by more needs a ribbon
SCORING_SHARE = 0.7  # of the progress; finding the paths is the rest


@dataclass(frozen=True, kw_only=True)
class Settings:
    learning: Learning
    pooling: Pooling
    n_rays: int = 64
    n_steps: int = 104
    stiffness: float = 0.3
    rounds: int = 3  # each moves the prior to the last round's borders ...
    prior_sigma_frames: float = 25  # ... smoothed over this many frames


SETTINGS = Settings(
    learning=Learning(sigma_across=0.3, unlikeness_scales=0, depth=10, whole=1.0, ridge=0.1, region=0.12),
    pooling=Pooling(
        prior_weight=0.008, prior_reach=45, wall_weight=2, slope=0.15, ceiling=5.4, decay=0.75, weight=0.5,
        block=128, run_in=24,
    ),
)  # fmt: skip


def track(job: Job) -> Outcome:
    """Track the structures that surround the catheter; a ribbon follows any other, such as a side branch."""
    vessel = _vessel(job.seeds)
    catheter = _catheter(job, job.seeds[vessel])
    if catheter is None:
        return ribbon.track(job)
    if not surrounds(job.seeds[vessel], catheter):
        raise InputError(
            f"The catheter at ({catheter.x:g}, {catheter.y:g}) is not inside every tracing of {vessel!r}. "
            "State its centre as x, y in pixels, where x is the column."
        )
    if catheter.radius > room_around(catheter, job.seeds[vessel]):
        raise InputError(
            f"A catheter with a radius of {catheter.radius:g} pixels is wider than a tracing of {vessel!r}. "
            "State the radius, not the diameter."
        )
    around = {name: keys for name, keys in job.seeds.items() if _fits_rays(keys, catheter)}
    pair = nested_pair(job.seeds)
    if pair and not around.keys() >= set(pair):  # one method must keep the two nested
        around = {name: keys for name, keys in around.items() if name not in pair}
    tracks = _Polar(replace(job, seeds=around), catheter, SETTINGS).track() if around else {}
    if others := {name: keys for name, keys in job.seeds.items() if name not in around}:
        tracks |= ribbon.track(replace(job, seeds=others)).tracks
    return Outcome(tracks, catheter)


def _catheter(job: Job, keys: Keys) -> Catheter | None:
    """As stated, or as found. A centre alone takes the radius of a catheter that is found there."""
    stated = job.catheter
    if stated and stated.radius:
        return stated
    found = find_catheter(job.feed, keys)
    if stated and found and math.dist(stated.centre, found.centre) < found.radius / 4:
        return stated._replace(radius=found.radius)
    return stated or found


def _vessel(seeds: dict[str, Keys]) -> str:
    """The structure that holds the catheter: the lumen if one is named, or else the largest."""
    named = [name for name in seeds if plain_name(name) == "lumen"]
    return max(named or seeds, key=lambda name: max(map(polygons.area, seeds[name].values())))


def _fits_rays(keys: Keys, catheter: Catheter) -> bool:
    """Whether a smooth radius on each ray from the catheter can draw the structure's typical tracing."""
    if not surrounds(keys, catheter):
        return False
    centre, angles, misses = catheter.centre, angles_of(SETTINGS.n_rays), []
    for frame in thinned(keys, 5):
        tracing = keys[frame]
        radii = polygons.ray_lengths(tracing, centre, angles)[1]
        smooth = (np.roll(radii, 1) + radii + np.roll(radii, -1)) / 3
        drawn = outline_at(centre, smooth)
        misses.append(polygons.mean_distance(drawn, tracing) / math.sqrt(polygons.area(tracing) / math.pi))
    return bool(np.median(misses) < WORST_FIT)


def _reach_px(typical: float, widest: float, catheter: Catheter) -> float:
    """How far the rays run, given the traced radii. The frame's size has no say, since exports are cropped.

    A vessel that was traced where it is narrow may be much wider elsewhere. The catheter then
    gives the scale: seven of its radii are about 3.5 mm in a coronary artery.
    """
    usual = np.clip(7 * catheter.radius, 2.2 * typical, 4 * typical) if catheter.radius else 2.5 * typical
    return float(max(usual, 1.3 * widest))


class _Polar:
    """Tracks structures that surround the catheter. Radii are (n_frames, n_rays), in steps."""

    def __init__(self, job: Job, catheter: Catheter, settings: Settings) -> None:
        self.job, self.settings, self.backend = job, settings, job.feed.backend
        self.learner = Learner(self.backend, settings.learning)
        self.centre = catheter.centre
        angles = angles_of(settings.n_rays)
        traced_px = {
            name: np.array([polygons.ray_lengths(t, self.centre, angles)[1] for t in keys.values()])
            for name, keys in job.seeds.items()
        }
        widest = max(radii.max() for radii in traced_px.values())
        typical = max(radii.mean() for radii in traced_px.values())
        self.step_px = _reach_px(typical, widest, catheter) / settings.n_steps
        self.traced = {name: radii / self.step_px for name, radii in traced_px.items()}
        self.traced_frames = {frame for keys in job.seeds.values() for frame in keys}
        outline = frame_outline(job.feed.frame_shape)
        self.edge_steps = polygons.ray_lengths(outline, self.centre, angles)[0] / self.step_px
        self.disc_steps = catheter.radius / self.step_px
        self.rays = fans(self.centre[None], settings.n_rays, self.step_px)
        self.device_rays = self.backend.asarray(self.rays)
        self.samples = samples_for(self.step_px, math.pi * widest / settings.n_rays)

    def track(self) -> dict[str, Track]:
        seeds, pair = self.job.seeds, nested_pair(self.job.seeds)
        tone = self._tone()
        costs = self._score(tone, {name: self._learn(name, tone) for name in seeds})
        radii: dict[str, Array] = {}
        tracks = {}
        for name in sorted(seeds, key=lambda name: bool(pair and name == pair[0])):  # the lumen last
            guides = self._guides(name, pair, radii)
            radii[name], confidence = self._trace(costs.pop(name), guides, list(seeds[name]))
            lengths = self.backend.to_numpy(radii[name]).astype(float)[..., None]
            tracks[name] = Track(
                self.centre + lengths * self.rays[0, 2:].T.copy(), self.backend.to_numpy(confidence)
            )
        nest(tracks, seeds, self.traced_frames)
        return tracks

    def _strips(self, numbers: np.ndarray, tone: Array) -> Array:
        frames = self.job.feed.fetch(numbers)
        return self.backend.unroll(
            *frames, self.device_rays, tone, range(self.settings.n_steps), self.samples
        )

    def _chunks(self, count: int) -> list[slice]:
        size = min(self.backend.chunk_frames, self.job.feed.most_at_once)
        return [slice(first, min(first + size, count)) for first in range(0, count, size)]

    def _tone(self) -> Array:
        """One tone for the whole pullback, from a few traced frames."""
        strips = self._strips(np.array(thinned(self.traced_frames, 8)), self.backend.asarray(RAW_TONE))
        grey = self.backend.to_numpy(strips)[:, 0]
        first = int(self.disc_steps)
        return self.backend.asarray([tone_of(grey, grey[:, first : first + self.settings.learning.depth])])

    def _learn(self, name: str, tone: Array) -> Array:
        numbers, total = np.array(list(self.job.seeds[name])), 0
        for chunk in self._chunks(len(numbers)):
            features = self.learner.features(self._strips(numbers[chunk], tone))
            border = self.backend.asarray(self.traced[name][chunk])
            moments = self.learner.moments(features, border, math.ceil(self.disc_steps))
            for key in range(len(moments)):  # one at a time, so that the sum does not depend on the chunks
                total = total + moments[key : key + 1]
        return self.learner.weights(total)

    def _score(self, tone: Array, weights: dict[str, Array]) -> dict[str, Array]:
        shape = (self.job.feed.count, self.settings.n_steps, self.settings.n_rays)
        costs = {name: self.backend.xp.empty(shape, np.int16) for name in weights}

        def score(chunk: slice) -> None:
            features = self.learner.features(self._strips(np.arange(chunk.start, chunk.stop), tone))
            for name, own in weights.items():
                costs[name][chunk] = self.learner.costs(features, own)
            self.job.done(SCORING_SHARE * len(features) * len(weights))

        self.backend.each(score, self._chunks(shape[0]))
        return costs

    def _blend(self, name: str) -> Array:
        """The tracings' radii, interpolated along the pullback."""
        traced = self.traced[name]
        place = np.interp(np.arange(self.job.feed.count), list(self.job.seeds[name]), np.arange(len(traced)))
        before, share = place.astype(int), (place % 1)[:, None]
        return self.backend.asarray((1 - share) * traced[before] + share * traced[np.ceil(place).astype(int)])

    def _guides(self, name: str, pair: tuple[str, str] | None, found: dict[str, Array]) -> Array:
        """The first prior and the bounds, for `Backend.aggregate`."""
        xp, keys = self.backend.xp, list(self.job.seeds[name])
        guides = xp.empty((self.job.feed.count, 3, self.settings.n_rays), np.float32)
        prior, low, high = guides[:, 0], guides[:, 1], guides[:, 2]
        prior[:], low[:], high[:] = self._blend(name), self.disc_steps, self.backend.asarray(self.edge_steps)
        if pair and name == pair[0]:
            prior += found[pair[1]] - self._blend(pair[1])  # the wall keeps its traced thickness
            high[:] = xp.maximum(found[pair[1]] - GAP_PX / self.step_px, found[pair[1]] / 2)
        elif pair and name == pair[1]:
            low[list(self.job.seeds[pair[0]])] = self.backend.asarray(self.traced[pair[0]])
        guides[keys] = self.backend.asarray(self.traced[name][:, None])  # pinned: both bounds on the tracing
        return guides

    def _trace(self, costs: Array, guides: Array, keys: list[int]) -> tuple[Array, Array]:
        """The radii on every frame, and the confidence in them."""
        backend, xp, settings = self.backend, self.backend.xp, self.settings
        count, size = len(costs), settings.pooling.block * backend.chunk_blocks
        radii, confidence = xp.empty((count, settings.n_rays), np.float32), xp.empty(count, np.float32)
        smoothing = make_filters(backend, (Stage(settings.prior_sigma_frames, 0.1, ((0, 0),), truncate=3),))

        def trace(first: int) -> None:
            span = slice(first, min(first + size, count))
            totals = backend.aggregate(costs, guides, settings.pooling, range(span.start, span.stop))
            path = backend.closed_path(totals, settings.stiffness)
            low = xp.maximum(guides[span, 1], 0.5)
            radii[span] = xp.minimum(xp.maximum(path, low), guides[span, 2])
            if remaining == 0:
                confidence[span] = self.learner.confidence(costs[span], radii[span])
            self.job.done((1 - SCORING_SHARE) * len(path) / settings.rounds)

        sizes = relative_size(backend, costs, guides, keys, settings.pooling, settings.stiffness)
        guides[:, 0] *= backend.asarray(sizes[:, None])
        for remaining in reversed(range(settings.rounds)):
            backend.each(trace, range(0, count, size))
            if remaining:
                smoothed = backend.filter_bank(radii[None, None], smoothing, Window(0, 0, *radii.shape))
                guides[:, 0] = smoothed[0, 0]
        return radii, confidence
