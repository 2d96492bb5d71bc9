"""Carries a snake from slice to slice, both ways from every tracing."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

import numpy as np

from ..backends.layout import Array
from ..engine.fronts import Front, blend, fronts
from ..engine.job import Job, Keys, Outcome
from ..engine.nesting import nest
from ..geometry import polygons
from .b_snake import outline_points

LEG = 32  # frames that a front marches before the threads meet, so that an interrupt is soon obeyed

# Takes a front's frames, each (1, height, width) and the traced one first, its tracing, and the outline to
# start from. Yields a contour and its confidence for each further frame.
Follower: TypeAlias = Callable[[Iterator[Array], np.ndarray, np.ndarray], Iterator[tuple[np.ndarray, float]]]
Clicked: TypeAlias = Mapping[int, tuple[np.ndarray, float]]  # the contour and confidence that each click gave


class _Structure:
    """What the fronts of one structure bring, in the layout that `blend` takes."""

    def __init__(self, job: Job, seeds: Keys, clicked: Clicked) -> None:
        keys = seeds | {frame: contour for frame, (contour, _) in clicked.items()}
        self.job, self.keys, count = job, keys, job.source.count
        self.fronts = fronts(keys, count)
        self.contours_per_visit = count / max(1, sum(front.length for front in self.fronts))
        self.n_points = outline_points(max(map(polygons.perimeter, keys.values())))
        self.found = np.zeros((2, count, 2, self.n_points), np.float32)
        self.confidence, self.travelled = np.zeros((2, count)), np.zeros((2, count), int)
        for frame, (contour, confidence) in clicked.items():
            self.found[:, frame] = polygons.resample(contour, self.n_points).T
            self.confidence[:, frame] = confidence

    def march(self, front: Front, follow: Follower) -> Iterator[None]:
        """Pauses after each leg."""
        numbers = front.key + front.way * np.arange(front.length + 1)
        fetched = map(self.job.source.fetch, numbers[:, None])
        tracing = self.keys[front.key]
        start = polygons.resample(tracing, self.n_points)
        visits = follow((frames[place] for frames, place in fetched), tracing, start)
        for distance, (contour, confidence) in enumerate(visits, start=1):
            where = int(front.way < 0), numbers[distance]
            self.found[where], self.confidence[where], self.travelled[where] = contour.T, confidence, distance
            self.job.done(self.contours_per_visit)
            if distance % LEG == 0 and distance < front.length:
                yield


def propagate(
    job: Job, followers: dict[str, Follower], clicked: Mapping[str, Clicked] | None = None
) -> Outcome:
    """Fronts run side by side. Where two cover a frame, their contours are blended by distance."""
    source = job.source
    source.hold()
    structures = {
        name: _Structure(job, keys, clicked[name] if clicked else {}) for name, keys in job.seeds.items()
    }
    marches = [
        (front.length, own.march(front, followers[name]))
        for name, own in structures.items()
        for front in own.fronts
    ]
    marches.sort(key=lambda pair: -pair[0])
    for done in range(0, marches[0][0] if marches else 0, LEG):
        source.backend.each(lambda march: next(march, None), [march for far, march in marches if far > done])
    tracks = {
        name: blend(source.backend, own.found, own.confidence, own.travelled, source.frame_shape)
        for name, own in structures.items()
    }
    traced = {name: {f: p for f, p in keys.items() if len(p) > 1} for name, keys in job.seeds.items()}
    nest(tracks, traced, range(source.count))
    return Outcome(tracks)
