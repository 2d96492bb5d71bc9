"""The classical snake (Kass, Witkin and Terzopoulos 1988), with the edge energy −|∇(G * I)|²."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..backends import Backend
from ..backends.layout import Array
from ..engine.job import Job, Outcome
from ..engine.marching import propagate
from ..engine.one_image import checked_outline, one_frame
from ..features import DERIVATIVES
from ..geometry import polygons
from .b_snake import Energy, Fit, Scene, Snake, deform, outline_points

__all__ = ["SETTINGS", "Fit", "Snake", "fit"]

SETTINGS = Snake(sigmas=(1.0, 2.0, 4.0))
FLAT = 1e-5  # a gradient below this share of the largest grey value is rounding error


def fit(image: Any, start: ArrayLike, *, settings: Snake = SETTINGS, backend: Backend | None = None) -> Fit:
    """Let a closed curve slide to the strongest edges near it.

    Parameters
    ----------
    image : array of shape (height, width)
    start : array of shape (m, 2)
        The starting curve, as (x, y) in pixels.
    settings : Snake
        Its `sigmas` are used one after another, from the coarsest.
    """
    backend, frame = one_frame(image, backend)
    polygon = checked_outline(start, frame)
    outline = polygons.resample(polygon, outline_points(polygons.perimeter(polygon)))
    return _fit(Scene(backend, frame, settings.sigmas), outline, settings)


def learn(job: Job) -> None:
    """The classical snake learns nothing."""


def track(job: Job, learnt: None) -> Outcome:
    follow = partial(_follow, job.source.backend, SETTINGS)
    return propagate(job, dict.fromkeys(job.tracings, follow), outline_points)


def _edges(scene: Scene, scale: int) -> Array:
    """The squared gradient at one scale as a share of its largest in the box: (1, height, width)."""
    xp, first = scene.backend.xp, scale * len(DERIVATIVES)
    grey = xp.maximum(xp.abs(scene.planes[first]).max(), np.finfo(np.float32).tiny)
    along, down = scene.planes[first + 1] / grey, scene.planes[first + 2] / grey
    squared = along * along + down * down
    return (squared / xp.maximum(squared.max(), FLAT**2))[None]


def _stages(snake: Snake, scene: Scene, shares: np.ndarray) -> Iterator[Energy]:
    """The solver squares its planes, so it is given the root of the energy plus a constant."""
    for scale, sigma in reversed(list(enumerate(snake.sigmas))):
        weights = np.full((len(shares), 1), sigma * snake.image_weight**0.5)
        yield Energy(scene.backend.xp.sqrt(2 - _edges(scene, scale)), weights, np.zeros(len(shares)))


def _fit(scene: Scene, start: np.ndarray, snake: Snake) -> Fit:
    return deform(scene, start, snake.control_points(start), partial(_stages, snake), snake)


def _follow(
    backend: Backend, snake: Snake, frames: Iterator[Array], tracing: np.ndarray, contour: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """The confidence is the mean of `_edges` under the contour."""
    next(frames)
    for frame in frames:
        contour, confidence = _visit(Scene(backend, frame, snake.sigmas), contour, snake)
        yield contour, confidence


def _visit(scene: Scene, start: np.ndarray, snake: Snake) -> tuple[np.ndarray, float]:
    contour = _fit(scene, start, snake).contour
    return contour, float(scene.sample(_edges(scene, 0), contour).clip(0, 1).mean())
