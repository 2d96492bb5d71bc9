"""Moves a rough outline to the border near it."""

import math

import numpy as np

from ..engine.frame_source import FrameSource
from ..engine.job import Keys
from ..engine.rays import RAW_TONE, kept_by_bending, normals, samples_for
from ..geometry import polygons
from ..models.discriminant import Learner, Learning, tone_of

LEARNING = Learning(depth=8, whole=1.0, ridge=0.1, region=0.25)
N_RAYS, RADIUS_STEPS, REACH, MARGIN = 128, 36, 10, 12
ROUNDS, STIFFNESS, BENDING = 3, 1.5, 4e-5


def snapped(source: FrameSource, keys: Keys, frame: int) -> np.ndarray:
    """`keys` holds the outline at `frame`, and the tracings to learn from, if there are any."""
    backend, learner = source.backend, Learner(source.backend, LEARNING)
    step_px = max(0.6, math.sqrt(polygons.area(keys[frame]) / math.pi) / RADIUS_STEPS)
    samples = samples_for(step_px, polygons.perimeter(keys[frame]) / N_RAYS)
    numbers = [frame, *(number for number in keys if number != frame)]
    outlines = np.array([polygons.resample(keys[number], N_RAYS) for number in numbers])
    rays, (frames, places) = (
        normals(backend, outlines, step_px, source.frame_shape),
        source.fetch(np.array(numbers)),
    )
    taught = slice(1, None) if len(numbers) > 1 else slice(None)

    band = backend.unroll(frames, places, rays, backend.asarray(RAW_TONE), range(-REACH, REACH + 1), samples)
    grey = backend.to_numpy(band)[taught, 0]
    tone, steps = (
        backend.asarray([tone_of(grey, grey[:, : REACH - 1])]),
        range(-REACH - MARGIN, REACH + MARGIN + 1),
    )
    features = learner.features(backend.unroll(frames, places, rays, tone, steps, samples), MARGIN)
    moments = learner.moments(features, backend.asarray(np.full((len(numbers), N_RAYS), REACH)))
    moments, rays = moments[taught].sum(axis=0)[None], rays[:1]
    taps = backend.asarray(np.fft.irfft(kept_by_bending(N_RAYS, BENDING)))
    for _ in range(ROUNDS):
        features = learner.features(backend.unroll(frames, places[:1], rays, tone, steps, samples), MARGIN)
        path = backend.closed_path(learner.costs(features, learner.weights(moments)), STIFFNESS)
        rays = backend.advance(rays, path - REACH, step_px, source.frame_shape, taps)
        if len(numbers) == 1:
            moments = learner.moments(features, path)
    return backend.to_numpy(rays)[0, :2].T.astype(float, order="C")
