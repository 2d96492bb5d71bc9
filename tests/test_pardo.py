"""Pardo 2003, equation by equation and figure by figure, and the classical snake beside it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from scipy.spatial.distance import cdist

from stdsnake_gpu import InputError
from stdsnake_gpu.backends.snakes import PATCH_PLACES, SAMPLES
from stdsnake_gpu.features import gaussian_bank
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.methods import kass1988, pardo2003
from stdsnake_gpu.methods.pardo2003 import RatioPrior, Settings, distance_maps, learn
from stdsnake_gpu.methods.pardo2003.model import FILTERS, steered
from stdsnake_gpu.phantoms import pardo as figures

from .shapes import circle, discs, off_circle
from .test_bspline import around, catmull_rom, classifiers_of, padded, scipy_curve, unpadded


def fitted(experiment, backend=None, **settings):
    model = learn(experiment.training, experiment.traced, settings=Settings(**settings), backend=backend)
    return pardo2003.fit(model, experiment.image, experiment.start, backend=backend)


def error(fit, experiment):
    return polygons.mean_distance(fit.contour, experiment.truth, 256)


def classical_error(experiment):
    return error(kass1988.fit(experiment.image, experiment.start), experiment)


def test_the_features_are_the_oriented_filters_of_section_2_1(cpu):
    image, sigma = np.random.default_rng(0).normal(size=(41, 41)), 4
    y, x = np.mgrid[20:-21:-1, 20:-21:-1]  # mirrored, as a convolution takes them
    gaussian = np.exp(-(x * x + y * y) / (2 * sigma**2)) / (2 * np.pi * sigma**2)
    expected = []
    for degree, angle in FILTERS:
        u = x * np.cos(angle) + y * np.sin(angle)
        factor = [1, -u / sigma**2, u**2 / sigma**4 - 1 / sigma**2, 3 * u / sigma**4 - u**3 / sigma**6][
            degree
        ]
        expected.append(sigma**degree * (factor * gaussian * image).sum())
    found = steered(gaussian_bank(image[None], [sigma], backend=cpu)[0, 0, :, 20, 20])
    assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize(
    ("size", "components", "ridge"), [(12, 12, 0), (11, 5, 0), (40, 20, 0.3), (80, 20, 0.3)]
)  # the last is too large for a block's shared memory
def test_one_solve_is_equation_a1_for_every_patch_of_every_snake(backend, size, components, ridge):
    random = np.random.default_rng(0)
    mixing = linalg.qr(random.normal(size=(size, size)))[0] * np.geomspace(1, 0.05, size)[:, None]
    snakes = [random.normal(size=(count, SAMPLES + 4, size)) @ mixing + 3 for count in (30, 17)]
    samples, counts = padded(backend, snakes)
    solved = unpadded(backend, backend.solve_patches(samples, counts, components, ridge), counts)
    for found, patches in zip(solved, snakes, strict=True):
        repeated = patches.repeat([1] * SAMPLES + [SAMPLES] * 4, axis=1)  # as the samples are weighed
        flat = repeated.reshape(-1, size)
        pca = linalg.svd(flat - flat.mean(axis=0), full_matrices=False)[2][:components].T
        lift = ridge * len(flat) * flat.var(axis=0).mean() * np.eye(size)
        for patch, vector in enumerate(found):
            members = patch * repeated.shape[1] + np.arange(SAMPLES)
            inside, others = flat[members], np.delete(flat, members, axis=0)
            within = sum(len(part) * np.cov(part.T, bias=True) for part in (inside, others)) + lift
            expected = pca @ linalg.solve(
                pca.T @ within @ pca, pca.T @ (inside.mean(axis=0) - others.mean(axis=0))
            )
            assert_allclose(vector, expected / linalg.norm(expected), atol=5e-4)


def test_a_patch_that_differs_only_by_rounding_learns_nothing(backend):
    noise = np.random.default_rng(0).normal(size=(8, 6, 10))
    samples, counts = padded(backend, [0 * noise, 1000 + 1e-4 * noise, 1e30 * noise])
    lengths = linalg.norm(unpadded(backend, backend.solve_patches(samples, counts, 5, 0.3), counts), axis=2)
    assert_allclose(lengths, [[0] * 8, [0] * 8, [1] * 8], atol=1e-5)


def test_zeta_keeps_a_step_and_replaces_an_outlier(backend):
    east, north, between = [1.0, 0], [0, 1.0], [0.6, 0.8]
    vectors = np.array([east, east, [-1, 0], east, east, north, north, between])
    distances = np.arange(8.0)[:, None] ** 2 + [-1, 0, 0, 1, 4, -2]  # of each sample, along its vector
    samples = distances[..., None] * vectors[:, None]
    learnt = backend.regularise(padded(backend, [vectors])[0], *padded(backend, [samples]), 2, None, 2.0)
    found, centres = np.hsplit(unpadded(backend, learnt.table, learnt.counts)[0], 2)
    assert_allclose(found[:7], [east] * 5 + [north] * 2)
    assert_allclose(found[7], 0.8 * np.array(between) + 0.1 * np.add(north, east), atol=1e-6)
    assert_allclose(centres.sum(axis=1), [0, 1, (1 + 9) / 2, 9, 16, 25, 36, 0.8 * 49 + 0.1 * 36], atol=1e-4)
    slopes = (found[:, None] * samples[:, SAMPLES:] - centres[:, None]) / 2  # by patch, side and scale
    expected = [np.square(slopes.sum(axis=2)).mean(), np.square(slopes[..., 1]).mean()]
    assert_allclose(backend.to_numpy(learnt.steepness)[0], expected, rtol=1e-5)


def test_the_memory_and_the_confidence_match_patches_by_their_share_of_the_way_round(backend):
    random = np.random.default_rng(0)
    learnt, guide, traced = tables = [random.normal(1, 2, (count, 4 + 2)) for count in (7, 9, 6)]
    steepness = random.random((3, 1, 2))
    given = (
        classifiers_of(backend, [table], slopes, 10) for table, slopes in zip(tables, steepness, strict=True)
    )
    mixed, similarity = backend.remember(*given, 0.25)
    shares = np.arange(7) / 7
    assert_allclose(
        unpadded(backend, mixed.table, mixed.counts)[0],
        0.75 * learnt + 0.25 * around(traced, shares),
        atol=1e-5,
    )
    assert_allclose(backend.to_numpy(mixed.steepness), 0.75 * steepness[0] + 0.25 * steepness[2])
    cosines = 1 - np.diag(cdist(learnt[:, :4], around(guide, shares)[:, :4], "cosine"))
    assert cosines.min() < 0
    assert_allclose(backend.to_numpy(similarity), np.square(cosines.clip(0)).mean(), atol=1e-5)


def test_a_distance_map_is_equation_2(backend):
    image = discs([(48, 36, 15)])[0]
    model = learn(image, circle(48, 36, 15), settings=Settings(zeta=1), backend=backend)
    assert_allclose(np.hypot(*np.diff(model.control_points, axis=0).T), 5, atol=0.1)
    features = steered(backend.to_numpy(gaussian_bank(image[None], backend=backend)).reshape(40, -1).T).T
    patch = scipy_curve(model.control_points)(3 + PATCH_PLACES)
    mean = np.mean([catmull_rom(features.reshape(40, 72, 96), point) for point in patch], axis=0)
    scores = model.vectors[3, :, None] * (features - mean[:, None])
    for sigmas, used in (None, slice(40)), ([2, 4], slice(10, 30)):
        found = distance_maps(model, image, patches=[3], sigmas=sigmas, backend=backend)
        assert_allclose(np.sqrt(found.ravel()), abs(scores[used].sum(axis=0)), atol=0.01)


def test_the_components_turn_with_the_normal_and_vary_continuously():
    model = learn(discs([(48, 36, 20)], noise=0)[0], circle(48, 36, 20))
    components, count = model.components(), len(model.control_points)
    assert components.shape == (count, 4, 10)
    inward = [48, 36] - model.control_points
    assert np.corrcoef(components[:, 1, 1:3].ravel(), inward.ravel())[0, 1] > 0.99
    assert_allclose(model.components([1 - 0.5 / count])[0], (components[0] + components[-1]) / 2)


def test_figure_2_the_learnt_circle_is_found_and_not_its_neighbour(backend):
    circles = figures.two_circles()
    assert error(fitted(circles, backend), circles) < 0.3
    assert classical_error(circles) > 2


def test_figure_7_all_scales_leave_fewer_false_minima_than_one():
    bones = figures.two_bones()
    model = learn(bones.training, bones.traced)
    one, every = (figures.false_minima(distance_maps(model, bones.image, sigmas=s)) for s in ([1], None))
    assert every.sum() < one.sum() / 2
    assert (every < one).mean() > 0.9


def test_figure_8_zeta_keeps_the_classifiers_corners_where_averaging_blurs_them():
    box = figures.rectangle()
    learnt, regular, average = (
        learn(box.training, box.traced, settings=Settings(zeta=zeta)) for zeta in (1, None, 0.5)
    )
    gaps = linalg.norm(learnt.control_points[:, None] - box.traced, axis=2).min(axis=1)
    kept, blurred = (linalg.norm(m.vectors - learnt.vectors, axis=1)[gaps < 8] for m in (regular, average))
    assert kept.mean() < blurred.mean() / 2
    assert (kept < blurred).all()
    assert error(fitted(box), box) < 0.4


def test_figures_9_and_10_it_enters_a_concavity_that_the_classical_snake_bridges():
    bay = figures.concavity()
    assert error(fitted(bay), bay) < 0.3
    bridged = kass1988.fit(bay.image, bay.start).contour
    assert polygons.distances_to(bridged, bay.truth).max() > 20


def test_figure_9_a_deep_concavity_needs_new_control_points():
    bay = figures.concavity(55, 18)
    few, more = (fitted(bay, beta=0.002, subdivide=subdivide) for subdivide in (False, True))
    assert len(more.control_points) > len(few.control_points)
    assert error(more, bay) < 0.3 < 2 < error(few, bay)


def test_figure_9_it_also_leaves_a_concavity():
    plain = figures.concavity(0)._replace(start=figures.concavity(30).truth)
    assert error(fitted(plain), plain) < 0.3


def test_figure_12_started_between_two_bones_it_finds_the_learnt_one():
    bones = figures.two_bones()
    assert error(fitted(bones), bones) < 0.4
    assert classical_error(bones) > 4


def test_figure_12_from_the_middle_of_the_gap_takes_a_fifth_scale():
    bones = figures.two_bones()
    middle = bones.start.mean(axis=0)
    between = bones._replace(start=middle + [8, 0] + 0.8 * (bones.start - middle))
    assert error(fitted(between, sigmas=(1, 2, 4, 8, 16)), between) < 0.4


def test_control_points_are_added_where_the_spacing_has_doubled(backend):
    image = discs([(48, 36, 19)], noise=0)[0]
    model = learn(image, circle(48, 36, 19), backend=backend)
    fit = pardo2003.fit(model, image, circle(48, 36, 8), backend=backend)  # it starts with 10
    assert len(fit.control_points) == 20
    assert off_circle(fit.contour, 48, 36, 19) < 0.3


def test_coarse_scales_reach_what_the_finest_cannot():
    before, after = discs([(40, 36, 18), (49, 38, 18)])
    start = circle(40, 36, 18)
    every, finest = (learn(before, start, settings=Settings(sigmas=s)) for s in [(1, 2, 4, 8), (1,)])
    assert off_circle(pardo2003.fit(every, after, start).contour, 49, 38, 18) < 0.3
    assert off_circle(pardo2003.fit(finest, after, start).contour, 49, 38, 18) > 2


@pytest.mark.parametrize(
    "start", [circle(50, 35, 12)[::-1], np.array([[50, 12], [74, 36], [50, 60], [26, 36]])]
)
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (-1e-20, 0), (1e25, 0), (1, 3e4)])
def test_any_start_and_any_grey_unit_will_do(start, gain, offset):
    before, after = discs([(40, 30, 18), (48, 36, 19)]) * gain + offset
    fit = pardo2003.fit(learn(before, circle(40, 30, 18)), after, start)
    assert off_circle(fit.contour, 48, 36, 19) < 0.3


def test_the_prior_comes_from_the_tracings():
    ellipses = [circle(0, 0, 10) * [ratio, 1] for ratio in (1, 1.2, 1.7)]
    prior, alone = RatioPrior.of(ellipses), RatioPrior.of(ellipses[:1])
    assert_allclose([prior.mean, prior.variance, alone.mean, alone.variance], [1.3, 0.13, 1, 0.05**2])


def test_the_prior_restores_a_side_that_cannot_be_seen():
    image, traced = discs([(48, 36, 20)], noise=0)[0], circle(48, 36, 20)
    model, start = learn(image, traced), (traced - [28, 36]) * [1.4, 1] + [28, 36]
    image[:, 52:] = image[:, 51:52]
    free, held = (pardo2003.fit(model, image, start, prior=p) for p in (None, RatioPrior.of([traced])))
    assert np.divide(*np.ptp(held.contour, axis=0)) == pytest.approx(1, abs=0.05)
    assert np.divide(*np.ptp(free.contour, axis=0)) != pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda image, ring: learn(image[None], ring), "shape"),
        (lambda image, ring: learn(image[:5], ring), "pixels wide"),
        (lambda image, ring: learn(image * np.nan, ring), "NaN"),
        (lambda image, ring: learn(np.zeros((2700, 2700), "u1"), circle(1350, 1350, 1300)), "limit"),
        (lambda image, ring: learn(image, ring[:2]), "at least 3"),
        (lambda image, ring: learn(image, ring + 60), "outside the image"),
        (lambda image, ring: learn(image, ring * 0.01), "less than half a pixel"),
        (lambda image, ring: kass1988.fit(image, ring[[0, 30, 10, 45]]), "crosses itself"),
        (lambda image, ring: distance_maps(learn(image, ring), image, patches=[99]), "0 to 18"),
        (lambda image, ring: distance_maps(learn(image, ring), image, sigmas=[3]), "model's scales"),
        (lambda image, ring: Settings(sigmas=(4, 2)), "rising"),
        (lambda image, ring: Settings(filter_path="gpu"), "filter_path must be auto, direct or fft"),
        (lambda image, ring: Settings(beta=-1), "beta"),
        (lambda image, ring: Settings(max_steps=2.5), "max_steps"),
        (lambda image, ring: replace(pardo2003.SETTINGS, zeta=2), "zeta"),
        (lambda image, ring: RatioPrior(1, 0), "variance"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(discs([(48, 36, 15)])[0], circle(48, 36, 15))
