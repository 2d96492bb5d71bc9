"""The filter bank beside OpenCV and SciPy, and the measurements behind the choice of path."""

import timeit

import numpy as np
import pytest
from scipy import ndimage

from stdsnake_gpu import backend
from stdsnake_gpu.features import DERIVATIVES, SIGMAS, Window, faster_path, gaussian_bank

FRAME = np.random.default_rng(0).random((256, 256), np.float32)
forty_planes = pytest.mark.benchmark(group="bank: 40 planes of 256 x 256", warmup=True, warmup_iterations=3)


@forty_planes
@pytest.mark.parametrize("path", ["direct", "fft"])
def test_stdsnake(benchmark, finished, path):
    frames = backend.asarray(FRAME[None])
    benchmark(lambda: finished(gaussian_bank(frames, path=path)))


@forty_planes
def test_opencv(benchmark):
    cv2 = pytest.importorskip("cv2")

    def taps(sigma, order):
        impulse = np.eye(int(8 * sigma + 1), dtype=np.float32)[int(4 * sigma)]
        return ndimage.gaussian_filter1d(impulse, sigma, order=order, mode="constant")[::-1] * sigma**order

    pairs = [(taps(sigma, in_x), taps(sigma, in_y)) for sigma in SIGMAS for in_y, in_x in DERIVATIVES]
    planes = benchmark(
        lambda: [cv2.sepFilter2D(FRAME, -1, *pair, borderType=cv2.BORDER_REPLICATE) for pair in pairs]
    )
    np.testing.assert_allclose(
        backend.to_numpy(gaussian_bank(FRAME[None])).reshape(40, 256, 256), planes, atol=1e-5
    )


@forty_planes
def test_scipy(benchmark):
    benchmark(
        lambda: [ndimage.gaussian_filter(FRAME, s, d, mode="nearest") for s in SIGMAS for d in DERIVATIVES]
    )


@pytest.mark.benchmark(group="bank: one scale, by the path that the rule picks")
@pytest.mark.parametrize(
    ("side", "sigma"), [(256, 8), (256, 64), (1024, 8), (1024, 64), (1024, 128), (2048, 256)]
)
def test_path_rule(benchmark, finished, note, side, sigma):
    frames = backend.asarray(np.random.default_rng(0).random((1, side, side)))

    def run(path):
        return lambda: finished(gaussian_bank(frames, [sigma], path=path))

    benchmark.pedantic(run("auto"), warmup_rounds=1, rounds=3)
    times = {path: 1000 * min(timeit.repeat(run(path), number=1, repeat=3)) for path in ("direct", "fft")}
    picked = times[faster_path([sigma], Window(0, 0, side, side))]
    note(direct_ms=times["direct"], fft_ms=times["fft"], picked_over_best=picked / min(times.values()))
