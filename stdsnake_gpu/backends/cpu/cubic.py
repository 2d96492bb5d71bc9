"""Catmull-Rom's cubic on 4 × 4 pixels, with a row's four pixels in SIMD lanes.

numba's cache does not see edits to this file: delete `__pycache__` here after changing it.
"""

import numpy as np

from .jit import Lanes, clip, helper
from .simd import lane_numbers, store, take_lanes, where

TAPS = 4


@helper
def locate(place: float, size: int) -> tuple[int, float, bool]:
    """The first of the four pixels, the share of the way from the second to the third, and if it is free."""
    held = clip(place, np.float32(1), np.float32(size - 2))
    second = clip(int(held), 1, size - 3)
    return second - 1, held - np.float32(second), held == place


@helper
def weights(share: float) -> tuple[Lanes, Lanes]:
    """Of the four pixels in the value, and in its slope."""
    ahead = lane_numbers(TAPS) - 1
    side = where(ahead < 0.5, 1, -1)
    d, near = (share - ahead) * side, (ahead - 0.5) * (ahead - 0.5) < 1
    value = where(near, (d * 1.5 - 2.5) * d * d + 1, ((d * -0.5 + 2.5) * d - 4) * d + 2)
    return value, where(near, (d * 4.5 - 5) * d, (d * -1.5 + 5) * d - 4) * side


@helper
def mix(rows: tuple[Lanes, Lanes, Lanes, Lanes], down: Lanes) -> Lanes:
    """The sum of the four rows, each times its lane of `down`."""
    upper = rows[0] * _spread(take_lanes(down, 0, 1)) + rows[1] * _spread(take_lanes(down, 1, 1))
    return upper + rows[2] * _spread(take_lanes(down, 2, 1)) + rows[3] * _spread(take_lanes(down, 3, 1))


@helper
def _spread(single: Lanes) -> Lanes:
    return take_lanes(single, 0, TAPS)


@helper
def store_sum(array: np.ndarray, index: int, lanes: Lanes) -> None:
    pairs = take_lanes(lanes, 0, 2) + take_lanes(lanes, 2, 2)
    store(array, index, take_lanes(pairs, 0, 1) + take_lanes(pairs, 1, 1))
