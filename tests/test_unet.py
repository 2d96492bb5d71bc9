"""The network's primitives against NumPy and SciPy, its wiring against symmetry, and its views."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage, optimize, stats

from stdsnake_gpu.backends.layout import PIXEL_TYPES
from stdsnake_gpu.backends.networks import STANDARD_VARIATION
from stdsnake_gpu.models.architecture import Architecture, sample_points
from stdsnake_gpu.models.examples import LABELLED_RAYS, Example, Variation, twin_views, views
from stdsnake_gpu.models.network import Network
from stdsnake_gpu.models.unet import FORMAT_1

N_RAYS = 64


def untrained(backend, architecture, n_borders, random):
    return Network(backend, architecture, architecture.random_weights(n_borders, random))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("n_averaged", [1, 2])
@pytest.mark.parametrize("pixel", PIXEL_TYPES, ids=str)
def test_samples_match_scipy_inside_and_beyond_the_frame(backend, random, pixel, n_averaged):
    frames = random.integers(0, 250, (3, 40, 56)).astype(pixel)
    frames[1] = 7
    points = random.uniform(-1, 1, (2 * n_averaged, 304))
    poses = np.array([[[30, 4, 28], [-3, 25, 17.5]], [[9, 0, 20], [0, 9, 20]]])
    put = backend.asarray
    found = backend.sample_frames(put(frames, pixel), put([2, 1], np.int32), put(poses), put(points))
    samples, deviations = map(backend.to_numpy, found)
    x, y = poses[0] @ np.vstack([points[::2].ravel(), points[1::2].ravel(), np.ones(304 * n_averaged)])
    grey = ndimage.map_coordinates(frames[2].astype(float), [y, x], order=1, mode="nearest")
    grey = grey.reshape(n_averaged, -1).mean(axis=0)
    assert_allclose(samples, [(grey - grey.mean()) / grey.std(), np.zeros(304)], atol=1e-4)
    assert_allclose(deviations, [grey.std(), 0], rtol=1e-4)


def test_one_scene_under_any_gamma_gives_the_same_samples(backend, random):
    scene = np.r_[0, random.rayleigh(size=16383)]
    samples = backend.asarray([3 * scene**0.6 - 1, scene, scene**1.7, 0 * scene])
    backend.standardise_gamma(samples)
    lighter, plain, darker, blank = backend.to_numpy(samples)
    gamma = optimize.brentq(lambda g: np.std(scene**g) / np.mean(scene**g) - STANDARD_VARIATION, 0.5, 3)
    assert_allclose(plain, stats.zscore(scene**gamma), rtol=0.05, atol=0.05)  # the gamma is from a fifth
    assert_allclose([lighter, darker], [plain, plain], atol=0.01)
    assert not blank.any()


@pytest.mark.parametrize(("n_out", "n_skips", "rectify"), [(16, 0, False), (48, 1, True), (64, 3, True)])
def test_a_convolution_matches_numpy(backend, random, n_out, n_skips, rectify):
    inputs, neighbours = random.normal(size=(3, 24, 8)), random.integers(0, 24, (24, 5))
    weights, skip = random.normal(size=(41, n_out)), random.normal(size=(n_skips, 24, n_out))
    put = backend.asarray
    found = backend.convolve(
        put(inputs), put(neighbours, np.int32), put(weights), put(skip) if n_skips else None, rectify=rectify
    )
    expected = (
        inputs[:, neighbours].reshape(3, 24, -1) @ weights[:-1] + weights[-1] + (skip if n_skips else 0)
    )
    assert_allclose(backend.to_numpy(found), expected.clip(0 if rectify else None, np.inf), atol=1e-4)


@pytest.mark.parametrize(("n_out", "is_rectified"), [(16, False), (48, True), (128, True)])
def test_the_gradient_of_a_convolutions_weights_matches_numpy(backend, random, n_out, is_rectified):
    inputs, neighbours = random.normal(size=(3, 24, 8)), random.integers(0, 24, (24, 5))
    outputs, at_outputs = random.normal(size=(2, 3, 24, n_out))
    put, earlier = backend.asarray, random.normal(size=(41, n_out))
    passed, rectified = put(at_outputs), put(outputs.clip(0)) if is_rectified else None
    found = backend.add_weight_gradient(
        put(inputs), put(neighbours, np.int32), passed, put(earlier), rectified
    )
    at_sums = at_outputs * (outputs > 0) if is_rectified else at_outputs
    terms = np.c_[inputs[:, neighbours].reshape(3 * 24, -1), np.ones(3 * 24)]
    assert_allclose(backend.to_numpy(found), earlier + terms.T @ at_sums.reshape(-1, n_out), atol=1e-4)
    assert_allclose(backend.to_numpy(passed), at_sums, atol=1e-6)


def test_a_border_is_located_by_the_moments_of_its_odds(backend, random):
    means, sigmas = random.uniform(12, 28, (2, 8, 5, 1)), random.uniform(0.8, 3, (2, 8, 5, 1))
    by_step = 40 - ((np.arange(40) - means) / sigmas) ** 2 / 2  # (items, borders, rays, steps)
    scores = by_step.reshape(2, 8, 5, 10, 4).transpose(0, 3, 2, 1, 4).reshape(2, 10, 5, 32)
    moments = backend.to_numpy(backend.locate_borders(backend.asarray(scores)))
    assert_allclose(moments[:, 0], means[..., 0], atol=0.01)
    assert_allclose(moments[:, 1], sigmas[..., 0], rtol=0.02)


def test_turning_a_frame_by_a_quarter_turns_the_borders_with_it(cpu, random):
    net, frame = untrained(cpu, FORMAT_1, 3, random), random.random((65, 65), np.float32)
    frames, pose = np.stack([frame, np.rot90(frame, -1)]), cpu.asarray([[[30, 0, 32], [0, 30, 32]]])
    moments, findings = net.read(net.sample(frames, np.arange(2, dtype=np.int32), pose)[0])
    assert moments[0, 0].std(axis=1).min() > 0.01
    assert_allclose(moments[1], np.roll(moments[0], N_RAYS // 4, axis=2), atol=0.005)
    assert_allclose(findings[1], np.roll(findings[0], FORMAT_1.n_sectors // 4, axis=0), atol=1e-3)


def test_a_view_keeps_its_border_on_the_edge_that_it_shows(cpu, random):
    """Whatever the turn, mirror, shift and stretch, the samples are bright just as far as the border."""
    y, x = np.mgrid[:200, :240] - np.array([95, 120])[:, None, None]
    angles = np.arange(LABELLED_RAYS) * 2 * np.pi / LABELLED_RAYS

    def radius(angle):
        return 45 + 9 * np.cos(angle - 1) + 4 * np.sin(2 * angle)

    frame = (np.hypot(x, y) < radius(np.arctan2(y, x))).astype(np.float32)
    examples = [Example(frame[None], (120, 95), 80, radius(angles)[None])] * 12
    net = untrained(cpu, FORMAT_1, 1, random)
    batch = views(net, examples, Variation(0.1, 0.01, 0, 0.1), random)
    u, v = sample_points(net.grid)
    rays = np.rint(np.arctan2(v, u) / (2 * np.pi) * N_RAYS).astype(int) % N_RAYS
    for samples, steps in zip(batch.inputs.reshape(12, -1), batch.steps[:, 0], strict=True):
        is_bright = (samples > (samples.min() + samples.max()) / 2) & (np.hypot(u, v) > 0)
        assert_allclose(np.bincount(rays, is_bright) / net.grid.subrays + 0.5, steps, atol=1.5)

    twins, turns = twin_views(net, [examples[:2]] * 3, Variation(0.1, 0.01, 0, 0.1), random)
    for first, second, turn in zip(twins.steps[::2, 0], twins.steps[1::2, 0], turns, strict=True):
        assert np.ptp(np.roll(second, turn) / first) < 1e-4


@pytest.mark.parametrize(
    ("sound", "unsound"),
    [
        ('"grid": {', '"grid": {"n_rays": 60'),
        ('"grid": {', '"grid": {"n_rows": 32.0'),
        ('"grid": {', '"grid": {"n_rows": 3200000'),
        ('"down2", "encode1", 2', '"down2", "encode1", 1'),
        ('"down2", "encode1"', '"down2", "decode1"'),
        ('"grid": {', '"grid": {"channels": [[0], [1]]'),
        ('["borders"', '["edges"'),
    ],
)
def test_a_stored_architecture_opens_only_if_its_layers_fit_together(sound, unsound):
    text = FORMAT_1.to_json()
    assert Architecture.from_json(text) == FORMAT_1
    with pytest.raises((ValueError, LookupError)):
        Architecture.from_json(text.replace(sound, unsound))
