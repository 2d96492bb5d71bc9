"""Bias, limits and the ICC, against statsmodels, PyReliMRI and a published example."""

import numpy as np
import pytest

from stdsnake_gpu import InputError
from stdsnake_gpu.measure.reliability import bland_altman, icc, observer_letter

SHROUT_FLEISS = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
TWO_READERS = [[41.2, 42], [35.5, 37.1], [52.3, 51.8], [47, 49.4], [38.8, 39], [44.1, 46.3], [56.7, 57.2]]


def readings(seed, observers):
    random = np.random.default_rng(seed)
    return (
        random.normal(40, 8, (25, 1)) + random.normal(0, 2, observers) + random.normal(0, 2, (25, observers))
    )


@pytest.mark.parametrize(
    ("table", "expected"),
    [(SHROUT_FLEISS, (0.289764, 0.018787, 0.761084)), (TWO_READERS, (0.981328, 0.798987, 0.997080))],
)
def test_the_icc_and_its_interval_are_those_of_pyrelimri(table, expected):
    """The expected values are from `sumsq_icc(..., icc_type="icc_2")` of PyReliMRI 2.2.3."""
    value, interval = icc(table)
    assert (value, *interval) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("observers", [2, 5])
def test_the_icc_follows_from_the_variances_of_statsmodels(observers):
    formulas, pandas = pytest.importorskip("statsmodels.formula.api"), pytest.importorskip("pandas")
    from statsmodels.stats.anova import anova_lm

    table = readings(observers, observers)
    rows = pandas.DataFrame([(*at, y) for at, y in np.ndenumerate(table)], columns=["case", "reader", "y"])
    cases, readers, error = anova_lm(formulas.ols("y ~ C(case) + C(reader)", rows).fit())["mean_sq"]
    variances = (cases - error) / observers, (readers - error) / len(table), error
    assert icc(table).value == pytest.approx(variances[0] / sum(variances))


def test_bias_and_limits_are_those_of_statsmodels():
    described = pytest.importorskip("statsmodels.stats.weightstats").DescrStatsW
    first, second = readings(0, 2).T
    found, theirs = bland_altman(first, second), described(second - first, ddof=1)
    assert (found.bias, found.sd) == pytest.approx((theirs.mean, theirs.std))
    assert found.bias_interval == pytest.approx(theirs.tconfint_mean())
    assert found.limits == pytest.approx(theirs.mean + np.array([-1.96, 1.96]) * theirs.std)


def test_readings_without_spread():
    assert icc([[1, 1], [2, 2], [4, 4]]) == (1, (1, 1))
    assert icc([[3, 3], [3, 3]]) is icc([[3, 4]]) is None
    assert bland_altman([3], [4]) == (1, None, None, None)
    value, (low, high) = icc([[1, 2], [2, 3], [3, 4]])  # a constant bias: variances of 1 and 0.5
    assert low < value == pytest.approx(2 / 3)
    assert value < high < 1


@pytest.mark.parametrize("wrong", [[[1, np.nan], [2, 3]], [1, 2, 3], [[1], [2]]])
def test_incomplete_readings_are_refused(wrong):
    with pytest.raises(InputError, match=r"[Rr]eading"):
        icc(wrong)


def test_observers_are_lettered_like_the_columns_of_a_spreadsheet():
    assert [observer_letter(observer) for observer in (0, 25, 26, 52)] == ["A", "Z", "AA", "BA"]
