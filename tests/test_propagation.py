"""pardo2003 and kass1988 as methods of track()."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from stdsnake_gpu import features, phantoms, track
from stdsnake_gpu.engine import frame_source, marching
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.quality.review import DOUBTFUL

from .emulator import fake_cupy
from .shapes import assert_same_contours, circle, discs, off_circle

CASES = Path(__file__).parents[2] / "shared" / "data" / "cases"
MOVING = [(30 + 2.5 * i, 40 - i, 12 + 0.7 * i) for i in range(7)]
both = pytest.mark.parametrize("method", ["pardo2003", "kass1988"])


@both
def test_a_moving_disc_is_followed_from_several_tracings(backend, method):
    shares = []
    seeds = {"disc": {traced: circle(*MOVING[traced]) for traced in (1, 4, 5)}}
    result = track(
        discs(MOVING), seeds, kind="volume", method=method, backend=backend, progress=shares.append
    )
    assert max(off_circle(result.contours["disc"][f], *truth) for f, truth in enumerate(MOVING)) < 0.4
    assert min(result.confidence["disc"].values()) > 0.6
    assert shares == sorted(shares)
    assert 0 < shares[0] < 0.4 < shares[-2] <= shares[-1] == 1


def test_the_papers_workload_is_within_its_femur_figure_on_every_slice():
    bones = phantoms.stack(60, 256)
    contours = track(bones, bones.seeds([0]), kind="volume", method="pardo2003").contours["bone"]
    assert (
        max(polygons.mean_distance(contours[f], truth) for f, truth in enumerate(bones.truth["bone"])) < 1.36
    )


@pytest.mark.parametrize("case", ["ct_femur_a", "ct_femur_b"])
def test_a_real_femur_is_within_the_papers_figure(case):
    if not CASES.is_dir():
        pytest.skip("the shared data is absent")
    measure, stored = pytest.importorskip("skimage.measure"), np.load(CASES / f"{case}.npz")
    truth = [max(measure.find_contours(mask, 0.5), key=len)[:-1, ::-1] for mask in stored["mask"]]
    traced = len(truth) // 2
    found = track(
        stored["image"], {"femur": {traced: truth[traced]}}, kind="volume", method="pardo2003"
    ).contours
    assert np.mean([polygons.mean_distance(found["femur"][f], t) for f, t in enumerate(truth)]) < 1.36


def test_a_uniform_tube_does_not_drift():
    result = track(discs([(48, 36, 20)] * 200), {"tube": {0: circle(48, 36, 20)}}, method="pardo2003")
    assert off_circle(result.contours["tube"][199], 48, 36, 20) < 0.4


@both
def test_the_lumen_stays_inside_the_eem(method):
    frames = discs([(48, 36, 20)] * 6)  # one edge draws both
    seeds = {"lumen": {0: circle(48, 36, 19)}, "EEM": {5: circle(48, 36, 21)}}
    contours = track(frames, seeds, method=method).contours
    assert all(polygons.encloses(contours["EEM"][f], contours["lumen"][f]) for f in range(6))


@both
def test_a_blank_frame_has_no_confidence_and_the_border_is_found_again(method):
    frames = discs([(48, 36, 20)] * 5)
    frames[2] = 60
    result = track(frames, {"disc": {0: circle(48, 36, 20)}}, kind="volume", method=method)
    assert result.confidence["disc"][2] < 0.1 < 0.7 < result.confidence["disc"][4]
    assert off_circle(result.contours["disc"][4], 48, 36, 20) < 0.4


@both
def test_a_frame_of_noise_is_doubtful(method):
    frames = discs([(48, 36, 20), (48, 36, 20), (48, 36, -1)])
    confidence = track(frames, {"disc": {0: circle(48, 36, 20)}}, kind="volume", method=method).confidence
    assert confidence["disc"][2] < DOUBTFUL < confidence["disc"][1]


NOISE = np.random.default_rng(0).normal(size=(4, 40, 56))
FRAMES = {
    "zero": NOISE * 0,
    "constant": NOISE * 0 + 1000,
    "nearly constant": 1000 + 1e-4 * NOISE,
    "noise": NOISE,
    "a jump in grey unit": NOISE * np.array([1e-30, 1e30, 1, 0])[:, None, None],
}
OUTLINES = {
    "tiny": np.array([[20, 20], [21.5, 20], [20, 21.5]]),
    "sliver": np.array([[5, 20], [50, 20], [50, 20.6]]),
    "in a corner": np.array([[-0.5, -0.5], [9, -0.5], [-0.5, 9]]),
    "the whole frame": np.array([[0, 0], [55, 0], [55, 39], [0, 39]]),
}


@both
@pytest.mark.parametrize("outline", OUTLINES)
@pytest.mark.parametrize("frames", FRAMES)
def test_degenerate_input_gives_a_sound_contour(method, frames, outline):
    result = track(FRAMES[frames], {"it": {0: OUTLINES[outline]}}, method=method)
    for frame, contour in result.contours["it"].items():
        assert ((contour >= -0.5) & (contour <= [55.5, 39.5])).all()
        assert polygons.area(contour) > 0
        assert polygons.self_crossing(contour) is None
        assert 0 <= result.confidence["it"][frame] <= 1


def test_with_nothing_to_learn_the_contour_stays():
    result = track(FRAMES["constant"], {"disc": {0: circle(25, 20, 12)}}, method="pardo2003")
    assert off_circle(result.contours["disc"][3], 25, 20, 12) < 0.05


def test_rounds_and_threads_change_nothing(monkeypatch):
    bones = phantoms.stack(20, 96)
    seeds = bones.seeds([3, 9, 10])
    expected = track(bones, seeds, kind="volume", method="pardo2003").contours
    monkeypatch.setattr(frame_source, "HOLD_BYTES", 0)
    for threads, frames_per_round in (1, 3), (3, 1):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(threads))
        monkeypatch.setattr(marching, "FRAMES_PER_ROUND", frames_per_round)
        assert_same_contours(track(bones, seeds, kind="volume", method="pardo2003").contours, expected)


def test_a_snake_that_outruns_its_box_goes_on_in_a_larger_one(cpu):
    fast = [(30 + 7 * i, 40, 14) for i in range(6)]
    frames, seeds = discs(fast), {"disc": {0: circle(*fast[0])}}
    in_runs = track(frames, seeds, kind="volume", method="pardo2003", backend=cpu).contours["disc"]
    cpu.chunk_frames = 1
    one_by_one = track(frames, seeds, kind="volume", method="pardo2003", backend=cpu).contours["disc"]
    for frame, truth in enumerate(fast):
        assert off_circle(in_runs[frame], *truth) < 0.4
        assert polygons.mean_distance(in_runs[frame], one_by_one[frame]) < 0.01


def test_all_fronts_of_all_structures_share_each_launch_and_no_slice_waits_for_the_host(emulated, cpu):
    def tracked(count, backend):
        frames = discs([(22, 30, 9)] * count) + discs([(66, 36, 14)] * count, noise=0)
        seeds = {"small": {1: circle(22, 30, 9)}, "large": {1: circle(66, 36, 14)}}
        fake_cupy.counts.clear()
        return track(frames, seeds, kind="cine", method="pardo2003", backend=backend), fake_cupy.counts.copy()

    emulated.asarray([0])  # the first use runs the test kernel
    with mock.patch.object(emulated, "solve_patches", wraps=emulated.solve_patches) as solve:
        (_, short), (found, long) = tracked(3, emulated), tracked(5, emulated)
    assert [len(call.args[0]) for call in solve.call_args_list] == [4, 4, 4, 4, 2, 2]  # the tracings first
    assert (long["downloads"], long["uploads"]) == (short["downloads"], short["uploads"])
    for name, contours in tracked(5, cpu)[0].contours.items():
        assert (
            max(polygons.mean_distance(ring, found.contours[name][f]) for f, ring in contours.items()) < 0.02
        )


@both
def test_either_path_of_the_filter_bank_can_be_forced(cpu, monkeypatch, method):
    found = {}
    for path in "direct", "fft":
        monkeypatch.setenv("STDSNAKE_FILTER_PATH", path)
        with mock.patch.object(features, "_bank_by_fft", wraps=features._bank_by_fft) as by_fft:
            result = track(
                discs(MOVING), {"disc": {0: circle(*MOVING[0])}}, kind="cine", method=method, backend=cpu
            )
        found[path] = result.contours["disc"][6]
        assert by_fft.called == (path == "fft")
    assert polygons.mean_distance(*found.values()) < 0.02
