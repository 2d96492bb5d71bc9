"""One layer of the network, and its gradient. CUDA twins: kernels/convolve.cu and add_weight_gradient.cu.

Both are one sum: eight vectors of output channels, each of which takes a scalar from a row of its
own at every term. The eight stay in registers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from ..networks import CELL_MULTIPLE
from .jit import FLOAT, Lanes, helper, kernel, reads, scratch, writes
from .simd import WIDE, full, load, store, where

NARROW = 16 if WIDE == 64 else 8  # channels in one register
BROAD = 2 * NARROW if WIDE == 64 else NARROW  # AVX-512 has the registers for eight sums of two each


def _accumulator(width: int) -> Callable[..., Any]:
    @helper
    def accumulate(
        sums: Any, scalars: np.ndarray, rows: Any, at: int, vectors: np.ndarray, place: int
    ) -> tuple[Lanes, ...]:
        """Add the vector at `place` to each of eight sums, times the scalar `at` places into its row."""
        vector = load(vectors, place, width)
        return (
            sums[0] + vector * scalars[np.uintp(rows[0] + at)],
            sums[1] + vector * scalars[np.uintp(rows[1] + at)],
            sums[2] + vector * scalars[np.uintp(rows[2] + at)],
            sums[3] + vector * scalars[np.uintp(rows[3] + at)],
            sums[4] + vector * scalars[np.uintp(rows[4] + at)],
            sums[5] + vector * scalars[np.uintp(rows[5] + at)],
            sums[6] + vector * scalars[np.uintp(rows[6] + at)],
            sums[7] + vector * scalars[np.uintp(rows[7] + at)],
        )

    return accumulate


def _forward(width: int) -> Callable[..., None]:
    accumulate = _accumulator(width)

    @helper
    def forward(
        inputs: np.ndarray, starts: np.ndarray, weights: np.ndarray, n_in: int, skip: np.ndarray,
        floor: float, outputs: np.ndarray, channel: int,
    ) -> None:  # fmt: skip
        """`width` channels of one item. `starts` (n_taps, n_cells) is where each neighbour's channels are."""
        n_cells, n_out = outputs.shape
        bias = load(weights, len(starts) * n_in * n_out + channel, width)
        for cell in range(0, n_cells, CELL_MULTIPLE):
            sums, place = (bias, bias, bias, bias, bias, bias, bias, bias), channel
            for tap in range(len(starts)):
                row = starts[tap, cell : cell + CELL_MULTIPLE]
                rows = row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7]
                for at in range(n_in):
                    sums = accumulate(sums, inputs, rows, at, weights, place)
                    place += n_out
            for offset, total in enumerate(sums):
                if len(skip):
                    total += load(skip, (cell + offset) * n_out + channel, width)
                store(outputs, (cell + offset, channel), max(total, floor))

    return forward


def _backward(width: int) -> Callable[..., None]:
    accumulate = _accumulator(width)

    @helper
    def backward(
        inputs: np.ndarray, starts: np.ndarray, n_in: int, at_outputs: np.ndarray, gradient: np.ndarray,
        channel: int,
    ) -> None:  # fmt: skip
        n_cells, n_out = at_outputs.shape
        zero = full(0, width)
        for tap in range(len(starts)):
            for first in range(0, n_in, CELL_MULTIPLE):
                sums = zero, zero, zero, zero, zero, zero, zero, zero
                rows = first, first + 1, first + 2, first + 3, first + 4, first + 5, first + 6, first + 7
                for cell in range(n_cells):
                    at = starts[np.uintp(tap), np.uintp(cell)]
                    sums = accumulate(sums, inputs, rows, at, at_outputs, cell * n_out + channel)
                for offset, total in enumerate(sums):
                    place = tap * n_in + first + offset, channel
                    store(gradient, place, load(gradient, place, width) + total)

    return backward


_forward_broad, _forward_narrow = _forward(BROAD), _forward(NARROW)
_backward_broad, _backward_narrow = _backward(BROAD), _backward(NARROW)


@helper
def _fill_starts(neighbours: np.ndarray, n_in: int, starts: np.ndarray) -> None:
    for cell in range(len(neighbours)):
        for tap in range(len(starts)):
            starts[tap, cell] = neighbours[cell, tap] * n_in


@kernel(reads(3), reads(2, types.int32), reads(2), reads(3), FLOAT, writes(3))
def convolve(
    start: int, stop: int, inputs: np.ndarray, neighbours: np.ndarray, weights: np.ndarray, skip: np.ndarray,
    floor: float, outputs: np.ndarray,
) -> None:  # fmt: skip
    n_in, n_out = inputs.shape[2], outputs.shape[2]
    starts, aligned = np.empty(neighbours.shape[::-1], np.intp), scratch(weights.size)
    _fill_starts(neighbours, n_in, starts)
    for place in range(0, weights.size, NARROW):
        store(aligned, place, load(weights, place, NARROW))
    for item in range(start, stop):
        source, added = inputs[item].ravel(), (skip[item % len(skip)] if len(skip) else skip[0, :0]).ravel()
        for channel in range(0, n_out - BROAD + 1, BROAD):
            _forward_broad(source, starts, aligned, n_in, added, floor, outputs[item], channel)
        if n_out % BROAD:
            _forward_narrow(source, starts, aligned, n_in, added, floor, outputs[item], n_out - NARROW)


@kernel(reads(3), reads(2, types.int32), reads(3), FLOAT, writes(3), writes(2))
def add_weight_gradient(
    start: int, stop: int, inputs: np.ndarray, neighbours: np.ndarray, outputs: np.ndarray, floor: float,
    at_outputs: np.ndarray, gradient: np.ndarray,
) -> None:  # fmt: skip
    """Add the gradient of a layer's weights. The gradient `at_outputs` becomes that before the rectifier."""
    n_in, (_, n_cells, n_out) = inputs.shape[2], outputs.shape
    starts = np.empty(neighbours.shape[::-1], np.intp)
    _fill_starts(neighbours, n_in, starts)
    for item in range(start, stop):
        for channel in range(0, n_out, NARROW):
            total = load(gradient, (len(gradient) - 1, channel), NARROW)
            for cell in range(n_cells):
                place = item, cell, channel
                at_output = where(load(outputs, place, NARROW) > floor, load(at_outputs, place, NARROW), 0)
                store(at_outputs, place, at_output)
                total += at_output
            store(gradient, (len(gradient) - 1, channel), total)
        source = inputs[item].ravel()
        for channel in range(0, n_out - BROAD + 1, BROAD):
            _backward_broad(source, starts, n_in, at_outputs[item], gradient, channel)
        if n_out % BROAD:
            _backward_narrow(source, starts, n_in, at_outputs[item], gradient, n_out - NARROW)
