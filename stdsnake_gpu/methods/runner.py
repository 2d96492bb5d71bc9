"""Runs a method on checked input, and inspects what it finds."""

import math
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..backends import Backend
from ..curves import polygons
from ..sequence import Kind
from . import run
from .feed import Feed
from .flags import CONFIDENCE
from .job import Catheter, Job, Keys, Track
from .misfit import misfits
from .presence import Presence, presence
from .squaring import Squaring

Ends: TypeAlias = Mapping[str, tuple[int | None, int | None]]  # structure -> its first and last frame
Progress: TypeAlias = Callable[[float], None] | None


class Found(NamedTuple):
    """By structure, then by frame of the whole sequence."""

    contours: dict[str, Keys]
    confidence: dict[str, dict[int, float]]
    flags: dict[str, dict[int, str]]
    catheter: Catheter | None


class Runner:
    def __init__(
        self, backend: Backend, frames: Any, pixel_mm: tuple[float, float] | None, kind: Kind, method: str,
        catheter: Catheter | None, random_seed: int,
    ) -> None:  # fmt: skip
        self.backend, self.shape, self.kind, self.method = backend, frames.shape, kind, method
        self.squaring = Squaring(pixel_mm, frames.shape[1:])
        self._frames, self._random_seed = self.squaring.frames(frames), random_seed
        self._catheter = _moved(catheter, self.squaring.forth)

    def job(
        self, seeds: dict[str, Keys], span: range, progress: Progress = None, whole: Job | None = None
    ) -> Job:
        """With square pixels, and frames that count from the span's start."""
        keys = {
            name: {
                f - span.start: polygons.canonical(self.squaring.forth(own[f]))
                for f in sorted(own)
                if f in span
            }
            for name, own in seeds.items()
        }
        feed, done = Feed(self.backend, self._frames, span), _counter(progress, len(span) * len(keys))
        return Job(feed, keys, self._catheter, done, self.kind, self._random_seed, whole)

    def follow(
        self, seeds: dict[str, Keys], span: range, ends: Ends, progress: Progress, *,
        whole: Job | None = None, only: str | None = None,
    ) -> Found:  # fmt: skip
        """Track the span. With `only`, the other structures just guide that one."""
        job = self.job(seeds, span, progress, whole)
        outcome = run(self.method, job)
        found = Found({}, {}, {}, _moved(outcome.catheter, self.squaring.back))
        for name in [only] if only else seeds:
            track, (first, last) = outcome.tracks[name], ends.get(name, (None, None))
            present, confidence, flags = self._inspected(
                job, job.seeds[name], track, (first is None, last is None)
            )
            traced = {f: points for f, points in seeds[name].items() if f in span and len(points) > 1}
            start = max(span.start + present.start, first or 0)
            stop = min(span.start + present.stop, span.stop if last is None else last + 1)
            contours = dict(zip(span, self.squaring.back(track.contours), strict=True)) | traced
            found.contours[name] = own = {f: contours[f] for f in sorted({*range(start, stop), *traced})}
            found.confidence[name] = {
                f: sure for f, sure in zip(span, confidence.tolist(), strict=True) if f in own
            }
            found.flags[name] = {span[f]: why for f, why in sorted(flags.items()) if span[f] in own}
        job.done(math.inf)
        return found

    def _inspected(self, job: Job, seeds: Keys, track: Track, open_ends: tuple[bool, bool]) -> Presence:
        traced = {frame: points for frame, points in seeds.items() if len(points) > 1}
        if track.flags is None:
            keys = {
                frame: traced.get(frame, track.contours[frame]) for frame in seeds
            }  # a click has a contour
            may_end = open_ends if self.kind == "volume" else (False, False)
            frames, confidence, flags = presence(job.feed, keys, track, may_end=may_end)
        else:
            frames, confidence, flags = range(job.feed.count), track.confidence.copy(), dict(track.flags)
        flags = {frame: why for frame, why in flags.items() if frame not in traced}
        flags |= misfits(job.feed, traced) if traced else {}
        confidence[list(traced)] = 1
        confidence[list(flags)] *= [CONFIDENCE[why] for why in flags.values()]
        return Presence(frames, confidence, flags)


def _moved(catheter: Catheter | None, move: Callable[[np.ndarray], np.ndarray]) -> Catheter | None:
    if catheter is None:
        return None
    x, y = move(catheter.centre).tolist()
    return catheter._replace(x=x, y=y)


def _counter(progress: Progress, total: int) -> Callable[[float], None]:
    """Adds up the work that threads report, and passes on the share."""
    lock, done = threading.Lock(), 0.0

    def add(work: float) -> None:
        nonlocal done
        if progress:
            with lock:
                done += work
                progress(min(done / total, 1.0))

    return add
