import numpy as np
import pytest
from numpy.testing import assert_allclose

from stdsnake_gpu import InputError, phantoms, track
from stdsnake_gpu.geometry import polygons

from .shapes import assert_same_contours, circle, discs, off_circle


@pytest.fixture(scope="module")
def phantom():
    return phantoms.pullback(150, 256, offset_px=(9, -6), seed=5)


@pytest.fixture(scope="module")
def frames(phantom):
    return phantom.frames[:]


def assert_nested(contours):
    for frame, lumen in contours["lumen"].items():
        assert polygons.contains(contours["eem"][frame], polygons.resample(lumen, 200)).all()


def test_both_borders_of_a_beating_artery(backend, phantom, frames):
    result = track(frames, phantom.seeds([4]), kind="ivus", span=range(10), backend=backend)
    assert (result.method, result.backend) == ("polar", backend.name)
    assert phantom.error_px(result.contours, [4]) < 0.4
    assert_allclose(result.catheter, phantom.catheter, atol=1)


@pytest.mark.parametrize("traced", [[75], [0, 149], [0, 75, 149]], ids=str)
def test_a_whole_pullback_through_a_lesion(phantom, frames, traced):
    contours = track(frames, phantom.seeds(traced)).contours
    assert_nested(contours)
    for name, outlines in contours.items():
        assert phantom.error_px({name: outlines}, traced) < 0.6
        true_areas = [polygons.area(points) for points in phantom.truth[name]]
        assert np.mean([polygons.area(points) for points in outlines.values()]) == pytest.approx(
            np.mean(true_areas), rel=0.02
        )


def test_the_catheter_is_found_in_a_crop(phantom, frames):
    seeds = {"eem": {0: phantom.truth["eem"][0] - [40, 0]}}
    found = track(frames[:30, :215, 40:], seeds).catheter
    assert_allclose(found, np.subtract(phantom.catheter, [40, 0, 0]), atol=1)


def test_a_margin_round_the_frames_changes_nothing(phantom, frames):
    seeds = phantom.seeds([0])
    plain = track(frames[:20], seeds).contours
    shifted = {name: {0: outlines[0] + np.array([200, 0])} for name, outlines in seeds.items()}
    padded = track(np.pad(frames[:20], [(0, 0), (0, 90), (200, 0)]), shifted).contours
    assert polygons.mean_distance(padded["eem"][19] - [200, 0], plain["eem"][19]) < 0.05


def test_a_burned_in_tick_is_no_catheter(phantom, frames):
    marked = frames[:30].copy()
    marked[:, 130:134, 160:164] = 255
    assert_allclose(track(marked, phantom.seeds([0])).catheter, phantom.catheter, atol=1)


def test_a_stated_catheter_is_used(phantom, frames):
    result = track(frames[:20], phantom.seeds([0]), catheter=(135, 122, 12))
    assert result.catheter == (135, 122, 12)
    assert phantom.error_px(result.contours, [0]) < 0.5


def test_a_stated_centre_takes_the_radius_that_shows(phantom, frames):
    found = track(frames[:20], phantom.seeds([0]), catheter=(137, 122)).catheter
    assert_allclose(found, (137, 122, phantom.catheter[2]), atol=1)


def test_a_stated_catheter_outside_the_lumen_is_refused(phantom, frames):
    with pytest.raises(InputError, match=r"catheter at \(20, 20\) is not inside every tracing of 'lumen'"):
        track(frames, phantom.seeds([0]), catheter=(20, 20))


@pytest.mark.parametrize("radii", [(14, 26), (28, 14)], ids=["widening", "narrowing"])
def test_a_vessel_that_tapers_far_from_its_one_tracing(radii):
    truth = [(48, 36, radius) for radius in np.linspace(*radii, 80)]
    result = track(discs(truth), {"lumen": {0: circle(*truth[0])}})
    assert result.catheter.radius == 0
    assert max(off_circle(result.contours["lumen"][f], *disc) for f, disc in enumerate(truth)) < 0.5


@pytest.mark.parametrize("method", ["polar", "ribbon"])
def test_the_lumen_stays_inside_the_eem_when_they_are_traced_apart(phantom, frames, method):
    wide = 1.3 * (phantom.truth["lumen"][30] - phantom.catheter[:2]) + phantom.catheter[:2]
    seeds = {"eem": {0: phantom.truth["eem"][0]}, "lumen": {30: wide}}  # the lumen is drawn past the wall
    assert_nested(track(frames[:40], seeds, method=method).contours)


def test_a_structure_beside_the_catheter_is_followed_too():
    branch = [(80, 20 + i, 8) for i in range(12)]
    frames = discs([(36, 36, 20)] * 12) + discs(branch)
    contours = track(frames, {"lumen": {0: circle(36, 36, 20)}, "branch": {0: circle(*branch[0])}}).contours
    assert off_circle(contours["lumen"][11], 36, 36, 20) < 0.3
    assert off_circle(contours["branch"][11], *branch[11]) < 0.3


def test_a_crescent_is_left_to_the_ribbon():
    frames = np.clip(discs([(48, 36, 28)] * 4) - discs([(60, 36, 22)] * 4, noise=0), 0, None)
    outer, inner = circle(48, 36, 28, 200), circle(60, 36, 22, 200)[::-1]
    crescent = np.vstack([outer[~polygons.contains(inner, outer)], inner[polygons.contains(outer, inner)]])
    assert (
        polygons.mean_distance(track(frames, {"plaque": {0: crescent}}).contours["plaque"][3], crescent) < 1
    )


def test_blank_frames_have_no_confidence_and_do_not_mislead_their_neighbours(phantom, frames):
    gapped = frames[:40].copy()
    gapped[20:23] = 0
    result = track(gapped, phantom.seeds([0, 39]))
    assert phantom.error_px({"eem": {frame: result.contours["eem"][frame] for frame in (19, 23)}}) < 1
    assert result.confidence["eem"][21] < 0.1 < 0.5 < result.confidence["eem"][10]


def test_chunks_and_threads_change_nothing(cpu, monkeypatch, phantom, frames):
    seeds = phantom.seeds([0, 30, 60, 149])
    expected = track(frames, seeds, backend=cpu)
    for threads, cpu.chunk_frames in [(1, 1), (3, 37), (2, 500)]:
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(threads))
        found = track(frames, seeds, backend=cpu)
        assert_same_contours(found.contours, expected.contours)
        assert found.confidence == expected.confidence
