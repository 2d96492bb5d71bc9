"""The heartbeat, from the images and from R waves."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from stdsnake_gpu import Calibration, phantoms, read, track
from stdsnake_gpu.kinds import KINDS

from .results import result_of
from .shapes import circle, discs

pytest.importorskip("pydantic")
from stdsnake_gpu.kinds.pullback.gating import find_gating
from stdsnake_gpu.kinds.pullback.standstill import moving_frames
from stdsnake_gpu.measure import measure
from stdsnake_gpu.quantities.thumbnails import Thumbnails

DATA = Path(__file__).parents[2] / "shared" / "data" / "pullback"
UNKNOWN = Calibration()


def gating_of(circles, calibration=UNKNOWN, frames=None, flags=None):
    frames = discs(circles) if frames is None else frames
    result = result_of({"lumen": [circle(*disc) for disc in circles]}, calibration, size=(72, 96))
    result.flags["lumen"] = flags or {}
    return find_gating(result, Thumbnails(frames, result.frames, result, KINDS["ivus"]))


def beating(phases):
    """A vessel that rests, at its widest, at each whole phase."""
    squeeze = np.sin(np.pi * phases) ** 2
    return [(44 + 5 * share + 3 * i / len(phases), 36, 20 - 3 * share) for i, share in enumerate(squeeze)]


@pytest.mark.parametrize(("period", "fps"), [(9.5, None), (16, None), (25, 30), (11.5, 30), (70, 60)])
def test_each_beat_is_found_at_rest(period, fps):
    found = gating_of(beating(np.arange(round(6.9 * period)) / period + 0.55), Calibration(fps=fps))
    assert found.end_diastolic == pytest.approx((np.arange(7) + 0.45) * period, abs=max(1, period / 15))
    assert found.frames_per_beat == pytest.approx(period, rel=0.02)


def test_an_uneven_rhythm_is_followed():
    beats = np.cumsum([-10, 20, 22, 18, 21, 24, 19, 17, 20, 23, 20, 19, 20])
    found = gating_of(beating(np.interp(np.arange(beats[-1] - 10), beats, np.arange(len(beats)))))
    assert found.end_diastolic == pytest.approx(beats[1:-1], abs=1)


@pytest.mark.skipif(not DATA.is_dir(), reason="the real pullback is not distributed with the project")
def test_odd_and_even_frames_of_a_real_pullback_are_gated_at_one_phase():
    """Its beat of 13 frames has two quiet moments, and now one is the quieter and now the other."""
    frames = read(DATA / "second").frames[:]
    even, odd = (
        2 * np.array(measure(track(frames[first::2], kind="ivus")).result.gating.end_diastolic) + first
        for first in (0, 1)
    )
    assert np.mean(np.abs(even[:, None] - odd).min(axis=1) <= 3) > 0.9


def test_a_twisting_catheter_does_not_hide_the_beat():
    visit = phantoms.visit(260, 96, turn_deg=(0, 240), seed=2)
    result = result_of({"eem": list(visit.truth["eem"])}, visit.calibration, size=(96, 96))
    found = find_gating(result, Thumbnails(visit.frames, result.frames, result, KINDS["ivus"]))
    assert found.end_diastolic == pytest.approx(visit.end_diastolic, abs=2)


@pytest.mark.parametrize("count", [1, 4, 30, 300])
@pytest.mark.parametrize("motion", ["none", "taper", "jitter", "blank"])
def test_no_beat_is_made_up(motion, count):
    shifts = {"taper": np.linspace(0, 8, count), "jitter": np.random.default_rng(count).normal(0, 2, count)}
    circles = [(44 + shift, 36, 18 + shift) for shift in shifts.get(motion, np.zeros(count))]
    found = gating_of(circles, frames=np.zeros((count, 72, 96), np.uint8) if motion == "blank" else None)
    assert (found.end_diastolic, found.frames_per_beat) == ([], None)


@pytest.mark.parametrize("stretch", [slice(170, None), slice(0, 45), slice(70, 123), slice(88, 90)])
@pytest.mark.parametrize(("fault", "flag"), [("blank", None), ("frozen", None), ("guide", "guide catheter")])
def test_frames_that_show_no_vessel_do_not_lose_the_beat(stretch, fault, flag):
    circles = beating(np.arange(205) / 16 + 0.5)
    frames, spoilt = discs(circles), range(205)[stretch]
    frames[stretch] = {
        "blank": 0,
        "frozen": frames[spoilt[0] - 1],
        "guide": discs([(44, 36, 6)] * len(spoilt)),
    }[fault]
    found = gating_of(circles, frames=frames, flags=dict.fromkeys(spoilt if flag else (), flag))
    seen = np.array([frame for frame in found.end_diastolic if frame not in spoilt])
    clear = [frame for frame in range(8, 205, 16) if not spoilt[0] - 8 <= frame <= spoilt[-1] + 8]
    assert found.frames_per_beat == pytest.approx(16, abs=1)
    assert max(abs(seen - frame).min() for frame in clear) <= 1


def test_an_array_that_was_tracked_in_python_is_gated_when_it_is_measured():
    phantom = phantoms.pullback(160, 192)
    summary = measure(track(phantom.frames[:], phantom.seeds([60]))).summary
    assert summary["whole"]["sampling"] == "gated"
    assert summary["gating"]["frames_per_beat"] == pytest.approx(25, abs=1)


def test_r_waves_come_before_the_images():
    found = gating_of(beating(np.arange(100) / 16), Calibration(fps=30, r_waves_s=(0.2, 1.01, 1.8, 2.6, 9.0)))
    assert (found.source, found.end_diastolic, found.frames_per_beat) == (
        "r_waves",
        [6, 30, 54, 78],
        pytest.approx(24),
    )


@pytest.mark.skipif(not DATA.is_dir(), reason="the real pullback is not distributed with the project")
def test_the_real_pullback_beats_about_every_16_frames():
    lumen = json.loads((DATA / "tracings.json").read_bytes())["lumen"]
    contours = {int(frame): np.array(points) for frame, points in lumen.items()}
    result = result_of({"lumen": contours}, UNKNOWN, traced=contours, size=(480, 480))
    found = find_gating(
        result, Thumbnails(read(DATA / "frames").frames, result.frames, result, KINDS["ivus"])
    )
    assert found.frames_per_beat == pytest.approx(16, abs=0.5)
    assert np.diff(found.end_diastolic) == pytest.approx(16, abs=2)


@pytest.mark.parametrize("fault", ["frozen", "each frame twice"])
def test_a_faint_beat_outlasts_repeated_frames(fault):
    phantom = phantoms.pullback(160, 96, seed=5)
    order = np.r_[0:50, [49] * 40, 50:160] if fault == "frozen" else np.arange(320) // 2
    result = result_of({"lumen": list(phantom.truth["lumen"][order])}, UNKNOWN, size=(96, 96))
    result.flags["lumen"] = dict.fromkeys(range(50, 90) if fault == "frozen" else (), "frozen frame")
    found = find_gating(result, Thumbnails(phantom.frames[:][order], result.frames, result, KINDS["ivus"]))
    assert len(found.end_diastolic) >= 6
    assert np.ptp((order[found.end_diastolic] + 8) % 25) <= 4  # all at one phase


@pytest.mark.parametrize("fps", [1, 5, 100])
def test_a_wrong_frame_rate_does_not_hide_the_beat_that_shows_it_up(fps):
    found = gating_of(beating(np.arange(180) / 13), Calibration(fps=fps))
    assert found.frames_per_beat == pytest.approx(13, rel=0.02)


def measured_visit(stall, **decisions):
    visit = phantoms.visit(300, 96, artery=3, stall=stall)
    contours = {name: list(outlines) for name, outlines in visit.truth.items()}
    result = result_of(contours, visit.calibration, size=(96, 96), **decisions)
    gating = find_gating(result, Thumbnails(visit.frames, result.frames, result, KINDS["ivus"]))
    return measure(replace(result, gating=gating)).summary


@pytest.mark.parametrize("stall", [range(0), range(120), range(190, 300)], ids=["none", "start", "end"])
def test_a_catheter_at_rest_adds_no_length(stall):
    summary, beat_mm = measured_visit(stall), 0.5 * 60 / 70
    assert summary["whole"]["length_mm"] == pytest.approx((299 - len(stall)) / 30, abs=1.2 * beat_mm)
    assert any("at rest" in note for note in summary["notes"]) == bool(stall)


def test_an_even_eem_alone_is_no_sign_of_a_catheter_at_rest():
    radii = np.maximum(np.arange(200) / 4, 25) + 50
    eem = [circle(200, 200, radius) for radius in radii]
    gating = {"source": "images", "end_diastolic": list(range(0, 200, 10)), "frames_per_beat": 10}
    beats = gating["end_diastolic"]
    assert moving_frames(result_of({"lumen": eem}, gating=gating), beats).first == pytest.approx(100, abs=10)
    assert moving_frames(result_of({"eem": eem}, gating=gating), beats) is None


def test_an_analyst_overrules_a_catheter_at_rest():
    summary = measured_visit(range(120), inclusions=[{"first": 0, "last": 120}])
    assert summary["whole"]["length_mm"] == pytest.approx(299 / 30)
