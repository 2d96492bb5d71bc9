import numpy as np
import pytest

from stdsnake_gpu import phantoms, track
from stdsnake_gpu.engine import frame_source, marching
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.methods import ribbon

from .shapes import assert_same_contours, circle, discs, off_circle

MOVING = [(30 + 2.5 * i, 40 - i, 12 + 0.7 * i) for i in range(9)]


@pytest.mark.parametrize("traced", [[4], [0, 5, 6]], ids=["both ways from one", "between several"])
def test_a_moving_disc_is_followed(backend, traced):
    result = track(
        discs(MOVING), {"disc": {k: circle(*MOVING[k]) for k in traced}}, kind="volume", backend=backend
    )
    assert (result.method, result.backend) == ("ribbon", backend.name)
    assert max(off_circle(result.contours["disc"][f], *truth) for f, truth in enumerate(MOVING)) < 0.3


@pytest.mark.parametrize(
    ("make", "kind", "traced"),
    [(phantoms.stack, "volume", 0), (phantoms.cine, "cine", 15)],
    ids=["bone", "ventricle"],
)
def test_the_learnt_border_is_found_and_not_its_neighbours(make, kind, traced):
    phantom = make(seed=3)
    assert phantom.error_px(track(phantom, phantom.seeds([traced]), kind=kind).contours, [traced]) < 0.3


def test_a_large_structure_is_followed_in_longer_steps():
    truth = [(300 + 20 * i, 280, 150 + 8 * i) for i in range(6)]  # it moves 28 px a frame on one side
    result = track(discs(truth, (560, 640)), {"disc": {0: circle(*truth[0], 200)}}, kind="volume")
    assert off_circle(result.contours["disc"][5], *truth[5]) < 1


@pytest.mark.parametrize(("move", "shrink"), [(12, 0), (0, 10), (3, 6)])
def test_a_small_structure_is_followed_through_thick_slices(backend, move, shrink):
    truth = [(32 + move * i, 36, 26 - shrink * i) for i in range(3)]
    result = track(discs(truth), {"disc": {0: circle(*truth[0])}}, kind="volume", backend=backend)
    assert max(off_circle(result.contours["disc"][f], *disc) for f, disc in enumerate(truth)) < 0.4
    assert result.flags["disc"] == {}


def test_a_cine_whose_ends_look_alike_but_lie_apart_is_no_loop():
    truth = [(30 + 3 * i, 36, 16) for i in range(12)]
    rings = discs([(x, y, r + 3) for x, y, r in truth], noise=30) - discs(truth, noise=0)
    contours = track(rings, {"ring": {3: circle(*truth[3])}}, kind="cine").contours["ring"]
    assert max(off_circle(contours[f], *disc) for f, disc in enumerate(truth)) < 0.5


@pytest.mark.parametrize("kind", ["volume", "cine", "ivus"])
def test_a_uniform_tube_neither_shrinks_nor_swells(kind):
    result = track(discs([(48, 36, 20)] * 300), {"tube": {0: circle(48, 36, 20)}}, kind=kind)
    assert polygons.area(result.contours["tube"][299]) == pytest.approx(np.pi * 400, rel=0.015)


def test_the_contour_moves_between_tracings_that_do_not_overlap():
    seeds = {"disc": {0: circle(20, 36, 10), 10: circle(70, 36, 10)}}
    contours = track(np.zeros((11, 72, 96)), seeds, kind="volume").contours["disc"]
    assert max(off_circle(contours[f], 20 + 5 * f, 36, 10) for f in range(11)) < 0.3


def test_structures_are_tracked_apart_from_their_own_frames():
    left, right = [(24, 30 + i, 12) for i in range(8)], [(70, 40 - i, 9 + i / 2) for i in range(8)]
    seeds = {"bright": {0: circle(*left[0])}, "dark": {7: circle(*right[7])}}
    contours = track(discs(left) - 0.5 * discs(right), seeds, kind="cine").contours
    assert off_circle(contours["bright"][7], *left[7]) < 0.3
    assert off_circle(contours["dark"][0], *right[0]) < 0.3


def test_a_blank_frame_has_no_confidence():
    frames = discs([(48, 36, 20)] * 5)
    frames[4] = 60
    confidence = track(frames, {"disc": {0: circle(48, 36, 20)}}, kind="volume").confidence["disc"]
    assert confidence[0] == 1
    assert confidence[4] < 0.1 < 0.7 < confidence[2]


def test_batching_and_threads_change_nothing(monkeypatch):
    phantom = phantoms.stack(70, 96)
    seeds = phantom.seeds([3, 20, 22, 30])
    expected = track(phantom, seeds, kind="volume").contours
    for threads, frames_per_round, at_once in [(1, 32, 64), (3, 5, 64), (5, 1, 3)]:
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(threads))
        monkeypatch.setattr(marching, "FRAMES_PER_ROUND", frames_per_round)
        monkeypatch.setattr(ribbon, "FRONTS_AT_ONCE", at_once)
        assert_same_contours(track(phantom, seeds, kind="volume").contours, expected)
        monkeypatch.setattr(frame_source, "HOLD_BYTES", 0)


def test_the_cpus_compiled_steps_match_the_primitives_called_one_by_one(cpu, monkeypatch):
    phantom = phantoms.stack(40, 96)
    expected = track(phantom, phantom.seeds([3, 9]), kind="volume", backend=cpu).contours
    monkeypatch.setattr(cpu, "fuses_steps", False)
    assert_same_contours(track(phantom, phantom.seeds([3, 9]), kind="volume", backend=cpu).contours, expected)


def hollow(circles):
    """Walls 4 px thick, whose inside has the grey of their surroundings."""
    return discs(circles) - discs([(x, y, radius - 4) for x, y, radius in circles], noise=0)


@pytest.mark.parametrize("kind", ["volume", "cine"])
def test_a_hollow_structure_is_followed_when_it_jumps_further_than_its_radius(backend, kind):
    truth = [(16, 20, 12), (17, 20, 12), (37, 28, 12), (56, 45, 11), (78, 45, 11)]
    contours = track(hollow(truth), {"wall": {0: circle(*truth[0])}}, kind=kind, backend=backend).contours[
        "wall"
    ]
    assert max(off_circle(contours[f], *wall) for f, wall in enumerate(truth)) < 0.4


def test_a_structure_that_ends_does_not_jump_to_its_neighbour():
    frames = hollow([(30, 36, 12)] * 4 + [(30, 36, -1)] * 4) + hollow([(58, 36, 12)] * 8)
    assert list(track(frames, {"wall": {0: circle(30, 36, 12)}}, kind="volume").contours["wall"]) == [
        0,
        1,
        2,
        3,
    ]
