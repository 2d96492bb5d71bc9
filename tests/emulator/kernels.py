"""Builds a kernel with g++, and launches it under every check that can be made without a card."""

import ctypes
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

HEADER = Path(__file__).with_name("cuda_on_cpu.h")
GUARD_BYTES = 4096
MAX_BLOCK, MAX_GRID, MAX_SHARED_BYTES = (1024, 1024, 64), (2**31 - 1, 65535, 65535), 48 << 10
MAX_THREADS, MAX_REGISTERS = 512, 128  # for each thread; a block has 65,536 in all


class KernelFault(Exception):
    """What a card would have refused, or silently got wrong."""


@cache
def build(source, entry):
    source = re.sub(r"extern __shared__ (\w+) (\w+)\[\];", r"\1* \2 = (\1*)emulator::dynamic_shared;", source)
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, f"{entry}.so")
        flags = ["-std=c++17", "-O2", "-shared", "-fPIC", "-fno-strict-aliasing", "-Wl,-Bsymbolic"]
        flags += ["-U_FORTIFY_SOURCE", "-fcf-protection=none"]  # both forbid jumping between stacks
        command = ["g++", *flags, "-include", HEADER, "-x", "c++", "-", "-o", library]
        done = subprocess.run(
            command, input=f"{source}\nEXPORT_KERNEL({entry})\n", text=True, capture_output=True
        )
        if done.returncode:
            raise KernelFault(done.stderr)
        loaded = ctypes.CDLL(str(library))
    loaded.emulated_signature.restype = loaded.emulated_launch.restype = ctypes.c_char_p
    return loaded


def launch(library, grid, block, args, shared_bytes):
    """Run twice, with opposite thread orders and other bytes in the guard zones; both must agree.

    `args` holds NumPy arrays, for device memory, and NumPy scalars.
    """
    grid, block = (*grid, 1, 1)[:3], (*block, 1, 1)[:3]
    if not all(1 <= size <= most for size, most in zip(grid + block, MAX_GRID + MAX_BLOCK, strict=True)):
        raise KernelFault(f"a launch of {grid} by {block} is out of range")
    if np.prod(block) > MAX_THREADS or shared_bytes > MAX_SHARED_BYTES:
        raise KernelFault(f"a block of {block} threads and {shared_bytes} shared bytes is too large")
    parameters = re.findall(r"(.)(..)", library.emulated_signature().decode())
    if len(parameters) != len(args):
        raise KernelFault(f"{len(args)} arguments for {len(parameters)} parameters")
    for place, (value, (use, kind)) in enumerate(zip(args, parameters, strict=True)):
        if not isinstance(value, np.generic if use == "v" else np.ndarray) or value.dtype != kind:
            raise KernelFault(f"argument {place} has the wrong type: {value!r} for {use} {kind}")
        if not value.flags.c_contiguous:
            raise KernelFault(f"argument {place} is not contiguous")

    first, second = (_run(library, grid + block, args, shared_bytes, *how) for how in ((0, 0x7F), (1, 0xFF)))
    for value, (use, _), one, other in zip(args, parameters, first, second, strict=True):
        if use == "w":
            if not np.array_equal(one, other):
                raise KernelFault("the result depends on the order of threads, or on memory out of bounds")
            value[...] = one.view(value.dtype).reshape(value.shape)


def _run(library, shape, args, shared_bytes, reverse, poison):
    """The bytes of each argument after one run on guarded copies."""
    copies = [np.full(value.nbytes + 2 * GUARD_BYTES, poison, np.uint8) for value in args]
    inner = [copy[GUARD_BYTES:-GUARD_BYTES] for copy in copies]
    for value, memory in zip(args, inner, strict=True):
        memory[:] = np.ravel(value).view(np.uint8)
    pointers = [ctypes.c_void_p(memory.ctypes.data) for memory in inner]
    places = [
        ctypes.addressof(pointer) if isinstance(value, np.ndarray) else pointer.value
        for value, pointer in zip(args, pointers, strict=True)
    ]
    values = (ctypes.c_void_p * len(args))(*places)
    if fault := library.emulated_launch((ctypes.c_uint * 6)(*shape), values, shared_bytes, reverse, poison):
        raise KernelFault(fault.decode())
    for place, copy in enumerate(copies):
        if (copy[:GUARD_BYTES] != poison).any() or (copy[-GUARD_BYTES:] != poison).any():
            raise KernelFault(f"a write lies outside argument {place}")
    return inner
