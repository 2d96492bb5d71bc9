"""Learns each border from its tracings, and streams the frames through to their costs."""

from collections.abc import Callable

import numpy as np

from ...backends.layout import RAY_CHANNELS, Array
from ...engine.frame_source import FrameSource
from ...engine.job import Tracings, spread_out
from ...models.network import BROAD_GREY, PEAK_BEYOND, STAGES, Scorer, Training
from .fan import LESSONS, N_RAYS, N_STEPS, Fan

TRAINING = Training()
# Each tracing teaches at these stretches and turns. A few tracings have not seen all the vessel's sizes.
FEW_VIEWS, MANY_VIEWS, MANY = ((1.0, 0.0), (0.75, 1 / 3), (1.33, 2 / 3)), ((1.0, 0.0), (1.0, 0.5)), 5
COARSE = 8  # steps between the grey values that are kept of each frame
N_FEATURES = sum(len(stage.derivatives) for stage in STAGES)
WORK_BYTES = 4 * (2 + RAY_CHANNELS + N_FEATURES) * N_STEPS * N_RAYS  # a frame's strips, channels and features


def train_networks(source: FrameSource, fan: Fan, seeds: dict[str, Tracings]) -> dict[str, Array]:
    """A network for each structure."""
    backend, networks = source.backend, dict.fromkeys(seeds, np.empty(0))
    scorer = Scorer(backend, TRAINING, int(fan.disc_steps))

    def lessons_of(keys: Tracings) -> tuple[np.ndarray, np.ndarray]:
        numbers, features = np.array(spread_out(keys, LESSONS)), []
        views = MANY_VIEWS if len(numbers) >= MANY else FEW_VIEWS
        for chunk in source.chunks(len(numbers), WORK_BYTES):
            frames = source.fetch(numbers[chunk])
            strips = [fan.strips(frames, fan.rays(*view)) for view in views]
            features.append(np.stack([backend.to_numpy(scorer.features(own)) for own in strips], axis=1))
        borders = [fan.radii((keys[frame] for frame in numbers), *view) for view in views]
        return np.concatenate(features).reshape(len(numbers) * len(views), -1, N_STEPS, N_RAYS), np.stack(
            borders, axis=1
        )

    def train(name: str) -> None:
        networks[name] = scorer.trained(*lessons_of(seeds[name]))

    backend.each(train, seeds)
    return {name: backend.asarray(network) for name, network in networks.items()}


def score(
    source: FrameSource, fan: Fan, networks: dict[str, Array], done: Callable[[int], None]
) -> tuple[dict[str, Array], Array]:
    """Each structure's costs, and (n_frames, 2, N_STEPS / COARSE, N_RAYS): the grey, and its peak beyond."""
    backend, rays = source.backend, fan.rays()
    scorer = Scorer(backend, TRAINING, int(fan.disc_steps))
    kept_bytes = (2 * len(networks) + 2 * 4 // COARSE) * N_STEPS * N_RAYS
    chunks = source.chunks(source.count, WORK_BYTES, kept_bytes) if networks else []
    costs = {name: backend.xp.empty((source.count, N_STEPS, N_RAYS), np.int16) for name in networks}
    coarse = backend.xp.empty((source.count, 2, N_STEPS // COARSE, N_RAYS), np.float32)

    def score_chunk(chunk: slice, frames: tuple[Array, Array]) -> None:
        features = scorer.features(fan.strips(frames, rays))
        for name, network in networks.items():
            costs[name][chunk] = scorer.costs(features, network)
        for place, plane in enumerate((BROAD_GREY, PEAK_BEYOND)):
            coarse[chunk, place] = features[:, plane, COARSE // 2 :: COARSE]
        done(len(features))

    source.stream(score_chunk, chunks)
    return costs, coarse
