"""Trains a network, with a hidden unit in each SIMD lane.

It has no CUDA twin: the work is a few hundred small steps, each waiting for the last.
"""

import numpy as np
from numba import types

from ..layout import UNITS
from .jit import FLOAT, Lanes, helper, kernel, reads, scratch, writes
from .simd import full, load, sqrt, store, take_lanes, where

MOMENTUM, MEMORY = 0.9, 0.99  # Adam's decay of the mean gradient, and of its square


@helper
def _total(lanes: Lanes, spare: np.ndarray) -> float:
    half = take_lanes(lanes, 0, 16) + take_lanes(lanes, 16, 16)
    quarter = take_lanes(half, 0, 8) + take_lanes(half, 8, 8)
    store(spare, 0, take_lanes(quarter, 0, 4) + take_lanes(quarter, 4, 4))
    return (spare[0] + spare[1]) + (spare[2] + spare[3])


@helper
def _forward(
    ray: np.ndarray, gain: float, network: np.ndarray, active: np.ndarray, scores: np.ndarray
) -> None:
    n_steps, bias = ray.shape
    for step in range(0, n_steps, 4):  # four at a time, since each sum waits for its last term
        a = b = c = d = full(0, UNITS)
        for feature in range(bias):
            weights, at = load(network, (feature, 0), UNITS), np.uintp(feature)
            a += weights * ray[step, at]
            b += weights * ray[step + 1, at]
            c += weights * ray[step + 2, at]
            d += weights * ray[step + 3, at]
        for place, sums in enumerate((a, b, c, d)):
            units = max(sums * gain + load(network, (bias, 0), UNITS), 0)
            store(active, (step + place) * UNITS, units)
            for output in range(2):
                scores[output, step + place] = _total(
                    units * load(network, (bias + 1 + output, 0), UNITS), scores[2]
                )


@helper
def _errors(scores: np.ndarray, border: float, region: float, side_weight: float) -> None:
    """Replace the two scores of each step by the loss's slope in them."""
    gains, insides, wanted = scores[0], scores[1], scores[2]
    passed, best, total, spread = np.float32(0), np.float32(-np.inf), 0.0, 1e-12
    for step in range(len(gains)):
        insides[step] /= np.sqrt(np.float32(1) + insides[step] ** 2)
        gains[step] += (passed + insides[step] / np.float32(2)) * region
        passed += insides[step]
        best = max(best, gains[step])
        wanted[step] = max(0, 1 - abs(step - border) / 2.5)
        spread += wanted[step]
    for step in range(len(gains)):
        gains[step] = np.exp(gains[step] - best) if gains[step] - best > -12 else 0
        total += gains[step]
    beyond = 0.0
    for step in range(len(gains) - 1, -1, -1):
        miss, inside, offset = gains[step] / total - wanted[step] / spread, insides[step], border - step
        room = max(1 - inside * inside, 0)
        side = (inside - min(max(offset, -1), 1)) * (0.2 + 1 / (1 + (offset / 8) ** 2))
        gains[step] = miss
        insides[step] = region * (beyond + miss / 2) * room * np.sqrt(room) + side_weight * side
        beyond += miss


@helper
def _backward(
    ray: np.ndarray, gain: float, network: np.ndarray, active: np.ndarray, errors: np.ndarray,
    slopes: np.ndarray,
) -> None:  # fmt: skip
    n_steps, bias = ray.shape
    to_border, to_inside = load(network, (bias + 1, 0), UNITS), load(network, (bias + 2, 0), UNITS)
    of_bias = of_border = of_inside = full(0, UNITS)
    for step in range(n_steps):
        units = load(active, step * UNITS, UNITS)
        blame = where(units > 0, to_border * errors[0, step] + to_inside * errors[1, step], 0)
        of_bias += blame
        of_border += units * errors[0, step]
        of_inside += units * errors[1, step]
        store(active, step * UNITS, blame * gain)
    for feature in range(bias):
        a = b = c = d = full(0, UNITS)
        for step in range(0, n_steps, 4):
            a += load(active, step * UNITS, UNITS) * ray[step, feature]
            b += load(active, (step + 1) * UNITS, UNITS) * ray[step + 1, feature]
            c += load(active, (step + 2) * UNITS, UNITS) * ray[step + 2, feature]
            d += load(active, (step + 3) * UNITS, UNITS) * ray[step + 3, feature]
        store(slopes, feature * UNITS, load(slopes, feature * UNITS, UNITS) + (a + b) + (c + d))
    for row, slope in enumerate((of_bias, of_border, of_inside)):
        store(slopes, (bias + row) * UNITS, load(slopes, (bias + row) * UNITS, UNITS) + slope)


@kernel(reads(3), reads(1), reads(2, types.int64), reads(2), reads(1), FLOAT, FLOAT, FLOAT, writes(2))
def train(
    start: int, stop: int, rays: np.ndarray, borders: np.ndarray, picks: np.ndarray, gains: np.ndarray,
    rates: np.ndarray, region: float, side_weight: float, decay: float, network: np.ndarray,
) -> None:  # fmt: skip
    """Take Adam's steps `start` to `stop`, each on the rays in one row of `picks`, times their `gains`.

    rays     (n, n_steps, n_features), where 4 divides n_steps
    borders  (n,), in steps

    The loss is the cross entropy of where along the ray the border lies, by the gains of
    `Backend.network_costs`, plus `side_weight` times a loss on which side of it each step lies.
    """
    n_steps, bias = rays.shape[1:]
    active, scores = scratch(n_steps * UNITS), np.empty((3, n_steps), np.float32)
    slopes, mean, square = scratch(network.size), scratch(network.size), scratch(network.size)
    mean[:], square[:] = 0, 0
    for turn in range(start, stop):
        slopes[:] = 0
        for member, pick in enumerate(picks[turn]):
            _forward(rays[pick], gains[turn, member], network, active, scores)
            _errors(scores, borders[pick], region, side_weight)
            _backward(rays[pick], gains[turn, member], network, active, scores, slopes)
        rate = rates[turn] * np.sqrt(1 - MEMORY ** (turn + 1.0)) / (1 - MOMENTUM ** (turn + 1.0))
        for row in range(len(network)):
            weights, at = load(network, (row, 0), UNITS), row * UNITS
            slope = load(slopes, at, UNITS) * (1 / picks.shape[1]) + weights * (decay * (row != bias))
            drift = load(mean, at, UNITS) * MOMENTUM + slope * (1 - MOMENTUM)
            power = max(load(square, at, UNITS) * MEMORY + slope * slope * (1 - MEMORY), 1e-12)
            store(mean, at, drift)
            store(square, at, power)
            store(network, (row, 0), weights - drift * rate / sqrt(power))
