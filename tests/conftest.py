import shutil
from contextlib import suppress

import pytest

import stdsnake_gpu
from stdsnake_gpu import backends

from .emulator import emulated_card

with suppress(ImportError):  # the property tests then skip
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
    settings.load_profile("seeded")

needs_card = pytest.mark.skipif(stdsnake_gpu.backend.name != "cuda", reason="no CUDA card is in use")


@pytest.fixture
def emulated():
    if not shutil.which("g++"):
        pytest.skip("the CUDA emulator needs g++")
    with emulated_card():
        chosen = backends.select("cuda")
        chosen.fft_cost = 5.0  # the emulator's times say nothing
        yield chosen


@pytest.fixture
def cpu():
    return backends.select("cpu")


@pytest.fixture
def cuda():
    return stdsnake_gpu.backend


@pytest.fixture(params=["cpu", "emulated", pytest.param("cuda", marks=needs_card)])
def backend(request):
    return request.getfixturevalue(request.param)
