import numpy as np
import pytest
from numpy.testing import assert_allclose

from stdsnake_gpu.methods.polar.bridging import bridged

ANGLES = np.arange(64) * np.pi / 32
OFF_CENTRE = 9 * np.cos(ANGLES) + np.sqrt(30**2 - (9 * np.sin(ANGLES)) ** 2)  # a circle of radius 30


@pytest.mark.parametrize("first", [0, 13, 28, 60])
@pytest.mark.parametrize("dent", [-6, 6])
def test_an_unsure_dent_in_a_circle_gives_way_to_the_circle(first, dent):
    arc = (first + np.arange(10)) % 64
    radii, risks = OFF_CENTRE.copy(), np.ones(64)
    radii[arc] += dent * np.hanning(12)[1:-1]
    risks[arc] = 6
    assert_allclose(bridged(radii[None], risks[None])[0], OFF_CENTRE, atol=0.5)


def test_a_sure_square_keeps_its_corners():
    square = 20 / np.maximum(np.abs(np.cos(ANGLES)), np.abs(np.sin(ANGLES)))
    assert_allclose(bridged(square[None], np.ones((1, 64)))[0], square, rtol=1e-6)


def test_a_circle_that_is_unsure_all_round_keeps_its_size_and_place():
    assert_allclose(bridged(OFF_CENTRE[None], np.full((1, 64), 9.0))[0], OFF_CENTRE, atol=0.1)
