"""Runs a method on checked input, and inspects what it finds."""

import math
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..backends import Backend
from ..engine.frame_source import FrameSource
from ..engine.isotropic import IsotropicResampling
from ..engine.job import Catheter, Job, Keys, Track, without_clicks
from ..geometry import polygons
from ..quality import inspection
from ..quality.ends import last_frame
from ..quality.flags import CONFIDENCE, MISFIT
from ..quality.seed_check import misfits
from ..quality.similarity import ProfileSimilarity
from ..sequence import Kind
from . import run

Ends: TypeAlias = Mapping[str, tuple[int | None, int | None]]  # structure -> its first and last frame
Progress: TypeAlias = Callable[[float], None] | None


class Found(NamedTuple):
    """By structure, then by frame of the whole sequence."""

    contours: dict[str, Keys]
    confidence: dict[str, dict[int, float]]
    flags: dict[str, dict[int, str]]
    catheter: Catheter | None


class _Verdict(NamedTuple):
    """On one structure, with frames counted as in its job."""

    present: range
    confidence: np.ndarray
    flags: dict[int, str]


class Runner:
    """Takes and returns the user's pixels and frame numbers. A method sees square pixels, and one span."""

    def __init__(
        self, backend: Backend, frames: Any, pixel_mm: tuple[float, float] | None, kind: Kind, method: str,
        catheter: Catheter | None, random_seed: int,
    ) -> None:  # fmt: skip
        self.backend, self.shape, self.kind, self.method = backend, frames.shape, kind, method
        self.resampling = IsotropicResampling(pixel_mm, frames.shape[1:])
        self._frames, self._random_seed = self.resampling.frames(frames), random_seed
        self._catheter = _moved(catheter, self.resampling.forth)

    def job(
        self, seeds: dict[str, Keys], span: range, progress: Progress = None, whole: Job | None = None
    ) -> Job:
        """With square pixels, and frames that count from the span's start."""
        keys = {name: self._keys(own, span) for name, own in seeds.items()}
        source, done = (
            FrameSource(self.backend, self._frames, span),
            _counter(progress, len(span) * len(keys)),
        )
        return Job(source, keys, self._catheter, done, self.kind, self._random_seed, whole)

    def follow(
        self, seeds: dict[str, Keys], span: range, ends: Ends, progress: Progress, *,
        whole: Job | None = None, only: str | None = None,
    ) -> Found:  # fmt: skip
        """Track the span. With `only`, the other structures just guide that one."""
        job = self.job(seeds, span, progress, whole)
        outcome = run(self.method, job)
        found = Found({}, {}, {}, _moved(outcome.catheter, self.resampling.back))
        for name in [only] if only else seeds:
            stated = [None if end is None else end - span.start for end in ends.get(name, (None, None))]
            track, traced = outcome.tracks[name], without_clicks(seeds[name])
            verdict = _inspected(job, job.seeds[name], track, *stated)
            contours, confidence = self.resampling.back(track.contours), verdict.confidence.tolist()
            kept = {f: at for at, f in enumerate(span) if at in verdict.present or f in traced}
            found.contours[name] = {f: traced[f] if f in traced else contours[at] for f, at in kept.items()}
            found.confidence[name] = {f: confidence[at] for f, at in kept.items()}
            found.flags[name] = {f: verdict.flags[at] for f, at in kept.items() if at in verdict.flags}
        job.done(math.inf)
        return found

    def _keys(self, tracings: Keys, span: range) -> Keys:
        frames = sorted(frame for frame in tracings if frame in span)
        return {f - span.start: polygons.canonical(self.resampling.forth(tracings[f])) for f in frames}


def _inspected(job: Job, seeds: Keys, track: Track, first: int | None, last: int | None) -> _Verdict:
    """`first` and `last` are the stated ends. In a volume, those that are None are looked for."""
    source, traced = job.source, without_clicks(seeds)
    misfit = misfits(source, traced) if traced else {}
    if track.flags is not None:
        confidence, flags = track.confidence.copy(), track.flags
    else:
        similarity = ProfileSimilarity(
            source, {f: traced.get(f, track.contours[f]) for f in seeds}, track.contours
        )
        confidence = inspection.tempered(similarity, track.confidence)
        flags = inspection.flagged(similarity, track.confidence, source.frame_shape)
        # A tracing that follows no border has none to lose.
        if first is None and job.kind == "volume" and misfit.get(min(seeds)) != MISFIT:
            first = last_frame(similarity, track.confidence, np.arange(min(seeds), -1, -1))
        if last is None and job.kind == "volume" and misfit.get(max(seeds)) != MISFIT:
            last = last_frame(similarity, track.confidence, np.arange(max(seeds), source.count))
    flags = {frame: why for frame, why in flags.items() if frame not in traced} | misfit
    confidence[list(traced)] = 1
    confidence[list(flags)] *= [CONFIDENCE[why] for why in flags.values()]
    return _Verdict(range(first or 0, source.count if last is None else last + 1), confidence, flags)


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
