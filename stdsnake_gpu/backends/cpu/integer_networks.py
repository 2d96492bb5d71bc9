"""All layers of a network in 8-bit integers. CUDA twin: kernels/run_network.cu.

One frame goes through every layer before the next begins, so its activations stay in the processor's cache.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types

from ..integer_networks import (
    BIAS,
    LIMIT,
    MULTIPLIER,
    NO_SKIP,
    SIGNED_BIAS,
    SIGNED_ZERO,
    SKIP_GAIN,
    WORD,
    LayerRow,
)
from ..networks import CELL_MULTIPLE, CHANNEL_MULTIPLE
from .dot_product import INSTRUCTIONS
from .integer_simd import (
    add_products,
    block_of,
    float_bits,
    load_ints,
    requantise,
    start_tile,
    store_bytes,
    tile_starts,
    to_floats,
)
from .jit import INT, clip, helper, kernel, reads, run, scratch, writes
from .simd import LANES, full, load, store

TILE_CELLS, MOST_BLOCKS = INSTRUCTIONS.cells, INSTRUCTIONS.blocks
START = SIGNED_BIAS if INSTRUCTIONS.signs_inputs else BIAS
ROUNDER = 3 << 22  # a float32 of this size has no fraction, and its lowest bits are those of the integer


class Buffers(NamedTuple):
    """The arrays of an `IntegerNetwork` that a layer reads, and those that it writes for one item."""

    starts: np.ndarray
    weights: np.ndarray
    terms: np.ndarray
    scales: np.ndarray
    activations: np.ndarray
    scores: np.ndarray


@helper
def _finish(layer: LayerRow, buffers: Buffers, sums: Any, cell: int, channel: int, scores_at: int) -> None:
    """Add the skip to a block's sums of some cells, and write them as bytes or as a head's scores."""
    terms, activations, term = buffers.terms, buffers.activations, layer.terms + channel
    gain, scale = load_ints(terms[SKIP_GAIN], term), load(buffers.scales, term, LANES)
    limit, multiplier = load_ints(terms[LIMIT], term), load_ints(terms[MULTIPLIER], term)
    for within, total in enumerate(sums):
        at = (cell + within) * layer.n_out + channel
        if layer.skip != NO_SKIP:
            total += load_ints(activations, layer.skip + at) * gain
        if layer.is_head:
            store(buffers.scores, scores_at + at, to_floats(total) * scale)
        else:
            store_bytes(activations, layer.output + at, requantise(total, limit, multiplier))


@cache
def _blocks_runner(blocks: int) -> Callable[..., None]:
    @helper
    def run_blocks(layer: LayerRow, buffers: Buffers, channel: int, scores_at: int) -> None:
        """So many blocks of a layer's channels, from `channel` on. A tile's sums stay in registers."""
        n_rows, biases = layer.n_taps * layer.n_in, buffers.terms[START]
        for cell in range(0, layer.n_cells, TILE_CELLS):
            within = cell & (CELL_MULTIPLE - 1)
            table = layer.starts + (cell - within) * layer.n_taps + within
            tile, place = start_tile(biases, layer.terms + channel, blocks), layer.weights + channel * n_rows
            for tap in range(layer.n_taps):
                rows = tile_starts(buffers.starts, table + tap * CELL_MULTIPLE)
                for word in range(layer.n_in >> 2):
                    tile = add_products(
                        tile, buffers.activations, rows, layer.source + WORD * word, buffers.weights, place,
                        CHANNEL_MULTIPLE * n_rows,
                    )  # fmt: skip
                    place += WORD * CHANNEL_MULTIPLE
            _finish(layer, buffers, block_of(tile, 0), cell, channel, scores_at)
            if blocks > 1:
                _finish(layer, buffers, block_of(tile, 1), cell, channel + CHANNEL_MULTIPLE, scores_at)
            if blocks > 2:
                _finish(layer, buffers, block_of(tile, 2), cell, channel + 2 * CHANNEL_MULTIPLE, scores_at)

    return run_blocks


_run_three, _run_two, _run_one = (_blocks_runner(min(blocks, MOST_BLOCKS)) for blocks in (3, 2, 1))


@helper
def _run_layer(layer: LayerRow, buffers: Buffers, scores_at: int) -> None:
    channel = 0
    while channel < layer.n_out:
        left = (layer.n_out - channel) // CHANNEL_MULTIPLE
        blocks = min(2 if left == 4 else left, MOST_BLOCKS)  # a block alone is the slowest
        if blocks == 1:
            _run_one(layer, buffers, channel, scores_at)
        elif blocks == 2:
            _run_two(layer, buffers, channel, scores_at)
        else:
            _run_three(layer, buffers, channel, scores_at)
        channel += blocks * CHANNEL_MULTIPLE


@helper
def _quantise(
    samples: np.ndarray,
    rows: np.ndarray,
    mixing: np.ndarray,
    gain: float,
    activations: np.ndarray,
    first: int,
) -> None:
    """One input channel."""
    for at in range(0, samples.shape[1], LANES):
        total = full(0, LANES)
        for frame in range(len(rows)):
            if mixing[frame]:
                total += load(samples, (rows[frame], at), LANES)
        level = clip(total * gain, -127, 127)
        store_bytes(activations, first + at, float_bits(level + (ROUNDER + SIGNED_ZERO)))


@kernel(
    reads(2), reads(2, types.int32), reads(2, types.int32), reads(1, types.int32), reads(1, types.int8),
    reads(2, types.int32), reads(1), reads(2), reads(1), reads(1, types.uint8), INT, writes(1),
)  # fmt: skip
def _run_network(
    start: int, stop: int, samples: np.ndarray, rows: np.ndarray, layers: np.ndarray, starts: np.ndarray,
    weights: np.ndarray, terms: np.ndarray, scales: np.ndarray, mixing: np.ndarray, gains: np.ndarray,
    constants: np.ndarray, activation_bytes: int, scores: np.ndarray,
) -> None:  # fmt: skip
    activations = scratch(activation_bytes // 4).view(np.uint8)
    buffers = Buffers(starts, weights, terms, scales, activations, scores)
    for at in range(len(constants)):
        activations[at] = constants[at]
    for item in range(start, stop):
        for channel in range(len(gains)):
            first = len(constants) + channel * samples.shape[1]
            _quantise(samples, rows[item], mixing[channel], gains[channel], activations, first)
        for row in layers:
            layer = LayerRow(
                row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8], row[9], row[10]
            )
            scores_at = len(rows) * layer.output + item * layer.n_cells * layer.n_out
            _run_layer(layer, buffers, scores_at)


def run_network(samples: np.ndarray, rows: np.ndarray, *args: Any) -> None:
    run(_run_network, len(rows), samples, rows, *args)
