import numpy as np
import pytest

from stdsnake_gpu import Calibration, InputError, Sequence, correct, phantoms, snap, track
from stdsnake_gpu.geometry import polygons

from .shapes import circle, discs, off_circle

TRUTH = [(40 + frame / 2, 36, 14 + frame / 3) for frame in range(20)]
FRAMES = discs(TRUTH)


@pytest.fixture(scope="module")
def artery():
    phantom = phantoms.pullback(60, 192)
    frames = phantom.frames[:]
    return phantom, frames, track(frames, phantom.seeds([0, 20, 40, 59]))


def moved(before, after, name):
    old, new = before.contours[name], after.contours[name]
    return [frame for frame in sorted(old | new) if old.get(frame) is not new.get(frame)]


def tube(*frames, **options):
    return track(FRAMES, {"tube": {f: circle(*TRUTH[f]) for f in frames}}, **{"kind": "volume"} | options)


@pytest.mark.parametrize("name", ["lumen", "eem"])
def test_a_new_tracing_moves_only_the_span_between_its_neighbours(artery, name):
    phantom, frames, before = artery
    after = correct(before, frames, name, 31, phantom.truth[name][31])
    assert moved(before, after, name) == list(range(21, 40))
    assert set(moved(before, after, "lumen") + moved(before, after, "eem")) == set(range(21, 40))
    assert np.array_equal(after.contours[name][31], phantom.truth[name][31])
    assert (after.confidence[name][31], after.confidence[name][45]) == (1, before.confidence[name][45])
    assert phantom.error_px(after.contours) < 0.5
    assert list(after.tracings[name]) == [0, 20, 31, 40, 59]
    assert list(before.tracings[name]) == [0, 20, 40, 59]


@pytest.mark.parametrize(("name", "scale"), [("lumen", 1.5), ("eem", 0.6)])
def test_the_lumen_stays_inside_the_eem_after_a_drastic_correction(artery, name, scale):
    phantom, frames, before = artery
    points = (phantom.truth[name][10] - 95.5) * scale + 95.5
    contours = correct(before, frames, name, 10, points).contours
    assert np.array_equal(contours[name][10], points)
    assert all(polygons.encloses(contours["eem"][f], contours["lumen"][f]) for f in range(60))


@pytest.mark.parametrize("method", ["polar", "ribbon", "pardo2003", "rueckert1995", "kass1988"])
def test_removing_a_wrong_tracing_heals_its_span(method):
    seeds = {"tube": {f: circle(*TRUTH[f]) for f in (2, 6, 14)} | {10: circle(45, 36, 9)}}
    before = track(FRAMES, seeds, kind="volume", method=method)
    after = correct(before, FRAMES, "tube", 10, None)
    assert moved(before, after, "tube") == list(range(7, 14))
    assert off_circle(after.contours["tube"][10], *TRUTH[10]) < 1
    assert 10 not in after.flags["tube"] | after.tracings["tube"]


def test_a_side_branch_and_a_lumen_narrower_than_the_catheter_can_be_corrected(artery):
    phantom, frames, result = artery
    for frame, points in [(5, circle(160, 30, 9)), (9, circle(160, 31, 9)), (5, None)]:
        result = correct(result, frames, "branch", frame, points)
    assert polygons.contains(result.contours["branch"][8], np.array([[160, 31]]))[0]
    narrow = circle(*result.catheter.centre, 0.8 * result.catheter.radius)
    result = correct(result, frames, "lumen", 30, narrow)
    assert phantom.error_px({"lumen": {38: result.contours["lumen"][38]}}) < 1


def test_a_guessed_centre_gives_way_to_later_corrections():
    truth = [(30 + frame, 36, 14) for frame in range(20)]
    frames = discs(truth)
    result = track(frames, {"lumen": {f: circle(*truth[f]) for f in (0, 8)}})
    for frame, points in [(19, circle(*truth[19])), (13, circle(*truth[13])), (13, None)]:
        result = correct(result, frames, "lumen", frame, points)
    assert max(off_circle(result.contours["lumen"][f], *truth[f]) for f in range(20)) < 1


def test_replacing_the_last_tracing_tracks_to_the_end(backend):
    before = tube(13, 16, span=range(12, 19), backend=backend)
    after = correct(before, FRAMES, "tube", 16, circle(*TRUTH[16], 50), backend=backend)
    assert moved(before, after, "tube") == [14, 15, 16, 17, 18]


def test_stated_ends_hold_and_a_new_structure_is_tracked_throughout():
    before = tube(3, ends={"tube": (None, 12)})
    assert max(correct(before, FRAMES, "tube", 8, circle(*TRUTH[8])).contours["tube"]) == 12
    after = correct(before, FRAMES, "twin", 8, circle(*TRUTH[8]))
    assert (len(after.contours["twin"]), moved(before, after, "tube")) == (20, [])


@pytest.mark.parametrize(
    ("name", "frame", "points", "cause"),
    [
        ("tube", 5, None, "no tracing on frame 5"),
        ("tube", 3, None, "only tracing"),
        ("tube", 20, circle(40, 36, 9), "not among the tracked frames"),
        ("tube", 5, circle(40, 36, 90), "outside the image"),
        ("Tube", 5, circle(40, 36, 9), "differ only in spelling"),
    ],
)
def test_a_bad_correction_is_refused(name, frame, points, cause):
    with pytest.raises(InputError, match=cause):
        correct(tube(3), FRAMES, name, frame, points)


def test_other_frames_are_refused():
    with pytest.raises(InputError, match="frames"):
        correct(tube(3), FRAMES[:, :60], "tube", 5, circle(40, 36, 9))


@pytest.mark.parametrize("seeds", [{}, {"tube": {0: circle(*TRUTH[0])}}], ids=["alone", "taught"])
def test_a_rough_outline_snaps_to_the_border(backend, seeds):
    rough = circle(TRUTH[9][0] + 2, 34.5, TRUTH[9][2], 9)
    assert off_circle(rough, *TRUTH[9]) > 1.5
    assert off_circle(snap(FRAMES, seeds, "tube", 9, rough, backend=backend), *TRUTH[9]) < (
        0.3 if seeds else 1
    )


@pytest.mark.parametrize("kind", ["ivus", "volume"])
@pytest.mark.parametrize("axis", [0, 1], ids=["wide pixels", "tall pixels"])
def test_unequal_pixels_are_tracked_as_the_anatomy_is(kind, axis):
    sizes = np.where(np.arange(2) == axis, 3, 1)
    frames = FRAMES.reshape(20, 72 // sizes[1], sizes[1], 96 // sizes[0], sizes[0]).mean(axis=(2, 4))
    sequence = Sequence(frames, Calibration(pixel_mm=tuple(0.1 * sizes)))
    seeds = {"tube": {0: (circle(*TRUTH[0]) + 0.5) / sizes - 0.5}}
    contours = track(sequence, seeds, kind=kind).contours["tube"]
    assert np.array_equal(contours[0], seeds["tube"][0])
    points = (contours[19] + 0.5) * sizes - 0.5
    assert off_circle(points, *TRUTH[19]) < 0.5
    spacings = np.hypot(*np.diff(points, axis=0).T)
    assert spacings.max() < (1.1 if kind == "volume" else 3) * spacings.min()  # rays start off centre
