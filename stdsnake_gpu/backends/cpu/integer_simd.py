"""Vectors of int32 for numba, and *tiles* of them: the sums of some cells by some output channels.

A tile is a tuple of one register's vectors, cell by cell, so that it stays in registers across a loop.
Indices are flat, and never checked.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ..integer_networks import SHIFT, WORD
from ..networks import CHANNEL_MULTIPLE
from .dot_product import INSTRUCTIONS
from .simd import LANES, Vector, call_llvm, spread

_I32 = ir.IntType(32)
_INTS, _FLOATS = Vector(types.int32, LANES), Vector(types.float32, LANES)
_REGISTER = Vector(types.int32, INSTRUCTIONS.lanes)
_PER_BLOCK = CHANNEL_MULTIPLE // INSTRUCTIONS.lanes  # registers


def _pointer(context: Any, builder: Any, kind: Any, array: Any, stored: Any, *offsets: Any) -> Any:
    """To a `stored` value that lies the sum of `offsets` elements into an array."""
    address = context.make_array(kind)(context, builder, array).data
    for offset in offsets:
        address = builder.gep(address, [cgutils.intp_t(offset) if isinstance(offset, int) else offset])
    return builder.bitcast(address, stored.as_pointer())


@intrinsic(prefer_literal=True)
def start_tile(typer: Any, biases: Any, index: Any, blocks: Any) -> Any:
    """A tile of so many blocks of channels, in which every cell has the biases from `index` on."""
    columns = blocks.literal_value * _PER_BLOCK
    tile = types.UniTuple(_REGISTER, INSTRUCTIONS.cells * columns)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        register = context.get_value_type(_REGISTER)
        row = [
            builder.load(_pointer(context, builder, biases, args[0], register, args[1], first), align=1)
            for first in range(0, columns * register.count, register.count)
        ]
        return context.make_tuple(builder, tile, row * INSTRUCTIONS.cells)

    return tile(biases, types.intp, blocks), emit


@intrinsic
def tile_starts(typer: Any, starts: Any, index: Any) -> Any:
    """An entry of `starts` for each cell of a tile."""
    result = types.UniTuple(types.intp, INSTRUCTIONS.cells)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        places = (_pointer(context, builder, starts, args[0], _I32, args[1], i) for i in range(len(result)))
        return context.make_tuple(
            builder, result, [builder.zext(builder.load(p), cgutils.intp_t) for p in places]
        )

    return result(starts, types.intp), emit


@intrinsic
def add_products(
    typer: Any, tile: Any, inputs: Any, starts: Any, at: Any, weights: Any, place: Any, block_size: Any
) -> Any:
    """Add each cell's WORD inputs, `at` bytes after its start, times each block's weights at `place`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        register, sums = context.get_value_type(_REGISTER), cgutils.unpack_tuple(builder, args[0])
        columns = []
        for column in range(len(tile) // len(starts)):
            block, part = divmod(column, _PER_BLOCK)
            offsets = args[5], builder.mul(args[6], cgutils.intp_t(block)), part * register.count * WORD
            columns += [
                builder.load(_pointer(context, builder, weights, args[4], register, *offsets), align=1)
            ]
        added: list[Any] = []
        for start in cgutils.unpack_tuple(builder, args[2]):
            word = builder.load(_pointer(context, builder, inputs, args[1], _I32, args[3], start), align=1)
            words = spread(builder, word, register.count)
            for column in columns:
                added.append(INSTRUCTIONS.emit(builder, sums[len(added)], words, column))
        return context.make_tuple(builder, tile, added)

    return tile(tile, inputs, starts, types.intp, weights, types.intp, types.intp), emit


@intrinsic(prefer_literal=True)
def block_of(typer: Any, tile: Any, block: Any) -> Any:
    """One block of a tile's channels, as a vector for each cell. A block that it lacks is its last."""
    columns, result = len(tile) // INSTRUCTIONS.cells, types.UniTuple(_INTS, INSTRUCTIONS.cells)
    first = min(block.literal_value * _PER_BLOCK, columns - _PER_BLOCK)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        registers, cells = cgutils.unpack_tuple(builder, args[0]), []
        for start in range(first, len(tile), columns):
            parts = registers[start : start + _PER_BLOCK]
            while len(parts) > 1:
                order = ir.VectorType(_I32, 2 * parts[0].type.count)(list(range(2 * parts[0].type.count)))
                parts = [builder.shuffle_vector(*parts[i : i + 2], order) for i in range(0, len(parts), 2)]
            cells += parts
        return context.make_tuple(builder, result, cells)

    return result(tile, block), emit


@intrinsic
def load_ints(typer: Any, array: Any, index: Any) -> Any:
    """LANES elements of an array of uint8 or int32."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        vector = builder.load(_pointer(context, builder, array, args[0], stored, args[1]), align=1)
        return builder.zext(vector, context.get_value_type(_INTS))

    return _INTS(array, types.intp), emit


@intrinsic
def store_bytes(typer: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write each lane's lowest byte."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        low = builder.trunc(args[2], ir.VectorType(ir.IntType(8), LANES))
        builder.store(low, _pointer(context, builder, array, args[0], low.type, args[1]), align=1)

    return types.none(array, types.intp, _INTS), emit


@intrinsic
def requantise(typer: Any, sums: Any, limits: Any, multipliers: Any) -> Any:
    """clip(sums, 0, limits) × multipliers >> SHIFT."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        kind = args[0].type
        rectified = call_llvm(builder, f"llvm.smax.v{LANES}i32", kind, args[0], kind(None))
        clipped = call_llvm(builder, f"llvm.smin.v{LANES}i32", kind, rectified, args[1])
        return builder.lshr(builder.mul(clipped, args[2]), kind([SHIFT] * LANES))

    return _INTS(_INTS, _INTS, _INTS), emit


@intrinsic
def to_floats(typer: Any, vector: Any) -> Any:
    return _FLOATS(_INTS), lambda context, builder, _, args: builder.sitofp(
        args[0], context.get_value_type(_FLOATS)
    )


@intrinsic
def float_bits(typer: Any, vector: Any) -> Any:
    return _INTS(_FLOATS), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(_INTS)
    )
