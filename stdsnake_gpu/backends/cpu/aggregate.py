"""Semi-global aggregation along the sequence. CUDA twin: kernels/aggregate.cu."""

import numpy as np
from numba import types

from ..layout import COST_UNIT
from .jit import FLOAT, INT, clip, kernel, reads, scratch, writes
from .simd import WIDE, full, load, store

INT16_MAX = 32767


@kernel(reads(3, types.int16), reads(3), *[FLOAT] * 7, INT, INT, INT, writes(3, types.int16))
def aggregate(
    start: int, stop: int, costs: np.ndarray, guides: np.ndarray, prior_weight: float, prior_reach: float,
    wall_weight: float, slope: float, ceiling: float, decay: float, weight: float, block: int, run_in: int,
    first: int, totals: np.ndarray,
) -> None:  # fmt: skip
    n_frames, n_steps, n_rays = costs.shape
    message = scratch(n_steps * WIDE)
    rise = slope * COST_UNIT
    for job in range(start, stop):
        begin = first + job * block
        end = min(begin + block, first + len(totals))
        for ray in range(0, n_rays, WIDE):
            for way in (1, -1):
                message[:] = 0
                entry = max(begin - run_in, 0) if way == 1 else min(end + run_in, n_frames) - 1
                for frame in range(entry, end if way == 1 else begin - 1, way):
                    prior = load(guides, (frame, 0, ray), WIDE)
                    low, high = load(guides, (frame, 1, ray), WIDE), load(guides, (frame, 2, ray), WIDE)
                    running = least = full(np.inf, WIDE)
                    for step in range(n_steps):
                        astray = clip(prior - step, -prior_reach, prior_reach)
                        beyond = clip(max(low - step, step - high), 0, prior_reach)
                        own = load(costs, (frame, step, ray), WIDE) + beyond * (wall_weight * COST_UNIT)
                        own += astray * astray * (prior_weight * COST_UNIT)
                        heard = load(message, step * WIDE, WIDE)
                        if begin <= frame < end:
                            so_far = own if way == 1 else load(totals, (frame - first, step, ray), WIDE)
                            store(totals, (frame - first, step, ray), min(so_far + heard * weight, INT16_MAX))
                        running = min(own + heard * decay, running + rise)
                        least = min(least, running)
                        store(message, step * WIDE, running)
                    running = full(ceiling * COST_UNIT, WIDE)
                    for step in range(n_steps - 1, -1, -1):
                        arrival = min(load(message, step * WIDE, WIDE) - least, ceiling * COST_UNIT)
                        running = min(arrival, running + rise)
                        store(message, step * WIDE, running)
