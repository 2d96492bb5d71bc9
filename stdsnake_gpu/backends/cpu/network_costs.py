"""Features to costs, through a network. CUDA twin: kernels/network_costs.cu."""

import numpy as np
from numba import types

from ..layout import COST_UNIT, UNITS
from .jit import FLOAT, INT, Lanes, helper, kernel, reads, scratch, writes
from .simd import WIDE, full, load, sqrt, store


@helper
def _scores(cell: np.ndarray, network: np.ndarray) -> tuple[Lanes, Lanes]:
    """The border's and the inside's, for WIDE cells. Four units at a time fill the registers."""
    bias = len(network) - 3
    border = inside = full(0, WIDE)
    for unit in range(0, UNITS, 4):
        a, b = full(network[bias, unit], WIDE), full(network[bias, unit + 1], WIDE)
        c, d = full(network[bias, unit + 2], WIDE), full(network[bias, unit + 3], WIDE)
        for feature in range(bias):
            value = load(cell, feature * WIDE, WIDE)
            a += value * network[np.uintp(feature), unit]
            b += value * network[np.uintp(feature), unit + 1]
            c += value * network[np.uintp(feature), unit + 2]
            d += value * network[np.uintp(feature), unit + 3]
        for place, active in enumerate((max(a, 0), max(b, 0), max(c, 0), max(d, 0))):
            border += active * network[bias + 1, unit + place]
            inside += active * network[bias + 2, unit + place]
    return border, inside / sqrt(1 + inside * inside)


@kernel(reads(4), reads(2), INT, FLOAT, FLOAT, writes(3, types.int16))
def network_costs(
    start: int, stop: int, features: np.ndarray, network: np.ndarray, first: int, region: float,
    ceiling: float, costs: np.ndarray,
) -> None:  # fmt: skip
    _, n_features, n_steps, n_rays = features.shape
    cell, gains = scratch(n_features * WIDE), scratch(n_steps * WIDE)
    for item in range(start, stop):
        for ray in range(0, n_rays, WIDE):
            passed, best = full(0, WIDE), full(-np.inf, WIDE)
            for step in range(first, n_steps):
                for feature in range(n_features):
                    store(cell, feature * WIDE, load(features, (item, feature, step, ray), WIDE))
                border, inside = _scores(cell, network)
                gain = border + (passed + inside * 0.5) * region
                store(gains, step * WIDE, gain)
                passed, best = passed + inside, max(best, gain)
            for step in range(n_steps):
                behind = best - load(gains, max(step, first) * WIDE, WIDE)
                store(costs, (item, step, ray), min(behind, ceiling) * COST_UNIT)
