"""Fetches the pixels round scattered points by way of a small buffer.

Plain loads and stores do this faster than moving each index out of a vector and each pixel into one.
Indices are flat, and never checked.
"""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from .simd import LANES, Vector, address_of, shuffle


@intrinsic
def store_ints(typer: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = address_of(context, builder, array, args[0], index, args[1])
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return types.none(array, index, vector), emit


@intrinsic
def copy_corners(typer: Any, target: Any, place: Any, source: Any, upper: Any, lower: Any) -> Any:
    """Copy the two elements from `upper` on, and the two from `lower` on, to `place`, with one write."""
    bits = 2 * source.dtype.bitwidth

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        pair, four = ir.IntType(bits), ir.IntType(2 * bits)
        starts = (address_of(context, builder, source, args[2], upper, index) for index in args[3:])
        low, high = (builder.load(builder.bitcast(at, pair.as_pointer()), align=1) for at in starts)
        both = builder.or_(builder.zext(low, four), builder.shl(builder.zext(high, four), four(bits)))
        to = address_of(context, builder, target, args[0], place, args[1])
        builder.store(both, builder.bitcast(to, four.as_pointer()), align=1)

    return types.none(target, place, source, upper, lower), emit


@intrinsic
def load_corners(typer: Any, array: Any, index: Any) -> Any:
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
