"""The filter bank where it only smooths along x, as on the trackers' strips.

Smoothing first then serves every order along y, which saves half the work of `filter_bank.py`.
"""

import numpy as np
from numba import types

from .jit import INT, helper, kernel, reads, scratch, writes
from .simd import LANES, WIDE, full, load, store


@helper
def _smooth(padded: np.ndarray, at: int, pitch: int, taps: np.ndarray, radius: int, rows: np.ndarray) -> None:
    """Along x, two rows at a time, so that no sum waits for its last term."""
    for row in range(0, len(rows), 2 * WIDE):
        upper, lower = load(padded, at, WIDE) * taps[0], load(padded, at + pitch, WIDE) * taps[0]
        for k in range(1, radius + 1):
            upper += (load(padded, at + k, WIDE) + load(padded, at - k, WIDE)) * taps[k]
            lower += (load(padded, at + pitch + k, WIDE) + load(padded, at + pitch - k, WIDE)) * taps[k]
        store(rows, row, upper)
        store(rows, row + WIDE, lower)
        at += 2 * pitch


@kernel(reads(4), reads(2, types.int32), reads(4), reads(3, types.int32), INT, INT, writes(4))
def filter_strips(
    start: int, stop: int, images: np.ndarray, stages: np.ndarray, taps: np.ndarray, slots: np.ndarray,
    longest: int, top: int, planes: np.ndarray,
) -> None:  # fmt: skip
    height, width = images.shape[2:]
    margin, even, last = (longest + LANES - 1) // LANES * LANES, height + height % 2, (height - 1) * WIDE
    pitch = width + 2 * margin
    padded, rows = scratch(even * pitch), scratch(even * WIDE)
    for item in range(start, stop):
        for stage in range(len(stages)):
            channel, radius_y, radius_x = stages[stage, 0], stages[stage, 1], stages[stage, 2]
            if stage == 0 or channel != stages[stage - 1, 0]:
                for x in range(0, pitch, LANES):  # wrap round
                    column = (x - margin) % width
                    for y in range(even):
                        store(
                            padded,
                            y * pitch + x,
                            load(images, (item, channel, min(y, height - 1), column), LANES),
                        )
            down, order = taps[stage, 0], slots[stage, :, 0]
            for x in range(0, width, WIDE):
                _smooth(padded, margin + x, pitch, taps[stage, 1, 0], radius_x, rows)
                for y in range(planes.shape[2]):
                    at = (top + y) * WIDE
                    centre = load(rows, at, WIDE)
                    d0, d1, d2 = centre * down[0, 0], full(0, WIDE), centre * down[2, 0]
                    for k in range(1, radius_y + 1):
                        ahead = load(rows, min(at + k * WIDE, last), WIDE)
                        behind = load(rows, max(at - k * WIDE, 0), WIDE)
                        d0 += (ahead + behind) * down[0, k]
                        d1 += (ahead - behind) * down[1, k]
                        d2 += (ahead + behind) * down[2, k]
                    for place, values in enumerate((d0, d1, d2)):
                        if order[place] >= 0:
                            store(planes, (item, order[place], y, x), values)
