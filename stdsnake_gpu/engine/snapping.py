"""Moves a rough outline to the border near it."""

import math

import numpy as np

from ..backends.layout import Array
from ..geometry import polygons
from ..models.discriminant import Learner, Learning, tone_of
from .frame_source import FrameSource
from .job import Tracings
from .rays import RAW_TONE, kept_by_bending, samples_for
from .ribbon_search import RibbonSearch

LEARNING = Learning(depth=8, whole=1.0, ridge=0.1, region=0.25)
N_RAYS, RADIUS_STEPS, REACH_STEPS, MARGIN_STEPS = 128, 36, 10, 12
N_ITERATIONS, STIFFNESS, BENDING = 3, 1.5, 4e-5


def snapped(source: FrameSource, tracings: Tracings, frame: int) -> np.ndarray:
    """`tracings` holds the outline at `frame`, and those to learn from. With none, it learns from itself."""
    backend, learner = source.backend, Learner(source.backend, LEARNING)
    step_px = max(0.6, math.sqrt(polygons.area(tracings[frame]) / math.pi) / RADIUS_STEPS)
    search = RibbonSearch(
        source=source, learner=learner, step_px=step_px, margin_steps=MARGIN_STEPS, stiffness=STIFFNESS,
        samples=samples_for(step_px, polygons.perimeter(tracings[frame]) / N_RAYS),
        smoothing=backend.asarray(np.fft.irfft(kept_by_bending(N_RAYS, BENDING))),
    )  # fmt: skip

    def ribbons_on(numbers: list[int]) -> tuple[tuple[Array, Array], Array]:
        outlines = np.array([polygons.resample(tracings[number], N_RAYS) for number in numbers])
        return source.fetch(np.array(numbers)), search.rays(outlines)

    frames, rays = ribbons_on([number for number in tracings if number != frame] or [frame])
    grey = backend.to_numpy(search.strips(frames, rays, backend.asarray(RAW_TONE), REACH_STEPS))[:, 0]
    tone = backend.asarray([tone_of(grey, grey[:, : REACH_STEPS - 1])])
    on_border = backend.asarray(np.full((len(rays), N_RAYS), REACH_STEPS))
    moments = learner.moments(search.look(frames, rays, tone, REACH_STEPS)[1], on_border).sum(axis=0)[None]
    frames, rays = ribbons_on([frame])
    for _ in range(N_ITERATIONS):
        features = search.look(frames, rays, tone, REACH_STEPS)[1]
        path, rays = search.move(rays, learner.costs(features, learner.weights(moments)))
        if len(tracings) == 1:
            moments = learner.moments(features, path)
    return backend.to_numpy(rays)[0, :2].T.astype(float, order="C")
