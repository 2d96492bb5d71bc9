"""Stents are found, and follow their struts, on pullbacks where those were painted at known places."""

from dataclasses import replace

import numpy as np
import pytest

from stdsnake_gpu import Sequence, correct, load, track
from stdsnake_gpu.backends import CpuBackend
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.measure import measure
from stdsnake_gpu.methods.polar.pooling import Border
from stdsnake_gpu.methods.polar.stents import best_runs, overlapped_frames, seen_gaps, stented_frames
from stdsnake_gpu.quality import flags
from stdsnake_gpu.results import Frames
from stdsnake_gpu.study.retracking import Context, tracked_whole

from .stents import stented, vessel

COUNT, STENTED = 48, [*range(6, 20), *range(30, 42)]


@pytest.fixture(scope="module")
def two_stents():
    """The frames, the phantom and the result, with every strut on the wall."""
    frames, phantom, _ = stented(COUNT, np.zeros(COUNT), size_px=192)
    frames = np.where(np.isin(np.arange(COUNT), STENTED)[:, None, None], frames, phantom.frames[:])
    return frames, phantom, track(frames, kind="ivus", calibration=phantom.calibration)


def test_the_best_runs_beat_every_other_choice_of_frames():
    random = np.random.default_rng(0)
    choices = (np.arange(1 << 10)[:, None] >> np.arange(10)) & 1
    n_ends = np.abs(np.diff(choices, prepend=0, append=0)).sum(axis=1)
    for evidence in random.normal(0, 2, (50, 10)):
        runs = best_runs(evidence, 1.5)
        score = sum(evidence[first:stop].sum() - 3 for first, stop in runs)
        assert score == pytest.approx((choices @ evidence - 1.5 * n_ends).max())


def test_a_few_frames_neither_make_a_stent_nor_split_one():
    logits, is_vessel = np.full(1000, -5.0), np.arange(1000) < 900
    logits[100:130], logits[400:], logits[600:615] = 9, 3, -5
    assert Frames.runs(np.flatnonzero(stented_frames(logits, is_vessel, 1000))) == [
        Frames(first=400, last=899)
    ]


def test_twice_the_struts_are_an_overlap_only_with_one_stent_to_each_side():
    counts, is_stented = np.random.default_rng(0).poisson(40, 300) // 4, np.arange(300) >= 50
    counts[150:170] *= 2
    counts[285:] *= 2
    (run,) = Frames.runs(np.flatnonzero(overlapped_frames(counts, is_stented, 300)))
    np.testing.assert_allclose([run.first, run.last], [150, 169], atol=1)


def test_stents_are_found_with_no_tracing_and_lie_on_the_lumen(two_stents):
    _, phantom, result = two_stents
    assert result.stents == [Frames(first=6, last=19), Frames(first=30, last=41)]
    found = measure(result).summary["whole"]["stent"]
    right = min(polygons.area(phantom.truth["lumen"][f]) for f in STENTED) * np.prod(
        result.calibration.pixel_mm
    )
    assert found["min_stent_area_mm2"] == pytest.approx(right, rel=0.1)
    assert found["malapposed"] == []


def test_an_artery_without_a_stent_gets_none():
    result = track(vessel(24, 192)[0], kind="ivus")
    assert list(result.contours) == ["lumen", "eem"]
    assert measure(result).summary["whole"]["stent"] is None


def test_a_stent_is_found_beside_traced_borders(two_stents):
    frames, phantom, untraced = two_stents
    assert track(frames, phantom.seeds([2, 45]), kind="ivus").stents == untraced.stents


def test_stated_ends_shorten_and_lengthen_what_was_found(two_stents):
    result = track(two_stents[0], kind="ivus", ends={"stent": (9, 44)})
    assert result.stents == [Frames(first=9, last=19), Frames(first=30, last=44)]
    assert result.flags["stent"][44] == flags.NO_STRUTS


def test_corrections_of_a_found_stent_pin_it_and_leave_its_ends(two_stents, tmp_path):
    frames, phantom, result = two_stents
    for frame in 10, 14:
        ring = phantom.truth["lumen"][frame]
        result = correct(result, frames, "stent", frame, ring + 0.2 * (polygons.centroid(ring) - ring))
    replace(result, images=None).save(tmp_path)
    for again in result, tracked_whole(load(tmp_path), Context(Sequence(frames))):
        assert again.stents == two_stents[2].stents
        assert polygons.area(again.contours["stent"][12]) < 0.85 * polygons.area(again.contours["lumen"][12])


def test_an_apposed_stent_moves_with_a_corrected_lumen(two_stents):
    frames, _, result = two_stents
    moved = correct(result, frames, "lumen", 12, result.contours["lumen"][12] + 0.5)
    assert polygons.mean_distance(moved.contours["stent"][13], moved.contours["lumen"][13]) < 0.15


def test_a_gap_or_a_neointima_is_kept_and_scatter_is_not():
    lumen, random = np.full((30, 64), 50, np.float32), np.random.default_rng(0)
    gaps = np.zeros_like(lumen)
    gaps[:10, 8:24], gaps[20:] = -15, 8
    stent = Border(
        (lumen + gaps + random.normal(0, 0.7, lumen.shape)).astype(np.float32), np.ones_like(lumen)
    )
    found = seen_gaps(CpuBackend("test"), stent, np.ones_like(lumen), lumen, 30).radii
    np.testing.assert_allclose([found[4, 16], found[25].mean()], [-15, 8], atol=1.5)
    assert not found[13:17].any()


def test_a_traced_stent_that_shows_no_struts_keeps_its_distance_from_the_lumen_and_is_flagged():
    frames, _, stents = stented(24, np.zeros(24), neointima_mm=0.3, grey=0)
    result = track(frames, {"stent": {frame: stents[frame] for frame in (3, 20)}}, kind="ivus")
    assert list(result.contours) == ["stent"]
    assert result.stents == [Frames(first=3, last=20)]
    assert polygons.mean_distance(result.contours["stent"][12], stents[12]) < 2
    assert result.flags["stent"][12] == flags.NO_STRUTS


def test_the_back_end_changes_no_stent(two_stents, backend, monkeypatch):
    frames = two_stents[0][4:12]
    usual = track(frames, kind="ivus")
    monkeypatch.setattr("stdsnake_gpu.backends.backend", backend)
    np.testing.assert_allclose(
        track(frames, kind="ivus").contours["stent"][4], usual.contours["stent"][4], atol=0.1
    )
