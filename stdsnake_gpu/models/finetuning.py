"""Trains a model further, on a lab's own cases.

Simulated frames are mixed in, so that it does not forget the guide catheter, the aorta or the lesions
that these cases happen to lack.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .examples import Example, Variation, on_the_fan, views
from .model import STRUCTURES, Model
from .simulated import simulated_example
from .training import Trainer
from .unet import N_STEPS, UNet, with_borders

BORDERS = ("catheter", *STRUCTURES)  # of a case's examples
REAL_A_BATCH, SIMULATED_A_BATCH, N_SIMULATED = 6, 2, 200
UPDATES_A_FRAME, LEAST_UPDATES, MOST_UPDATES = 4, 100, 3000
RATE, LAST_SHARE = 5e-4, 0.3  # of the updates, which see the cases that were left out as well
HELD_OUT_ONE_IN = 5
VARIATION = Variation(zoom=0.2, shift=0.005, tone=0.7, oval=0.08)
FIRST_SEED = 1 << 40


def finetuned(start: Model, cases: list[list[Example]], progress: Callable[[float], None] | None) -> Model:
    """It learns from four cases in five, is measured on the others, and then goes on with all of them."""
    rows = [start.borders.index(name if name in start.borders else start.borders[-1]) for name in BORDERS]
    trainer, random = Trainer(with_borders(start.weights, rows)), np.random.default_rng(0)
    simulated = [_with_all_borders(simulated_example(start.kind, FIRST_SEED + i)) for i in range(N_SIMULATED)]
    n_updates = int(np.clip(UPDATES_A_FRAME * sum(map(len, cases)), LEAST_UPDATES, MOST_UPDATES))
    is_held_out = [len(cases) > 1 and (len(cases) - 1 - i) % HELD_OUT_ONE_IN == 0 for i in range(len(cases))]
    held_out = [
        example for case, is_out in zip(cases, is_held_out, strict=True) if is_out for example in case
    ]
    stages = [([case for case, is_out in zip(cases, is_held_out, strict=True) if not is_out], n_updates)]
    stages += [(cases, max(round(LAST_SHARE * n_updates), LEAST_UPDATES // 2))] * bool(held_out)

    errors, n_done = np.full(len(BORDERS), np.nan), 0
    for taught, length in stages:
        if taught is cases:
            errors = _errors_px(trainer.net, held_out)
        for update in range(length):
            drawn = [
                taught[i] for i in random.integers(len(taught), size=REAL_A_BATCH)
            ]  # each case counts alike
            batch = [case[random.integers(len(case))] for case in drawn]
            batch += [simulated[i] for i in random.integers(N_SIMULATED, size=SIMULATED_A_BATCH)]
            trainer.update(
                views(trainer.net, batch, VARIATION, random), RATE * min(1, 2 * (1 - update / length))
            )
            n_done += 1
            if progress:
                progress(n_done / sum(length for _, length in stages))

    is_traced = np.any([~np.isnan(example.radii[:, 0]) for case in cases for example in case], axis=0)
    structures = [name for name in STRUCTURES if is_traced[BORDERS.index(name)]]
    kept = [row for row, name in enumerate(BORDERS) if name in start.borders or name in structures]
    model = Model.of(
        start.kind, (BORDERS[row] for row in kept), structures, with_borders(trainer.net.weights, kept)
    )
    measured = {name: float(errors[BORDERS.index(name)]) for name in structures}
    return replace(model, held_out_error_px={name: px for name, px in measured.items() if np.isfinite(px)})


def _with_all_borders(example: Example) -> Example:
    missing = np.full((len(BORDERS) - len(example.radii), example.radii.shape[1]), np.nan, np.float32)
    return example._replace(radii=np.vstack([example.radii, missing]))


def _errors_px(net: UNet, examples: list[Example]) -> np.ndarray:
    """Each border's mean distance from its tracings along the rays, on frames taken one by one."""
    misses = []
    for example in examples:
        samples, steps = on_the_fan(net, example)
        found = net.read(samples)[0][0, 0, : len(BORDERS)]
        misses.append(np.abs(found - steps).mean(axis=1) * (example.reach_px * example.pixel_px / N_STEPS))
    return np.ma.masked_invalid(misses).mean(axis=0).filled(np.nan)
