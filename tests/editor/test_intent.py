"""The editor changes only what the analyst meant."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stdsnake_gpu.geometry import polygons

from ..browser import expect, stored
from ..shapes import circle
from .scene import DISC, KNOTS, SLICES, tracing

RIGHT = np.array([1, 0])


def knots_on_show(tab):
    return np.array(tab.page.evaluate("async () => (await import('./static/tracing.js')).knotsHere()"))


def test_setting_the_window_from_a_border_leaves_it_alone(tracked):
    tracked.do("a", "ArrowLeft")
    for frame in (2, 6):  # accepted, then traced
        tracked.go(frame)
        before, width = stored(), tracked.page.input_value("#window-width")
        knot = knots_on_show(tracked)[1]
        tracked.drag([knot, knot + 10 * RIGHT], button="right")
        tracked.saved()
        assert tracked.page.input_value("#window-width") != width
        assert stored() == before


def test_no_click_removes_a_point_of_a_contour_that_nobody_drew(tracked):
    before, knot = stored(), knots_on_show(tracked)[1]
    tracked.click([knot], button="right")
    tracked.page.keyboard.down("Alt")
    tracked.click([knot])
    tracked.press("a")  # Alt+A belongs to the browser
    tracked.page.keyboard.up("Alt")
    tracked.do("Delete")
    assert stored() == before


def test_esc_calls_off_a_drag_and_discards_an_outline_before_it_cancels_tracking(tracked, gate):
    before = stored()
    tracked.page.mouse.move(*tracked.on_screen(KNOTS[0]))
    tracked.page.mouse.down()
    tracked.page.mouse.move(*tracked.on_screen(KNOTS[0] + 8))
    tracked.press("Escape")
    tracked.page.mouse.up()
    tracked.saved()
    assert stored() == before

    gate.clear()
    tracked.press("t")
    tracked.tracks()
    tracked.click(KNOTS[:2])
    tracked.press("Escape")
    assert "Keep clicking" not in tracked.text("#hint")
    gate.set()
    tracked.saved()
    assert tracked.page.locator("#toast").is_hidden()


@pytest.mark.parametrize("tool", ["points", "redraw"])
def test_an_outline_begun_beside_the_eem_is_still_the_lumen(pullback, tool):
    eem, centre = tracing(name="eem"), np.add(DISC[:2], (3, 0))
    if tool == "points":
        pullback.trace(circle(*centre, 26, 6))  # starts one pixel inside the EEM
    else:
        pullback.press("r")
        pullback.drag(circle(*centre, 26, 24)[[*range(24), 0, 1]])
        pullback.saved()
    assert tracing(name="eem") == eem
    assert polygons.area(np.array(tracing(name="lumen")["points"])) == pytest.approx(np.pi * 26**2, rel=0.06)


@pytest.mark.parametrize(
    ("target", "keys"),
    [(KNOTS[3] - (6, 0), ["Control+z"]), ((120, 66), []), ((120, 66), ["Control+z"])],
    ids=["undone", "crossing", "crossing and undone"],
)
def test_a_drag_keeps_its_tracking_whatever_becomes_of_the_next(tracked, gate, target, keys):
    tracked.go(6)
    first = [KNOTS[0], KNOTS[0] + (5, 0)]
    untouched = stored()["contours"]
    tracked.drag(first)
    tracked.saved()
    alone = stored()["contours"]
    assert alone["region"]["5"] != untouched["region"]["5"]
    tracked.do("Control+z")

    gate.clear()
    tracked.drag(first)
    tracked.tracks()
    tracked.drag([KNOTS[3], target])
    tracked.press(*keys)
    gate.set()
    tracked.saved()
    assert stored()["contours"] == alone


def test_a_span_whose_tracking_was_cancelled_stays_marked_until_it_is_tracked(tracked, gate):
    gate.clear()
    tracked.click(KNOTS)
    tracked.press("Enter")
    tracked.tracks()
    tracked.do("Escape")
    assert list(stored()["flags"]["region"]) == ["0", "1", "3", "4", "5"]
    tracked.go(4)
    assert "not tracked since" in tracked.text("#structures .status")
    gate.set()
    tracked.do("t")
    assert tracked.text("#structures .status") == "tracked"


def test_a_lumen_cannot_be_dragged_far_through_its_eem(pullback):
    before, knot = stored(), circle(*DISC[:2], 18, 6)[0]
    pullback.drag([knot, knot + 25 * RIGHT])
    pullback.saved()
    assert "outside" in pullback.text("#toast")
    assert stored() == before

    pullback.drag([knot, knot + 12 * RIGHT])  # the two may touch
    pullback.saved()
    assert_allclose(tracing(name="lumen")["knots"][0], KNOTS[0], atol=0.3)
    assert pullback.page.locator("#toast").is_hidden()


def test_a_renamed_lumen_keeps_its_clinical_numbers(pullback):
    pullback.do("t")
    numbers = pullback.page.locator("#numbers .value").all_inner_texts()
    pullback.page.click("#structures .icon")
    pullback.answer(name="Lumen LAD")
    assert pullback.page.locator("#structures .name").all_inner_texts() == ["Lumen LAD", "EEM"]
    assert pullback.page.locator("#numbers .value").all_inner_texts() == numbers
    assert "Minimum lumen area" in pullback.text("#numbers")

    before, knot = stored(), circle(*DISC[:2], 18, 6)[0]
    pullback.drag([knot, knot + 25 * RIGHT])
    pullback.saved()
    assert stored() == before


def test_the_only_tracing_of_a_tracked_structure_is_not_removed(tracked):
    tracked.go(6)
    before = stored()
    tracked.page.mouse.move(0, 0)  # over a point, the key would remove that
    tracked.do("Delete")
    assert "only tracing" in tracked.text("#toast")
    assert "slice 6" in tracked.text("#toast")
    assert stored() == before


def test_slices_come_back_when_ends_on_one_slice_are_removed(tracked):
    tracked.press("e")
    tracked.answer(first=6, last=6)
    assert list(stored()["contours"]["region"]) == ["6"]
    tracked.page.click("#marks .icon")
    tracked.saved()
    assert len(stored()["contours"]["region"]) == SLICES


def test_undo_with_an_outline_open_elsewhere_takes_back_its_point(tracked):
    before = stored()
    tracked.click(KNOTS)
    tracked.go(9)
    tracked.do("Control+z", "Control+z", "Control+Shift+z")
    tracked.shows(2)
    assert stored() == before
    tracked.do("Enter")
    assert_allclose(tracing(2)["knots"], KNOTS[:5], atol=0.3)


def test_a_slow_undo_does_not_pull_the_user_from_where_they_have_gone(tracked):
    tracked.trace(KNOTS)
    held = []
    tracked.page.route("**/edits?*", lambda route: held.append(route), times=1)
    tracked.press("Control+z")
    tracked.go(9)
    held[0].continue_()
    tracked.saved()
    tracked.do("a")
    assert tracing(9)["origin"] == "accepted"


def test_hidden_borders_are_neither_accepted_nor_changed(tracked):
    before = stored()
    tracked.do("h", "a", "s", "i", "a")
    assert "hidden" in tracked.text("#toast")
    assert stored() == before


def test_a_stray_point_on_another_slice_is_not_offered_for_closing(tab):
    tab.click(KNOTS[:1])
    tab.go(2)
    assert tab.page.locator("#hint kbd").all_inner_texts() == ["Esc"]


def test_the_next_doubt_brings_its_border(pullback, gate):
    pullback.do("t")
    pullback.press("2")
    gate.clear()
    pullback.drag([KNOTS[0], KNOTS[0] + (3, 0)])
    pullback.tracks()
    pullback.do("Escape")  # which leaves the EEM in doubt
    pullback.press("1", "Home")
    visited = set()
    for _ in range(int(pullback.text("#doubts"))):
        pullback.press("d")
        pullback.settle()
        pullback.shows(pullback.page.input_value("#frame-number"))
        visited.add(pullback.text("#structures [aria-pressed=true] .name"))
        assert pullback.page.locator("#structures [aria-pressed=true] .status.warning").count() == 1
    assert "EEM" in visited


def test_excluding_every_border_is_one_step_and_a_double_click_removes_one_mark(pullback):
    pullback.press("x")
    pullback.page.select_option("#exclusion [name=structure]", label="All")
    pullback.answer(cause="calcium")
    assert len(stored()["decisions"]["exclusions"]) == 2
    pullback.do("Control+z")
    assert stored()["decisions"]["exclusions"] == []

    pullback.do("Control+Shift+z")
    pullback.page.click("#marks .icon")
    pullback.saved()
    pullback.page.locator("#marks .icon").dispatch_event("click", {"detail": 2})
    pullback.saved()
    assert len(stored()["decisions"]["exclusions"]) == 1


def test_what_is_drawn_while_a_renaming_waits_follows_the_new_name(tracked, gate):
    gate.clear()
    tracked.press("t")
    tracked.page.click("#structures .icon")
    tracked.fill_in(name="liver")
    tracked.click(KNOTS)
    tracked.press("Enter")
    gate.set()
    tracked.saved()
    assert {name: list(frames) for name, frames in stored()["tracings"].items()} == {"liver": ["2", "6"]}


def test_an_export_waits_for_the_edits_before_it(tracked, gate):
    gate.clear()
    tracked.press("t", "k")
    tracked.fill_in(width=0.5)
    with tracked.page.context.expect_page() as report:
        tracked.page.click("header >> text=Report")
    tracked.page.click("header >> text=Export")
    tracked.page.click("#formats >> text=STL")
    expect(tracked.page.locator("#exported")).to_contain_text("Waiting")
    gate.set()
    expect(tracked.page.locator("#exported")).to_contain_text("Wrote")
    assert json.loads(Path("out/edits.jsonl").read_text().splitlines()[-1])["action"] == "calibrate"
    assert (
        Path("out/export/stl/region.stl").stat().st_mtime_ns >= Path("out/contours.json").stat().st_mtime_ns
    )
    expect(report.value.locator("body")).to_contain_text("mm²")
    with report.value.expect_download() as picture:
        report.value.click("[data-save=chart]")
    assert Path(picture.value.path()).read_bytes().startswith(b"\x89PNG")

    tracked.page.click("#formats >> text=Tables")
    expect(tracked.page.locator("#exported")).to_contain_text("frames.csv")
    first = next(csv.DictReader(Path("out/frames.csv").read_text().splitlines()))
    assert float(first["region_area_mm2"]) == pytest.approx(np.pi * (0.5 * DISC[2]) ** 2, rel=0.05)


def test_an_export_says_what_cannot_work(tracked):
    page = tracked.page
    page.click("header >> text=Export")
    expect(page.locator("#obstacles")).to_contain_text("DICOM SEG")
    assert "DICOM" not in tracked.text("#formats")
    page.click("#formats >> text=Tables")
    page.route(
        "**/exports/tables",
        lambda route: route.abort() if route.request.method == "GET" else route.continue_(),
    )
    page.click("text=Download a copy")
    expect(page.locator("#exported")).to_contain_text("The download failed")
    page.click("#export >> text=Close")

    page.route("**/edits?*", lambda route: route.abort())
    tracked.press("k")
    tracked.fill_in(width=0.5)
    expect(page.locator("#saving")).to_have_text("Not saved")
    page.click("header >> text=Export")
    page.click("#formats >> text=STL")
    expect(page.locator("#exported")).to_contain_text("Nothing was written")
    assert not Path("out/export").exists()
