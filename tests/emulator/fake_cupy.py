"""A stand-in for the part of CuPy that the engine uses. Like CuPy, it never mixes host and device arrays."""

import operator
from collections import Counter
from types import SimpleNamespace

import numpy as np
import scipy.fft

from . import kernels

FUNCTIONS = (
    "abs",
    "ascontiguousarray",
    "clip",
    "concatenate",
    "isfinite",
    "matmul",
    "maximum",
    "minimum",
    "roll",
    "sqrt",
    "stack",
    "take_along_axis",
    "where",
)
METHODS = ("all", "astype", "copy", "max", "mean", "min", "reshape", "sum", "take", "transpose")
counts = Counter()  # of launches, uploads and downloads


def _on_device(value):
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(value, list | tuple):
        return type(value)(map(_on_device, value))
    return value._memory if isinstance(value, ndarray) else value


def _lifted(function):
    def on_device(*args, **options):
        return ndarray(np.asarray(function(*_on_device(args), **options)))

    return on_device


def _index(key):
    """Host arrays and lists may index a device array."""
    parts = key if isinstance(key, tuple) else (key,)
    return tuple(part._memory if isinstance(part, ndarray) else part for part in parts)


class ndarray:
    __array_ufunc__ = None

    def __init__(self, memory):
        self._memory = memory

    shape = property(lambda self: self._memory.shape)
    ndim = property(lambda self: self._memory.ndim)
    size = property(lambda self: self._memory.size)
    dtype = property(lambda self: self._memory.dtype)
    flags = property(lambda self: self._memory.flags)
    __cuda_array_interface__ = property(lambda self: self._memory.__array_interface__)

    def __array__(self, *args, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __bool__(self):
        raise TypeError("Testing a device array would wait for the card.")

    def __len__(self):
        return len(self._memory)

    def __getitem__(self, key):
        return ndarray(np.asarray(self._memory[_index(key)]))

    def __setitem__(self, key, value):
        self._memory[_index(key)] = _on_device(value)

    def get(self):
        counts["downloads"] += 1
        return self._memory.copy()


for _name in METHODS:
    setattr(ndarray, _name, _lifted(getattr(np.ndarray, _name)))
for _name in ("add", "sub", "mul", "truediv"):
    setattr(ndarray, f"__{_name}__", _lifted(getattr(operator, _name)))
    setattr(ndarray, f"__r{_name}__", _lifted(getattr(np.ndarray, f"__r{_name}__")))
    setattr(ndarray, f"__i{_name}__", _lifted(getattr(operator, f"i{_name}")))
globals().update({name: _lifted(getattr(np, name)) for name in FUNCTIONS})
for _name in ("lt", "le", "gt", "ge", "neg"):
    setattr(ndarray, f"__{_name}__", _lifted(getattr(operator, _name)))
arange, zeros = _lifted(np.arange), _lifted(np.zeros)


def empty(shape, dtype):
    memory = np.empty(shape, dtype)
    memory.view(np.uint8)[...] = 0x7F  # a huge number in any type
    return ndarray(memory)


def asarray(values, dtype=None):
    if isinstance(values, ndarray):
        return ndarray(np.asarray(values._memory, dtype))
    counts["uploads"] += 1
    return ndarray(np.array(values, dtype))


class RawModule:
    def __init__(self, *, code):
        self._code = code

    def get_function(self, name):
        library = kernels.build(self._code, name)

        def launch(grid, block, args, *, shared_mem=0):
            counts["launches"] += 1
            kernels.launch(library, grid, block, _on_device(args), shared_mem)

        return launch


cuda = SimpleNamespace(
    runtime=SimpleNamespace(
        getDevice=lambda: 0, getDeviceProperties=lambda device: {"name": b"an emulated card"}
    )
)
scipy_fft = SimpleNamespace(
    rfft2=_lifted(scipy.fft.rfft2), irfft2=_lifted(scipy.fft.irfft2), next_fast_len=scipy.fft.next_fast_len
)
