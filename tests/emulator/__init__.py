"""Runs the real CUDA kernels, through the real launchers, on the CPU. It proves logic, never speed."""

import sys
from contextlib import contextmanager
from unittest import mock

from stdsnake_gpu.backends import cuda, select

from . import fake_cupy


@contextmanager
def emulated_card():
    """A machine with a driver, a card and CuPy."""
    modules = {
        "cupy": fake_cupy,
        "cupyx.scipy.fft": fake_cupy.scipy_fft,
        "cupyx.scipy.ndimage": fake_cupy.scipy_ndimage,
    }
    before = {name: sys.modules.pop(name) for name in modules if name in sys.modules}
    sys.modules.update(modules)
    fake_cupy.card.__init__()
    try:
        with mock.patch.object(cuda, "_require_card"):
            yield
    finally:
        for name in modules:
            del sys.modules[name]
        sys.modules.update(before)


@contextmanager
def emulated_backend():
    with emulated_card():
        backend = select("cuda")
        backend.fft_cost = 5.0  # stated, since the emulator's times say nothing
        yield backend
