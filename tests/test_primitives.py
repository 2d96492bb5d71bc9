"""Each primitive, on each back end, against SciPy, NumPy or geometry."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, ndimage

from stdsnake_gpu.backends.layout import COST_UNIT, PATCHES, PIXEL_TYPES, Window
from stdsnake_gpu.engine.rays import RAW_TONE, fans
from stdsnake_gpu.features import Stage, make_filters
from stdsnake_gpu.geometry import polygons

from .shapes import circle


@pytest.fixture
def random():
    return np.random.default_rng(0)


def call(backend, primitive, *args):
    """Host arrays in, a host array out."""

    def put(value):
        if not isinstance(value, np.ndarray):
            return value
        return backend.asarray(value, np.float32 if value.dtype == float else value.dtype)

    return backend.to_numpy(getattr(backend, primitive)(*map(put, args)))


@pytest.mark.parametrize("pixel", PIXEL_TYPES, ids=str)
def test_rays_match_scipy_inside_and_beyond_the_frame(backend, random, pixel):
    limits = (-1000, 1000) if pixel.kind == "f" else (np.iinfo(pixel).min, np.iinfo(pixel).max)
    frames = random.uniform(*limits, (3, 40, 56)).astype(pixel)
    rays, index = fans(np.array([[30.5, 17.25], [50, 2]]), 32, 0.75), np.array([2, 0], np.int32)
    strips = call(backend, "unroll", frames, index, rays, RAW_TONE, range(-5, 60), (1, 1))
    for strip, frame, fan in zip(strips, frames[index], rays, strict=True):
        x, y = fan[:2, None] + np.arange(-5, 60)[:, None] * fan[2:, None]
        expected = ndimage.map_coordinates(frame.astype(float), [y, x], order=1, mode="nearest")
        assert_allclose(strip[0], expected, atol=2e-5 * np.ptp(limits))


def test_a_cell_averages_its_samples_and_takes_the_tone(backend, random):
    frame = random.random((1, 30, 140))
    rays = np.zeros((1, 4, 32))  # a comb of rays that point down, 4 px apart, with steps of 2 px
    rays[0, 0], rays[0, 1], rays[0, 3] = 1.5 + 4 * np.arange(32), 0.5, 2
    tone = np.array([[0.5, 4, 0.3, 0.4, 5]])
    strip = call(backend, "unroll", frame, np.zeros(1, np.int32), rays, tone, range(15), (2, 4))[0, ..., 1:-1]
    grey = frame[0, :, :128].reshape(15, 2, 32, 4).mean(axis=(1, 3))[:, 1:-1]
    assert_allclose(strip[0], np.clip((grey - 0.5) * 4, -0.3, 0.3), atol=1e-5)
    assert_allclose(strip[1], 25 * (grey - 0.4) ** 2 / (1 + 25 * (grey - 0.4) ** 2), atol=1e-5)


ANY_ORDERS = Stage(6, 1.5, ((0, 0), (3, 0), (1, 2)), channel=1), Stage(1, 20, ((0, 1), (2, 0), (0, 3)))
ALONG_Y = Stage(6, 1.5, ((2, 0), (0, 0)), channel=1), Stage(1, 5, ((1, 0),)), Stage(2, 20, ((0, 0),))


@pytest.mark.parametrize("stages", [ANY_ORDERS, ALONG_Y], ids=["any orders", "along y"])
@pytest.mark.parametrize(
    "window", [Window(0, 0, 21, 128), Window(4, 0, 9, 128), Window(3, 50, 9, 71)], ids=str
)
def test_filters_wrap_round_the_columns_and_repeat_the_rows(backend, random, window, stages):
    images = random.normal(size=(2, 2, 21, 128))
    planes = call(backend, "filter_bank", images, make_filters(backend, stages), window)
    expected = [
        ndimage.gaussian_filter(images[:, s.channel], s[:2], order, mode=("nearest", "wrap"), axes=(1, 2))
        * np.prod(np.power(s[:2], order))
        for s in stages
        for order in s.derivatives
    ]
    rows, columns = (slice(start, start + size) for start, size in zip(window[:2], window[2:], strict=True))
    assert_allclose(planes, np.stack(expected, axis=1)[..., rows, columns], atol=1e-5)


def packed_moments(samples, weights):
    """Of samples (..., n, n_features) with weights (..., n)."""
    extended = np.concatenate([samples, np.ones_like(samples[..., :1])], axis=-1)
    products = np.einsum("...n,...ni,...nj->...ij", weights, extended, extended)
    return products[(..., *np.tril_indices(extended.shape[-1]))]


@pytest.mark.parametrize(("n_features", "n_rays"), [(5, 64), (12, 192)])
def test_moments_match_numpy(backend, random, n_features, n_rays):
    features, border = random.normal(size=(2, n_features, 17, n_rays)), random.uniform(-2, 19, (2, n_rays))
    border[0, :8] = 8  # exactly on a step
    found = call(backend, "class_moments", features, border, 5, 2, 0.3)

    offset = np.arange(17)[:, None] - border[:, None]
    side = np.clip(np.minimum(abs(offset) - 1, 6 - abs(offset)), 0, 1)
    weights = np.stack([np.clip(1 - abs(offset), 0, 1), side * (offset < 0), side * (offset > 0)], axis=1)
    weights[:, :, :2] = 0
    by_ray = packed_moments(features.transpose(0, 3, 2, 1)[:, None], weights.transpose(0, 1, 3, 2))
    by_patch = by_ray.reshape(2, 3, PATCHES, n_rays // PATCHES, -1).sum(axis=3).swapaxes(2, 3)
    expected = 0.7 * ndimage.uniform_filter1d(by_patch, 3, mode="wrap") + 0.3 * by_patch.mean(
        axis=3, keepdims=True
    )
    assert_allclose(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("n_features", [1, 7, 40])
def test_discriminants_match_scipy(backend, random, n_features):
    mixing = random.normal(size=(n_features, n_features)) / n_features**0.5
    zones = random.normal(size=(3, PATCHES, 60, n_features)) @ mixing
    zones += np.array([2, -1, 0.5])[:, None, None, None] * random.uniform(0.5, 1, (PATCHES, 1, n_features))
    moments = packed_moments(zones, np.ones(zones.shape[:-1])).swapaxes(1, 2)[None]
    weights = call(backend, "solve_fisher", moments, 0.1)[0]
    for patch in range(PATCHES):
        border, inside, outside = zones[:, patch]
        for problem, (a, b) in enumerate([(border, np.vstack([inside, outside])), (inside, outside)]):
            scatter = np.atleast_2d(np.cov(a.T, bias=True) + np.cov(b.T, bias=True))
            scatter += 0.1 * scatter.diagonal().mean() * np.eye(n_features)
            apart = a.mean(axis=0) - b.mean(axis=0)
            direction = linalg.solve(scatter, apart, assume_a="pos")
            found, bias = weights[problem, :-1, patch], weights[problem, -1, patch]
            assert_allclose(found, 2 * direction / (direction @ apart), rtol=2e-3, atol=1e-4)
            assert_allclose([(a @ found + bias).mean(), (b @ found + bias).mean()], [1, -1], atol=1e-3)


@pytest.mark.parametrize("count", [0, 50], ids=["empty", "constant"])
def test_classes_that_do_not_differ_give_no_discriminant(backend, count):
    moments = packed_moments(np.full((1, 3, PATCHES, count, 4), 0.5), np.ones(count)).swapaxes(2, 3)
    assert_array_equal(call(backend, "solve_fisher", moments, 0.1), 0)


@pytest.mark.parametrize("n_models", [1, 3])
def test_costs_match_numpy(backend, random, n_models):
    features, weights = random.normal(size=(3, 6, 13, 128)), random.normal(size=(n_models, 2, 7, PATCHES))
    by_ray = np.repeat(weights, 128 // PATCHES, axis=3)[:, :, :, None]
    border, inside = ((features * w[:, :-1]).sum(axis=1) + w[:, -1] for w in by_ray.swapaxes(0, 1))
    inside = inside.clip(-1, 1)
    expected = -border.clip(-2, 1.5) - 0.3 * (inside.cumsum(axis=1) - inside / 2)
    assert_allclose(call(backend, "border_costs", features, weights, 0.3), expected * COST_UNIT, atol=0.51)


def smoothed(path):
    return ndimage.convolve1d(np.asarray(path, float), np.array([1, 4, 6, 4, 1]) / 16, mode="wrap")


@pytest.mark.parametrize(("n_steps", "n_rays"), [(21, 256), (32, 64), (104, 64)])
def test_the_path_follows_a_valley_between_steps(backend, n_steps, n_rays):
    valley = n_steps / 2 + 6 * np.sin(2 * np.pi * np.arange(n_rays) / n_rays + 1)
    costs = np.minimum(400 * (np.arange(n_steps)[:, None] - valley) ** 2, 9000).round().astype(np.int16)
    assert_allclose(call(backend, "closed_path", costs[None], 0.0)[0], smoothed(valley), atol=0.01)


def test_the_path_is_the_cheapest_closed_one(backend, random):
    costs = random.integers(0, 500, (4, 12, 64), np.int16)
    step = np.arange(12)
    moving = np.where(abs(step[:, None] - step) <= 3, 0.25 * COST_UNIT * (step[:, None] - step) ** 2, np.inf)
    for strip, found in zip(costs, call(backend, "closed_path", costs, 0.25), strict=True):
        tables = [np.where(np.eye(12), 0, np.inf)]  # exact: one search for each starting step
        for ray in range(64):
            tables.append(((tables[-1] + strip[:, ray])[:, :, None] + moving).min(axis=1))
        path = [start := tables[-1].diagonal().argmin()]
        for ray in range(63, -1, -1):
            path.append((tables[ray][start] + strip[:, ray] + moving[path[-1]]).argmin())
        assert_allclose(found, smoothed(path[:0:-1]), atol=0.5)  # the parabola's reach


def test_a_path_without_evidence_stays_in_the_middle(backend):
    assert_array_equal(call(backend, "closed_path", np.zeros((1, 21, 64), np.int16), 0.4), 10)


def moved(backend, start, end, step_px=1.0, shape=(200, 300)):
    rays = np.concatenate([start.T, (end - start).T])[None]
    return call(backend, "advance", rays, np.ones((1, len(start))), step_px, shape)[0]


@pytest.mark.parametrize("n_rays", [64, 256])
def test_an_advanced_contour_is_even_and_its_rays_point_outwards(backend, n_rays):
    angles = np.arange(n_rays) * 2 * np.pi / n_rays
    uneven = angles + 0.4 * np.sin(angles)
    end = np.stack([90 + 30 * np.cos(uneven), 70 + 30 * np.sin(uneven)], axis=1)
    rays = moved(backend, circle(90, 70, 20, n_rays), end, step_px=2.5)
    assert_allclose(rays[:2].T, circle(90, 70, 30, n_rays), atol=0.1)
    assert_allclose(rays[2:].T, circle(0, 0, 2.5, n_rays), atol=0.01)


@pytest.mark.parametrize("turn", [0, 30, 33], ids=["mid-way", "before point 0", "across point 0"])
def test_a_loop_is_cut_out(backend, turn):
    start = circle(90, 70, 30)
    end = start.copy()
    end[29:35] = end[29:35][::-1] - np.array([4, 0])
    assert polygons.self_crossing(end) is not None
    found = moved(backend, np.roll(start, turn, axis=0), np.roll(end + 5, turn, axis=0))[:2].T.astype(float)
    assert polygons.self_crossing(found) is None
    assert polygons.mean_distance(found, start + 5) < 0.5


@pytest.mark.parametrize("end", [circle(90, 70, 0.5), circle(90, 70, 9)[::-1]], ids=["a speck", "inside out"])
def test_a_contour_never_collapses(backend, end):
    assert_allclose(moved(backend, circle(90, 70, 9), end)[:2].T, circle(90, 70, 9), atol=1e-5)


def test_a_contour_stays_in_the_frame(backend):
    x, y = moved(backend, circle(40, 30, 10), circle(40, 30, 45), shape=(60, 80))[:2]
    assert_allclose([x.min(), x.max(), y.min(), y.max()], [-0.5, 79.5, -0.5, 59.5], atol=1e-4)


def test_the_mismatch_matches_numpy(backend):
    random = np.random.default_rng(3)
    costs, weights = random.integers(-500, 500, (2, 7, 64)), np.array([[3, 0], [1, 0.5]])
    strips, traced, last = (random.normal(size=(2, 2, steps, 64)) for steps in (15, 5, 5))
    windows = np.lib.stride_tricks.sliding_window_view(strips[:, 0, 2:-2], 5, axis=1)
    misses = windows - (traced + last)[:, None, 0].transpose(0, 1, 3, 2) / 2
    mismatch = (0.005 + np.average(misses**2, axis=3, weights=[1, 2, 3, 2, 1])) ** 0.25
    added = weights[:, :1, None] * mismatch + weights[:, 1:, None] * np.array([0, 0, 0, 0, 1, 2, 3])[:, None]
    floats = map(backend.asarray, (strips, traced, last, weights))
    found = backend.add_mismatch(backend.asarray(costs, np.int16), *floats)
    assert_allclose(backend.to_numpy(found), costs + 256 * added, atol=0.51)


def test_taps_smooth_a_contour_by_their_spectrum(backend):
    angles = np.arange(128) * (2 * np.pi / 128)
    ring = 30 * np.exp(1j * angles) + 0.8 * np.exp(9j * angles) + 50 + 40j
    rays = np.stack([ring.real, ring.imag, 0 * angles, 0 * angles])[None]
    taps = np.fft.irfft(np.arange(65) < 5)
    moved = backend.advance(
        *map(backend.asarray, (rays, [0 * angles])), 1.0, (90, 100), backend.asarray(taps)
    )
    x, y = backend.to_numpy(moved)[0, :2]
    assert_allclose(np.hypot(x - 50, y - 40), 30, atol=0.01)
