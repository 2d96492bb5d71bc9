"""The change of brightness inside a structure. CUDA twin: kernels/match_brightness.cu."""

import numpy as np

from ..ribbons import FIT_ITERATIONS, GREY_LIMIT
from .jit import clip, kernel, reads, scratch, writes
from .simd import LANES, full, load, store


@kernel(reads(4), reads(2), reads(4), reads(4), reads(2), writes(2), writes(4))
def match_brightness(
    start: int, stop: int, core: np.ndarray, frame_tone: np.ndarray, traced_core: np.ndarray,
    traced_profile: np.ndarray, summary: np.ndarray, tone: np.ndarray, profile: np.ndarray,
) -> None:  # fmt: skip
    core_cells, profile_cells = core[0, 0].size, profile[0, 0].size
    sums = scratch(2 * LANES)
    for item in range(start, stop):
        mean_response, covariance, variance, inside, scatter, least, most = summary[item]
        change = 0.0
        for _ in range(FIT_ITERATIONS):
            product = square = full(0, LANES)
            for cell in range(2 * item * core_cells, (2 * item + 1) * core_cells, LANES):
                response = load(traced_core, core_cells + cell, LANES)
                difference = clip(load(core, cell, LANES) - load(traced_core, cell, LANES), -1e3, 1e3)
                residual = (difference - response * change) * (1 / scatter)
                weight = response / (1 + residual * residual)
                product += weight * difference
                square += weight * response
            store(sums, 0, product)
            store(sums, LANES, square)
            for lane in range(1, LANES):  # numba's `sum` would load SciPy at every start
                sums[0] += sums[lane]
                sums[LANES] += sums[LANES + lane]
            change = sums[0] / max(sums[LANES], 1e-20)
        change = change if least <= change <= most else 0.0

        mean = change * mean_response
        scale = 0.5 / np.sqrt(max(0.25 + change * (2 * covariance + change * variance), 1e-4))
        for cell in range(2 * item * profile_cells, (2 * item + 1) * profile_cells, LANES):
            response = load(traced_profile, profile_cells + cell, LANES)
            grey = load(traced_profile, cell, LANES) + response * change
            store(profile, cell, clip((grey - mean) * scale, -GREY_LIMIT, GREY_LIMIT))
            store(profile, profile_cells + cell, full(0, LANES))
        level, gain = frame_tone[item, 0], frame_tone[item, 1]
        tone[item, 0], tone[item, 1], tone[item, 2] = level + mean / gain, gain * scale, GREY_LIMIT
        tone[item, 3], tone[item, 4] = level + (inside + change) / gain, gain * scale / scatter
