"""Agreement between contours, against geometry, SciPy and counted pixels."""

import numpy as np
import pytest
from scipy import spatial

from stdsnake_gpu import InputError
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.measure.agreement import against_mean, agreement, mean_contour, pooled

from .shapes import circle, off_circle

SQUARE = np.array([[0.0, 0], [10, 0], [10, 10], [0, 10]])


def star(seed):
    random = np.random.default_rng(seed)
    count = random.integers(5, 60)
    return random.uniform(48, 52, 2) + circle(0, 0, 1, count) * random.uniform(10, 30, (count, 1))


def distances(one, other):
    dense = polygons.resample(one, 20_000), polygons.resample(other, 20_000)
    return np.concatenate([spatial.KDTree(a).query(b)[0] for a, b in (dense, dense[::-1])])


def test_concentric_circles():
    found = agreement(circle(5, 9, 20, 500), circle(5, 9, 23, 700)[::-1])
    assert (found.mean, found.variance, found.hausdorff) == pytest.approx((3, 0, 3), abs=1e-3)
    assert (found.dice, found.jaccard) == pytest.approx((800 / 929, 400 / 529), abs=1e-4)
    assert found.area_difference == pytest.approx(129 * np.pi, rel=1e-3)
    assert found.area_difference_percent == pytest.approx(200 * 129 / 929, rel=1e-3)


@pytest.mark.parametrize(
    ("shift", "shared"), [((0, 0), 100), ((4, 0), 60), ((4, 5), 30), ((10, 0), 0), ((0, 25), 0)]
)
def test_overlap_is_exact_where_edges_coincide(shift, shared):
    found = agreement(SQUARE, SQUARE + shift)
    assert (found.dice, found.jaccard) == pytest.approx((shared / 100, shared / (200 - shared)))
    assert found.hausdorff == pytest.approx(np.hypot(*shift))


@pytest.mark.parametrize("seed", range(6))
def test_ragged_outlines_match_dense_samples_and_counted_points(seed):
    one, other = star(seed), star(seed + 100)
    found, apart = agreement(one, other), distances(one, other)
    assert (found.mean, found.variance) == pytest.approx((apart.mean(), apart.var()), rel=0.01)
    assert found.hausdorff == pytest.approx(apart.max(), rel=0.02)
    grid = np.mgrid[15:85:0.25, 15:85:0.25].reshape(2, -1).T
    a, b = polygons.contains(one, grid), polygons.contains(other, grid)
    assert found.jaccard == pytest.approx((a & b).sum() / (a | b).sum(), abs=0.003)

    swapped = agreement(np.roll(other[::-1], 3, axis=0), np.vstack([one, one[:1]]))
    assert vars(swapped) == pytest.approx(
        vars(found) | {name: -getattr(found, name) for name in ("area_difference", "area_difference_percent")}
    )
    assert vars(agreement(one / 4, other / 4)) == pytest.approx(vars(found.scaled(0.25)))


def test_pooling_weighs_distances_by_length():
    short, long = (agreement(circle(0, 0, a, 900), circle(0, 0, b, 900)) for a, b in ((9, 11), (27, 33)))
    pool = pooled([short, long])  # a quarter of the length is 2 away, and the rest 6
    assert (pool.count, pool.mean, pool.variance, pool.hausdorff) == pytest.approx((2, 5, 3, 6), abs=1e-3)
    assert vars(pooled([pool, short])) == pytest.approx(vars(pooled([short, long, short])))


def test_the_pooled_area_difference_and_its_percentage_agree():
    # The small square loses 36 % of its area, and the large one gains 10 %, which is much more area.
    pool = pooled([agreement(SQUARE, 0.8 * SQUARE), agreement(10 * SQUARE, SQUARE * [10, 11])])
    assert (pool.area, pool.area_difference) == pytest.approx((21164 / 4, 964 / 2))
    assert pool.area_difference_percent == pytest.approx(100 * 964 / (21164 / 2))
    assert pool.absolute_area_difference_percent == pytest.approx(100 * 1036 / (21164 / 2))


def test_the_mean_of_circles_has_their_mean_centre_and_radius():
    drawn = [
        circle(50, 40, 18, 200),
        np.roll(circle(56, 40, 20, 300), 77, axis=0),
        circle(50, 49, 25, 150)[::-1],
    ]
    assert off_circle(mean_contour(drawn), 52, 43, 21) < 0.01
    np.testing.assert_array_equal(mean_contour(drawn), mean_contour(drawn[::-1]))


def test_observers_who_agree_lie_on_their_mean():
    assert (
        max(judged.mean for judged in against_mean([SQUARE, SQUARE[::-1], polygons.resample(SQUARE, 12)]))
        < 1e-3
    )


def test_each_observer_is_judged_against_the_others_alone():
    found = against_mean(circle(0, 0, radius, 400) for radius in (18, 20, 25))
    assert [judged.mean for judged in found] == pytest.approx([4.5, 1.5, 6], abs=0.01)


@pytest.mark.parametrize("wrong", [SQUARE[:2], SQUARE.ravel(), SQUARE * [1, 0], SQUARE + np.nan])
def test_what_is_no_contour_is_refused(wrong):
    with pytest.raises(InputError, match="A contour must"):
        agreement(SQUARE, wrong)


@pytest.mark.parametrize("function", [pooled, mean_contour])
def test_nothing_cannot_be_averaged(function):
    with pytest.raises(InputError):
        function([])
