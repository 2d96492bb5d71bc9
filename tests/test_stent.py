"""A stent follows its struts, on pullbacks where they were painted at known places."""

import numpy as np
import pytest

from stdsnake_gpu import correct, track
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.methods import stent
from stdsnake_gpu.quality import flags

from .stents import stented

COUNT, WORST = 31, 13
BUMP = np.exp(-(((np.arange(COUNT) - WORST) / 5) ** 2))
TRACED = 0, 26, 30


def tracked(frames, phantom, stents, **options):
    truth = {**phantom.truth, "stent": stents}
    return track(frames, {name: {f: rings[f] for f in TRACED} for name, rings in truth.items()}, **options)


def gap_px2(lumen, stent):
    return polygons.area(lumen) - polygons.area(stent)


@pytest.mark.parametrize(
    "look",
    [{}, {"struts": 18, "width_mm": 0.12, "side": 2, "seed": 2}, {"grey": 150, "shadow": 0.7, "seed": 1}],
    ids=["ten struts", "many thin struts", "dim struts with shadows"],
)
def test_struts_that_leave_the_wall_between_tracings_are_followed_and_flagged(look):
    frames, phantom, stents = stented(COUNT, 0.45 * BUMP, **look)
    result = tracked(frames, phantom, stents)
    found = [gap_px2(result.contours["lumen"][f], result.contours["stent"][f]) for f in range(COUNT)]
    right = gap_px2(phantom.truth["lumen"][WORST], stents[WORST])
    assert found[WORST] == pytest.approx(right, rel=0.25)
    assert np.minimum(found, 0).mean() > -0.05 * right  # next to no neointima is invented
    off_wall = {frame for frame, flag in result.flags["stent"].items() if flag == flags.MALAPPOSED}
    assert {WORST - 1, WORST, WORST + 1} <= off_wall <= set(np.flatnonzero(BUMP > 0.15))


def test_struts_under_neointima_are_not_drawn_to_the_lumen():
    frames, phantom, stents = stented(COUNT, 0 * BUMP, neointima_mm=0.2, seed=5)
    result = tracked(frames, phantom, stents)
    assert np.mean([polygons.mean_distance(result.contours["stent"][f], stents[f]) for f in range(COUNT)]) < 1
    assert flags.MALAPPOSED not in result.flags["stent"].values()


def test_without_struts_no_gap_is_invented_and_the_stent_is_flagged():
    result = tracked(*stented(COUNT, 0 * BUMP, grey=0))
    assert result.flags["stent"][WORST] == flags.NO_STRUTS
    assert polygons.mean_distance(result.contours["stent"][WORST], result.contours["lumen"][WORST]) < 1.5


def test_chunks_change_no_contour(monkeypatch):
    case = stented(COUNT, 0.45 * BUMP)
    whole = tracked(*case)
    monkeypatch.setattr(stent, "FRAMES_AT_ONCE", 4)
    for frame, contour in tracked(*case).contours["stent"].items():
        np.testing.assert_allclose(contour, whole.contours["stent"][frame], atol=1e-3)


def test_the_dots_of_a_burned_in_scale_are_no_struts():
    frames, phantom, stents = stented(COUNT, 0 * BUMP, struts=6, seed=1)
    middle = polygons.centroid(stents[WORST])
    for x, y in (middle + 0.8 * (stents[WORST][::16] - middle)).astype(int):
        frames[:, y - 1 : y + 3, x - 1 : x + 3] = 255
    assert flags.MALAPPOSED not in tracked(frames, phantom, stents).flags["stent"].values()


def test_a_stent_that_is_corrected_alone_is_still_set_against_the_lumen():
    frames, phantom, stents = stented(COUNT, 0.45 * BUMP)
    corrected = correct(tracked(frames, phantom, stents), frames, "stent", 2, stents[2])
    assert corrected.flags["stent"][WORST] == flags.MALAPPOSED
    assert polygons.mean_distance(corrected.contours["stent"][WORST], stents[WORST]) < 1
