"""Gradient magnitude and distance to zero crossings, in one map. CUDA twin: kernels/image_energy.cu."""

import numpy as np

from ..annealing import EDGE_REACH
from .jit import FLOAT, helper, kernel, reads, scratch, writes
from .simd import LANES, lane_numbers, load, store


@helper
def _mark(squares: np.ndarray, pitch: int, column: int, row: int, right: float, down: float) -> None:
    """Lower the squared distances round a crossing that lies just right of a cell, or just below it."""
    across = lane_numbers(LANES) - (EDGE_REACH + right)
    for line in range(1, 2 * EDGE_REACH + 1):
        at, rise = (row + line) * pitch + column, line - EDGE_REACH - down
        store(squares, at, min(load(squares, at, LANES), across * across + rise * rise))


@kernel(reads(4), FLOAT, FLOAT, FLOAT, FLOAT, writes(3))
def image_energy(
    start: int, stop: int, features: np.ndarray, gradient: float, distance: float, faint: float,
    strong: float, maps: np.ndarray,
) -> None:  # fmt: skip
    side = maps.shape[1]
    pitch = side + LANES
    squares = scratch((side + 2 * EDGE_REACH) * pitch)  # with a margin of EDGE_REACH, or more
    for item in range(start, stop):
        strength, second = features[item, 0], features[item, 1]
        squares[:] = EDGE_REACH**2
        for y in range(side):
            below = min(y + 1, side - 1)
            for x in range(side):
                here, after = second[y, x], min(x + 1, side - 1)
                if ((here > 0) != (second[y, after] > 0)) & (
                    strength[y, x] + strength[y, after] >= 2 * faint
                ):
                    _mark(squares, pitch, x, y, here / (here - second[y, after]), 0)
                if ((here > 0) != (second[below, x] > 0)) & (
                    strength[y, x] + strength[below, x] >= 2 * faint
                ):
                    _mark(squares, pitch, x, y, 0, here / (here - second[below, x]))
        for y in range(side):
            for x in range(0, side, LANES):
                squared = load(squares, (y + EDGE_REACH) * pitch + x + EDGE_REACH, LANES)
                edge = min(load(strength, (y, x), LANES), strong)
                store(maps, (item, y, x), distance * squared - gradient * edge)
