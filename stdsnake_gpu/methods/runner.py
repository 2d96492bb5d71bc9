"""Runs a method on checked input, and inspects what it finds."""

import math
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from .. import backends
from ..backends import Backend
from ..core.calibration import Calibration
from ..core.errors import InputError
from ..core.sequence import Traits, damaged_frames
from ..core.structures import nested_pair
from ..engine.coarse_polygons import rounded
from ..engine.frame_source import FrameSource
from ..engine.isotropic import IsotropicResampling
from ..engine.job import BorderTrack, Catheter, Finding, Job, Learnt, Tracings, without_clicks
from ..geometry import masks, polygons
from ..geometry.arcs import Arc
from ..geometry.shape import Outline, Shape, outline_of
from ..quality.flags import DAMAGED
from . import METHODS
from .finishing import finish
from .pieces import StatedEnds, Tracked, may_have_pieces, track_pieces

Ends: TypeAlias = Mapping[str, StatedEnds]
Given: TypeAlias = Mapping[int, Outline]  # one structure's tracings and clicks, as the user gave them
Progress: TypeAlias = Callable[[float], None] | None


@dataclass
class Segmentation:
    """What a run gives, by structure and then by frame of the whole sequence. These are a result's parts."""

    contours: dict[str, Tracings] = field(default_factory=dict)
    other_rings: dict[str, dict[int, list[np.ndarray]]] = field(default_factory=dict)
    confidence: dict[str, dict[int, float]] = field(default_factory=dict)
    flags: dict[str, dict[int, str]] = field(default_factory=dict)
    expected_error_px: dict[str, dict[int, float]] = field(default_factory=dict)
    arcs: dict[Finding, dict[int, list[Arc]]] = field(default_factory=dict)  # by finding, not structure
    catheter: Catheter | None = None


class Runner:
    """Takes and returns the user's pixels and frame numbers. A method sees square pixels, and one span."""

    def __init__(
        self, frames: Any, calibration: Calibration, kind: Traits, method: str,
        backend: Backend | None = None, *, catheter: Catheter | None = None, random_seed: int = 0,
        model: Any = None,
    ) -> None:  # fmt: skip
        self.backend, pixel_mm = backend or backends.backend, calibration.pixel_mm
        self.shape, self.kind, self.method = frames.shape, kind, METHODS[method]
        self.resampling = IsotropicResampling(pixel_mm, frames.shape[1:])
        self._frames, self._random_seed, self._model = frames, random_seed, model
        self._catheter = _moved(catheter, self.resampling.to_square)
        shapes = tuple(frames.shape), self.resampling.frame_shape
        self._conditions = self.backend, shapes, kind.name, method, random_seed, id(model)
        self._source: FrameSource | None = None
        # By frame and the tracing's id. Each entry holds on to its tracing, so that the id is not used again.
        self._tidy_rings: dict[tuple[int, int], tuple[np.ndarray, Outline]] = {}
        self._damaged = damaged_frames(frames)
        positions_mm = calibration.positions(len(frames)) if kind.is_solid else None
        self._positions_px = positions_mm / min(pixel_mm) if pixel_mm and positions_mm is not None else None

    def job(self, tracings: Mapping[str, Given], span: range, progress: Progress = None) -> Job:
        """With square pixels, and frames that count from the span's start."""
        if self._source is None or not (
            self._source.span.start <= span.start <= span.stop <= self._source.span.stop
        ):
            self._source = FrameSource(self.backend, self._frames, span, self.resampling)
        source = self._source.part(span)
        as_traced = tracings if self.kind.has_catheter else nested_pair(tracings) or ()  # so that they nest
        within = {
            name: self._within(given, span) if name in as_traced else self._tidied(given, source)
            for name, given in tracings.items()
        }
        done = _counter(progress, len(span) * max(1, len(within)))
        positions = None if self._positions_px is None else self._positions_px[span.start : span.stop]
        return Job(
            source,
            within,
            self._catheter,
            done,
            self.kind,
            self._random_seed,
            self._model,
            positions_px=positions,
        )

    def learn(self, tracings: Mapping[str, Given], span: range) -> Learnt:
        """Learn from the tracings in the span."""
        job = self.job(tracings, span)
        with job.source.reading_ahead() if self.method.learns_once else nullcontext():
            return Learnt(self.method.learn(job), frozenset(tracings), self._conditions)

    def can_reuse(self, learnt: Learnt, structures: Iterable[str]) -> bool:
        """Whether the method learns once, and has learnt these structures from the same frames and model."""
        is_known = learnt.conditions == self._conditions and learnt.structures.issuperset(structures)
        return is_known and self.method.learns_once

    def learn_for_correction(self, tracings: Mapping[str, Given], span: range) -> Learnt:
        """As `learn`, but the catheter gives way to the tracings."""
        job = replace(self.job(tracings, span), catheter_is_stated=False)
        return Learnt(self.method.learn(job), frozenset(tracings), self._conditions)

    def follow(
        self, learnt: Learnt, tracings: Mapping[str, Given], span: range, ends: Ends, progress: Progress, *,
        only: str | None = None,
    ) -> Segmentation:  # fmt: skip
        """Track the span. With `only`, the other structures just guide that one."""
        found = Segmentation()
        several = {} if self.kind.has_catheter else self._with_pieces(tracings, span)
        for name in several.keys() & ([only] if only else several):
            self._follow_pieces(found, name, several[name], span, ends.get(name, (None, None)), progress)
        given, tracings = tracings, {name: rings for name, rings in tracings.items() if name not in several}
        job = self.job(tracings, span, progress)
        outcome = self.method.track(job, learnt.value)
        for name in [only] if only else dict.fromkeys([*tracings, *outcome.tracks]):
            if name not in several:
                traced = without_clicks(tracings.get(name, {}))
                self._hand_over(found, name, job, outcome.tracks[name], traced, ends.get(name))
        found.arcs = {finding: dict(zip(span, arcs, strict=True)) for finding, arcs in outcome.arcs.items()}
        self._flag_damaged(found, given, span)
        job.done(math.inf)
        in_order = {
            name: found.contours[name] for name in [*given, *found.contours] if name in found.contours
        }
        return replace(
            found, contours=in_order, catheter=_moved(outcome.catheter, self.resampling.to_original)
        )

    def _hand_over(
        self,
        found: Segmentation,
        name: str,
        job: Job,
        track: BorderTrack,
        traced: Tracings,
        ends: StatedEnds | None,
    ) -> None:
        """Finish one structure, and enter it in `found` in the user's pixels and frame numbers."""
        span, to_original = job.source.span, self.resampling.to_original
        as_solid = self.method.builds_solids and name not in (nested_pair(job.tracings) or ())
        finished = finish(
            job, job.tracings.get(name, {}), track, *_within_span(ends, span), as_solid=as_solid
        )
        shapes = {span[at]: shape.transformed(to_original) for at, shape in finished.shapes.items()}
        rings = {frame: shape.outline for frame, shape in shapes.items()} | traced
        absent = [span[at] for at in np.flatnonzero(~finished.present).tolist() if span[at] not in traced]

        def by_frame(values: Iterable[Any], replaced: Mapping[int, Any]) -> dict[int, Any]:
            entries = dict(zip(span, values, strict=True))
            entries.update({frame: value for frame, value in replaced.items() if frame in span})
            for frame in absent:
                del entries[frame]
            return entries

        found.contours[name] = kept = by_frame(to_original(track.contours), rings)
        found.other_rings[name] = {f: shape.rings[1:] for f, shape in shapes.items() if not shape.is_simple}
        found.confidence[name] = by_frame(finished.confidence.tolist(), {})
        found.flags[name] = {
            span[at]: finished.flags[at] for at in sorted(finished.flags) if span[at] in kept
        }
        if track.expected_error_px is not None:
            found.expected_error_px[name] = by_frame(
                track.expected_error_px.tolist(), dict.fromkeys(traced, 0.0)
            )

    def _with_pieces(self, tracings: Mapping[str, Given], span: range) -> Mapping[str, Given]:
        """The outlines in the span, of each structure that may need more than one ring."""
        nested, found = nested_pair(tracings) or (), {}
        for name, given in tracings.items():
            outlines = {frame: given[frame] for frame in without_clicks(given) if frame in span}
            if may_have_pieces(outlines, in_stack=self.kind.is_solid and name not in nested):
                found[name] = outlines
        return found

    def _follow_pieces(
        self,
        found: Segmentation,
        name: str,
        tracings: Given,
        span: range,
        ends: StatedEnds,
        progress: Progress,
    ) -> None:
        """Track each piece and each hole by itself, and enter the shapes that they make in `found`."""

        def track_ring(rings: Tracings, frames: range, ends: StatedEnds) -> Tracked:
            job = self.job({name: rings}, frames, progress and (lambda _: progress(0.0)))
            track, one = (
                self.method.track(job, self.method.learn(job)).tracks[name],
                Segmentation(),
            )
            self._hand_over(one, name, job, track, rings, ends)
            others = one.other_rings[name]
            shapes = {
                f: Shape.from_rings([ring, *others.get(f, ())]) for f, ring in one.contours[name].items()
            }
            return Tracked(shapes, one.confidence[name], one.flags[name])

        shapes, found.confidence[name], found.flags[name] = track_pieces(
            track_ring, tracings, span, ends, self.shape[1:], in_stack=self.kind.is_solid
        )
        found.contours[name] = {f: shape.outline for f, shape in shapes.items()}
        found.other_rings[name] = {
            f: shape.rings[1:] for f, shape in shapes.items() if not shape.is_simple and f not in tracings
        }

    def _flag_damaged(self, found: Segmentation, tracings: Mapping[str, Given], span: range) -> None:
        """Such frames were decoded as blanks. Only a pullback can do without one, and only if untraced."""
        for frame in sorted(self._damaged.copy().keys() & span):
            if not self.kind.has_catheter:
                raise InputError(self._damaged[frame])
            if any(frame in traced for traced in tracings.values()):
                raise InputError(f"Frame {frame} is traced, but damaged. {self._damaged[frame]}")
            for name, confidence in found.confidence.items():
                if frame in confidence:
                    confidence[frame], found.flags[name][frame] = 0.0, DAMAGED

    def _within(self, tracings: Given, span: range) -> Tracings:
        rings = {frame: outline_of(tracings[frame]) for frame in sorted(tracings) if frame in span}
        return {f - span.start: polygons.canonical(self.resampling.to_square(rings[f])) for f in rings}

    def _tidied(self, tracings: Given, source: FrameSource) -> Tracings:
        """As `_within`, but a coarse polygon is rounded, and a mask's border is made standard."""
        tidied = {}
        for frame in sorted(frame for frame in tracings if frame in source.span):
            given, place = tracings[frame], frame - source.span.start
            if (frame, id(given)) not in self._tidy_rings:
                ring = polygons.canonical(self.resampling.to_square(masks.standard_border(outline_of(given))))
                self._tidy_rings[frame, id(given)] = rounded(source, place, ring), given
            tidied[place] = self._tidy_rings[frame, id(given)][0]
        return tidied


def _within_span(ends: StatedEnds | None, span: range) -> list[int | None]:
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
