"""Trains a model further, on a lab's own cases.

Simulated frames are mixed in, so that it does not forget the guide catheter, the aorta or the lesions
that these cases happen to lack.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..backends import Backend, CpuBackend
from .architecture import with_borders
from .examples import Batch, Example, Variation, drawn, joined, on_device, on_the_fan, views
from .model import STRUCTURES, Model
from .network import Network
from .simulated import simulated_twins
from .training import Trainer, falling_rates

BORDERS = ("catheter", *STRUCTURES)  # of a case's examples
REAL_PER_BATCH, SIMULATED_PER_BATCH, N_SIMULATED = 6, 2, 100
UPDATES_PER_FRAME, LEAST_UPDATES, MOST_UPDATES = 4, 100, 3000
RATE, LAST_SHARE = 5e-4, 0.3  # of the updates, which see the cases that were left out as well
HELD_OUT_ONE_IN = 5
VARIATION = Variation(zoom=0.2, shift=0.005, tone=0.7, oval=0.08)
# A scanner that the model does not know takes more training, and its rays are placed less exactly.
NEW_SCANNER_RATE, NEW_SCANNER_UPDATES = 2e-3, 300
NEW_SCANNER_VARIATION = VARIATION._replace(zoom=0.5, shift=0.03)
N_WATCHED = 32  # batches, from which the ranges of its activations are measured
FIRST_SEED = 1 << 40
READ_TOGETHER = 8  # examples, when errors are measured; their activations take 12 MB


def finetuned(
    start: Model, cases: list[list[Example]], progress: Callable[[float], None] | None, backend: Backend
) -> Model:
    """A model of pullbacks."""
    borders = tuple(dict.fromkeys([*BORDERS, *start.borders]))
    rows = [start.borders.index(name) if name in start.borders else 1 for name in borders]
    cases = [on_device(backend, [_with_borders_unknown(one, len(borders)) for one in case]) for case in cases]
    trainer = Trainer(start.architecture, with_borders(start.weights, rows), backend=backend)
    twins = partial(simulated_twins, start.kind, architecture=start.architecture, borders=borders)
    simulated = drawn(backend, twins, range(FIRST_SEED, FIRST_SEED + N_SIMULATED))
    new_share = float(np.mean([case[0].is_of_new_scanner for case in cases]))
    rate, least = (
        RATE + new_share * (NEW_SCANNER_RATE - RATE),
        max(LEAST_UPDATES, new_share * NEW_SCANNER_UPDATES),
    )
    n_updates = int(np.clip(UPDATES_PER_FRAME * sum(map(len, cases)), least, MOST_UPDATES))
    batch_of = partial(_batch, trainer.net, simulated, np.random.default_rng(0))
    errors = trained_in_stages(trainer, cases, batch_of, rate, n_updates, progress)

    is_traced = np.any([~np.isnan(example.radii[:, 0]) for case in cases for example in case], axis=0)
    structures = [name for name in STRUCTURES if is_traced[BORDERS.index(name)]] or start.structures
    kept = [row for row, name in enumerate(borders) if name in start.borders or name in structures]
    model = Model.of(
        start.kind,
        (borders[row] for row in kept),
        structures,
        start.architecture,
        with_borders(trainer.weights_on_host(), kept),
    )
    if start.ranges:
        model = model.quantised([backend.to_numpy(batch_of(cases).inputs) for _ in range(N_WATCHED)])
    measured = {name: float(errors[BORDERS.index(name)]) for name in structures}
    return replace(model, held_out_error_px={name: px for name, px in measured.items() if np.isfinite(px)})


def traced_over_found(model: Model, examples: list[Example]) -> dict[str, float]:
    """For each traced structure, the median ratio of its radii to those that the model finds.

    It is empty for a scanner that the model does not know.
    """
    if examples[0].is_of_new_scanner:
        return {}
    net, ratios = Network(CpuBackend("learning"), model.architecture, model.weights), {}
    found, steps = _found_and_traced(net, examples)
    for name in model.structures:
        traced = steps[:, BORDERS.index(name)]
        if (is_known := traced > 0).any():
            ratios[name] = float(np.median((traced / found[:, model.borders.index(name)].clip(1))[is_known]))
    return ratios


def trained_in_stages(
    trainer: Trainer, cases: list[list[Example]], batch_of: Callable[[list[list[Example]]], Batch],
    rate: float, n_updates: int, progress: Callable[[float], None] | None,
) -> np.ndarray:  # fmt: skip
    """Train on four cases in five, measure each border's error on the others, and go on with all of them."""
    is_held_out = [len(cases) > 1 and (len(cases) - 1 - i) % HELD_OUT_ONE_IN == 0 for i in range(len(cases))]
    held_out = [
        example for case, is_out in zip(cases, is_held_out, strict=True) if is_out for example in case
    ]
    stages = [([case for case, is_out in zip(cases, is_held_out, strict=True) if not is_out], n_updates)]
    stages += [(cases, max(round(LAST_SHARE * n_updates), LEAST_UPDATES // 2))] * bool(held_out)

    errors, n_done = np.full(len(cases[0][0].radii), np.nan), 0
    for taught, length in stages:
        if taught is cases:
            errors = _errors_px(trainer.net, held_out)
        for _ in trainer.updates(partial(batch_of, taught), falling_rates(rate, length)):
            n_done += 1
            if progress:
                progress(n_done / sum(length for _, length in stages))
    return errors


def _batch(
    net: Network, simulated: list[Example], random: np.random.Generator, cases: list[list[Example]]
) -> Batch:
    """Each case is as likely as any other to give a frame, however many it has."""
    chosen = [cases[i] for i in random.integers(len(cases), size=REAL_PER_BATCH)]
    real = [case[random.integers(len(case))] for case in chosen]
    known = [example for example in real if not example.is_of_new_scanner]
    known += [simulated[i] for i in random.integers(len(simulated), size=SIMULATED_PER_BATCH)]
    parts = [views(net, known, VARIATION, random)]
    if new := [example for example in real if example.is_of_new_scanner]:
        parts += [views(net, new, NEW_SCANNER_VARIATION, random)]
    return joined(net.backend, parts)


def _with_borders_unknown(example: Example, n_borders: int) -> Example:
    missing = np.full((n_borders - len(example.radii), example.radii.shape[1]), np.nan, np.float32)
    return example._replace(radii=np.vstack([example.radii, missing]))


def _errors_px(net: Network, examples: list[Example]) -> np.ndarray:
    """Each border's mean distance from its tracings along the rays, on frames taken one by one."""
    found, steps = _found_and_traced(net, examples)
    steps_px = np.array([example.reach_px * example.pixel_px / net.grid.n_steps for example in examples])
    misses = np.abs(found[:, : steps.shape[1]] - steps) * steps_px[:, None, None]
    return np.ma.masked_invalid(misses).mean(axis=(0, 2)).filled(np.nan)


def _found_and_traced(net: Network, examples: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    """The steps of the borders that a network in floats finds, and of those that the examples have."""

    def read(first: int) -> tuple[np.ndarray, np.ndarray]:
        batch = on_the_fan(net, examples[first : first + READ_TOGETHER])
        moments = net.borders_in(net.activations(batch.inputs))
        return net.backend.to_numpy(moments[:, 0]), batch.steps

    found, steps = zip(*net.backend.map(read, range(0, len(examples), READ_TOGETHER)), strict=True)
    return np.concatenate(found), np.concatenate(steps)
