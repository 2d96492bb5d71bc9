"""Matching two visits, against the places, turns and changes that the simulator was given."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from stdsnake_gpu import Calibration, InputError
from stdsnake_gpu.geometry.polygons import centroid
from stdsnake_gpu.matching import NotTheSameVessel, Pin, match, path, sections_of, summarise
from stdsnake_gpu.quality.flags import GUIDE
from stdsnake_gpu.results.decisions import Exclusion, Landmark, Segment

from .visits import simulated, true_result

LATER = {"seed": 1, "start_mm": 2.0, "turn_deg": (150, 200), "gain": 0.6}


def errors(pair, first, second):
    """The mean error of place in mm, and of turn in degrees."""
    before, after = pair.frames.T
    turns = pair.turns_deg - second.turns_deg[after] + first.turns_deg[before]
    return np.abs(first.places_mm[before] - second.places_mm[after]).mean(), np.abs(
        (turns + 180) % 360 - 180
    ).mean()


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (0, {"start_mm": -3.0, "beats_per_min": 95}),
        (2, {"speed": 1.4, "beats_per_min": 60}),
        (-2, {"stall": range(150, 240), "speed": 0.9}),
    ],
)
def test_places_turns_and_change_come_back(change, options):
    first, second = simulated(), simulated(burden_change=change, **LATER | options)
    pair = match(true_result(first), true_result(second))
    place_mm, turn_deg = errors(pair, first, second)
    assert place_mm < 0.35  # a beat is 0.43 mm
    assert turn_deg < 3
    summary = summarise(pair)
    overlap = min(first.places_mm[-1], second.places_mm[-1]) - max(first.places_mm[0], second.places_mm[0])
    assert summary["common_segment"]["length_mm"] == pytest.approx(overlap, abs=1.5)
    assert summary["change"]["percent_atheroma_volume"] == pytest.approx(change, abs=0.2)
    # The EEM is the same, so a difference in speed must not show in its volume.
    assert summary["follow_up"]["eem_volume_mm3"] == pytest.approx(
        summary["baseline"]["eem_volume_mm3"], rel=0.01
    )


def test_a_stall_in_the_baseline_adds_no_length():
    first, second = simulated(stall=range(150, 280)), simulated(seed=1)
    pair = match(true_result(first), true_result(second))
    assert np.ptp(pair.along_mm) == pytest.approx(np.ptp(first.places_mm[pair.frames[:, 0]]), abs=0.7)


def test_the_turn_is_anticlockwise_on_screen():
    visit = simulated()
    result = true_result(visit)
    turned = {
        name: {frame: np.column_stack([xy[:, 1], 127 - xy[:, 0]]) for frame, xy in contours.items()}
        for name, contours in result.contours.items()
    }
    pair = match(
        result, sections_of(replace(result, contours=turned), np.rot90(visit.frames[:], axes=(1, 2)))
    )
    assert pair.frames.T.tolist() == [visit.end_diastolic] * 2
    assert pair.turns_deg == pytest.approx(90, abs=0.5)
    assert (pair.follow_up_frame(100), pair.baseline_frame(100), round(pair.turn_deg(100))) == (100, 100, 90)


def test_a_new_lesion_is_measured_and_not_passed_over():
    first, second = simulated(), simulated(seed=1)
    lumen = second.truth["lumen"].copy()
    middles = lumen[150:230].mean(axis=1, keepdims=True)
    lumen[150:230] = middles + 0.6 * (lumen[150:230] - middles)
    pair = match(true_result(first), true_result(replace(second, truth=second.truth | {"lumen": lumen})))
    assert np.isin([f for f in second.end_diastolic if 150 <= f < 230], pair.frames[:, 1]).mean() > 0.8
    assert summarise(pair)["change"]["max_plaque_burden_pct"] > 15


@pytest.mark.parametrize("artery", [1, 2, 3])
def test_another_vessel_is_refused(artery):
    with pytest.raises(NotTheSameVessel, match="do not show the same vessel"):
        match(true_result(simulated()), true_result(simulated(artery=artery, seed=1)))


def test_only_two_pins_overrule_a_refusal():
    marks = [Landmark(name="D1", frame=50), Landmark(name="ostium", frame=350)]
    visits = [true_result(visit, landmarks=marks) for visit in (simulated(), simulated(artery=1, seed=1))]
    with pytest.raises(NotTheSameVessel):
        match(*visits)
    assert "rests on the pins" in match(*visits, [Pin(100, 110), Pin(300, 290)]).notes[0]


def test_landmarks_bind_even_where_the_images_disagree():
    first, second = simulated(), simulated(**LATER)
    centres = centroid(first.truth["lumen"][201]), centroid(second.truth["lumen"][222])
    before = [
        Landmark(name="D1", frame=201, point=tuple(centres[0] + [30, 0])),
        Landmark(name="vein", frame=9),
    ]
    after = [Landmark(name="d1 ", frame=222, point=tuple(centres[1] + [0, -30]))]  # truly on frame 141
    pair = match(true_result(first, landmarks=before), true_result(second, landmarks=after), [Pin(203, 300)])
    matches = summarise(pair)["matches"]
    (at_landmark,) = [found for found in matches if found["baseline"] == 201]
    assert (at_landmark["follow_up"], at_landmark["turn_deg"]) == pytest.approx((222, 90), abs=0.1)
    assert [203, 300] in pair.matches.tolist()
    assert (np.diff(pair.matches, axis=0) > 0).all()
    assert set(pair.frames[:, 0]) <= set(first.end_diastolic)  # a pin does not bring systole into the numbers


@pytest.mark.parametrize(
    ("pins", "message"), [([Pin(50, 200), Pin(90, 100)], "contradicts"), ([Pin(50, 400)], "frames 0 to 399")]
)
def test_impossible_pins_are_refused(pins, message):
    with pytest.raises(InputError, match=message):
        match(true_result(simulated()), true_result(simulated(**LATER)), pins)


def test_what_one_visit_leaves_out_is_measured_in_neither():
    first, second = simulated(), simulated(**LATER)
    branch = Exclusion(structure="eem", first=100, last=180, reason="side branch")
    later = replace(true_result(second), flags={"lumen": dict.fromkeys(range(280, 400), GUIDE)})
    pair = match(true_result(first, exclusions=[branch]), later)
    summary = summarise(pair, [Segment(name="branch", first=100, last=180)])
    assert summary["common_segment"]["follow_up"]["last"] < 280
    assert summary["change"]["percent_atheroma_volume"] == pytest.approx(0, abs=0.2)
    assert "percent_atheroma_volume" not in summary["segments"][0]["change"]
    assert "min_lumen_area_mm2" in summary["segments"][0]["change"]


def test_a_lumen_alone_without_a_beat_or_a_calibration():
    first, second = simulated(), simulated(**LATER)
    gated = [
        replace(v, frames=v.frames[v.end_diastolic], truth={"lumen": v.truth["lumen"][v.end_diastolic]})
        for v in (first, second)
    ]
    results = [replace(true_result(v, ["lumen"]), gating=None, calibration=Calibration()) for v in gated]
    pair = match(*results)
    places = [
        v.places_mm[v.end_diastolic][frames] for v, frames in zip((first, second), pair.frames.T, strict=True)
    ]
    assert np.abs(places[0] - places[1]).mean() < 0.25
    assert list(summarise(pair)["change"]) == ["mean_lumen_area_px2", "min_lumen_area_px2"]


def test_intervals_cover_a_change_that_noisy_borders_blur():
    first, second = simulated(), simulated(seed=1, burden_change=1)
    pair, random, covered = match(true_result(first), true_result(second)), np.random.default_rng(0), []
    lumen = pair.follow_up.measured.per_frame.borders["lumen"]["area"]
    true_areas = lumen.copy()
    for _ in range(200):  # the errors of frames within about a millimetre are alike
        lumen[:] = true_areas + np.convolve(random.normal(0, 0.05, len(lumen) + 29), np.ones(30), "valid")
        interval = summarise(pair)["interval"]["percent_atheroma_volume"]
        covered.append(interval["low"] < 1 < interval["high"])
    assert 0.88 < np.mean(covered) < 0.99


@pytest.mark.parametrize("seed", range(4))
def test_the_path_is_the_best_of_all_paths(seed):
    """Against a search through every path, on a grid that is small enough for one."""
    scores = np.random.default_rng(seed).normal(0.2, 1, (6, 7, 8))
    speed = {step: path.SPEED_COST * np.log(step[1] / step[0]) ** 2 for step in path.STEPS}

    def gain(start, end):
        step, twist = (
            (end[0] - start[0], end[1] - start[1]),
            min((end[2] - start[2]) % 8, (start[2] - end[2]) % 8),
        )
        ways = [scores[end] - speed[step]] if step in speed else []
        ways += [scores[end] - path.GAP_COST - path.SKIP_COST * (max(step) - 1)] if min(step) == 1 else []
        return max(ways, default=-np.inf) - (path.TWIST_COST * twist**2 if twist <= 3 else path.WHIP_COST)

    best = {}
    for cell in product(*map(range, scores.shape)):
        best[cell] = (
            max(total + gain(c, cell) for c, total in best.items()) if all(cell[:2]) else scores[cell]
        )
    found = list(map(tuple, path.best_path(scores, 1.0)))
    total = scores[found[0]] + sum(map(gain, found, found[1:]))
    assert total == pytest.approx(max(total for cell, total in best.items() if cell[0] == 5 or cell[1] == 6))
