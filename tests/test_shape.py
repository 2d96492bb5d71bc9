"""Shapes of several rings, against Shapely and plain geometry."""

import numpy as np
import pytest

from stdsnake_gpu.geometry.shape import Shape


def square(x, y, side):
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * float(side) + (x, y)


@pytest.mark.parametrize("seed", range(4))
def test_rings_nest_in_any_order_and_direction(seed):
    random = np.random.default_rng(seed)
    rings = [square(0, 0, 40), square(2, 2, 36), square(10, 10, 5), square(50, 0, 30), square(11, 11, 1)]
    shape = Shape.from_rings(rings[i][:: random.choice([1, -1])] for i in random.permutation(5))
    assert [Shape((piece,)).area for piece in shape.pieces] == [900, 40**2 - 36**2, 24]
    assert shape.outline.min(axis=0).tolist() == [50, 0]
    assert shape.contains(np.array([[1, 1], [5, 5], [14, 14], [11.5, 11.5]])).tolist() == [1, 0, 1, 0]
    pytest.importorskip("shapely")
    reference = shape.to_shapely()
    assert (shape.area, shape.perimeter) == pytest.approx((reference.area, reference.length))
    np.testing.assert_allclose(shape.centroid, reference.centroid.coords[0])


def test_specks_go_and_real_pieces_and_holes_stay():
    real = [square(0, 0, 40), square(5, 5, 6), square(50, 0, 4)]
    tidy = Shape.from_rings([*real, square(20, 20, 1), square(70, 70, 2)]).without_specks()
    assert tidy.area == 1600 - 36 + 16
    assert Shape.of(square(0, 0, 1)).without_specks().area == 1
