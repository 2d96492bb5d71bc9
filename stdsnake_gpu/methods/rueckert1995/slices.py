"""Carries the adaptive spline through a sequence. A batch of frames starts from the frame before it."""

from collections.abc import Iterator
from functools import partial
from itertools import count, islice

import numpy as np

from ...backends import Backend
from ...backends.layout import Array
from ...engine.job import Job, Outcome
from ...engine.marching import propagate
from ...errors import InputError
from ...geometry import polygons
from ..b_snake import outline_points
from .deformation import random_states
from .fitting import Start, fit_from, start_from
from .nested import candidates_at
from .settings import SETTINGS

BATCH = 4  # frames of a front that are fitted at once


def learn(job: Job) -> None:
    """The adaptive spline follows edges, and learns nothing."""


def track(job: Job, learnt: None) -> Outcome:
    follow = partial(_follow, job.source.backend, job.random_seed)
    clicked = {
        name: {frame: _clicked(job, name, frame) for frame, points in tracings.items() if len(points) == 1}
        for name, tracings in job.tracings.items()
    }
    return propagate(job, dict.fromkeys(job.tracings, follow), outline_points, clicked)


def _clicked(job: Job, name: str, number: int) -> tuple[np.ndarray, float]:
    frames, place = job.source.fetch(np.array([number]))
    try:
        click = job.tracings[name][number][0]
        (fit,), _ = candidates_at(
            job.source.backend, frames[place], click, SETTINGS, job.random_seed, every=False
        )
    except InputError as error:
        raise InputError(f"Seed {name!r}: {error}") from None
    return fit.contour, fit.confidence


def _follow(
    backend: Backend, random_seed: int, frames: Iterator[Array], tracing: np.ndarray, contour: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    start, distances = start_from(backend, next(frames), tracing), count(1)
    while batch := list(islice(frames, BATCH)):
        rng_states = random_states(random_seed, [(next(distances),) for _ in batch], SETTINGS.restarts)
        stack, index = backend.xp.concatenate(batch), backend.xp.arange(len(batch), dtype=np.int32)
        fits, _ = fit_from(backend, stack, index, [start] * len(batch), rng_states, SETTINGS)
        yield from ((polygons.resample(fit.contour, len(contour)), fit.confidence) for fit in fits)
        start = Start(fits[-1].contour, start.polarity)
