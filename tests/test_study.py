"""From files to files: what is stored, and that nothing stored is lost."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stdsnake_gpu import Calibration, Catheter, InputError

from .shapes import circle, off_circle
from .study_files import TRUTH, write_frames, write_seeds

pytest.importorskip("orjson")
pytest.importorskip("pydantic")
from stdsnake_gpu.io.json_files import read_record, record_bytes
from stdsnake_gpu.study import Options, Study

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


def run(seeds="seeds.json", out="out", frames="Jane Doe", span=None, **options):
    study = Study(Path(frames), Path(seeds), Path(out), Options(frames=span, **options))
    study.save(study.track())
    return json.loads(Path(out, "contours.json").read_bytes())


def table():
    return list(csv.DictReader(Path("out/frames.csv").read_text("utf-8").splitlines()))


def test_what_a_result_holds():
    stored = run(reader="R1")
    assert (stored["format"], stored["settings"]["kind"], stored["settings"]["method"]) == (
        1,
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
    assert record_bytes(read_record(Path("out/contours.json"))) == Path("out/contours.json").read_bytes()


def test_only_the_private_file_holds_the_path():
    run()
    assert {file.name for file in Path("out").iterdir() if b"Jane" in file.read_bytes()} == {
        "source.private.json"
    }
    assert Path("out/source.private.json").stat().st_mode & 0o077 == 0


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
    after = run(seeds, out)
    assert (after["decisions"], after["tracings"], after["replaced"]) == (DECISIONS, before["tracings"], [])
    assert after["contours"]["lumen"]["4"] == accepted["points"]
    assert list(after["contours"]["lumen"]) == list("012345")
    assert (after["settings"]["catheter"], after["calibration"]) == (
        DECISIONS["catheter"],
        DECISIONS["calibration"],
    )


def test_new_seeds_join_the_stored_ones_and_a_replaced_tracing_is_kept():
    write_seeds(Path("seeds.json"), [0, 2])
    first = run(catheter=Catheter(47, 36))["tracings"]["lumen"]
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
    slow = Study(Path("Jane Doe"), Path("seeds.json"), Path("out"), Options())
    write_seeds(Path("other.json"), [5], name="plaque")
    run("other.json")
    with pytest.raises(InputError, match="changed during this run"):
        slow.save(slow.track())
    assert list(run()["contours"]) == ["plaque", "lumen"]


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
        ({"format": 2}, "format 2.*Upgrade"),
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
