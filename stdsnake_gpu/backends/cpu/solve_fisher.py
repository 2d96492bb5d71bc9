"""Fisher discriminants by Cholesky, with a patch in each SIMD lane. CUDA twin: kernels/solve_fisher.cu."""

import numpy as np

from ..layout import PATCHES
from .jit import FLOAT, Lanes, helper, kernel, reads, scratch, writes
from .simd import full, load, store, where

TINY = 1e-6  # counts, variances and separations below this are taken for none


@helper
def _classes(moments: np.ndarray, item: int, problem: int, entry: int) -> tuple[Lanes, Lanes]:
    """One entry of the moments of the positive class, and of the negative."""
    inside, outside = load(moments, (item, 1, entry, 0), PATCHES), load(moments, (item, 2, entry, 0), PATCHES)
    if problem == 0:
        return load(moments, (item, 0, entry, 0), PATCHES), inside + outside
    return inside, outside


@helper
def _at(row: int, column: int) -> int:
    """Where a packed lower triangle holds an entry's lanes."""
    return (row * (row + 1) // 2 + column) * PATCHES


@helper
def _solve(system: np.ndarray, n: int, least_pivot: Lanes, column: np.ndarray, solution: np.ndarray) -> None:
    """Solve by L D Lᵀ, in place. Row n of the packed `system` is the right-hand side."""
    for k in range(n):
        inverse = 1 / max(load(system, _at(k, k), PATCHES), least_pivot)
        for i in range(k + 1, n + 1):
            row = _at(i, 0)
            entry = load(system, row + k * PATCHES, PATCHES)
            factor = entry * inverse
            store(column, i * PATCHES, entry)
            store(system, row + k * PATCHES, factor)
            for j in range((k + 1) * PATCHES, (i + 1) * PATCHES, PATCHES):
                store(system, row + j, load(system, row + j, PATCHES) - factor * load(column, j, PATCHES))
    for k in range(n - 1, -1, -1):
        value = load(system, _at(n, k), PATCHES)
        for i in range(n - 1, k, -1):
            value -= load(system, _at(i, k), PATCHES) * load(solution, i * PATCHES, PATCHES)
        store(solution, k * PATCHES, value)


@kernel(reads(4), FLOAT, writes(4))
def solve_fisher(start: int, stop: int, moments: np.ndarray, ridge: float, weights: np.ndarray) -> None:
    n = weights.shape[2] - 1
    sums = n * (n + 1) // 2  # the entry where the plain sums start; the count comes last
    system, line = scratch(_at(n + 1, 0)), (n + 1) * PATCHES
    means, column, solution = scratch(2 * line), scratch(line), scratch(line)
    for item in range(start, stop):
        for problem in range(2):
            count_a, count_b = _classes(moments, item, problem, sums + n)
            per_a, per_b = 1 / max(count_a, TINY), 1 / max(count_b, TINY)
            trace = full(0, PATCHES)
            for i in range(n):
                a, b = _classes(moments, item, problem, sums + i)
                mean_a, mean_b = a * per_a, b * per_b
                store(means, i * PATCHES, mean_a)
                store(means, line + i * PATCHES, mean_b)
                store(system, _at(n, i), mean_a - mean_b)
                for j in range(i + 1):
                    a, b = _classes(moments, item, problem, i * (i + 1) // 2 + j)
                    a = a * per_a - mean_a * load(means, j * PATCHES, PATCHES)
                    b = b * per_b - mean_b * load(means, line + j * PATCHES, PATCHES)
                    store(system, _at(i, j), a + b)
                trace += load(system, _at(i, i), PATCHES)
            store(system, _at(n, n), trace)  # unused, but keeps stale values out of the arithmetic
            lift = max(trace * (ridge / n), TINY)
            for i in range(n):
                store(system, _at(i, i), load(system, _at(i, i), PATCHES) + lift)
            _solve(system, n, lift, column, solution)

            score_a = score_b = full(0, PATCHES)
            for i in range(0, n * PATCHES, PATCHES):
                score_a += load(solution, i, PATCHES) * load(means, i, PATCHES)
                score_b += load(solution, i, PATCHES) * load(means, line + i, PATCHES)
            usable = min(score_a - score_b, min(count_a, count_b)) > TINY
            scale = 2 / (score_a - score_b)
            for i in range(n):
                weight = load(solution, i * PATCHES, PATCHES) * scale
                store(weights, (item, problem, i, 0), where(usable, weight, 0))
            store(weights, (item, problem, n, 0), where(usable, (score_a + score_b) * scale * -0.5, 0))
