"""Separable derivative filters. CUDA twin: kernels/filter_bank.cu."""

import numpy as np
from numba import types

from ..layout import ORDERS
from .jit import INT, Lanes, helper, kernel, reads, scratch, writes
from .simd import WIDE, full, load, store

BAND = 8  # rows in a job; their vertical pass stays in the first-level cache
COLUMNS = min(WIDE, 32)  # filtered at once; more would be wasted at the side of a snake's box


@helper
def _down_column(
    source: np.ndarray, at: int, stride: int, low: int, high: int, taps: np.ndarray, radius: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """All orders along y, clamped to low..high. Even ones share a sum, odd ones a difference."""
    centre = load(source, at, COLUMNS)
    d0, d1, d2, d3 = centre * taps[0, 0], full(0, COLUMNS), centre * taps[2, 0], full(0, COLUMNS)
    for k in range(1, radius + 1):
        ahead = load(source, min(at + k * stride, high), COLUMNS)
        behind = load(source, max(at - k * stride, low), COLUMNS)
        d0 += (ahead + behind) * taps[0, k]
        d2 += (ahead + behind) * taps[2, k]
        d1 += (ahead - behind) * taps[1, k]
        d3 += (ahead - behind) * taps[3, k]
    return d0, d1, d2, d3


@helper
def _along_row(
    rows: np.ndarray, at: int, taps: np.ndarray, radius: int, count: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Two or four orders along x. Each constant `count` compiles to a loop that does no more."""
    centre = load(rows, at, COLUMNS)
    d0, d1, d2, d3 = centre * taps[0, 0], full(0, COLUMNS), centre * taps[2, 0], full(0, COLUMNS)
    for k in range(1, radius + 1):
        ahead, behind = load(rows, at + k, COLUMNS), load(rows, at - k, COLUMNS)
        d0 += (ahead + behind) * taps[0, k]
        d1 += (ahead - behind) * taps[1, k]
        if count > 2:
            d2 += (ahead + behind) * taps[2, k]
            d3 += (ahead - behind) * taps[3, k]
    return d0, d1, d2, d3


@helper
def _put(planes: np.ndarray, item: int, plane: int, y: int, x: int, values: Lanes, spill: np.ndarray) -> None:
    if plane < 0:
        return
    if x + COLUMNS <= planes.shape[3]:
        store(planes, (item, plane, y, x), values)
    else:
        store(spill, 0, values)
        for lane in range(planes.shape[3] - x):
            planes[item, plane, y, x + lane] = spill[lane]


@kernel(reads(4), reads(2, types.int32), reads(4), reads(3, types.int32), INT, INT, INT, writes(4))
def filter_bank(
    start: int, stop: int, images: np.ndarray, stages: np.ndarray, taps: np.ndarray, slots: np.ndarray,
    longest: int, top: int, left: int, planes: np.ndarray,
) -> None:  # fmt: skip
    _, channels, height, width = images.shape
    out_height, out_width = planes.shape[2:]
    bands = (out_height + BAND - 1) // BAND
    margin = (longest + COLUMNS - 1) // COLUMNS * COLUMNS
    pitch = width + 2 * margin + COLUMNS
    rows, spill = scratch(BAND * ORDERS * pitch), scratch(COLUMNS)
    rows[:] = 0
    for job in range(start, stop):
        item, first = job // bands, job % bands * BAND
        count = min(BAND, out_height - first)
        for stage in range(len(stages)):
            down, along = taps[stage, 0], taps[stage, 1]
            radius_y, radius_x = stages[stage, 1], stages[stage, 2]
            origin = (item * channels + stages[stage, 0]) * height * width
            wraps = left < radius_x or left + out_width + radius_x > width
            begin, end = (0, width) if wraps else (left - radius_x, left + out_width + radius_x)
            for x in range(begin - begin % COLUMNS, end, COLUMNS):
                low, high = origin + x, origin + x + (height - 1) * width
                for y in range(count):
                    at = low + (top + first + y) * width
                    d0, d1, d2, d3 = _down_column(images, at, width, low, high, down, radius_y)
                    at = y * ORDERS * pitch + margin + x
                    store(rows, at, d0)
                    store(rows, at + pitch, d1)
                    store(rows, at + 2 * pitch, d2)
                    store(rows, at + 3 * pitch, d3)
            for at in range(margin, wraps * count * ORDERS * pitch, pitch):
                for x in range(0, margin, COLUMNS):  # wrap round
                    store(rows, at + width + x, load(rows, at + x, COLUMNS))
                    store(rows, at - COLUMNS - x, load(rows, at + width - COLUMNS - x, COLUMNS))
            for order in range(ORDERS):
                p0, p1 = slots[stage, order, 0], slots[stage, order, 1]
                p2, p3 = slots[stage, order, 2], slots[stage, order, 3]
                if max(p0, p1, p2, p3) < 0:
                    continue
                for y in range(count):
                    for start_x in range(0, out_width, COLUMNS):
                        x = max(min(start_x, out_width - COLUMNS), 0)  # the last one overlaps
                        at = (y * ORDERS + order) * pitch + margin + left + x
                        if max(p2, p3) >= 0:
                            d0, d1, d2, d3 = _along_row(rows, at, along, radius_x, 4)
                        else:
                            d0, d1, d2, d3 = _along_row(rows, at, along, radius_x, 2)
                        _put(planes, item, p0, first + y, x, d0, spill)
                        _put(planes, item, p1, first + y, x, d1, spill)
                        _put(planes, item, p2, first + y, x, d2, spill)
                        _put(planes, item, p3, first + y, x, d3, spill)
