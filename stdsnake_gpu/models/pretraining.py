"""Trains a built-in model from nothing, on simulated frames alone.

python -m stdsnake_gpu.models.pretraining ivus ivus-2.npz
"""

import argparse
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .. import backends
from ..backends import Backend
from ..backends.layout import Array
from ..core.sequence import KindName
from ..core.threads import without_blas_threads
from . import heart_training, hearts
from .examples import Example, Variation, drawn, twin_views
from .model import Model
from .simulated import DESIGNS, simulated_twins
from .training import Trainer

N_UPDATES = {"ivus": 47_500, "oct": 17_500, "heart": 44_000}
SCENES_AN_UPDATE = 12  # each is seen in two renderings
NEW_AN_UPDATE, POOL_SIZE = 2, 2500  # drawing a scene takes as long as training on three, so each is reused
RATE, DECAY = 0.003, 0.03
WARM_UP = 100  # updates
COOLING_SHARE = 0.6  # of the updates, over which the rate falls to nothing
VARIATION = Variation(zoom=0.15, shift=0.005, tone=0, oval=0.05)  # the renderings have their own tones
N_WATCHED = 16 * SCENES_AN_UPDATE  # scenes, from which the ranges of the activations are measured
PRINTED_EVERY = 1000  # updates; only then is the card waited for
FIRST_SEED = 1 << 32  # tests and benchmarks use small seeds, and so never meet a pullback that was trained on


def pretraining(
    kind: KindName, trainer: Trainer, updates: range, n_updates: int, seed: int = 0
) -> Iterator[Array]:
    """Make some of the updates, and yield each border's mean miss in steps at each, on the device."""
    design, random, pool = DESIGNS[kind], np.random.default_rng([seed, updates.start]), []
    for update in updates:
        first_seed = FIRST_SEED + NEW_AN_UPDATE * update
        pool += _twins(kind, trainer.backend, range(first_seed, first_seed + NEW_AN_UPDATE))
        del pool[:-POOL_SIZE]
        chosen = [pool[i] for i in random.integers(len(pool), size=SCENES_AN_UPDATE)]
        batch, turns = twin_views(trainer.net, chosen, VARIATION, random)
        yield trainer.update(batch, _rate(update, updates, n_updates), DECAY, turns, design.findings_weight)


def heart_pretraining(trainer: Trainer, updates: range, n_updates: int) -> Iterator[Array]:
    """The same for the model of hearts."""
    first_seed = FIRST_SEED + heart_training.NEW_AN_UPDATE * updates.start
    batches = heart_training.simulated_batches(trainer.net, first_seed, np.random.default_rng(updates.start))
    for update, batch in zip(updates, batches, strict=False):
        yield trainer.update(batch, _rate(update, updates, n_updates), DECAY)


def _twins(kind: KindName, backend: Backend, seeds: Iterable[int]) -> list[tuple[Example, Example]]:
    architecture, borders, *_ = DESIGNS[kind]
    examples = drawn(backend, lambda seed: simulated_twins(kind, seed, architecture, borders), seeds)
    return list(zip(examples[::2], examples[1::2], strict=True))


def _rate(update: int, updates: range, n_updates: int) -> float:
    return RATE * min((update + 1 - updates.start) / WARM_UP, 1, (1 - update / n_updates) / COOLING_SHARE)


def finished(kind: KindName, trainer: Trainer) -> Model:
    """The model in 8 bits, with the ranges that further scenes give its activations."""
    (architecture, borders, structures, *_), random = DESIGNS[kind], np.random.default_rng(0)
    seeds = np.arange(FIRST_SEED - N_WATCHED, FIRST_SEED).reshape(-1, SCENES_AN_UPDATE).tolist()
    batches = (
        twin_views(trainer.net, _twins(kind, trainer.backend, row), VARIATION, random) for row in seeds
    )
    model = Model.of(kind, borders, structures, architecture, trainer.weights_on_host())
    return model.quantised([trainer.backend.to_numpy(batch.inputs) for batch, _ in batches])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=N_UPDATES)
    parser.add_argument("out", type=Path)
    parser.add_argument("--updates", type=int)
    args = parser.parse_args()
    n_updates, is_heart, misses = args.updates or N_UPDATES[args.kind], args.kind == "heart", []
    architecture, borders = (hearts.ARCHITECTURE, hearts.BORDERS) if is_heart else DESIGNS[args.kind][:2]
    weights = architecture.random_weights(len(borders), np.random.default_rng(0))
    trainer = Trainer(architecture, weights, backend=backends.backend)
    print(f"Training on {trainer.backend.device}.", flush=True)
    train = heart_pretraining if is_heart else partial(pretraining, args.kind)
    with without_blas_threads(trainer.backend.concurrency):
        for number, miss in enumerate(train(trainer, range(n_updates), n_updates), 1):
            misses.append(miss)
            if number % PRINTED_EVERY == 0:
                print(number, *trainer.backend.to_numpy(sum(misses) / len(misses)).round(2), flush=True)
                misses.clear()
        model = heart_training.quantised(trainer) if is_heart else finished(args.kind, trainer)
    model.save(args.out)


if __name__ == "__main__":
    main()
