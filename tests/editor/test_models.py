"""A pullback opens tracked by a model, and the analyst's tracings correct that."""

import threading

import numpy as np
import pytest

from stdsnake_gpu import learn, load, phantoms
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.methods.polar.reading import read_frames
from stdsnake_gpu.study import Editing, edits

from ..browser import Tab, command, expect, stored
from ..editor_server import served
from ..shapes import circle, discs

FRAMES, SIZE = 60, 160


@pytest.fixture(scope="module")
def phantom():
    return phantoms.pullback(FRAMES, SIZE)


@pytest.fixture
def opened(context, phantom):
    np.save("pullback.npy", phantom.frames[:])
    with served("pullback.npy") as server:
        tab = Tab(context, server.address, SIZE)
        tab.saved()
        yield tab


def moved(before, name):
    contours = stored()["contours"][name]
    return {int(frame) for frame, points in contours.items() if points != before["contours"][name][frame]}


def trace_scaled(tab, phantom, name, frame, scale):
    outline = phantom.truth[name][frame]
    tab.go(frame)
    tab.press("1" if name == "lumen" else "2")
    tab.trace(outline.mean(axis=0) + scale * (outline[::16] - outline.mean(axis=0)))


def configure(tab, kind=None, **fields):
    tab.page.click("header >> text=Settings")
    if kind:
        tab.page.select_option("#settings [name=kind]", kind)
    tab.answer(**fields)


def test_a_correction_shows_while_it_is_saved_and_is_withdrawn_if_that_fails(opened, phantom, monkeypatch):
    def fail_when_told(descriptor):
        told.wait(120)
        raise OSError(28, "No space left on device")

    def on_show():
        opened.settle()
        return opened.page.evaluate(
            "import('./static/store.js').then(({state}) => state.outlines.get('lumen').get(31).points)"
        )

    told, before, numbers = threading.Event(), stored(), opened.text("#numbers")
    opened.page.request.get(opened.page.evaluate("document.baseURI") + "report")  # nothing is left to write
    with monkeypatch.context() as full_disk:
        full_disk.setattr("os.fsync", fail_when_told)
        opened.go(30)
        opened.click((outline := phantom.truth["lumen"][30])[::16] * 0.6 + outline.mean(axis=0) * 0.4)
        opened.press("Enter")
        expect(opened.page.locator("#numbers")).not_to_have_text(numbers, use_inner_text=True)
        previewed = on_show()
        assert previewed != before["contours"]["lumen"]["31"]
        assert (opened.text("#saving"), stored()) == ("Saving…", before)
        told.set()
        expect(opened.page.locator("#saving")).to_have_text("Not saved")
        assert "No space left" in opened.text("#alarm")
        assert (on_show(), opened.text("#numbers")) == (before["contours"]["lumen"]["31"], numbers)
    opened.page.click("#retry")
    opened.saved()
    assert on_show() == previewed == stored()["contours"]["lumen"]["31"]


def test_a_pullback_opens_tracked_and_its_review_ends(opened, phantom):
    result = load("out")
    assert not result.tracings
    assert [len(contours) for contours in result.contours.values()] == [FRAMES, FRAMES]
    assert phantom.error_px(result.contours) < 3
    assert opened.page.locator("#welcome").is_hidden()
    assert opened.page.locator("[data-command=undo]").is_disabled()

    opened.press("k")
    opened.answer(width=0.05, frame_mm=0.2)
    shown = opened.text("#structures .error")
    assert shown.endswith(" mm")
    assert float(shown.split()[1]) == pytest.approx(0.05 * result.expected_error_px["lumen"][0], abs=0.006)
    assert "interval" in opened.text("#numbers li:has-text('Minimum lumen area')")

    opened.do("i", "a")
    assert opened.page.locator("#reviewed").is_visible()
    assert opened.text("#structures .error") == ""
    opened.do("i", "Shift+A")  # the model needs no tracing to be left
    assert not stored()["tracings"]
    assert phantom.error_px(load("out").contours) < 3


def test_a_correction_pins_the_frames_near_it_and_track_adapts_the_model(opened, phantom):
    found, truth = stored(), phantom.truth["eem"]
    trace_scaled(opened, phantom, "eem", 30, 1.1)
    assert {29, 30, 31} <= moved(found, "eem") <= set(range(15, 46))

    opened.do("t")
    areas = [polygons.area(load("out").contours["eem"][f]) / polygons.area(truth[f]) for f in (0, 59)]
    assert areas == pytest.approx([1.21, 1.21], abs=0.08)

    opened.page.mouse.move(0, 0)
    opened.do("Delete")  # its only tracing
    for frame in (0, 30):
        again, first = load("out").contours["eem"][frame], np.array(found["contours"]["eem"][str(frame)])
        assert polygons.mean_distance(again, first) < 0.7


def test_a_reopened_result_is_read_once_and_corrected_as_before(context, phantom, monkeypatch):
    np.save("pullback.npy", phantom.frames[:])
    with served("pullback.npy") as server:
        tab = Tab(context, server.address, SIZE)
        tab.saved()
        trace_scaled(tab, phantom, "eem", 5, 1.1)  # which must not adapt the model when it is opened again
        trace_scaled(tab, phantom, "eem", 40, 0.95)
        expected = load("out").contours["eem"]
        tab.do("Control+z")

    counts, has_read = [], threading.Event()

    def counting(source, *args, **options):
        if source.frame_shape[1] == SIZE:  # and not the tiny phantom that loads the kernels
            counts.append(source.count)
            has_read.set()
        return read_frames(source, *args, **options)

    monkeypatch.setattr("stdsnake_gpu.methods.polar.interpretation.read_frames", counting)
    with served("pullback.npy") as server:
        tab = Tab(context, server.address, SIZE)
        assert has_read.wait(120)  # before any edit
        trace_scaled(tab, phantom, "eem", 40, 0.95)
        found = load("out").contours["eem"]
        assert max(polygons.mean_distance(found[f], expected[f]) for f in range(FRAMES)) < 0.5

        tab.do("Control+z", "Control+Shift+z", "Control+z")
        tab.press("k")
        tab.answer(width=0.05)
        trace_scaled(tab, phantom, "lumen", 20, 0.9)
        assert counts == [FRAMES]

        tab.press("k")
        tab.answer(width=0.05, height=0.055)  # what was read lies in other square pixels
        trace_scaled(tab, phantom, "lumen", 50, 1.0)
        near = {frame: load("out").contours["lumen"][frame] for frame in range(45, 56)}
        assert phantom.error_px({"lumen": near}) < 2
        assert counts == [FRAMES, FRAMES]


def test_what_the_model_finds_can_be_renamed_and_removed_but_keeps_its_role(opened):
    found = stored()["contours"]
    opened.page.click("#structures .icon")
    opened.page.fill("#style [name=name]", "stent")
    opened.page.click("#style .primary")
    expect(opened.page.locator(".complaint")).to_contain_text("another role")
    opened.answer(name="Lumen LAD")

    opened.page.locator("#structures .icon").nth(1).click()
    opened.page.click("#style [value=drop]")
    expect(opened.page.locator("#toast")).to_contain_text("Removed")
    opened.do("t")
    assert list(stored()["contours"]) == ["Lumen LAD"]
    assert "Minimum lumen area" in opened.text("#numbers")
    opened.do("Control+z", "Control+z")
    assert stored()["contours"] == {"Lumen LAD": found["lumen"], "eem": found["eem"]}


def test_another_kind_or_catheter_is_tracked_at_once(opened, phantom):
    found = load("out").catheter
    configure(opened, x=round(found.x) + 1, y=round(found.y))
    assert load("out").catheter[:2] == (round(found.x) + 1, round(found.y))

    configure(opened, "volume")
    assert not stored()["contours"]
    assert opened.page.locator("#results").is_hidden()
    opened.page.click("#kinds >> text=IVUS")
    opened.saved()
    assert phantom.error_px(load("out").contours) < 3


def test_an_oct_pullback_opens_with_its_lumen_alone(context):
    phantom = phantoms.random_pullback(12, 256, kind="oct")
    np.save("oct.npy", phantom.frames[:])
    with served("oct.npy") as server:
        tab = Tab(context, server.address, 256)
        tab.saved()
        assert "OCT pullback" in tab.text("#subject")
        assert tab.page.locator("#structures .name").all_inner_texts() == ["Lumen"]
        assert phantom.error_px(load("out").contours) < 4


def test_frames_that_the_model_does_not_know_give_no_numbers_until_one_is_traced(context):
    np.save("long.npy", discs([(32, 32, 14)] * 101, shape=(64, 64), noise=6).astype(np.uint8))
    with served("long.npy") as server:
        tab = Tab(context, server.address, 64)
        expect(tab.page.locator("#notice")).to_contain_text("does not recognise these frames")
        assert tab.page.locator("#results").is_hidden()
        assert tab.page.locator("#welcome").is_visible()
        tab.trace(circle(32, 32, 14, 6))
        tab.do("t")
        assert list(stored()["contours"]) == ["lumen"]
        expect(tab.page.locator("#notice")).to_be_hidden()


def test_accepted_contours_make_a_model_that_the_editor_opens_with(context, phantom):
    np.save("pullback.npy", phantom.frames[:])
    with served("pullback.npy") as server:
        tab = Tab(context, server.address, SIZE)
        tab.saved()
        tab.do("a")
    accepted, model = stored()["tracings"], learn(["out"], kind="ivus")
    model.save("lab.npz")
    with command("out", "--model", "lab.npz") as (_, address):
        tab = Tab(context, address, SIZE)
        tab.saved()
        assert stored()["settings"]["model"]["hash"] == model.hash
        assert stored()["tracings"] == accepted
        tab.do("Control+z")
        assert stored()["settings"]["model"]["built_in"]


def test_a_single_frame_keeps_its_borders_when_its_tracing_is_removed(phantom, tmp_path):
    np.save(tmp_path / "still.npy", phantom.frames[:1])
    editing = Editing(tmp_path / "still.npy", tmp_path / "out")
    outline = (phantom.truth["lumen"][0] + 4).tolist()
    for edit in (
        edits.Configure(kind="ivus"),
        edits.Track(),
        edits.Trace(structure="lumen", frame=0, points=outline),
        edits.Erase(structure="lumen", frame=0),
    ):
        editing.apply(edit)
    result = load(tmp_path / "out")
    assert (result.structures, result.tracings) == (["lumen", "eem"], {})
    assert phantom.error_px({"lumen": result.contours["lumen"]}) < 2


def test_a_traced_border_that_takes_another_role_is_left_to_its_tracings(phantom, tmp_path):
    np.save(tmp_path / "pullback.npy", phantom.frames[:20])
    editing = Editing(tmp_path / "pullback.npy", tmp_path / "out")
    for edit in (
        edits.Track(),
        edits.Trace(structure="lumen", frame=9, points=phantom.truth["lumen"][9].tolist()),
        edits.Style(structure="lumen", name="stent", colour="#abcdef"),
        edits.Track(),
    ):
        editing.apply(edit)
    result = load(tmp_path / "out")
    assert (result.modelled, sorted(result.contours)) == (["eem"], ["eem", "stent"])
    assert len(result.contours["stent"]) == 20
