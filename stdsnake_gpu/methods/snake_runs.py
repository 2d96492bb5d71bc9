"""Carries B-spline snakes through a sequence, a *run* of slices at a time.

The slices of a run are filtered in one batch, on a box round the contour that it starts from. The fronts of
all structures then go through them side by side, and nothing comes to the host until the run ends. A front
that has left its box keeps the slices before that, and its next run has a larger box.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..backends.layout import Array, Window
from ..backends.snakes import MAX_CONTROL_POINTS, Classifiers, Curves
from ..engine import marching
from ..engine.job import Job, Outcome
from ..engine.marching import Front, March
from ..engine.nesting import nest
from ..geometry import polygons
from .b_snake import SLACK_GROWTH, ActiveContour, extents, growth, outline_points, uncrossed

MAX_RUN = 32  # slices; a longer run would need a much larger box
SLACK_DECAY = 0.75  # a box shrinks no faster than this from run to run, since a border often moves in jerks


class _State(NamedTuple):
    """A batch of snakes on the device, between two slices."""

    rays: Array  # they start from the outlines
    curves: Curves
    classifiers: Classifiers
    traced: Classifiers  # as they were learnt on the tracing
    priors: Array


@dataclass
class _Progress:
    """How far one front has come."""

    march: March
    front: Front
    prior: tuple[float, float]
    contour: np.ndarray  # the last one
    slack_px: float  # how far it may move in its next run
    travelled: int = 0
    state: _State | None = None  # a batch of one; None until the tracing is learnt

    @property
    def remaining(self) -> int:
        return self.front.length - self.travelled


class _Run(NamedTuple):
    progress: _Progress
    box: Window
    length: int


def track_snakes(job: Job, snake: ActiveContour, priors: Mapping[str, tuple[float, float]]) -> Outcome:
    """Track every structure, each with its prior as `Backend.relax` takes it."""
    job.source.hold()
    n_points = outline_points(
        max(polygons.perimeter(ring) for rings in job.tracings.values() for ring in rings.values())
    )
    marches = {name: March(job, tracings, n_points) for name, tracings in job.tracings.items()}
    fronts = [
        _Progress(
            march,
            front,
            priors[name],
            polygons.resample(march.tracings[front.start], n_points),
            snake.least_slack_px,
        )
        for name, march in marches.items()
        for front in march.fronts
    ]
    fronts.sort(key=lambda progress: -progress.remaining)
    n_tasks = min(job.source.backend.concurrency, len(fronts))
    runner = _Runs(job, snake, most=min(2 * n_points, MAX_CONTROL_POINTS))
    marching.run_side_by_side(job, [runner.rounds(fronts[task::n_tasks]) for task in range(n_tasks)])
    tracks = {name: march.blended() for name, march in marches.items()}
    nest(tracks, job.tracings, range(job.source.count))
    return Outcome(tracks)


class _Runs:
    def __init__(self, job: Job, snake: ActiveContour, most: int) -> None:
        self.source, self.backend, self.snake, self.most = job.source, job.source.backend, snake, most

    def rounds(self, fronts: list[_Progress]) -> Iterator[bool]:
        """A task for `marching.run_side_by_side`."""
        slices = 0
        while fronts:
            runs = self._next_batch(fronts)
            self._learn_tracings([run for run in runs if run.progress.state is None])
            self._run(runs)
            fronts = [progress for progress in fronts if progress.remaining]
            if (slices := slices + sum(run.length for run in runs)) >= marching.FRAMES_PER_ROUND:
                slices = 0
                yield True

    def _next_batch(self, fronts: list[_Progress]) -> list[_Run]:
        """As many of the first fronts as fit the device, longest run first."""
        runs: list[_Run] = []
        backend, height, width, slices = self.backend, 0, 0, 0
        pixel_bytes = 4 * len(self.snake.stages) * len(self.snake.derivatives)
        for progress in fronts[: backend.batch_snakes]:
            box = self.snake.box(extents(progress.contour), progress.slack_px)
            height, width = max(height, box.height), max(width, box.width)
            slice_bytes = pixel_bytes * height * width
            fitting = (
                backend.frames_that_fit(2 * slice_bytes)
                if not runs
                else backend.free_bytes // (4 * slice_bytes)
            )
            room = min(backend.batch_bytes // slice_bytes, fitting, self.source.most_at_once) - slices
            length = min(progress.remaining, MAX_RUN, backend.chunk_frames)
            if runs and room < length:
                break
            runs.append(_Run(progress, box, min(length, max(room, 1))))
            slices += runs[-1].length
        return sorted(runs, key=lambda run: -run.length)

    def _learn_tracings(self, runs: list[_Run]) -> None:
        if not runs:
            return
        snake, fronts = self.snake, [run.progress for run in runs]
        controls = [snake.snake.control_points(p.march.tracings[p.front.start], self.most) for p in fronts]
        curves, rays = snake.upload(controls, np.array([progress.contour for progress in fronts]), self.most)
        frames = self.source.fetch(np.array([progress.front.start for progress in fronts]))
        learnt = snake.learn(snake.scene(*snake.planes(frames, [run.box for run in runs]), rays), curves)
        state = _State(
            rays, curves, learnt, learnt, self.backend.asarray([progress.prior for progress in fronts])
        )
        for place, progress in enumerate(fronts):
            progress.state = _part(state, slice(place, place + 1))

    def _run(self, runs: list[_Run]) -> None:
        """Planes lie slice by slice, and the fronts that are still running come first in each slice."""
        backend, snake, lengths = self.backend, self.snake, np.array([run.length for run in runs])
        step, front = np.nonzero(np.arange(lengths[0])[:, None] < lengths)
        starts = np.array([(p.front.start, p.front.direction, p.travelled) for p, _, _ in runs])[front].T
        frames = self.source.fetch(starts[0] + starts[1] * (starts[2] + step + 1))
        planes, corners = snake.planes(frames, [runs[place].box for place in front])

        state, states, confidences, first = (
            _joined(backend.xp, [run.progress.state for run in runs]),
            [],
            [],
            0,
        )
        for active in np.bincount(step).tolist():
            if active < len(state.rays):
                state = _part(state, slice(active))
            items = slice(first, first := first + active)
            scene = snake.scene(planes[items], corners[items], state.rays)
            _, rays = snake.deform(scene, state.curves, state.classifiers, state.priors, state.rays)
            curves = snake.respaced(rays, self.most)
            classifiers, confidence = snake.carry_on(scene, curves, state.classifiers, state.traced)
            states.append(state := _State(rays, curves, classifiers, state.traced, state.priors))
            confidences.append(confidence)

        contours = backend.to_numpy(backend.xp.concatenate([state.rays[:, :2] for state in states]))
        confidence = backend.to_numpy(backend.xp.concatenate(confidences))
        for place, run in enumerate(runs):
            if kept := self._keep(
                run.progress, contours[front == place].transpose(0, 2, 1), confidence[front == place]
            ):
                run.progress.state = (
                    _part(states[kept - 1], slice(place, place + 1)) if run.progress.remaining else None
                )

    def _keep(self, progress: _Progress, contours: np.ndarray, confidence: np.ndarray) -> int:
        """Record the slices of a run before the first that left the box, and return their count."""
        used_px = np.maximum.accumulate(growth(extents(progress.contour), extents(contours)))
        kept = int(np.count_nonzero(used_px <= progress.slack_px))
        wanted_px = SLACK_GROWTH * used_px[min(kept, len(used_px) - 1)] + self.snake.least_slack_px / 2
        progress.slack_px = max(wanted_px, self.snake.least_slack_px, SLACK_DECAY * progress.slack_px)
        if kept:
            contours, travelled = (
                uncrossed(contours[:kept], progress.contour),
                progress.travelled + np.arange(kept),
            )
            row, frames = progress.march.visited_by(progress.front)
            progress.march.record(
                (row, frames[travelled]), travelled + 1, contours.transpose(0, 2, 1), confidence[:kept]
            )
            progress.contour, progress.travelled = contours[-1], progress.travelled + kept
        return kept


def _part(batch: Any, which: slice) -> Any:
    """Some items of a batch of arrays in nested named tuples."""
    return batch._make(_part(field, which) for field in batch) if hasattr(batch, "_make") else batch[which]


def _joined(xp: Any, batches: list[Any]) -> Any:
    if len(batches) == 1:
        return batches[0]
    if hasattr(batches[0], "_make"):
        return batches[0]._make(_joined(xp, list(fields)) for fields in zip(*batches, strict=True))
    return xp.concatenate(batches)
