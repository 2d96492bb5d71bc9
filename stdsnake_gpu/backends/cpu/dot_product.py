"""The one step of an integer layer that differs between processors, and the tile of sums that suits each.

It adds to each 32-bit lane the four products of an input's bytes with their weights. Every
form is exact, because a pair of weights stays within PAIR_LIMIT.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import binding, ir

from .processor import TARGET, has, has_arm_dot_product
from .simd import call_llvm, shuffle

_I8, _I16, _I32 = map(ir.IntType, (8, 16, 32))
_X86_NAMES = {  # LLVM's for vpmaddubsw and vpmaddwd, by lanes
    16: ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512"),
    8: ("avx2.pmadd.ub.sw", "avx2.pmadd.wd"),
    4: ("ssse3.pmadd.ub.sw.128", "sse2.pmadd.wd"),
}


class InstructionSet(NamedTuple):
    name: str
    emit: Callable[..., Any]  # takes LLVM's builder, then the sums, inputs and weights as vectors of int32
    lanes: int  # sums in a register
    cells: int  # of a tile, whose sums must fit the registers beside their operands
    blocks: int = 1  # of 16 output channels in a tile, at most
    signs_inputs: bool = False  # whether it takes SIGNED_ZERO off each input


def _as(builder: Any, vector: Any, element: Any) -> Any:
    """The same bits, as a vector of other integers."""
    count = vector.type.count * vector.type.element.width // element.width
    return builder.bitcast(vector, ir.VectorType(element, count))


def _filled(kind: Any, value: int) -> Any:
    return kind([value] * kind.count)


def _vnni(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}"  # LLVM's name for AVX-VNNI's too
    return call_llvm(builder, name, sums.type, sums, inputs, weights)


def _sdot(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    inputs, weights = _as(builder, inputs, _I8), _as(builder, weights, _I8)
    signed = builder.xor(inputs, _filled(inputs.type, -128))
    return call_llvm(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, signed, weights)


def _by_pairs(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """In two steps: pairs of products in 16 bits, then pairs of those in 32."""
    lanes, short = sums.type.count, ir.VectorType(_I16, 2 * sums.type.count)
    multiply_bytes, multiply_shorts = (f"llvm.x86.{name}" for name in _X86_NAMES[lanes])
    if has("ssse3"):
        pairs = call_llvm(builder, multiply_bytes, short, *(_as(builder, v, _I8) for v in (inputs, weights)))
    else:
        inputs, weights, byte = _as(builder, inputs, _I16), _as(builder, weights, _I16), _filled(short, 8)
        low = builder.and_(inputs, _filled(short, 255)), builder.ashr(builder.shl(weights, byte), byte)
        high = builder.lshr(inputs, byte), builder.ashr(weights, byte)
        pairs = builder.add(builder.mul(*low), builder.mul(*high))
    if has("sse2") or has("ssse3"):
        return builder.add(sums, call_llvm(builder, multiply_shorts, sums.type, pairs, _filled(short, 1)))
    halves = (shuffle(builder, pairs, list(range(first, 2 * lanes, 2))) for first in (0, 1))
    return builder.add(sums, builder.add(*(builder.sext(half, sums.type) for half in halves)))


def _best() -> InstructionSet:
    if has("avx512vnni"):
        return InstructionSet("AVX-512 VNNI", _vnni, lanes=16, cells=8, blocks=3)
    if has("avx512bw"):
        return InstructionSet("AVX-512", _by_pairs, lanes=16, cells=8, blocks=2)
    if has("avxvnni"):
        return InstructionSet("AVX-VNNI", _vnni, lanes=8, cells=4)
    if has("avx2"):
        return InstructionSet("AVX2", _by_pairs, lanes=8, cells=4)
    if has_arm_dot_product(binding.get_process_triple(), *TARGET):
        return InstructionSet("Arm dot product", _sdot, lanes=4, cells=4, signs_inputs=True)
    return InstructionSet("SSSE3" if has("ssse3") else "plain", _by_pairs, lanes=4, cells=2)


INSTRUCTIONS = _best()
