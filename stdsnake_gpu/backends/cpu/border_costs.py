"""Features to costs. CUDA twin: kernels/border_costs.cu."""

import numpy as np
from numba import types

from ..layout import COST_UNIT, PATCHES
from .jit import FLOAT, clip, kernel, reads, scratch, writes
from .simd import WIDE, full, gather, lane_numbers, load, store, to_ints


@kernel(reads(4), reads(4), FLOAT, writes(3, types.int16))
def border_costs(
    start: int, stop: int, features: np.ndarray, weights: np.ndarray, region: float, costs: np.ndarray
) -> None:
    _, n_features, n_steps, n_rays = features.shape
    size = n_features + 1
    by_ray = scratch(2 * size * n_rays)
    second = size * n_rays  # where the inside's weights start
    for item in range(start, stop):
        if item == start or len(weights) > 1:
            for ray in range(0, n_rays, PATCHES):
                patch = to_ints((lane_numbers(PATCHES) + (ray + 0.5)) * (PATCHES / n_rays))
                for row in range(2 * size):
                    at = (item % len(weights) * 2 * size + row) * PATCHES
                    store(by_ray, row * n_rays + ray, gather(weights, at, patch))
        for ray in range(0, n_rays, WIDE):
            passed = full(0, WIDE)
            for step in range(n_steps):
                border = load(by_ray, n_features * n_rays + ray, WIDE)
                inside = load(by_ray, second + n_features * n_rays + ray, WIDE)
                for feature in range(n_features):
                    value = load(features, (item, feature, step, ray), WIDE)
                    border += value * load(by_ray, feature * n_rays + ray, WIDE)
                    inside += value * load(by_ray, second + feature * n_rays + ray, WIDE)
                inside = clip(inside, -1, 1)
                gain = clip(border, -2, 1.5) + (passed + inside * 0.5) * region
                store(costs, (item, step, ray), gain * -COST_UNIT)
                passed += inside
