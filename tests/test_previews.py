"""A correction of a pullback is shown while it is saved, and is worked out from what it changes alone."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from stdsnake_gpu import phantoms

from .editor_server import serving
from .test_editor_server import Client

pytest.importorskip("pydantic")
from stdsnake_gpu.editor.tabs import Order, Tabs
from stdsnake_gpu.geometry.arcs import Arc
from stdsnake_gpu.io.json_files import read_result, result_bytes
from stdsnake_gpu.measure import measure
from stdsnake_gpu.results import Exclusion
from stdsnake_gpu.results.decisions import Dissection
from stdsnake_gpu.store.audit_log import altered_files, entries_of, read_log
from stdsnake_gpu.store.saving import derived_files, write_result
from stdsnake_gpu.study import ConflictError, Editing, edits

FRAMES, SIZE = 140, 128  # more than two blocks of `contours.json`
INPUT, OUT, RESULT = Path("pullback.npy"), Path("out"), Path("out/contours.json")


@pytest.fixture(scope="module")
def frames():
    return phantoms.pullback(FRAMES, SIZE).frames[:]


@pytest.fixture
def editing(frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save(INPUT, frames)
    opened = Editing(INPUT, OUT)
    opened.apply(opened.first_tracking())
    assert opened.now.record.modelled
    return opened


def scaled(editing, frame, name="lumen", scale=0.9):
    ring = editing.now.record.contours[name][frame]
    points = ring.mean(axis=0) + scale * (ring - ring.mean(axis=0))
    return edits.Trace(structure=name, frame=frame, points=points.round(2).tolist())


def order_for(editing, edit):
    return Order(id="one", tab="a", seen=editing.now.number, edit=edit)


def test_a_preview_saves_nothing_and_is_what_the_edit_gives_without_one(editing):
    edit, before, file = scaled(editing, 70), editing.now, RESULT.read_bytes()
    previewed = editing.preview(edit).record
    assert (editing.now, RESULT.read_bytes()) == (before, file)
    editing.apply(edit)
    assert RESULT.read_bytes() == result_bytes(previewed) != file
    entry = entries_of(OUT)[-1]
    assert entry["action"] == "trace"
    assert {"tracing", "tracked contours"} == {change["what"] for change in entry["changes"]}

    editing.undo()
    assert RESULT.read_bytes() == file
    editing.apply(edit)
    assert RESULT.read_bytes() == result_bytes(replace(previewed, tracings=editing.now.record.tracings))


def test_what_may_take_long_has_no_preview(editing):
    assert editing.preview(edits.Track()) is None
    assert editing.preview(scaled(editing, 70).model_copy(update={"structure": "thrombus"})) is None
    reopened = Editing(INPUT, OUT)
    assert reopened.preview(scaled(editing, 70)) is None  # the model has yet to read the frames
    reopened.learnt_for(reopened.now.record)
    assert reopened.preview(scaled(editing, 70))


def test_a_preview_that_an_edit_overtakes_is_not_saved_over_it(editing):
    editing.preview(edit := scaled(editing, 70))
    editing.apply(scaled(editing, 20))
    editing.apply(edit)
    assert list(read_result(RESULT).tracings["lumen"]) == [20, 70]


def test_a_preview_is_not_saved_over_another_programs_change(editing):
    tabs, order = Tabs(editing), order_for(editing, scaled(editing, 70))
    assert tabs.preview(order, editing.now.number)
    Editing(INPUT, OUT).apply(edits.Accept(first=3, last=3))
    tabs.save_previewed(order)
    with pytest.raises(ConflictError, match="Another program"):
        tabs.carry_out(order)
    assert list(read_result(RESULT).tracings["lumen"]) == [3]


def test_only_the_tracing_of_a_preview_is_saved_if_the_images_have_changed(editing):
    tabs, order, before = Tabs(editing), order_for(editing, scaled(editing, 70)), read_result(RESULT)
    assert tabs.preview(order, editing.now.number)
    with INPUT.open("ab") as file:
        file.write(b"more")
    assert "images have changed" in tabs.carry_out(order).remark
    after = read_result(RESULT)
    assert after.origin("lumen", 70) == "traced"
    assert np.array_equal(after.contours["lumen"][71], before.contours["lumen"][71])


def test_the_server_saves_a_preview_unasked_and_only_once(editing):
    since, order = editing.now.number, order_for(editing, scaled(editing, 70)).model_dump_json()
    with serving(editing) as server:
        first = Client(server).call(f"edits?since={since}&preview=true", "POST", order)
    assert (first.status, read_result(RESULT).origin("lumen", 70)) == (202, "traced")
    assert json.loads(first.body)["preview"]["outlines"]["lumen"]["70"]["origin"] == "traced"
    with serving(editing) as server:
        again = Client(server).call(f"edits?since={since}&preview=true", "POST", order)
    assert (again.status, editing.now.number) == (200, since + 1)


@pytest.mark.parametrize("seed", range(2))
def test_random_edits_give_the_files_that_starting_afresh_gives(editing, seed):
    random = np.random.default_rng(seed)

    def arcs():
        return [Arc(int(random.integers(360)), 200, (30.0, 34.0), (40.0,))][: random.integers(2)]

    found = {key: {f: arcs() for f in range(FRAMES)} for key in ("calcium", "lipid", "outer wall")}
    write_result(OUT, replace(editing.now.record, arcs=editing.now.record.arcs | found), INPUT)
    editing.refresh()
    editing.learnt_for(editing.now.record)

    def correct(frame):
        edit = scaled(editing, frame, *[("lumen", 0.9), ("eem", 1.05)][random.integers(2)])
        assert editing.preview(edit).measured
        editing.apply(edit)

    def exclude(frame):
        editing.apply(
            edits.Note(mark=Exclusion(structure="lumen", first=frame, last=frame + 9, reason="blur"))
        )

    def calibrate(frame):
        editing.apply(edits.Calibrate(pixel_mm=(0.07 + frame / 1e4,) * 2))

    def dissect(frame):
        tear = Dissection(first=frame, last=frame + 9, depth="media", arc=Arc(10, 50, (30.0,)))
        editing.apply(edits.Note(mark=tear))

    def accept(frame):
        editing.apply(edits.Accept(first=frame, last=frame + 5))

    acts = [*[correct] * 4, exclude, calibrate, dissect, accept, lambda frame: editing.undo()]
    for act in [correct, *random.permutation(acts)]:
        act(int(random.integers(FRAMES - 10)))
        result = editing.now.record
        assert RESULT.read_bytes() == result_bytes(result)
        kept, afresh = editing.now.measured, measure(result)
        assert derived_files(result, kept) == derived_files(result, afresh)
        np.testing.assert_equal(kept.per_frame.sectors, afresh.per_frame.sectors)
        assert not altered_files(OUT, entries_of(OUT)[-1]["files"])
    assert {line.seal for line in read_log(OUT)} == {"intact"}


def test_a_frame_is_as_doubtful_once_it_is_stored(editing):
    result = editing.now.record
    near = {frame: 0.298 + frame * 2.1e-5 for frame in range(FRAMES)}
    write_result(OUT, result := replace(result, confidence=result.confidence | {"lumen": near}), INPUT)
    assert measure(read_result(RESULT)).per_frame.doubts == measure(result).per_frame.doubts
