import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from stdsnake_gpu.geometry import polygons

from .shapes import circle

L_SHAPE = np.array([[0, 0], [4, 0], [4, 1], [1, 1], [1, 3], [0, 3]], float)


def test_measures_of_an_l_shape():
    assert (polygons.signed_area(L_SHAPE), polygons.signed_area(L_SHAPE[::-1])) == (6, -6)
    assert polygons.perimeter(L_SHAPE) == 14
    assert_allclose(polygons.centroid(L_SHAPE), [1.5, 1])
    points = np.array([[0.5, 2], [2, 2], [3, 0.5], [-1, 1], [0.5, 1]])
    assert_array_equal(polygons.contains(L_SHAPE, points), [True, False, True, False, True])
    assert_allclose(polygons.distances_to(L_SHAPE, points), [0.5, 1, 0.5, 1, 0.5])


def test_resampling_is_even():
    assert_allclose(polygons.resample(L_SHAPE, 7), [[0, 0], [2, 0], [4, 0], [3, 1], [1, 1], [1, 3], [0, 2]])


def test_a_ray_can_leave_twice():
    first, last = polygons.ray_lengths(L_SHAPE, np.array([2, 0.5]), np.array([0, 3 * np.pi / 4]))
    assert_allclose([first, last], [[2, 0.5 * 2**0.5], [2, 2 * 2**0.5]])


def test_concentric_circles_lie_their_gap_apart():
    assert polygons.mean_distance(circle(0, 0, 10, 400), circle(0, 0, 13, 400)) == pytest.approx(3, abs=0.01)


def test_a_crossing_is_located():
    assert_allclose(polygons.self_crossing(np.array([[0, 0], [6, 6], [6, 0], [0, 3.0]])), [2, 2])


def test_a_figure_of_eight_through_a_vertex_crosses_itself():
    eight = np.array([[0, 0], [2, 2], [5, 5], [5, -1], [2, 2], [0, 4.0]])
    assert polygons.self_crossing(eight) is not None


@pytest.mark.parametrize(
    "outline",
    [
        [[0, 0], [4, 0], [4, 2], [6, 2], [4, 2], [4, 4], [0, 4]],
        [[0, 0], [2, 2], [4, 0], [4, 4], [2, 2], [0, 4]],
    ],
    ids=["a spike", "a pinch"],
)
def test_a_pixel_chain_may_touch_itself(outline):
    assert polygons.self_crossing(np.array(outline, float)) is None
