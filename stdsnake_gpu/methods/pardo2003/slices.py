"""From slice to slice: fit with the last slice's classifiers, then learn again (section 4.1.3)."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...backends import Backend
from ...backends.layout import Array
from ...engine.job import Job, Outcome
from ...engine.marching import propagate
from ...sequence import is_pullback
from ..b_snake import Scene, outline_points
from .fitting import fit_on
from .learning import dots, learn_on
from .model import PULLBACK_SETTINGS, SETTINGS, Model, Settings
from .prior import RatioPrior


def learn(job: Job) -> dict[str, RatioPrior | None]:
    """The shape priors: as in the paper, only a pullback has one. Classifiers are learnt slice by slice."""
    pullback = is_pullback(job.kind)
    return {name: RatioPrior.of(given.values()) if pullback else None for name, given in job.tracings.items()}


def track(job: Job, priors: dict[str, RatioPrior | None]) -> Outcome:
    follow = partial(_follow, job.source.backend, PULLBACK_SETTINGS if is_pullback(job.kind) else SETTINGS)
    return propagate(job, {name: partial(follow, priors[name]) for name in job.tracings}, outline_points)


def _follow(
    backend: Backend, settings: Settings, prior: RatioPrior | None, frames: Iterator[Array],
    tracing: np.ndarray, contour: np.ndarray,
) -> Iterator[tuple[np.ndarray, float]]:  # fmt: skip
    scene_of = partial(Scene, backend, sigmas=settings.sigmas)
    model = traced = learn_on(scene_of(next(frames)), settings.control_points(tracing), settings)
    for frame in frames:
        contour, learnt = _visit(scene_of(frame), model, contour, prior)
        yield contour, _similarity(learnt, model)
        model = learnt.remembering(traced)


def _visit(
    scene: Scene, model: Model, start: np.ndarray, prior: RatioPrior | None
) -> tuple[np.ndarray, Model]:
    """Fitting and learning share one scene, so a slice is filtered once."""
    contour = fit_on(scene, model, start, model.control_points, prior).contour
    return contour, learn_on(scene, model.settings.control_points(contour), model.settings)


def _similarity(found: Model, sought: Model) -> float:
    """The mean squared cosine between the classifiers that guided a fit and those learnt where it ended."""
    expected = sought.at(np.arange(len(found.vectors)) / len(found.vectors))[0]
    lengths = dots(found.vectors, found.vectors) * dots(expected, expected)
    squares = np.maximum(dots(found.vectors, expected), 0) ** 2 / np.maximum(lengths, 1e-24)
    return min(float(squares.sum()) / len(squares), 1.0)
