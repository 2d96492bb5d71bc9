"""A stand-in for the part of CuPy that the engine uses. Like CuPy, it never mixes host and device arrays."""

import operator
from types import SimpleNamespace

import numpy as np
import scipy.fft
import scipy.ndimage

from . import kernels, streams
from .streams import card, counts, default_stream, pool

__version__ = "emulated"
FUNCTIONS = (
    "abs", "ascontiguousarray", "clip", "concatenate", "exp", "isfinite", "matmul", "maximum", "minimum",
    "roll", "sort", "sqrt", "square", "stack", "tanh", "where",
)  # fmt: skip
METHODS = (
    "all", "astype", "copy", "max", "mean", "min", "repeat", "reshape", "sum", "take", "transpose", "view",
)  # fmt: skip
KEYWORDS = {"axis", "dtype", "keepdims", "s"}  # CuPy lacks many of NumPy's others, such as where and mode
TAKE_OUT = ("clip", "exp", "maximum", "square")
FREE = ("ascontiguousarray", "reshape", "transpose", "view")  # they launch nothing
TAKE_SEQUENCES = ("concatenate", "stack", "reshape", "transpose", "ones", "zeros")


def _on_device(value):
    """The memory of an operand, which the default stream is about to use."""
    if isinstance(value, ndarray):
        default_stream.queue(value._memory)
        return value._memory
    if isinstance(value, np.ndarray | list | tuple | range):
        raise TypeError(f"Unsupported type {type(value)}")
    return value


def _lifted(function):
    def operand(value):
        is_sequence = function.__name__ in TAKE_SEQUENCES and isinstance(value, list | tuple)
        return tuple(map(_on_device, value)) if is_sequence else _on_device(value)

    def on_device(*args, **options):
        if unknown := options.keys() - KEYWORDS - ({"out"} if function.__name__ in TAKE_OUT else set()):
            raise TypeError(f"Wrong arguments {unknown}")
        if "out" in options:
            options["out"] = _on_device(options["out"])
        result = np.asarray(function(*map(operand, args), **options))
        counts["array operations"] += function.__name__ not in FREE
        return ndarray(result)

    return on_device


def _index(key):
    """Host arrays and lists may index a device array, and are uploaded."""
    parts = [
        _on_device(asarray(part) if isinstance(part, np.ndarray | list) else part)
        for part in (key if isinstance(key, tuple) else (key,))
    ]
    if any(isinstance(part, np.ndarray) and part.dtype == bool for part in parts):
        raise TypeError("A mask would wait for the card.")
    return tuple(parts)


class ndarray:
    __array_ufunc__ = None

    def __init__(self, memory):
        if memory.dtype.char not in "?bhilqBHILQefdFD" or not memory.dtype.isnative:
            raise ValueError(f"Unsupported dtype {memory.dtype}")
        pool.admit(memory)
        self._memory = memory

    shape = property(lambda self: self._memory.shape)
    ndim = property(lambda self: self._memory.ndim)
    size = property(lambda self: self._memory.size)
    dtype = property(lambda self: self._memory.dtype)
    T = property(lambda self: self.transpose())
    flags = property(lambda self: self._memory.flags)
    __cuda_array_interface__ = property(lambda self: self._memory.__array_interface__)

    def __array__(self, *args, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __bool__(self):
        raise TypeError("Testing a device array would wait for the card.")

    def __len__(self):
        return len(self._memory)

    def __iter__(self):
        return (self[place] for place in range(len(self)))

    def __getitem__(self, key):
        key = _index(key)
        if any(isinstance(part, np.ndarray) for part in key):
            counts["array operations"] += 1
            return ndarray(np.array(_on_device(self)[key], order="C"))
        return ndarray(self._memory[key if ... in key else (*key, ...)])  # a view, even of one element

    def __setitem__(self, key, value):
        counts["array operations"] += 1
        _on_device(self)[_index(key)] = _on_device(value)

    def set(self, values, stream=None):
        if not isinstance(values, np.ndarray) or (values.dtype, values.shape) != (self.dtype, self.shape):
            raise TypeError("Only a NumPy array of the same type and shape can be set")
        if not self.flags.c_contiguous:
            raise RuntimeError("Cannot set to non-contiguous array")
        (stream or default_stream).upload(np.asarray(values, order="C"), self._memory)

    def get(self):
        values = _on_device(self).copy()
        counts.update({"downloads": 1, "bytes down": values.nbytes})
        default_stream.synchronize()
        return values

    def tolist(self):
        return self.get().tolist()


for _name in METHODS:
    setattr(ndarray, _name, _lifted(getattr(np.ndarray, _name)))
for _name in ("add", "sub", "mul", "truediv"):
    setattr(ndarray, f"__{_name}__", _lifted(getattr(operator, _name)))
    setattr(ndarray, f"__r{_name}__", _lifted(getattr(np.ndarray, f"__r{_name}__")))
    setattr(ndarray, f"__i{_name}__", _lifted(getattr(operator, f"i{_name}")))
globals().update({name: _lifted(getattr(np, name)) for name in FUNCTIONS})
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pow", "and", "or", "invert"):
    setattr(ndarray, f"__{_name}__", _lifted(getattr(operator, f"__{_name}__")))
arange, eye, ones, zeros = map(_lifted, (np.arange, np.eye, np.ones, np.zeros))


def empty(shape, dtype):
    memory = np.empty(shape, dtype)
    memory.reshape(-1).view(np.uint8)[...] = 0x7F  # a huge number in any type
    return ndarray(memory)


def asarray(values, dtype=None):
    if isinstance(values, ndarray):
        return ndarray(np.asarray(_on_device(values), dtype))
    array = ndarray(np.array(values, dtype))
    counts.update({"uploads": 1, "bytes up": array._memory.nbytes})
    return array


def array(values, dtype=None, order="K"):
    if isinstance(values, ndarray):
        counts["array operations"] += 1
        return ndarray(np.array(_on_device(values), dtype, order=order))
    return asarray(np.array(values, dtype, order=order))


def get_default_memory_pool():
    return pool


class RawModule:
    def __init__(self, *, code):
        self._code = code

    def get_function(self, name):
        card.open_context()
        library = kernels.build(self._code, name)

        def launch(grid, block, args, *, shared_mem=0):
            if not all(isinstance(part, tuple) for part in (grid, block, args)):
                raise TypeError("The grid, the block and the arguments must be tuples")
            counts["launches"] += 1
            kernels.launch(library, grid, block, list(map(_on_device, args)), shared_mem)

        return launch


cuda = SimpleNamespace(
    Event=streams.Event,
    Stream=streams.Stream,
    alloc_pinned_memory=streams.alloc_pinned_memory,
    get_current_stream=lambda: default_stream,
    runtime=SimpleNamespace(
        getDevice=lambda: 0,
        getDeviceCount=lambda: 1,
        getDeviceProperties=lambda device: card.properties,
        driverGetVersion=lambda: card.driver_version,
        memGetInfo=lambda: card.open_context() or (pool.capacity - pool.used, pool.capacity),
    ),
    cufft=SimpleNamespace(),
    nvrtc=SimpleNamespace(getVersion=lambda: (13, 0), getSupportedArchs=lambda: (75, 80, 90)),
)
scipy_fft = SimpleNamespace(
    rfft2=_lifted(scipy.fft.rfft2), irfft2=_lifted(scipy.fft.irfft2), next_fast_len=scipy.fft.next_fast_len
)
scipy_ndimage = SimpleNamespace(
    gaussian_filter=lambda array, *args, mode: ndarray(
        scipy.ndimage.gaussian_filter(_on_device(array), *args, mode=mode)
    )
)
