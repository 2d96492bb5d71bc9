"""Flags, confidence, doubtful stretches and the frame to trace next."""

import numpy as np
import pytest
from scipy import ndimage

from stdsnake_gpu import phantoms, track
from stdsnake_gpu.quality import review

from .shapes import circle, discs


@pytest.fixture(scope="module")
def phantom():
    return phantoms.pullback(90, 256)


@pytest.fixture(scope="module")
def frames(phantom):
    return phantom.frames[:]


def test_a_clean_pullback_has_no_flag_and_no_doubt(phantom, frames):
    result = track(frames, phantom.seeds([0, 45, 89]))
    assert result.flags == {"lumen": {}, "eem": {}}
    assert min(min(confidence.values()) for confidence in result.confidence.values()) > 0.6


def test_a_blank_frame_a_shadow_and_a_side_branch_are_flagged_and_bridged(phantom, frames):
    y, x = np.mgrid[:256, :256]
    offsets, spoilt, random = x - 127.5 + 1j * (y - 127.5), frames.copy(), np.random.default_rng(0)
    spoilt[10:13] = 0
    spoilt[30:33, (abs(np.angle(offsets)) < np.pi / 4) & (abs(offsets) > 48)] //= 10  # from the wall on
    branch, blood = abs(offsets - 68 * np.exp(5j)) < 32, frames[0, (abs(offsets) > 18) & (abs(offsets) < 21)]
    for frame in range(70, 73):
        speckle = random.choice(blood[blood < np.percentile(blood, 80)], (256, 256))
        spoilt[frame, branch] = ndimage.gaussian_filter(speckle, 0.6)[branch]
    result = track(spoilt, phantom.seeds([0, 45, 89]))
    for name, confidence in result.confidence.items():
        shadow = [(30, 32, "shadow")] if name == "eem" else []  # calcium lies behind the lumen's border
        expected = [(10, 12, "blank frame"), *shadow, (70, 72, "side branch")]
        assert review.doubtful_stretches(confidence, result.flags[name]) == expected
        assert max(confidence[first + 1] for first, _, _ in expected) < 0.75 * np.median(
            [*confidence.values()]
        )
        assert phantom.error_px({name: {f: result.contours[name][f] for f in (11, 31, 71)}}) < 1.5


@pytest.mark.parametrize("kind", ["ivus", "volume"])
def test_a_tracing_of_another_study_is_flagged(frames, kind):
    result = track(frames[:9], {"thing": {4: circle(118, 140, 85)}}, kind=kind)
    assert result.flags["thing"][4] == "tracing fits no border"
    assert result.confidence["thing"][4] < review.DOUBTFUL


@pytest.mark.parametrize("slip", [-1, 0, 1])
def test_tracings_that_are_one_frame_off_are_flagged(slip):
    truth = [(30 + 2 * frame, 36, 12 + frame) for frame in range(12)]
    result = track(discs(truth), {"disc": {f + slip: circle(*truth[f]) for f in (2, 8)}}, kind="volume")
    expected = {f + slip: "tracing fits a neighbouring frame better" for f in (2, 8) if slip}
    assert {f: why for f, why in result.flags["disc"].items() if why.startswith("tracing")} == expected


def test_stretches_bridge_only_gaps_that_are_short_for_the_sequence():
    low = {100, 101, 104, 110, 500}
    confidence = {frame: 0.1 if frame in low else 0.9 for frame in range(1000)}
    assert review.doubtful_stretches(confidence, {112: "shadow", 700: "shadow"}) == [
        (100, 112, "shadow"), (500, 500, "low confidence"),
    ]  # fmt: skip
    assert len(review.doubtful_stretches({0: 0.1, 1: 0.9, 2: 0.1}, {})) == 2
    assert review.doubtful_stretches({0: 0.9}, {}) == []


def test_the_suggestion_halves_the_widest_gap_unless_doubt_lies_elsewhere():
    even = dict.fromkeys(range(101), 0.8)
    assert abs(review.suggested_frame({"a": even}, {"a": [0, 20, 100]}) - 60) <= 15
    doubted = even | dict.fromkeys(range(8, 13), 0.01)
    assert 8 <= review.suggested_frame({"a": doubted}, {"a": [0, 20, 50, 75, 100]}) <= 12


def test_no_blank_or_traced_frame_is_suggested():
    assert review.suggested_frame({"a": {0: 1, 1: 0.9, 2: 0.0, 3: 1}}, {"a": [0, 3]}) == 1
    assert review.suggested_frame({"a": {0: 1}}, {"a": [0]}) is None
