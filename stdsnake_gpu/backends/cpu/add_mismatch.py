"""How unlike the border's last look each step is. CUDA twin: kernels/add_mismatch.cu."""

import numpy as np
from numba import types

from ..layout import COST_UNIT, MISMATCH_FLOOR
from .jit import kernel, reads, scratch, writes
from .simd import WIDE, full, load, sqrt, store


@kernel(reads(3, types.int16), reads(4), reads(4), reads(4), reads(2), writes(3, types.int16))
def add_mismatch(
    start: int, stop: int, costs: np.ndarray, strips: np.ndarray, traced: np.ndarray, last: np.ndarray,
    weights: np.ndarray, totals: np.ndarray,
) -> None:  # fmt: skip
    (_, n_steps, n_rays), length = costs.shape, traced.shape[2]
    skip, middle = (strips.shape[2] - n_steps - length + 1) // 2, (length + 1) / 2
    profile = scratch(length * WIDE)
    for item in range(start, stop):
        for ray in range(0, n_rays, WIDE):
            for k in range(length):
                both = load(traced, (item, 0, k, ray), WIDE) + load(last, (item, 0, k, ray), WIDE)
                store(profile, k * WIDE, both * 0.5)
            for step in range(n_steps):
                square = full(MISMATCH_FLOOR, WIDE)
                for k in range(length):
                    miss = load(strips, (item, 0, skip + step + k, ray), WIDE) - load(profile, k * WIDE, WIDE)
                    square += miss * miss * (min(k + 1, length - k) / middle**2)
                added = sqrt(sqrt(square)) * weights[item, 0] + max(step - n_steps // 2, 0) * weights[item, 1]
                store(totals, (item, step, ray), load(costs, (item, step, ray), WIDE) + added * COST_UNIT)
