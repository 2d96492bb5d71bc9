"""The B-spline and the two primitives of its snakes, against SciPy and dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, interpolate, linalg, ndimage

from stdsnake_gpu.backends.snakes import MAX_CONTROL_POINTS, SAMPLES, WATCHED_STEPS, Motion
from stdsnake_gpu.geometry import bspline, polygons
from stdsnake_gpu.methods.b_snake import PATCH_BASIS, PATCH_PLACES

from .shapes import circle
from .test_primitives import call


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


def test_the_curve_and_its_tangents_match_scipy():
    control = np.random.default_rng(0).normal(size=(7, 2))
    curve, places = scipy_curve(control), (np.arange(7)[:, None] + PATCH_PLACES).ravel()
    slopes = bspline.basis_slope(PATCH_PLACES[:, None] - bspline.NEIGHBOURS)
    assert_allclose(bspline.outline(control, 50), curve(np.arange(50) * 7 / 50), atol=1e-12)
    assert_allclose(bspline.on_patches(control, PATCH_BASIS), curve(places), atol=1e-12)
    assert_allclose(bspline.on_patches(control, slopes), curve(places, 1), atol=1e-12)


def test_the_fit_to_a_polygon_is_that_of_least_squares():
    polygon = np.array([[0.0, 0], [30, 2], [14, 9], [22, 25], [-3, 18]])
    design = scipy_curve(np.eye(11))(np.arange(88) / 8)
    expected = linalg.lstsq(design, polygons.resample(polygon, 88))[0]
    assert_allclose(bspline.fitted_to(polygon, 11), expected, atol=1e-10)


@pytest.mark.parametrize("n", [6, 13])
def test_the_stiffness_matrix_matches_quadrature(n):
    expected = linalg.inv(dense_stiffness(n, 0.7, 1.9) + np.eye(n))
    assert_allclose(linalg.circulant(bspline.step_inverse(n, 0.7, 1.9)), expected, atol=1e-10)


def test_hat_functions_join_the_last_knot_to_the_first():
    values, places = np.array([[1.0], [5], [2]]), np.linspace(-1, 4, 41)
    expected = np.interp(places, range(3), values[:, 0], period=3)
    assert_allclose(bspline.between_knots(values, places)[:, 0], expected)


def test_interpolation_matches_scipy_inside_and_beyond_the_planes(backend):
    random = np.random.default_rng(0)
    planes = random.normal(size=(3, 9, 14))
    points = np.vstack([random.uniform(-2, [16, 11], (300, 2)), [[1, 1], [12, 7], [5, 4]]])
    expected = np.transpose([catmull_rom(planes, point) for point in points])
    assert_allclose(call(backend, "interpolate", planes, points), expected, atol=1e-5)


def relaxed(backend, planes, vectors, centres, control, motion, alpha=0.0, beta=0.0):
    inverse = bspline.step_inverse(len(control), alpha, beta)
    return call(backend, "relax", planes, vectors, centres, control, PATCH_BASIS, inverse, motion)


@pytest.mark.parametrize("max_force_px", [100, 0.2])
def test_steps_descend_equation_5_semi_implicitly(backend, max_force_px):
    random, n = np.random.default_rng(1), 9
    planes = ndimage.gaussian_filter(random.normal(0, 9, (3, 20, 26)), (0, 2, 2))
    vectors, centres = random.normal(size=(n * SAMPLES, 3)), random.normal(size=n * SAMPLES)
    start = circle(17, 9, 8, n)  # partly beyond the planes
    design = scipy_curve(np.eye(n))((np.arange(n)[:, None] + PATCH_PLACES).ravel())

    def energies(points):
        return ((vectors * [catmull_rom(planes, point) for point in points]).sum(axis=1) - centres) ** 2

    expected, system = start, dense_stiffness(n, 0.02, 0.1) + np.eye(n)
    for _ in range(3):
        points = design @ expected
        slopes = [(energies(points + move) - energies(points - move)) / 2e-6 for move in 1e-6 * np.eye(2)]
        forces = -design.T @ np.transpose(slopes) / SAMPLES
        forces /= np.maximum(np.hypot(*forces.T) / max_force_px, 1)[:, None]
        expected = linalg.solve(system, expected + forces)
    found = relaxed(backend, planes, vectors, centres, start, Motion(3, max_force_px, 0), 0.02, 0.1)
    assert abs(expected - start).max() > 0.5
    assert_allclose(found, expected, atol=1e-3)


def on_a_ramp(backend, slope, motion, n=6):
    """Every sample's energy is (slope × (x − 20))², and all control points start at x = 22."""
    planes, ones = np.broadcast_to(np.arange(40.0), (1, 8, 40)), np.ones(n * SAMPLES)
    start = np.tile([22.0, 4], (n, 1))
    return relaxed(backend, planes, slope * ones[:, None], 20 * slope * ones, start, motion)[:, 0] - 20


@pytest.mark.parametrize("n", [6, 70, MAX_CONTROL_POINTS])
def test_it_stops_at_rest(backend, n):
    # Each step keeps 0.82 of the distance. The third watch is the first to see under 0.2 px.
    assert_allclose(on_a_ramp(backend, 0.3, Motion(999, 9, 0.2), n), 2 * 0.82**18, atol=1e-3)


def test_it_stops_when_it_oscillates(backend):
    # Each step overshoots, and keeps 0.95 of the distance.
    assert_allclose(on_a_ramp(backend, 0.975**0.5, Motion(999, 9, 0)), 2 * 0.95**WATCHED_STEPS, atol=1e-3)


def test_the_prior_descends_its_energy_along_the_stretch(backend):
    start, nothing = circle(0, 0, 10, 8) * [2, 1], np.zeros(8 * SAMPLES)
    stretch = start * [1, -1]

    def after(steps, weight):
        motion = Motion(steps, 99, 0, ratio=1.25, ratio_weight=weight)
        return relaxed(backend, np.zeros((1, 8, 8)), nothing[:, None], nothing, start + 30, motion) - 30

    def energy(points):
        return 20 * (np.divide(*np.ptp(points, axis=0)) - 1.25) ** 2

    slope = (energy(start + 1e-6 * stretch) - energy(start - 1e-6 * stretch)) / 2e-6
    assert_allclose(after(1, 20) - start, -slope * stretch / np.square(stretch).sum(), atol=2e-3)
    assert np.divide(*np.ptp(after(99, 1e9), axis=0)) == pytest.approx(1.25, abs=1e-3)
