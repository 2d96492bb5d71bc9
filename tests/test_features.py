from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from stdsnake_gpu import InputError, backends, features
from stdsnake_gpu.backends import caches
from stdsnake_gpu.features import DERIVATIVES, SIGMAS, Window, bounding_box, faster_path, gaussian_bank, steer


@pytest.mark.parametrize("path", ["direct", "fft"])
@pytest.mark.parametrize("box", [None, Window(5, 20, 30, 13)], ids=["whole", "box"])
def test_all_forty_planes_match_scipy(backend, path, box):
    frames = np.random.default_rng(0).integers(0, 256, (2, 37, 70), np.uint8)
    found = backend.to_numpy(gaussian_bank(frames, box=box, path=path, backend=backend))
    top, left, height, width = box or (0, 0, 37, 70)
    assert found.shape == (2, 4, 10, height, width)
    for scale, sigma in enumerate(SIGMAS):
        for plane, order in enumerate(DERIVATIVES):
            whole = ndimage.gaussian_filter(frames.astype(float), sigma, order, mode="nearest", axes=(1, 2))
            expected = sigma ** sum(order) * whole[:, top : top + height, left : left + width]
            assert_allclose(found[:, scale, plane], expected, atol=1e-3)


def test_steered_planes_are_the_derivatives_of_a_wave(backend):
    """G * sin(k·x) = exp(−σ²k²/2) sin(k·x), and each derivative brings out a component of k."""
    k, heading, sigma, angles = 0.3, 0.7, 2.0, [0.0, 0.7, 2.5]
    y, x = np.mgrid[:40, :44]
    phase = k * (x * np.cos(heading) + y * np.sin(heading))
    planes = gaussian_bank(np.sin(phase)[None], [sigma], box=Window(10, 10, 20, 24), backend=backend)
    steered = backend.to_numpy(steer(planes, angles, backend=backend))[0, 0]
    for angle, found in zip(angles, steered, strict=True):
        along, across = sigma * k * np.cos(heading - angle), sigma * k * np.sin(heading - angle)
        for (in_y, in_x), plane in zip(DERIVATIVES, found, strict=True):
            wave = np.exp(-((sigma * k) ** 2) / 2) * np.sin(phase[10:30, 10:34] + (in_x + in_y) * np.pi / 2)
            assert_allclose(plane, along**in_x * across**in_y * wave, atol=3e-3)


def test_the_bounding_box_ends_at_the_frame():
    assert bounding_box([[10.5, 30], [40, 35.2], [20, 58]], 12, (64, 100)) == Window(18, 0, 46, 53)


def test_the_dearer_a_devices_fft_the_wider_the_filters_that_go_through_it(cpu):
    narrow, wide = (SIGMAS, Window(0, 0, 256, 256)), ([256], Window(0, 0, 4096, 4096))
    for cost, expected in (0.01, ("fft", "fft")), (5, ("direct", "fft")), (500, ("direct", "direct")):
        cpu.fft_cost = cost
        assert (faster_path(*narrow, cpu), faster_path(*wide, cpu)) == expected


def test_a_device_measures_its_crossover_once_and_keeps_it(monkeypatch, tmp_path):
    monkeypatch.setattr(caches, "cache_folder", lambda: tmp_path)
    first, again, other = (backends.select("cpu") for _ in range(3))
    other.device = "another processor"
    with mock.patch.object(features, "_measure_fft_cost", wraps=features._measure_fft_cost) as measure:
        assert 0 < features.fft_cost(first) == features.fft_cost(again) < np.inf
        assert measure.call_count == 1
        features.fft_cost(other)
        assert measure.call_count == 2


def test_a_misspelt_filter_path_is_named(monkeypatch):
    monkeypatch.setenv("STDSNAKE_FILTER_PATH", "cufft")
    with pytest.raises(InputError, match="STDSNAKE_FILTER_PATH must be auto, direct or fft, got 'cufft'"):
        gaussian_bank(np.zeros((1, 16, 16)))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"sigmas": [0]}, "sigmas"), ({"box": Window(0, 10, 5, 7)}, "box"), ({"path": "gpu"}, "path")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        gaussian_bank(np.zeros((1, 16, 16)), **options)
