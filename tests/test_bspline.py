"""The B-spline and the primitives of its snakes, against SciPy and dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, interpolate, linalg, ndimage

from stdsnake_gpu.backends.snakes import (
    MAX_CONTROL_POINTS,
    PATCH_PLACES,
    SAMPLES,
    WATCHED_STEPS,
    Classifiers,
    Curves,
    Motion,
    Scene,
)  # fmt: skip
from stdsnake_gpu.geometry import bspline, polygons
from stdsnake_gpu.methods.b_snake import PLAIN_COUNT, Snake

from .shapes import circle

MOTION = Motion(True, 3, 1, image_weight=1, max_force_px=100, rest_px=0, spacing_px=5, far_px=np.inf)


def padded(backend, items, most=None):
    """Arrays of different lengths as one on the device, and their counts."""
    table = np.zeros((len(items), most or max(map(len, items)) + 1, *np.shape(items[0])[1:]))
    for row, item in zip(table, items, strict=True):
        row[: len(item)] = item
    return backend.asarray(table), backend.asarray(list(map(len, items)), np.int32)


def unpadded(backend, table, counts):
    table, counts = backend.to_numpy(table), counts.tolist()
    assert not any(row[count:].any() for row, count in zip(table, counts, strict=True))
    return [row[:count] for row, count in zip(table, counts, strict=True)]


def classifiers_of(backend, tables, steepness, most=None):
    table, counts = padded(backend, tables, most)
    return Classifiers(table, backend.asarray(steepness, float), counts)


def around(values, shares):
    """Rows at even shares of the way round, joined by straight lines."""
    knots = np.arange(len(values)) / len(values)
    return np.transpose([np.interp(shares, knots, column, period=1) for column in np.transpose(values)])


def scipy_curve(control):
    n = len(control)
    knots, wrapped = np.arange(-3, n + 4), control[np.arange(-1, n + 2) % n]
    return interpolate.BSpline(knots, wrapped, 3, extrapolate="periodic")


def dense_stiffness(n, alpha, beta):
    each = scipy_curve(np.eye(n))

    def products(u):
        return 2 * alpha * np.outer(each(u, 1), each(u, 1)) + 2 * beta * np.outer(each(u, 2), each(u, 2))

    return integrate.quad_vec(products, 0, n, points=range(n))[0]


def catmull_rom(planes, point):
    """A Hermite spline whose slopes are central differences, along y and then along x."""
    for place, size in zip(point[::-1], planes.shape[1:], strict=True):
        spline = interpolate.CubicHermiteSpline(range(size), planes, np.gradient(planes, axis=1), axis=1)
        planes = spline(np.clip(place, 1, size - 2))
    return planes


def test_the_outline_matches_scipy():
    control = np.random.default_rng(0).normal(size=(7, 2))
    assert_allclose(bspline.outline(control, 50), scipy_curve(control)(np.arange(50) * 7 / 50), atol=1e-12)


def test_the_fit_to_a_polygon_is_that_of_least_squares():
    polygon = np.array([[0.0, 0], [30, 2], [14, 9], [22, 25], [-3, 18]])
    design = scipy_curve(np.eye(11))(np.arange(88) / 8)
    expected = linalg.lstsq(design, polygons.resample(polygon, 88))[0]
    assert_allclose(bspline.fitted_to(polygon, 11), expected, atol=1e-10)


def test_splines_of_any_length_are_fitted_by_least_squares_in_one_batch(backend):
    angles = np.linspace(0, 2 * np.pi, 500, endpoint=False)
    shapes = [circle(0, 0, r, 500) * (1 + 0.2 * np.cos(3 * angles))[:, None] + 300 for r in (2, 20, 200)]
    outlines = np.array([polygons.resample(shape, 128) for shape in shapes])
    rays = backend.asarray(np.concatenate([outlines, 0 * outlines], axis=2).transpose(0, 2, 1))
    found = unpadded(backend, *backend.fit_splines(rays, backend.asarray(bspline.fitting_taps()), 5.0, 70))
    assert list(map(len, found)) == [6, round(polygons.perimeter(outlines[1]) / 5), 70]
    for control, outline in zip(found, outlines, strict=True):
        places = np.arange(8 * len(control)) / 8
        design = scipy_curve(np.eye(len(control)))(places)
        assert_allclose(control, linalg.lstsq(design, around(outline, places / len(control)))[0], atol=2e-3)


def test_hat_functions_join_the_last_knot_to_the_first():
    values, places = np.array([[1.0], [5], [2]]), np.linspace(-1, 4, 41)
    expected = np.interp(places, range(3), values[:, 0], period=3)
    assert_allclose(bspline.between_knots(values, places)[:, 0], expected)


def test_samples_match_scipy_inside_and_beyond_the_boxes(backend):
    random = np.random.default_rng(0)
    planes, mixing, corners = random.normal(size=(2, 6, 9, 14)), random.normal(size=(3, 3)), [[0, 0], [40, 7]]
    controls, stencil = [circle(6, 4, 5, 7), circle(47, 11, 3, 11)], [(-0.5, 0), (0.3, 0), (0, 2), (0.1, -1)]
    scene = Scene(backend.asarray(planes), backend.asarray(corners, np.int32), backend.asarray(mixing))
    curves = Curves(*padded(backend, controls))
    samples = backend.sample_patches(scene, curves, backend.asarray(stencil))
    for item, found in enumerate(unpadded(backend, samples, curves.counts)):
        curve = scipy_curve(controls[item])
        for p, s in np.ndindex(found.shape[:2]):
            outwards = curve(p, 1)[::-1] * [1, -1] / linalg.norm(curve(p, 1))
            point = curve(p + stencil[s][0]) + stencil[s][1] * outwards - corners[item]
            expected = catmull_rom(planes[item], point).reshape(2, 3) @ mixing.T
            assert_allclose(found[p, s], expected.ravel(), atol=1e-4)


def relaxed(
    backend, planes, tables, starts, motion, *, steepness=(1,), mixing=None, corner=(0, 0), prior=(1, 0),
    alpha=0.0, beta=0.0, most=None,
):  # fmt: skip
    """Control points and outlines for a batch that shares its planes. `alpha` and `beta` are the first's."""
    count, size = len(starts), len(starts[0]) / PLAIN_COUNT
    stiffness = Snake(alpha=alpha / size, beta=beta / size**3).stiffness()
    mixing = np.eye(len(planes) // len(steepness)) if mixing is None else mixing
    scene = Scene(
        backend.asarray([planes] * count),
        backend.asarray([corner] * count, np.int32),
        backend.asarray(mixing),
    )
    curves, moves = backend.relax(
        scene, Curves(*padded(backend, starts, most)), classifiers_of(backend, tables, [steepness] * count),
        backend.asarray([prior] * count), backend.asarray(stiffness, float),
        backend.asarray(np.full((count, 4, 64), 3)), motion,
    )  # fmt: skip
    moves = backend.to_numpy(moves)
    assert (moves[:, :2] == 3).all()
    return unpadded(backend, *curves), (moves[:, :2] + moves[:, 2:]).transpose(0, 2, 1)


@pytest.mark.parametrize(("max_force_px", "join_scales"), [(100, True), (0.2, True), (100, False)])
def test_steps_descend_equation_5_semi_implicitly_from_the_coarsest_scale(backend, max_force_px, join_scales):
    random, n, corner, steepness = np.random.default_rng(1), 9, (100, 50), (3.0, 0.0, 2.0)
    planes = ndimage.gaussian_filter(random.normal(0, 9, (6, 20, 26)), (0, 2, 2))
    table, mixing = random.normal(size=(7, 6 + 3)), np.array([[1, 0.5], [0, 0.8]])
    start = circle(117, 59, 8, n)  # partly beyond the planes
    places = (np.arange(n)[:, None] + PATCH_PLACES).ravel()
    design, rows = scipy_curve(np.eye(n))(places), around(table, places / n)

    def energies(points, scale):
        features = (
            np.reshape([catmull_rom(planes, point) for point in points - corner], (-1, 3, 2)) @ mixing.T
        )
        parts = (rows[:, :6].reshape(-1, 3, 2) * features).sum(axis=2) - rows[:, 6:]
        return 0.5 * parts[:, scale : None if join_scales else scale + 1].sum(axis=1) ** 2 / steepness[scale]

    expected, system = start, dense_stiffness(n, 0.02, 0.1) + np.eye(n)
    for scale in 2, 2, 0, 0:
        points = design @ expected
        slopes = [
            (energies(points + d, scale) - energies(points - d, scale)) / 2e-6 for d in 1e-6 * np.eye(2)
        ]
        forces = -design.T @ np.transpose(slopes) / SAMPLES
        forces /= np.maximum(np.hypot(*forces.T) / max_force_px, 1)[:, None]
        expected = linalg.solve(system, expected + forces)
    motion = MOTION._replace(
        join_scales=join_scales, max_steps=2, image_weight=0.5, max_force_px=max_force_px
    )
    controls, outlines = relaxed(
        backend, planes, [table, table[:6], table], [start, circle(110, 60, 4, 20), start], motion,
        steepness=steepness, mixing=mixing, corner=corner, alpha=0.02, beta=0.1,
    )  # fmt: skip
    assert abs(expected - start).max() > 0.5
    assert_allclose(controls[0], expected, atol=1e-3)
    assert_allclose(outlines[0], scipy_curve(expected)(np.arange(64) * n / 64), atol=1e-3)
    assert (controls[2] == controls[0]).all()


def on_a_ramp(backend, slope, rest_px, n=6, **changes):
    """Every sample's energy is (slope × (x − 20))², and all control points start at x = 22."""
    planes, start = np.broadcast_to(np.arange(40.0), (1, 8, 40)), np.tile([22.0, 4], (n, 1))
    motion = MOTION._replace(max_steps=999, rest_px=rest_px)._replace(**changes)
    return relaxed(backend, planes, [[[slope, 20 * slope]]], [start], motion, most=n)[0][0][:, 0] - 20


@pytest.mark.parametrize("n", [6, 70, MAX_CONTROL_POINTS])
def test_it_stops_at_rest(backend, n):
    # Each step keeps 0.82 of the distance. The third watch is the first to see under 0.2 px.
    assert_allclose(on_a_ramp(backend, 0.3, 0.2, n), 2 * 0.82**18, atol=1e-3)


def test_it_stops_when_it_oscillates(backend):
    # Each step overshoots, and keeps 0.95 of the distance.
    assert_allclose(on_a_ramp(backend, 0.975**0.5, 0), 2 * 0.95**WATCHED_STEPS, atol=1e-3)


def test_it_fits_again_for_as_long_as_it_moves_far(backend):
    # Each fit of three steps keeps 0.55 of the distance, so they move 0.9, 0.49 and 0.27 px.
    assert_allclose(on_a_ramp(backend, 0.3, 0, max_steps=3, max_fits=9, far_px=0.4), 2 * 0.82**9, atol=1e-3)


def without_forces(backend, start, motion, **options):
    return relaxed(backend, np.zeros((1, 8, 8)), [[[0, 0]]], [start], motion, **options)[0][0]


@pytest.mark.parametrize(
    ("most", "tail"), [(30, [28, 46, 64, 82, 61.5, 41, 20.5]), (14, [46, 82, 41]), (13, [46, 82])]
)
def test_wide_gaps_are_halved_until_none_is_left_or_there_is_no_room(backend, most, tail):
    start = np.array([[x, 0.0] for x in (*range(11), 82)])  # gaps of 72 and 82, and twice the mean is 27.3
    found = without_forces(backend, start, MOTION._replace(max_fits=12), most=most)
    assert_allclose(found[:, 0], [*range(11), *tail], atol=1e-3)


def test_the_prior_descends_its_energy_along_the_stretch(backend):
    start = circle(0, 0, 10, 8) * [2, 1]
    stretch = start * [1, -1]

    def after(steps, weight):
        return (
            without_forces(backend, start + 30, MOTION._replace(max_steps=steps), prior=(1.25, weight / 8))
            - 30
        )

    def energy(points):
        return 20 * (np.divide(*np.ptp(points, axis=0)) - 1.25) ** 2

    slope = (energy(start + 1e-6 * stretch) - energy(start - 1e-6 * stretch)) / 2e-6
    assert_allclose(after(1, 20) - start, -slope * stretch / np.square(stretch).sum(), atol=2e-3)
    assert np.divide(*np.ptp(after(99, 1e9), axis=0)) == pytest.approx(1.25, abs=1e-3)
