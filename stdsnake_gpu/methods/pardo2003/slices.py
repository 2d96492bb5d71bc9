"""From slice to slice: fit with the last slice's classifiers, then learn again (section 4.1.3)."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...backends import Backend
from ...backends.layout import Array
from ..b_snake import Scene
from ..job import Job, Keys, Outcome
from ..propagation import propagate
from .fitting import fit_on
from .learning import learn_on
from .model import PULLBACK_SETTINGS, SETTINGS, Model, Settings
from .prior import RatioPrior


def track(
    job: Job,
) -> Outcome:
    """As in the paper, only a pullback gets the shape prior."""
    pullback = job.kind == "ivus"
    settings = PULLBACK_SETTINGS if pullback else SETTINGS
    return propagate(job, partial(_follow, job.feed.backend, settings, pullback))


def _follow(
    backend: Backend, settings: Settings, with_prior: bool, frames: Iterator[Array], tracing: np.ndarray,
    contour: np.ndarray, keys: Keys,
) -> Iterator[tuple[np.ndarray, float]]:  # fmt: skip
    scene_of = partial(Scene, backend, sigmas=settings.sigmas)
    prior = RatioPrior.of(keys.values()) if with_prior else None
    model = traced = learn_on(scene_of(next(frames)), settings.control_points(tracing), settings)
    for frame in frames:
        contour, learnt = _visit(scene_of(frame), model, contour, prior)
        yield contour, _likeness(learnt, model)
        model = learnt.remembering(traced)


def _visit(
    scene: Scene, model: Model, start: np.ndarray, prior: RatioPrior | None
) -> tuple[np.ndarray, Model]:
    """Fitting and learning share one scene, so a slice is filtered once."""
    contour = fit_on(scene, model, start, model.control_points, prior).contour
    return contour, learn_on(scene, model.settings.control_points(contour), model.settings)


def _likeness(found: Model, sought: Model) -> float:
    """The mean cosine between the classifiers that guided a fit and those learnt where it ended."""
    expected = sought.at(np.arange(len(found.vectors)) / len(found.vectors))[0]
    lengths = np.linalg.norm(found.vectors, axis=1) * np.linalg.norm(expected, axis=1)
    return float(((found.vectors * expected).sum(axis=1) / np.maximum(lengths, 1e-12)).clip(0, 1).mean())
