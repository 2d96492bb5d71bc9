"""Bilinear sampling of scattered points, in batches: they are placed, then fetched, then blended.

Plain loads and stores by way of a small buffer do this faster than moving each index out of a vector
and each pixel into one. Indices are flat, and never checked.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from .jit import Lanes, clip, helper, scratch, subroutine
from .simd import LANES, Vector, address_of, floor, gather_pairs, load, shuffle, store, to_ints

BATCH = 256  # points, which stay within the processor's first cache


class Points(NamedTuple):
    offsets: np.ndarray  # of each point's upper left pixel
    shares: np.ndarray  # how far each lies from there along x, and then along y
    corners: np.ndarray  # the four pixels round each


@subroutine
def new_points(frames: np.ndarray) -> Points:
    return Points(scratch(BATCH).view(np.uint32), scratch(2 * BATCH), scratch(4 * BATCH).view(frames.dtype))


@helper
def _located(height: int, width: int, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """As in `Points`. A point outside the frame takes the nearest edge value."""
    x, y = clip(x, 0, width - 1), clip(y, 0, height - 1)
    column, row = min(floor(x), width - 2), min(floor(y), height - 2)
    return to_ints(row) * width + to_ints(column), x - column, y - row


@helper
def _blended(corners: tuple[Lanes, ...], across: Lanes, down: Lanes) -> Lanes:
    a, b, c, d = corners
    upper, lower = a + (b - a) * across, c + (d - c) * across
    return upper + (lower - upper) * down


@helper
def bilinear(frames: np.ndarray, frame: int, x: Lanes, y: Lanes) -> Lanes:
    """For points that cannot wait for a batch."""
    offsets, across, down = _located(frames.shape[1], frames.shape[2], x, y)
    upper, lower = gather_pairs(frames, (frame, 0, 0), offsets), gather_pairs(frames, (frame, 1, 0), offsets)
    return _blended(upper + lower, across, down)


@helper
def place(points: Points, at: int, frame: np.ndarray, x: Lanes, y: Lanes) -> None:
    """Enter LANES points from `at` on."""
    offsets, across, down = _located(frame.shape[0], frame.shape[1], x, y)
    _store_ints(points.offsets, at, offsets)
    store(points.shares, at, across)
    store(points.shares, BATCH + at, down)


@helper
def sample(points: Points, count: int, frame: np.ndarray, adds: bool, greys: np.ndarray) -> None:
    """Write the grey values of the first `count` points, or add them to `greys`."""
    offsets, shares, corners = points
    for first in range(0, count, LANES):
        for lane in range(LANES):
            offset = np.intp(offsets[np.uintp(first + lane)])
            _copy_corners(corners, 4 * (first + lane), frame, offset, offset + frame.shape[1])
    for at in range(0, count, LANES):
        across, down = load(shares, at, LANES), load(shares, BATCH + at, LANES)
        grey = _blended(_load_corners(corners, 4 * at), across, down)
        store(greys, at, load(greys, at, LANES) + grey if adds else grey)


@intrinsic
def _store_ints(typer: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = address_of(context, builder, array, args[0], index, args[1])
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return types.none(array, index, vector), emit


@intrinsic
def _copy_corners(typer: Any, target: Any, at: Any, source: Any, upper: Any, lower: Any) -> Any:
    """Copy the two elements from `upper` on, and the two from `lower` on, to `at`, with one write."""
    bits = 2 * source.dtype.bitwidth

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        pair, four = ir.IntType(bits), ir.IntType(2 * bits)
        starts = (address_of(context, builder, source, args[2], upper, index) for index in args[3:])
        low, high = (builder.load(builder.bitcast(one, pair.as_pointer()), align=1) for one in starts)
        both = builder.or_(builder.zext(low, four), builder.shl(builder.zext(high, four), four(bits)))
        to = address_of(context, builder, target, args[0], at, args[1])
        builder.store(both, builder.bitcast(to, four.as_pointer()), align=1)

    return types.none(target, at, source, upper, lower), emit


@intrinsic
def _load_corners(typer: Any, array: Any, index: Any) -> Any:
    """The first, second, third and fourth of LANES fours from `index` on, as float32."""
    result = types.UniTuple(Vector(types.float32, LANES), 4)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), 4 * LANES)
        address = address_of(context, builder, array, args[0], index, args[1])
        fours = builder.load(builder.bitcast(address, stored.as_pointer()), align=1)
        corners = [shuffle(builder, fours, list(range(first, 4 * LANES, 4))) for first in range(4)]
        if array.dtype != types.float32:
            convert = builder.sitofp if array.dtype.signed else builder.uitofp
            corners = [convert(corner, context.get_value_type(result.dtype)) for corner in corners]
        return context.make_tuple(builder, result, corners)

    return result(array, index), emit
