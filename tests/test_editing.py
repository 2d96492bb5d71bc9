"""Edits to a stored result: what each changes, and that nothing is lost."""

import csv
import json
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from stdsnake_gpu import InputError

from .shapes import circle, off_circle
from .study_files import TRUTH, write_frames, write_seeds

pytest.importorskip("jinja2")
pytest.importorskip("orjson")
pytest.importorskip("pydantic")
from stdsnake_gpu.io.json_files import read_result, result_bytes
from stdsnake_gpu.measure import measure
from stdsnake_gpu.methods.runner import Runner
from stdsnake_gpu.results import Exclusion, Landmark
from stdsnake_gpu.store import commits
from stdsnake_gpu.store.saving import derived_files
from stdsnake_gpu.study import ConflictError, Editing, Options, Study, edits

OUT, RESULT = Path("out"), Path("out/contours.json")


@pytest.fixture
def editing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_frames(Path("Jane Doe"))
    return Editing(Path("Jane Doe"), OUT, reader="A. Reader")


@pytest.fixture
def tracked(editing):
    for edit in (trace(0), trace(4), trace(7), edits.Track()):
        editing.apply(edit)
    return editing


def trace(frame, name="disc", grow=0):
    x, y, radius = TRUTH[frame]
    return edits.Trace(structure=name, frame=frame, points=circle(x, y, radius + grow).round(2).tolist())


def run_track(seeds):
    study = Study(Path("Jane Doe"), Path(seeds), OUT, Options())
    study.save(study.track())


def moved(before, after, name="disc"):
    return {
        f
        for f, points in after.contours[name].items()
        if not np.array_equal(points, before.contours[name][f])
    }


def test_track_opens_untracked_work_and_the_editor_opens_the_result(editing):
    editing.apply(trace(2).model_copy(update={"knots": [(1, 2), (3, 4), (5, 9)]}))
    editing.apply(edits.Style(name="not traced yet", colour="#123456"))
    editing.apply(edits.Note(mark=Landmark(name="ostium", frame=3)))
    untracked = read_result(RESULT)
    assert list(untracked.contours["disc"]) == [2]

    run_track(OUT)
    result = Editing(Path("Jane Doe"), OUT).now.record
    assert (result.tracings, result.decisions) == (untracked.tracings, untracked.decisions)
    assert all(off_circle(result.contours["disc"][frame], *TRUTH[frame]) < 1 for frame in range(8))


def test_the_editor_tracks_as_the_command_does(tracked):
    ours = read_result(RESULT)
    run_track(OUT)
    assert result_bytes(read_result(RESULT)) == result_bytes(ours)


def test_a_correction_moves_only_its_span_and_sets_the_old_tracing_aside(tracked):
    before = tracked.now.record
    tracked.apply(trace(2, grow=3))
    assert {2} <= moved(before, tracked.now.record) <= {1, 2, 3}
    tracked.apply(edits.Erase(structure="disc", frame=2))
    result = read_result(RESULT)
    assert result.origin("disc", 2) == "tracked"
    assert off_circle(result.contours["disc"][2], *TRUTH[2]) < 1
    assert [(old.frame, old.points) for old in result.replaced] == [(2, trace(2, grow=3).points)]


def test_accepted_contours_stay_as_they_were_and_never_move(tracked):
    before = read_result(RESULT)
    tracked.apply(edits.Accept(first=0, last=2))
    assert not moved(before, read_result(RESULT))
    tracked.apply(trace(0, grow=4))
    tracked.apply(edits.Track())
    run_track(OUT)
    after = read_result(RESULT)
    assert not moved(before, after) & {1, 2}
    assert [after.origin("disc", frame) for frame in range(4)] == [
        "traced",
        "accepted",
        "accepted",
        "tracked",
    ]
    assert after.tracings["disc"][1].reader == "A. Reader"


def test_reshaping_keeps_holes_and_pieces_that_it_leaves_clear_and_a_new_outline_replaces_all(editing):
    x, y, radius = TRUTH[2]
    rings = [circle(x, y, radius), circle(x, y, 5), circle(x + radius + 8, y, 3)]
    Path("seeds.json").write_text(json.dumps({"disc": {2: [ring.tolist() for ring in rings]}}))
    run_track("seeds.json")
    editing.refresh()
    for grow, reshapes, kept in ((2, True, 3**2 - 5**2), (7, True, -(5**2)), (2, None, 0)):
        editing.apply(trace(2, grow=grow).model_copy(update={"reshapes": reshapes}))
        area = read_result(RESULT).shape("disc", 2).area
        assert area == pytest.approx(np.pi * ((radius + grow) ** 2 + kept), rel=0.005)


def test_a_range_is_released_at_once_and_nothing_else_moves(tracked):
    tracked.apply(edits.Accept(first=0, last=7))
    tracked.apply(trace(0, grow=3))
    before = tracked.now.record
    tracked.apply(edits.Release(first=0, last=5))
    after = read_result(RESULT)
    assert {f: t.origin for f, t in after.tracings["disc"].items()} == {
        0: "traced", 4: "traced", 6: "accepted", 7: "traced",
    }  # fmt: skip
    assert {1} <= moved(before, tracked.now.record) <= {1, 2, 3, 5}
    with pytest.raises(InputError, match="no accepted contour"):
        tracked.apply(edits.Release(first=0, last=5))


def test_releasing_never_takes_a_structures_last_tracing(editing):
    for edit in (trace(0), edits.Track(), edits.Accept(first=1, last=3)):
        editing.apply(edit)
    editing.apply(edits.Erase(structure="disc", frame=0))
    with pytest.raises(InputError, match="no tracing left"):
        editing.apply(edits.Release(first=0, last=7))


def test_accepting_a_doubted_tracing_settles_it_for_good(tracked, monkeypatch):
    def doubting(*args, **options):
        tracking = follow(*args, **options)
        tracking.flags.setdefault("disc", {})[4], tracking.confidence["disc"][4] = (
            "tracing fits no border",
            0.1,
        )
        return tracking

    follow = Runner.follow
    monkeypatch.setattr(Runner, "follow", doubting)
    tracked.apply(edits.Track())
    assert 4 in read_result(RESULT).flags["disc"]
    tracked.apply(edits.Accept(first=4, last=4))
    tracked.apply(edits.Track())
    run_track(OUT)
    result = read_result(RESULT)
    assert 4 not in result.flags.get("disc", {})
    assert (result.origin("disc", 4), result.confidence["disc"][4]) == ("traced", 1)


def test_two_editors_that_save_at_the_same_moment_lose_nothing(editing, monkeypatch):
    editing.apply(trace(0))
    other, log = Editing(Path("Jane Doe"), OUT), commits.extended_log

    def insist():
        try:
            other.apply(trace(5))
        except ConflictError:
            other.apply(trace(5))

    def log_slowly(*args):  # between this editor's last check and its write
        if threading.current_thread() is not rival:
            rival.start()
            rival.join(0.3)
        return log(*args)

    rival = threading.Thread(target=insist)
    monkeypatch.setattr(commits, "extended_log", log_slowly)
    editing.apply(trace(2))
    rival.join()
    assert list(read_result(RESULT).tracings["disc"]) == [0, 2, 5]


def test_what_a_killed_save_left_behind_spoils_no_later_one(editing):
    editing.apply(trace(0))
    (OUT / ".contours.json.0123456789abcdef0123456789abcdef.part").write_text('{"format": 1, "tra')
    with (OUT / "edits.jsonl").open("a") as log:
        log.write('{"time": "20')
    Editing(Path("Jane Doe"), OUT).apply(trace(2))
    assert not list(OUT.glob(".*"))
    assert json.loads((OUT / "edits.jsonl").read_text().splitlines()[-1])["frame"] == 2


def test_a_report_that_an_edit_overtakes_is_not_written(tracked, monkeypatch):
    monkeypatch.setattr("stdsnake_gpu.study.editing.report_bytes", lambda *_, **__: tracked.undo() or b"old")
    tracked.offer_report()
    assert not (OUT / "report.html").exists()


def test_a_tracing_is_on_disk_before_its_tracking_starts_and_survives_a_stop(tracked):
    def stop(share):
        assert read_result(RESULT).origin("disc", 2) == "traced"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tracked.apply(trace(2), stop)
    tracked.undo()
    assert read_result(RESULT).origin("disc", 2) == "tracked"


def test_an_end_removes_what_is_beyond_it_and_lifting_it_fills_only_that(editing):
    for edit in (trace(2), edits.Track(), edits.End(structure="disc", last=4)):
        editing.apply(edit)
    ended = editing.now.record
    assert list(ended.contours["disc"]) == [0, 1, 2, 3, 4]
    for refused in (trace(6), edits.End(structure="disc", first=3)):
        with pytest.raises(InputError, match="beyond"):
            editing.apply(refused)
    editing.apply(edits.End(structure="disc"))
    assert not moved(editing.now.record, ended)
    assert off_circle(editing.now.record.contours["disc"][7], *TRUTH[7]) < 1


def test_a_name_changes_everywhere_and_a_dropped_structure_leaves_its_tracings(tracked):
    tracked.apply(edits.Note(mark=Exclusion(structure="disc", first=1, last=2, reason="blur")))
    tracked.apply(trace(0, grow=1))
    tracked.apply(edits.Style(structure="disc", name="Aorta", colour="#abcdef"))
    assert '"disc"' not in RESULT.read_text()
    assert "#abcdef" in tracked.write_report().read_text()
    with pytest.raises(InputError, match="already a structure named 'Aorta'"):
        tracked.apply(edits.Style(name=" aorta", colour="#000000"))
    tracked.apply(edits.Drop(structure="Aorta"))
    result = read_result(RESULT)
    assert (result.contours, result.decisions.exclusions) == ({}, [])
    assert [old.frame for old in result.replaced] == [0, 0, 4, 7]


def test_the_tables_and_the_report_are_current_or_absent(tracked):
    tracked.write_report()
    tracked.apply(edits.Calibrate(pixel_mm=(0.5, 0.25)))
    assert {file.name for file in OUT.iterdir()} == {"contours.json", "edits.jsonl", "source.private.json"}
    tracked.write_tables()
    first = next(csv.DictReader((OUT / "frames.csv").read_text().splitlines()))
    assert_allclose(float(first["disc_area_mm2"]), np.pi * TRUTH[0][2] ** 2 / 8, rtol=0.01)
    tracked.apply(edits.Calibrate())
    assert tracked.now.record.calibration.pixel_mm is None


def test_the_log_has_every_edit_and_no_path(tracked):
    tracked.undo()
    tracked.redo()
    log = [json.loads(line) for line in (OUT / "edits.jsonl").read_text().splitlines()]
    assert [entry["action"] for entry in log] == ["trace", "trace", "trace", "track", "undo", "redo"]
    assert_array_equal(log[1]["points"], trace(4).points)
    assert {entry["reader"] for entry in log} == {"A. Reader"}
    assert [file.name for file in OUT.iterdir() if b"Jane" in file.read_bytes()] == ["source.private.json"]


def test_what_another_program_wrote_is_taken_up_and_never_overwritten(editing):
    editing.apply(trace(0))
    write_seeds(Path("seeds.json"), [5], name="disc")
    run_track("seeds.json")
    with pytest.raises(ConflictError):
        editing.undo()
    editing.apply(trace(2))
    assert list(read_result(RESULT).tracings["disc"]) == [0, 2, 5]


def test_a_result_that_was_deleted_or_damaged_meanwhile_costs_no_work(tracked):
    whole = RESULT.read_bytes()
    RESULT.write_text("{")
    with pytest.raises(ConflictError, match="cannot be read"):
        tracked.apply(trace(2))
    assert RESULT.read_text() == "{"
    RESULT.unlink()
    tracked.refresh()
    tracked.write_tables()
    assert RESULT.read_bytes() == whole


@pytest.mark.parametrize("kind", ["ivus", "volume", "cine"])
def test_tracings_alone_can_be_reported(editing, kind):
    for edit in (edits.Configure(kind=kind), trace(1, "lumen"), trace(5, "eem")):
        editing.apply(edit)
    editing.warm_up()
    assert "Lumen" in editing.write_report().read_text()


def test_what_is_kept_between_edits_changes_no_file_and_no_number(editing):
    exclusion = Exclusion(structure="eem", first=1, last=2, reason="calcium")
    script = [
        trace(0, "lumen"), trace(0, "eem", 5), edits.Track(), trace(4, "eem", 7), edits.Note(mark=exclusion),
        edits.End(structure="lumen", last=5), edits.Calibrate(pixel_mm=(0.1, 0.1)),
        edits.Accept(first=2, last=3),
        edits.Note(mark=exclusion, remove=True), edits.Style(structure="eem", name="stent", colour="#ffffff"),
    ]  # fmt: skip
    for act in [*(partial(editing.apply, edit) for edit in script), *[editing.undo] * 8]:
        act()
        result = editing.now.record
        assert RESULT.read_bytes() == result_bytes(result)
        assert derived_files(result, editing.now.measured) == derived_files(result, measure(result))


def test_a_failed_save_changes_nothing(tracked, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before, file = tracked.now, RESULT.read_bytes()
    monkeypatch.setattr("os.fsync", full)
    for change in (lambda: tracked.apply(trace(2)), tracked.undo):
        with pytest.raises(OSError, match="No space"):
            change()
    assert (tracked.now, len(tracked.done), RESULT.read_bytes()) == (before, 4, file)


def test_work_on_another_input_is_refused(tracked):
    write_frames(Path("other"), noise=3)
    with pytest.raises(InputError, match="made from another input"):
        Editing(Path("other"), OUT)
    assert Editing(Path("other")).out != Editing(Path("Jane Doe")).out


def test_a_lumen_outside_its_eem_is_refused_before_it_is_saved(editing):
    editing.apply(trace(1, "eem"))
    with pytest.raises(InputError, match="larger than 'eem'"):
        editing.apply(trace(1, "lumen", grow=5))
    assert list(read_result(RESULT).tracings) == ["eem"]


def test_running_the_first_command_again_undoes_no_edit_of_its_seeds(editing):
    write_seeds(Path("seeds.json"), [0, 3, 7], name="disc")
    run_track("seeds.json")
    editing = Editing(Path("Jane Doe"), OUT)
    (name,) = editing.now.record.structures
    for edit in trace(0, name, grow=2), edits.Erase(structure=name, frame=3), edits.Accept(first=3, last=3):
        editing.apply(edit)
    edited = read_result(RESULT).tracings[name]

    write_seeds(Path("seeds.json"), [0, 3, 5, 7], name="disc")
    run_track("seeds.json")
    after = read_result(RESULT).tracings[name]
    assert (list(after), after[0], after[3]) == ([0, 3, 5, 7], edited[0], edited[3])

    write_seeds(Path("seeds.json"), [0], name="disc", count=20)
    run_track("seeds.json")
    assert len(read_result(RESULT).tracings[name][0].points) == 20


def test_once_the_input_has_changed_an_edit_is_kept_but_nothing_is_tracked_or_reported(tracked):
    before = tracked.now.record
    Path("Jane Doe/3.png").write_bytes(Path("Jane Doe/0.png").read_bytes())
    for act in (
        partial(tracked.apply, trace(2, grow=3)),
        partial(tracked.apply, trace(5, "other")),
        tracked.write_report,
    ):
        with pytest.raises(InputError, match="images have changed"):
            act()
    assert moved(before, tracked.now.record) == {2}
    assert list(read_result(RESULT).tracings["other"]) == [5]
