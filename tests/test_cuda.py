"""The CUDA back end without a card: selection, NVRTC, launches, and the emulator's own alertness."""

import ctypes
import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from stdsnake_gpu import BackendError, backends, phantoms, track
from stdsnake_gpu.backends import cuda
from stdsnake_gpu.backends.cuda import loader
from stdsnake_gpu.engine.rays import normals
from stdsnake_gpu.features import MAX_SIGMA, Stage, Window, make_filters
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.methods.b_snake import MAX_OUTLINE_POINTS
from stdsnake_gpu.methods.ribbon import VOLUME

from .emulator import fake_cupy, kernels
from .shapes import circle, discs

FILES = sorted(
    file.name.removesuffix(".cu") for file in loader.kernel_folder().iterdir() if file.name.endswith(".cu")
)
CUPY_OPTIONS = ("-std=c++17", "-ftz=true")


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90"])
@pytest.mark.parametrize("file", FILES)
def test_nvrtc_compiles_it_without_a_warning_or_a_spill(file, architecture):
    nvrtc = pytest.importorskip("cupy").cuda.nvrtc
    program = nvrtc.createProgram(loader.source_of(file), f"{file}.cu", [], [])
    try:
        nvrtc.compileProgram(program, [f"-arch={architecture}", *CUPY_OPTIONS, "--ptxas-options=-v"])
    except nvrtc.NVRTCError:
        pytest.fail(nvrtc.getProgramLog(program))
    log, binary = nvrtc.getProgramLog(program), nvrtc.getCUBIN(program)
    nvrtc.destroyProgram(program)
    assert binary
    assert "warning" not in log
    assert set(re.findall(r"(\d+) bytes (?:spill|stack frame)", log)) == {"0"}, log
    assert max(map(int, re.findall(r"(\d+) registers", log))) <= kernels.MAX_REGISTERS


def test_the_stand_in_offers_nothing_that_cupy_lacks():
    cupy = pytest.importorskip("cupy")
    assert all(hasattr(cupy, name) for name in fake_cupy.FUNCTIONS)
    assert all(hasattr(cupy.ndarray, name) for name in fake_cupy.METHODS)
    assert all(hasattr(cupy.cuda, name) for name in vars(fake_cupy.cuda))
    assert all(hasattr(cupy.cuda.MemoryPool, name) for name in ("free_bytes", "used_bytes", "get_limit"))
    assert all(hasattr(cupy.cuda.Stream, name) for name in ("record", "wait_event", "synchronize"))
    assert all(hasattr(cupy.cuda.runtime, name) for name in vars(fake_cupy.cuda.runtime))


def no_driver(name):
    raise OSError(name)


@pytest.mark.parametrize(
    ("driver", "reason"),
    [
        (no_driver, "no NVIDIA driver"),
        (lambda name: SimpleNamespace(cuInit=lambda flags: 100), "no usable card.*100"),
    ],
)
def test_without_a_card_auto_falls_back_and_cuda_raises(monkeypatch, driver, reason):
    monkeypatch.setattr(ctypes, "CDLL", driver)
    assert backends.select("auto").name == "cpu"
    assert re.search(reason, backends.select("").reason)
    with pytest.raises(BackendError, match=f"STDSNAKE_BACKEND is cuda, but .*{reason}"):
        backends.select("CUDA")


def test_a_card_without_cupy_falls_back(monkeypatch):
    monkeypatch.setattr(cuda, "_require_card", lambda: None)
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert "CuPy is not installed" in backends.select("auto").reason


@pytest.mark.parametrize(
    ("source", "reason"),
    [("no such code", "a test kernel failed"), ('extern "C" void probe(float*) {}', "a wrong answer")],
)
def test_a_card_that_cannot_run_a_kernel_falls_back(emulated, monkeypatch, source, reason):
    assert backends.select("auto").name == "cuda"
    monkeypatch.setattr(loader, "source_of", lambda file: source)
    assert reason in backends.select("auto").reason


def test_an_unknown_back_end_is_refused():
    with pytest.raises(BackendError, match="'gpu', but must be auto, cpu or cuda"):
        backends.select("gpu")


def test_a_launch_checks_its_arrays(emulated):
    costs = np.zeros((2, 8, 64), np.int16)
    for wrong in costs, emulated.asarray(costs), emulated.asarray(costs, np.int16)[:, ::2]:
        with pytest.raises(
            TypeError, match="Argument 0 of closed_path must be a C-contiguous device array of int16"
        ):
            emulated.closed_path(wrong, 0.3)


@pytest.mark.parametrize("kind", ["ivus", "volume"])
def test_data_stays_on_the_device_between_frames(emulated, kind):
    def transfers(count):
        fake_cupy.counts.clear()
        options = {"catheter": (48, 36, 3)} if kind == "ivus" else {}
        track(
            discs([(48, 36, 15)] * count),
            {"disc": {0: circle(48, 36, 15)}},
            kind=kind,
            backend=emulated,
            **options,
        )
        return fake_cupy.counts["uploads"], fake_cupy.counts["downloads"]

    assert transfers(3) == transfers(7)


def test_the_largest_launches_fit_a_card(emulated, cpu):
    """The widest filter, the longest outline and the most rays, against the limits of a block."""
    random = np.random.default_rng(0)
    image, costs = random.random((1, 1, 3, 256)), random.integers(0, 900, (1, 25, VOLUME.max_rays))
    outline = polygons.resample(circle(300, 300, 250), MAX_OUTLINE_POINTS)

    def largest(on):
        filters = make_filters(on, (Stage(1, MAX_SIGMA),))
        yield on.filter_bank(on.asarray(image), filters, Window(0, 0, 3, 256))
        yield on.closed_path(on.asarray(costs, np.int16), 0.3)
        yield normals(on, outline[None], 1.0, (600, 600))

    for ours, theirs in zip(largest(emulated), largest(cpu), strict=True):
        np.testing.assert_allclose(ours.get(), theirs, atol=5e-3)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda array: array + np.ones(4),
        lambda array: array * [1, 2, 3, 4],
        lambda array: array == np.ones(4),
        lambda array: array.__setitem__(slice(None), [1, 2, 3, 4]),
        lambda array: array.take(1, mode="clip"),
        lambda array: array[array > 1],
        lambda array: array.set(np.ones(4, np.float32)),
        np.asarray,
    ],
)
def test_the_stand_in_refuses_what_fails_or_stalls_on_a_card(misuse):
    with pytest.raises(TypeError):
        misuse(fake_cupy.arange(4))


def test_cuda_and_the_cpu_track_alike(emulated, cpu):
    phantom = phantoms.pullback(6, 160)
    for method in "polar", "ribbon":
        ours, theirs = (track(phantom, phantom.seeds([2]), method=method, backend=b) for b in (emulated, cpu))
        for name, own in ours.contours.items():
            assert np.mean([abs(own[f] - theirs.contours[name][f]).mean() for f in own]) < 0.02


@pytest.mark.usefixtures("emulated")
@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("tile[i] = i; out[i] = tile[63 - i];", "order of threads"),
        ("out[i] = out[i + 64];", "out of bounds"),
        ("out[i + 1] = 0;", "outside argument 0"),
        ("tile[i + 1] = 0;", "outside shared memory"),
        ("if (i < 9) __syncthreads();", "same __syncthreads"),
        ("if (i % 2) out[i] = __shfl_sync(0xffffffffu, 1.0f, 0, 32);", "shuffle"),
    ],
)
def test_the_emulator_catches_a_faulty_kernel(body, fault):
    head = 'extern "C" __global__ void k(float* out) { extern __shared__ float tile[]; int i = threadIdx.x;'
    with pytest.raises(kernels.KernelFault, match=fault):
        kernels.launch(kernels.build(f"{head} {body} }}", "k"), (1,), (64,), [np.zeros(64, np.float32)], 256)


@pytest.mark.usefixtures("emulated")
@pytest.mark.parametrize(
    ("grid", "block", "scalar", "shared_bytes", "fault"),
    [
        ((1, 70_000), (32,), np.int32(1), 0, "out of range"),
        ((1,), (64, 32), np.int32(1), 0, "too large"),
        ((1,), (32,), np.int32(1), 50_000, "too large"),
        ((1,), (32,), np.float32(1), 0, "wrong type"),
        ((1,), (32,), 1, 0, "wrong type"),
    ],
)
def test_the_emulator_catches_a_bad_launch(grid, block, scalar, shared_bytes, fault):
    library = kernels.build('extern "C" __global__ void k(int) {}', "k")
    with pytest.raises(kernels.KernelFault, match=fault):
        kernels.launch(library, grid, block, [scalar], shared_bytes)
