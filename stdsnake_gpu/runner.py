"""Runs a method on checked input, and inspects what it finds."""

import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .backends import Backend
from .engine.frame_source import FrameSource
from .engine.isotropic import IsotropicResampling
from .engine.job import Catheter, Job, Tracings, Track, without_clicks
from .errors import InputError
from .geometry import polygons
from .geometry.shape import Outline, Shape, outline_of
from .methods import METHODS
from .methods.stent import fit_stent
from .quality import inspection
from .quality.ends import last_frame
from .quality.flags import CONFIDENCE, DAMAGED, NO_BORDER
from .quality.seed_check import check_tracings
from .quality.similarity import ProfileSimilarity
from .sequence import Kind, damaged_frames, is_pullback

Ends: TypeAlias = Mapping[str, tuple[int | None, int | None]]  # structure -> its first and last frame
Given: TypeAlias = Mapping[int, Outline]  # one structure's tracings and clicks, as the user gave them
Progress: TypeAlias = Callable[[float], None] | None


class Learnt(NamedTuple):
    """What a method has learnt about some structures. It may hold device arrays, and is never stored."""

    value: Any
    structures: frozenset[str]
    conditions: tuple  # it serves only a runner with the same


class Found(NamedTuple):
    """By structure, then by frame of the whole sequence."""

    contours: dict[str, Tracings]  # the outer ring of each frame's largest piece
    confidence: dict[str, dict[int, float]]
    flags: dict[str, dict[int, str]]
    catheter: Catheter | None
    expected_error_px: dict[str, dict[int, float]]  # from a method that estimates it; 0 for a tracing


class _Verdict(NamedTuple):
    """On one structure, with frames counted as in its job."""

    present: range
    confidence: np.ndarray
    flags: dict[int, str]


class Runner:
    """Takes and returns the user's pixels and frame numbers. A method sees square pixels, and one span."""

    def __init__(
        self, backend: Backend, frames: Any, pixel_mm: tuple[float, float] | None, kind: Kind, method: str,
        catheter: Catheter | None, random_seed: int, model: Any = None,
    ) -> None:  # fmt: skip
        self.backend, self.shape, self.kind, self.method = backend, frames.shape, kind, METHODS[method]
        self.resampling = IsotropicResampling(pixel_mm, frames.shape[1:])
        self._frames, self._random_seed, self._model = frames, random_seed, model
        self._catheter = _moved(catheter, self.resampling.to_square)
        self._conditions = backend, tuple(self._frames.shape), kind, method, random_seed, id(model)
        self._source: FrameSource | None = None
        self._damaged = damaged_frames(frames)

    def job(self, tracings: Mapping[str, Given], span: range, progress: Progress = None) -> Job:
        """With square pixels, and frames that count from the span's start."""
        if self._source is None or self._source.span != span:
            self._source = FrameSource(self.backend, self._frames, span, self.resampling)
        within = {name: self._within(given, span) for name, given in tracings.items()}
        done = _counter(progress, len(span) * max(1, len(within)))
        shapes = {name: self._shapes(given, span) for name, given in tracings.items()}
        job = Job(self._source, within, self._catheter, done, self.kind, self._random_seed, self._model)
        return replace(job, shapes=shapes)

    def learn(self, tracings: Mapping[str, Given], span: range) -> Learnt:
        """Learn from the tracings in the span."""
        return Learnt(self.method.learn(self.job(tracings, span)), frozenset(tracings), self._conditions)

    def learn_for_correction(
        self, tracings: Mapping[str, Given], span: range, earlier: Learnt | None
    ) -> Learnt:
        """`earlier`, if the method learns once and it knows all these structures; or else learn again."""
        known = earlier and earlier.conditions == self._conditions and earlier.structures >= tracings.keys()
        if earlier and known and self.method.learns_once:
            return earlier
        job = replace(self.job(tracings, span), catheter_is_stated=False)
        return Learnt(self.method.learn(job), frozenset(tracings), self._conditions)

    def follow(
        self, learnt: Learnt, tracings: Mapping[str, Given], span: range, ends: Ends, progress: Progress, *,
        only: str | None = None, earlier: Mapping[str, Given] | None = None,
    ) -> Found:  # fmt: skip
        """Track the span. With `only`, the other structures just guide that one.

        `earlier` holds contours of an earlier run, so that a stent that is tracked alone knows its vessel.
        """
        job = self.job(tracings, span, progress)
        outcome = self.method.track(job, learnt.value)
        if self.method.uses_catheter and "stent" in tracings:
            vessel = {
                name: self._within(rings, span)
                for name, rings in (earlier or {}).items()
                if name not in outcome.tracks
            }
            fit_stent(
                replace(job, tracings=job.tracings | vessel), outcome, *_within_span(ends.get("stent"), span)
            )
        found = Found({}, {}, {}, _moved(outcome.catheter, self.resampling.to_original), {})
        for name in (
            [only] if only else [*tracings, *(name for name in outcome.tracks if name not in tracings)]
        ):
            track, traced = outcome.tracks[name], without_clicks(tracings.get(name, {}))
            verdict = _inspected(job, job.tracings.get(name, {}), track, *_within_span(ends.get(name), span))
            contours, confidence = self.resampling.to_original(track.contours), verdict.confidence.tolist()
            kept = {f: at for at, f in enumerate(span) if at in verdict.present or f in traced}
            found.contours[name] = {f: traced[f] if f in traced else contours[at] for f, at in kept.items()}
            found.confidence[name] = {f: confidence[at] for f, at in kept.items()}
            found.flags[name] = {f: verdict.flags[at] for f, at in kept.items() if at in verdict.flags}
            if track.expected_error_px is not None:
                errors = track.expected_error_px.tolist()
                found.expected_error_px[name] = {
                    f: 0.0 if f in traced else errors[at] for f, at in kept.items()
                }
        self._flag_damaged(found, tracings, span)
        job.done(math.inf)
        return found

    def _flag_damaged(self, found: Found, tracings: Mapping[str, Given], span: range) -> None:
        """Such frames were decoded as blanks. Only a pullback can do without one, and only if untraced."""
        for frame in sorted(self._damaged.copy().keys() & span):
            if not is_pullback(self.kind):
                raise InputError(self._damaged[frame])
            if any(frame in traced for traced in tracings.values()):
                raise InputError(f"Frame {frame} is traced, but damaged. {self._damaged[frame]}")
            for name, confidence in found.confidence.items():
                if frame in confidence:
                    confidence[frame], found.flags[name][frame] = 0.0, DAMAGED

    def _within(self, tracings: Given, span: range) -> Tracings:
        rings = {frame: outline_of(tracings[frame]) for frame in sorted(tracings) if frame in span}
        return {f - span.start: polygons.canonical(self.resampling.to_square(rings[f])) for f in rings}

    def _shapes(self, tracings: Given, span: range) -> dict[int, Shape]:
        tidy = {f: given.without_specks() for f, given in tracings.items() if isinstance(given, Shape)}
        several = sorted(frame for frame in tidy if frame in span and not tidy[frame].is_simple)
        return {frame - span.start: tidy[frame].transformed(self.resampling.to_square) for frame in several}


def _inspected(job: Job, given: Tracings, track: Track, first: int | None, last: int | None) -> _Verdict:
    """`first` and `last` are the stated ends. In a volume, those that are None are looked for."""
    source, traced = job.source, without_clicks(given)
    faults = check_tracings(source, traced) if traced else {}
    if track.flags is not None:
        confidence, flags = track.confidence.copy(), track.flags
    else:
        known = {frame: traced.get(frame, track.contours[frame]) for frame in given}
        similarity = ProfileSimilarity(source, known, track)
        confidence = inspection.confidence_of(similarity, track.confidence)
        flags = inspection.flags_of(similarity, track.confidence, source.frame_shape)
        # A tracing that follows no border has none to lose.
        if first is None and job.kind == "volume" and faults.get(min(given)) != NO_BORDER:
            first = last_frame(similarity, track.confidence, np.arange(min(given), -1, -1))
        if last is None and job.kind == "volume" and faults.get(max(given)) != NO_BORDER:
            last = last_frame(similarity, track.confidence, np.arange(max(given), source.count))
    flags = {frame: why for frame, why in flags.items() if frame not in traced} | faults
    confidence[list(traced)] = 1
    confidence[list(flags)] *= [CONFIDENCE[why] for why in flags.values()]
    return _Verdict(range(first or 0, source.count if last is None else last + 1), confidence, flags)


def _within_span(ends: tuple[int | None, int | None] | None, span: range) -> list[int | None]:
    return [None if end is None else end - span.start for end in ends or (None, None)]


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
