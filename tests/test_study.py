"""From files to files: what is stored, and that nothing stored is lost."""

import csv
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stdsnake_gpu import Calibration, Catheter, InputError, Sequence, track
from stdsnake_gpu.core.sequence import LazyFrames, PrivateNote
from stdsnake_gpu.methods.runner import Runner

from .shapes import circle, discs, off_circle
from .study_files import TRUTH, write_frames, write_seeds
from .systems import is_owners_alone

pytest.importorskip("jinja2")
pytest.importorskip("orjson")
pytest.importorskip("pydantic")
from stdsnake_gpu.io.json_files import read_result, result_bytes
from stdsnake_gpu.results import Analysis, Decisions, Segment
from stdsnake_gpu.study import Options, Study, open_result, write_result
from stdsnake_gpu.study import case as study_module

SAMPLES = Path(__file__).parents[2] / "shared" / "data" / "formats"
QUICK = Options(method="ribbon")  # the polar method would first train its network on these discs
OUTLINE = {"lumen": {2: circle(*TRUTH[2])}}
DECISIONS = {
    "exclusions": [{"first": 1, "last": 2, "structure": "lumen", "reason": "side branch"}],
    "segments": [{"first": 0, "last": 4, "name": "proximal"}],
    "landmarks": [{"name": "ostium", "frame": 3, "point": [4.0, 5.0]}],
    "ends": {"lumen": {"first": None, "last": 5}},
    "catheter": {"x": 47.0, "y": 36.0, "radius": 3.0},
    "calibration": {"pixel_mm": [0.1, 0.2], "fps": 30.0, "pullback_mm_s": None},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_frames(Path("Jane Doe"))
    write_seeds(Path("seeds.json"), [2])


def run(seeds="seeds.json", out="out", frames="Jane Doe", span=None, method=QUICK.method, **options):
    study = Study(Path(frames), Path(seeds), Path(out), Options(frames=span, method=method, **options))
    study.save(study.track())
    return json.loads(Path(out, "contours.json").read_bytes())


def table():
    return list(csv.DictReader(Path("out/frames.csv").read_text("utf-8").splitlines()))


def test_what_a_result_holds():
    stored = run(reader="R1", method=None)
    assert (stored["format"], stored["settings"]["kind"], stored["settings"]["method"]) == (
        3,
        "ivus",
        "polar",
    )
    assert [stored["source"][key] for key in ("frames", "height", "width")] == [8, 72, 96]
    assert stored["origins"]["lumen"] == {str(f): "traced" if f == 2 else "tracked" for f in range(8)}
    tracing = stored["tracings"]["lumen"]["2"]
    assert (tracing["reader"], tracing["points"]) == ("R1", circle(*TRUTH[2]).tolist())
    for frame, points in stored["contours"]["lumen"].items():
        assert off_circle(np.array(points), *TRUTH[int(frame)]) < 0.3
        assert points == np.round(points, 2).tolist()
    assert result_bytes(read_result(Path("out/contours.json"))) == Path("out/contours.json").read_bytes()


def test_only_the_private_file_holds_the_path():
    run()
    assert {file.name for file in Path("out").iterdir() if b"Jane" in file.read_bytes()} == {
        "source.private.json"
    }
    assert is_owners_alone(Path("out/source.private.json"))


def test_areas_are_in_pixels_until_there_is_a_calibration():
    areas = [np.pi * radius**2 for _, _, radius in TRUTH]
    run()
    assert list(table()[0])[:4] == ["frame", "lumen_area_px2", "lumen_confidence", "lumen_origin"]
    assert_allclose([float(row["lumen_area_px2"]) for row in table()], areas, rtol=0.03)
    run(calibration=Calibration(pixel_mm=(0.1, 0.2), fps=25, pullback_mm_s=0.5))
    assert_allclose([float(row["lumen_area_mm2"]) / 0.02 for row in table()], areas, rtol=0.03)
    assert [table()[5][key] for key in ("frame", "time_s", "position_mm")] == ["5", "0.2000", "0.1000"]


def test_a_name_stays_text_in_a_spreadsheet():
    write_seeds(Path("seeds.json"), [2], name='=1+1,"é"')
    run()
    assert list(table()[0])[1] == '\'=1+1,"é"_area_px2'


@pytest.mark.parametrize(
    ("seeds", "out"), [("seeds.json", "out"), ("out/contours.json", "out"), ("out/contours.json", "other")]
)
def test_tracking_again_keeps_decisions_and_accepted_contours(seeds, out):
    before = run()
    before["decisions"] = DECISIONS
    accepted = {
        "origin": "accepted",
        "reader": "R2",
        "time": "2027-01-02T03:04:05Z",
        "points": before["contours"]["lumen"]["4"],
    }
    before["tracings"]["lumen"]["4"] = accepted
    Path("out/contours.json").write_text(json.dumps(before))
    after = run(seeds, out, method="polar")
    assert (after["decisions"], after["tracings"], after["replaced"]) == (DECISIONS, before["tracings"], [])
    assert after["contours"]["lumen"]["4"] == accepted["points"]
    assert list(after["contours"]["lumen"]) == list("012345")
    assert (after["settings"]["catheter"], after["calibration"]) == (
        DECISIONS["catheter"],
        DECISIONS["calibration"],
    )


def test_new_seeds_join_the_stored_ones_and_a_replaced_tracing_is_kept():
    write_seeds(Path("seeds.json"), [0, 2])
    first = run(catheter=Catheter(47, 36), method=None)["tracings"]["lumen"]
    write_seeds(Path("seeds.json"), [2, 6], count=20)
    after = run()
    assert {frame: len(t["points"]) for frame, t in after["tracings"]["lumen"].items()} == {
        "0": 64,
        "2": 20,
        "6": 20,
    }
    assert after["replaced"] == [first["2"] | {"structure": "lumen", "frame": 2}]
    assert after["decisions"]["catheter"] == {"x": 47, "y": 36, "radius": 0}


def test_an_older_copy_as_seeds_undoes_nothing():
    Path("old.json").write_text(json.dumps(run(calibration=Calibration(pixel_mm=(0.2, 0.2)))))
    write_seeds(Path("seeds.json"), [2], count=20)
    corrected = run(calibration=Calibration(pixel_mm=(0.02, 0.02)))
    assert run("old.json") == corrected


def test_an_unchanged_tracing_keeps_its_reader():
    before = run(reader="R1")
    Path("seeds.json").write_text(json.dumps({"lumen": {2: circle(*TRUTH[2])[::-1].tolist()}}))
    assert run(reader="R2") == before


def test_a_result_that_changed_during_the_run_is_not_overwritten():
    slow = Study(Path("Jane Doe"), Path("seeds.json"), Path("out"), QUICK)
    write_seeds(Path("other.json"), [5], name="plaque")
    run("other.json")
    with pytest.raises(InputError, match="changed during this run"):
        slow.save(slow.track())
    assert list(run()["contours"]) == ["plaque", "lumen"]


@pytest.mark.parametrize("change", ["rewritten", "added", "removed"])
def test_an_input_that_changes_during_the_run_is_an_error(change):
    study = Study(Path("Jane Doe"), Path("seeds.json"), Path("out"), QUICK)
    if change == "removed":
        Path("Jane Doe/7.png").unlink()
    else:
        shutil.copy("Jane Doe/0.png", "Jane Doe/7.png" if change == "rewritten" else "Jane Doe/8.png")
    with pytest.raises(InputError, match="Jane Doe changed during this run"):
        study.save(study.track())
    assert not Path("out").exists()


def test_a_log_beside_the_frames_is_no_change_of_input():
    study = Study(Path("Jane Doe"), Path("seeds.json"), Path("out"), QUICK)
    Path("Jane Doe/run.log").write_text("Tracking")
    assert study.save(study.track()).summary["whole"]["frames_measured"] == 8


def test_an_error_in_writing_names_the_file_that_was_meant():
    run()
    Path("out/frames.csv").unlink()
    Path("out/frames.csv").mkdir()
    with pytest.raises(OSError, match=r": 'out\W+frames\.csv'$"):
        run()


@pytest.mark.parametrize("exists", [False, True], ids=["a new folder", "an old folder"])
def test_a_killed_writers_draft_goes_with_the_next_run_and_a_live_writers_stays(exists):
    if exists:
        run()
    code = (
        "from pathlib import Path; from stdsnake_gpu.io.atomic import draft_of\n"
        "with draft_of(Path('out')) as draft: print(draft, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen([sys.executable, "-c", code], env=environment, **pipes) as writer:
        draft = Path(writer.stdout.readline().strip())
        run()
        assert draft.is_dir()
        assert is_owners_alone(draft.parent)
        writer.kill()
    run()
    assert not [*Path().rglob(".*")]


def test_the_readers_warnings_are_stored_unless_they_name_a_file(monkeypatch):
    notes = "The pixel size is doubtful.", PrivateNote("Jane Doe/8.png was skipped.")
    monkeypatch.setattr(study_module, "read", lambda path, series: Sequence(discs(TRUTH), notes=notes))
    assert run()["warnings"] == [notes[0]]


def test_work_beyond_the_chosen_frames_is_kept():
    write_seeds(Path("seeds.json"), [0, 5])
    first = run(span=slice(0, 3), kind="cine")
    assert (list(first["contours"]["lumen"]), list(first["tracings"]["lumen"])) == (list("012"), list("05"))
    both = run(span=slice(4, None))
    assert list(both["contours"]["lumen"]) == list("0124567")
    assert both["contours"]["lumen"]["2"] == first["contours"]["lumen"]["2"]
    assert [row["frame"] for row in table() if not row["lumen_area_px2"]] == ["3"]
    assert both["settings"]["kind"] == "cine"


@pytest.mark.parametrize(("seeds", "out"), [("out/contours.json", "other"), ("seeds.json", "out")])
def test_a_result_of_another_input_is_neither_used_nor_overwritten(seeds, out):
    before = run()
    write_frames(Path("another"), noise=7)
    with pytest.raises(InputError, match="was made from another input"):
        run(seeds, out, "another")
    assert json.loads(Path("out/contours.json").read_bytes()) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 4}, "format 4.*Upgrade"),
        ({"notes": "mine"}, "damaged at notes"),
        ({"decisions": {"segments": [{"first": 4, "last": 1, "name": "a"}]}}, "decisions.segments.0"),
        ({"contours": {"lumen": {"0": "none"}}}, "wrong shape"),
        ({"origins": {"lumen": {"5": "traced"}}}, "frame 5 of 'lumen' as traced"),
    ],
)
def test_a_result_that_is_not_understood_is_left_alone(change, message):
    Path("out/contours.json").write_text(json.dumps(run() | change))
    with pytest.raises(InputError, match=f"{message}.*left as it is"):
        run()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_seeds_as_windows_saves_them(encoding):
    expected = run(out="clean")["contours"]
    text = json.dumps(json.loads(Path("seeds.json").read_text()), indent=2)
    Path("seeds.json").write_text(text, encoding, newline="\r\n")
    assert run()["contours"] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": {"0": [[1, 1], [9, NaN], [9, 9]]}}', "'a' on frame 0 .* NaN"),
        ('{"a": {"0": [[1, 1], [9, null], [9, 9]]}}', "missing"),
        ('{"a": {"0": [], "0": []}}', "'0' appears twice"),
        ('{"a": ', "as JSON.*line 1"),
        ("[1, 2]", "got a list"),
    ],
)
def test_a_bad_seeds_file_is_explained(text, message):
    Path("seeds.json").write_text(text)
    with pytest.raises(InputError, match=message):
        run()
    assert not Path("out").exists()


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_save_that_fails_half_way_leaves_the_earlier_result(monkeypatch, error):
    run()
    before, calls = {file: file.read_bytes() for file in Path("out").iterdir()}, []

    def fail_the_second_time(descriptor):
        if calls:
            raise error
        calls.append(descriptor)

    monkeypatch.setattr(os, "fsync", fail_the_second_time)
    with pytest.raises(error):
        run(kind="volume")
    assert {file: file.read_bytes() for file in Path("out").iterdir()} == before


def summary():
    return json.loads(Path("out/summary.json").read_bytes())


def test_a_result_is_opened_again_with_the_same_input_only():
    run()
    files = {file: file.read_bytes() for file in Path("out").glob("*.json") if file.name != "summary.json"}
    Path("Jane Doe").rename("moved")
    write_frames(Path("another"), noise=7)
    for path, message in ((None, "no longer at .*--input"), (Path("another"), "made from another input")):
        with pytest.raises(InputError, match=message):
            open_result(Path("out"), path)
    result, sequence = open_result(Path("out"), Path("moved"))
    assert sequence.frames.shape == (8, 72, 96)
    write_result(Path("out"), result, Path("Jane Doe"))
    assert {file: file.read_bytes() for file in files} == files


def test_a_result_with_only_the_first_releases_keys_opens_whole():
    old = {key: value for key, value in run().items() if key not in ("clicks", "flags", "gating")}
    del old["settings"]["random_seed"]
    Path("out/contours.json").write_text(json.dumps(old | {"decisions": DECISIONS}))
    write_result(Path("out"), open_result(Path("out"))[0], Path("Jane Doe"))
    again = json.loads(Path("out/contours.json").read_bytes())
    assert (again["contours"], again["tracings"], again["decisions"]) == (
        old["contours"],
        old["tracings"],
        DECISIONS,
    )
    assert (summary()["gating"], summary()["whole"]["frames_measured"]) == (None, 4)


@pytest.mark.parametrize("name", ["summary.json", "source.private.json", "contours.json"])
def test_the_seeds_are_never_overwritten(name):
    Path("out").mkdir()
    seeds = Path("seeds.json").rename(f"out/{name}")
    before = seeds.read_bytes()
    with pytest.raises(InputError, match="would overwrite the seeds"):
        run(seeds)
    assert ([*Path("out").iterdir()], seeds.read_bytes()) == ([seeds], before)


def test_the_input_is_never_overwritten():
    dicom_files = pytest.importorskip("tests.dicom_files")
    Path("out").mkdir()
    path = dicom_files.write_ivus(Path("out/report.html"), discs(TRUTH).astype(np.uint8))
    with pytest.raises(InputError, match="would overwrite the input"):
        run(frames=path)


def test_flags_are_stored_and_a_structure_found_absent_loses_its_stored_contours(monkeypatch):
    run()
    follow = Runner.follow

    def follow_to_an_end(*args, **options):
        found = follow(*args, **options)
        kept = {"lumen": {frame: points for frame, points in found.contours["lumen"].items() if frame < 4}}
        return replace(found, contours=kept, flags={"lumen": {3: "it splits"}})

    monkeypatch.setattr(Runner, "follow", follow_to_an_end)
    stored = run(span=slice(1, 6))
    assert (list(stored["contours"]["lumen"]), stored["flags"]) == (
        list("012367"),
        {"lumen": {"3": "it splits"}},
    )
    assert [row["lumen_flag"] for row in table()][2:5] == ["", "it splits", ""]


def test_a_single_point_reaches_the_tracker_and_is_kept(monkeypatch):
    given = {}

    def track_from_a_click(plan, *_, **__):
        settings = plan.start.settings
        given.update(
            seeds=plan.start.seeds()["lumen"][2].tolist(), method=settings.method, seed=settings.random_seed
        )
        found = track(plan.request.images, OUTLINE, method="ribbon")
        return replace(plan.start, contours=found.contours, confidence=found.confidence)

    monkeypatch.setattr(study_module, "run", track_from_a_click)
    Path("seeds.json").write_text('{"lumen": {"2": [[47, 36]]}}')
    run(random_seed=7, method=None)
    assert run("out", method="rueckert1995")["clicks"] == {"lumen": {"2": [47, 36]}}
    assert given == {"seeds": [[47, 36]], "method": "rueckert1995", "seed": 7}


def test_gating_and_the_report_decode_only_the_cross_sections_again(monkeypatch):
    frames, decoded = discs([(46 + np.sin(i / 2), 36, 19) for i in range(120)]), Counter()
    lazy = LazyFrames(lambda number: decoded.update([number]) or frames[number], frames.shape, frames.dtype)
    monkeypatch.setattr(study_module, "read", lambda path, series: Sequence(lazy))
    study = Study(Path("Jane Doe"), Path("seeds.json"), Path("out"), QUICK)
    decoded.clear()
    track(lazy, OUTLINE, method=QUICK.method)
    alone = decoded.total()
    study.save(study.track())
    assert decoded.total() - 2 * alone <= 9
    assert summary()["gating"]["frames_per_beat"] == pytest.approx(4 * np.pi, rel=0.03)


def test_a_segment_is_restated_by_its_name_and_the_analysis_is_kept():
    first = [Segment(name="a", first=0, last=3), Segment(name="b", first=4, last=7)]
    run(decisions=Decisions(segments=first, analysis=Analysis(pictures=False)))
    run(decisions=Decisions(segments=[replace(first[0], last=2)]))
    assert {segment["name"]: segment["last"] for segment in summary()["segments"]} == {"a": 2, "b": 7}
    assert "image/jpeg" not in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize("kind", ["ivus", "volume", "cine"])
def test_the_header_gives_the_kind_and_the_calibration_and_no_identity(kind):
    dicom_files = pytest.importorskip("tests.dicom_files")
    writer = {"ivus": dicom_files.write_ivus, "volume": dicom_files.write_ct, "cine": dicom_files.write_cine}[
        kind
    ]
    write_seeds(Path("seeds.json"), [2], name="vessel")
    writer(Path(dicom_files.NAME), discs(TRUTH).astype(np.uint8 if kind == "ivus" else np.int16))
    stored = run(frames=dicom_files.NAME)
    assert (stored["settings"]["kind"], summary()["unit"]) == (kind, "mm")
    assert ("position_mm" in table()[0]) == (kind != "cine")
    secrets = dicom_files.NAME[:5], dicom_files.PATIENT_ID
    leaks = {
        file.name
        for file in Path("out").iterdir()
        if any(secret in file.read_text("utf-8") for secret in secrets)
    }
    assert leaks == {"source.private.json"}


def test_the_chosen_series_is_remembered():
    dicom_files = pytest.importorskip("tests.dicom_files")
    Path("cd").mkdir()
    for number in (3, 4):
        frames = discs(TRUTH, noise=number).astype(np.uint8)
        dicom_files.write_ivus(
            Path(f"cd/{number}"), frames, SeriesNumber=number, SeriesInstanceUID=f"1.2.{number}"
        )
    assert run(frames="cd", series="4") == run(frames="cd")
    assert_allclose(open_result(Path("out"))[1].frames[:], frames)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample files are not distributed with the project")
def test_the_echoplaque_sample_has_its_stated_areas_for_good():
    for seeds in (SAMPLES / "echoplaque" / "BL_data.xml", "out"):
        run(seeds, frames=SAMPLES / "echoplaque")
        assert [round(float(table()[0][f"{name}_area_mm2"]), 2) for name in ("lumen", "eem")] == [5.77, 14.58]
