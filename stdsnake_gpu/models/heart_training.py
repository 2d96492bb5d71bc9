"""Trains a model of hearts: the built-in one on simulated slices alone, and a lab's own on its cases."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..backends import Backend
from ..core.structures import HEART
from .examples import Batch, Example, Variation, drawn, joined, on_device, views
from .finetuning import FIRST_SEED as FIRST_SEED_OF_LEARNING
from .finetuning import N_WATCHED, trained_in_stages
from .hearts import ARCHITECTURE, BORDERS, simulated_examples
from .model import Model
from .network import Network
from .training import Trainer

BATCH_SIZE = 20
NEW_AN_UPDATE = 2  # slices; each gives four examples, and each of those is seen in two or three views
POOL_SIZE = 12_000  # examples
VARIATION = Variation(zoom=0.2, shift=0, tone=0.7, oval=0.08)  # the examples have their own shifts

REAL_PER_BATCH = 10
SIMULATED_PER_BATCH = 6  # so that it does not forget how to find a heart, or the diseases that a lab lacks
N_SIMULATED = 500  # slices
UPDATES_PER_IMAGE = 2
LEAST_UPDATES, MOST_UPDATES = 100, 3000
LEARNING_RATE = 5e-4
REAL_VARIATION = VARIATION._replace(shift=0.005)


def simulated_batches(net: Network, first_seed: int, random: np.random.Generator) -> Iterator[Batch]:
    """Without end, from a pool of simulated slices that is always being renewed."""
    pool: list[Example] = []
    while True:
        pool += drawn(
            net.backend, simulated_examples, range(first_seed, first_seed := first_seed + NEW_AN_UPDATE)
        )
        del pool[:-POOL_SIZE]
        yield views(net, _some(pool, BATCH_SIZE, random), VARIATION, random)


def quantised(trainer: Trainer) -> Model:
    """The model in 8 bits, with the ranges that simulated slices give its activations."""
    random, seeds = np.random.default_rng(0), FIRST_SEED_OF_LEARNING + np.arange(4 * N_WATCHED).reshape(-1, 4)
    examples = (drawn(trainer.backend, simulated_examples, row) for row in seeds.tolist())
    batches = [
        trainer.backend.to_numpy(views(trainer.net, row, VARIATION, random).inputs) for row in examples
    ]
    return Model.of("heart", BORDERS, HEART, ARCHITECTURE, trainer.weights_on_host()).quantised(batches)


def finetuned(
    start: Model, cases: list[list[Example]], progress: Callable[[float], None] | None, backend: Backend
) -> Model:
    """Each case is as likely as any other to give an image, however many it has."""
    trainer, random = Trainer(start.architecture, start.weights, backend=backend), np.random.default_rng(0)
    cases = [on_device(backend, case) for case in cases]
    seeds = range(FIRST_SEED_OF_LEARNING, FIRST_SEED_OF_LEARNING + N_SIMULATED)
    simulated = drawn(backend, simulated_examples, seeds)

    def batch_of(taught: list[list[Example]]) -> Batch:
        real = [
            taught[i][random.integers(len(taught[i]))]
            for i in random.integers(len(taught), size=REAL_PER_BATCH)
        ]
        parts = (
            views(trainer.net, real, REAL_VARIATION, random),
            views(trainer.net, _some(simulated, SIMULATED_PER_BATCH, random), VARIATION, random),
        )
        return joined(backend, parts)

    n_updates = int(np.clip(UPDATES_PER_IMAGE * sum(map(len, cases)), LEAST_UPDATES, MOST_UPDATES))
    errors = trained_in_stages(trainer, cases, batch_of, LEARNING_RATE, n_updates, progress)
    model = Model.of("heart", BORDERS, HEART, start.architecture, trainer.weights_on_host())
    model = model.quantised([backend.to_numpy(batch_of(cases).inputs) for _ in range(N_WATCHED)])
    measured = {name: float(px) for name, px in zip(BORDERS, errors, strict=True) if name in HEART}
    return replace(model, held_out_error_px={name: px for name, px in measured.items() if np.isfinite(px)})


def _some(examples: list[Example], count: int, random: np.random.Generator) -> list[Example]:
    return [examples[i] for i in random.integers(len(examples), size=count)]
