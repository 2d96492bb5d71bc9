"""Closed dynamic programming, with a step in each SIMD lane. CUDA twin: kernels/closed_path.cu."""

import numpy as np
from numba import types

from ..layout import COST_UNIT, MAX_JUMP
from .jit import FLOAT, helper, kernel, reads, scratch, writes
from .simd import LANES, load, store


@helper
def _refined(costs: np.ndarray, step: int, ray: int) -> float:
    """The lowest point of the parabola through a step and its neighbours, within half a step."""
    if not 0 < step < len(costs) - 1:
        return step
    before, after = float(costs[step - 1, ray]), float(costs[step + 1, ray])
    curvature = before + after - 2 * costs[step, ray]
    return step + min(max((before - after) / (2 * curvature), -0.5), 0.5) if curvature > 0 else step


@kernel(reads(3, types.int16), FLOAT, writes(2))
def closed_path(start: int, stop: int, costs: np.ndarray, stiffness: float, path: np.ndarray) -> None:
    _, n_steps, n_rays = costs.shape
    bend = np.float32(np.rint(stiffness * COST_UNIT))  # whole numbers keep the sums exact
    pitch = (n_steps + LANES - 1) // LANES * LANES + LANES  # infinite cells part the rows
    by_ray, best = scratch(n_rays * pitch), scratch((2 * n_rays + 2) * pitch)
    by_ray[:] = np.inf
    best[:] = np.inf
    best[LANES : LANES + n_steps] = 0
    found = np.empty(n_rays, np.float32)
    for item in range(start, stop):
        strip = costs[item]
        for ray in range(n_rays):
            for step in range(n_steps):
                by_ray[np.uintp(ray * pitch + step)] = strip[step, ray]
        ray = n_rays // 2
        for visit in range(2 * n_rays):
            for step in range(0, n_steps, LANES):
                at = LANES + visit * pitch + step
                arrival = load(best, at, LANES)
                for jump in range(1, MAX_JUMP + 1):
                    nearer = min(load(best, at - jump, LANES), load(best, at + jump, LANES))
                    arrival = min(arrival, nearer + bend * np.float32(jump * jump))
                store(best, at + pitch, arrival + load(by_ray, ray * pitch + step, LANES))
            ray = ray + 1 if ray + 1 < n_rays else 0

        row, step = LANES + 2 * n_rays * pitch, n_steps // 2
        for other in range(n_steps):
            if best[row + other] < best[row + step]:
                step = other
        for ray in range(n_rays + n_rays // 2 - 1, -1, -1):
            if ray < n_rays:
                found[ray] = _refined(strip, step, ray)
            row -= pitch
            at = row + step
            least, move = best[at], 0
            for jump in range(1, MAX_JUMP + 1):
                for signed in (-jump, jump):
                    cost = best[at + signed] + bend * np.float32(jump * jump)
                    if cost < least:
                        least, move = cost, signed
            step += move
        for ray in range(n_rays):
            near, far = found[ray - 1] + found[ray + 1 - n_rays], found[ray - 2] + found[ray + 2 - n_rays]
            path[item, ray] = (6 * found[ray] + 4 * near + far) / 16
