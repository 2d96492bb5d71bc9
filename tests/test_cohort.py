"""What a second run of a case does, and what it keeps."""

import csv
import errno
import io
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("jinja2")
pytest.importorskip("orjson")
pytest.importorskip("pydantic")

from stdsnake_gpu import Calibration
from stdsnake_gpu.cohort import Case, CaseOutcome
from stdsnake_gpu.cohort.case import finished, run_case
from stdsnake_gpu.cohort.table import case_row, rows_bytes
from stdsnake_gpu.io.json_files import read_result, result_bytes
from stdsnake_gpu.results import Decisions, Exclusion, Tracing
from stdsnake_gpu.study import Editing, Options, Study
from stdsnake_gpu.study.edits import Configure, Style, Trace

from .shapes import circle, discs
from .study_files import TRUTH, write_frames, write_seeds

CASE = Case(Path("frames"), Path("seeds.json"), Path("out/a"), Options(kind="volume"))
RESULT = Path("out/a/contours.json")
WIDER = Tracing(points=circle(47, 36, 22).tolist())
SHADOW = Exclusion(structure="lumen", first=6, last=7, reason="shadow")


@pytest.fixture(autouse=True)
def first_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_frames(Path("frames"))
    write_seeds(Path("seeds.json"), [2, 5])
    assert run_case(CASE).tracked


def stating(**options):
    return replace(CASE, options=Options(kind="volume", **options))


def edit(tracings=None, **decisions):
    """Save as an editor does. A tracing of None is deleted."""
    result = read_result(RESULT)
    kept = {frame: one for frame, one in (result.tracings["lumen"] | (tracings or {})).items() if one}
    changes = {"tracings": {"lumen": kept}, "decisions": replace(result.decisions, **decisions)}
    RESULT.write_bytes(result_bytes(replace(result, **changes)))


def row(outcome):
    return next(csv.DictReader(io.StringIO(rows_bytes([case_row(outcome)]).decode())))


def test_the_row_has_the_numbers_of_the_geometry():
    found = row(run_case(stating(calibration=Calibration(pixel_mm=(0.5, 0.5)))))
    assert (found["id"], found["status"], found["kind"]) == ("a", "ok", "volume")
    assert float(found["lumen_min_area_mm2"]) == pytest.approx(3.1416 * (TRUTH[0][2] / 2) ** 2, rel=0.05)
    assert row(CaseOutcome(id="=1+1", status="failed", messages=("/data/Smith",))) == {
        "id": "'=1+1", "status": "failed", "version": "", "backend": "",
    }  # fmt: skip


def test_only_a_change_makes_a_case_due():
    os.utime("seeds.json", (0, 0))
    assert finished(CASE)
    assert not finished(stating(method="polar"))
    os.utime("frames/3.png", (0, 0))
    assert run_case(CASE).tracked
    write_seeds(Path("seeds.json"), [2])
    assert run_case(CASE).tracked
    assert list(read_result(RESULT).tracings["lumen"]) == [2]
    assert not run_case(CASE).tracked
    assert run_case(CASE, again=True).tracked


def test_a_series_that_is_named_by_one_slice_is_due_when_another_slice_comes():
    dicom_files = pytest.importorskip("tests.dicom_files")
    dicom_files.write_ct(Path("ct"), discs(TRUTH).astype("int16"))
    files = sorted(Path("ct").iterdir())
    late = files[0].rename("late")
    case = replace(CASE, input_path=files[3], folder=Path("out/b"))
    assert run_case(case).summary["whole"]["frames_measured"] == 7
    assert finished(case)
    late.rename(files[0])
    assert run_case(case).summary["whole"]["frames_measured"] == 8


def test_another_pullback_in_the_same_folder_makes_no_case_due():
    dicom_files = pytest.importorskip("tests.dicom_files")
    case = replace(CASE, input_path=Path("a.dcm"), folder=Path("out/b"))
    dicom_files.write_ivus(Path("a.dcm"), discs(TRUTH).astype("uint8"))
    assert run_case(case).tracked
    dicom_files.write_ivus(Path("b.dcm"), discs(TRUTH).astype("uint8"))
    assert finished(case)


def test_a_result_beside_its_frames_is_no_change_of_input():
    beside = replace(CASE, folder=Path("frames"))
    assert run_case(beside).tracked
    assert finished(beside)


def test_a_correction_is_measured_without_tracking():
    edit(exclusions=[SHADOW])
    Path("out/a/report.html").unlink()
    saved = RESULT.read_bytes()
    outcome = run_case(CASE)
    assert (outcome.tracked, row(outcome)["lumen_frames_measured"]) == (False, "6")
    assert RESULT.read_bytes() == saved
    assert finished(CASE)


def test_corrections_outlast_new_options_and_new_seeds():
    edit({2: WIDER, 5: None}, exclusions=[SHADOW])
    Path("out/a/mine.txt").touch()
    assert run_case(stating(calibration=Calibration(pixel_mm=(0.5, 0.5)))).summary["unit"] == "mm"
    assert read_result(RESULT).tracings["lumen"] == {2: WIDER}

    write_seeds(Path("seeds.json"), [0, 2], count=40)
    assert run_case(CASE).summary["unit"] == "px"
    result = read_result(RESULT)
    assert (list(result.tracings["lumen"]), result.tracings["lumen"][2]) == ([0, 2], WIDER)
    assert result.contours["lumen"][2] == pytest.approx(circle(47, 36, 22), abs=0.01)
    assert [(old.frame, len(old.points)) for old in result.replaced] == [(2, 40)]
    assert result.decisions.exclusions == [SHADOW]
    assert Path("out/a/mine.txt").exists()


def test_the_editors_own_edits_outlast_a_new_option():
    editing = Editing(CASE.input_path, CASE.folder)
    editing.apply(Trace(structure="lumen", frame=2, points=WIDER.points))
    editing.apply(Style(structure="lumen", name="aorta", colour="#102030"))
    editing.apply(Configure(kind="cine"))
    assert run_case(stating(calibration=Calibration(pixel_mm=(0.5, 0.5)))).tracked
    result = read_result(RESULT)
    assert (list(result.contours), result.settings.kind) == (["aorta"], "cine")
    assert result.tracings["aorta"][2].same_outline(WIDER)
    assert result.decisions.colours == {"aorta": "#102030"}


def test_an_option_taken_out_of_the_manifest_is_undone():
    run_case(stating(decisions=Decisions(exclusions=[SHADOW])))
    edit({3: WIDER})
    assert row(run_case(CASE))["lumen_frames_measured"] == "8"
    assert read_result(RESULT).tracings["lumen"][3] == WIDER


def test_a_case_that_is_its_own_seeds_follows_the_manifest_and_keeps_corrections():
    def run(**options):
        return row(run_case(replace(stating(**options), seeds_path=RESULT)))

    wide = Decisions(exclusions=[replace(SHADOW, first=3)])
    assert run(decisions=wide, calibration=Calibration(pixel_mm=(2, 2)))["lumen_frames_measured"] == "3"
    narrowed = run(decisions=Decisions(exclusions=[SHADOW]))
    assert narrowed["lumen_frames_measured"] == "6"
    assert "lumen_min_area_px2" in narrowed

    branch = Exclusion(structure="lumen", first=0, last=0, reason="branch")
    edit({3: WIDER}, exclusions=[SHADOW, branch])
    run()
    result = read_result(RESULT)
    assert (list(result.tracings["lumen"]), result.decisions.exclusions) == ([2, 3, 5], [branch])


def test_a_correction_saved_during_the_run_is_kept(monkeypatch):
    save, edits = Study.save, [{3: WIDER}]

    def edited_meanwhile(study, *more):
        if edits:
            edit(edits.pop())
        return save(study, *more)

    monkeypatch.setattr(Study, "save", edited_meanwhile)
    assert run_case(CASE, again=True).tracked
    assert read_result(RESULT).tracings["lumen"][3] == WIDER


def test_another_input_replaces_a_result_only_if_nobody_corrected_it():
    write_frames(Path("other"), noise=3)
    assert run_case(replace(CASE, input_path=Path("other"))).tracked
    edit({3: WIDER})
    saved = RESULT.read_bytes()
    assert "corrections that were made on another input" in run_case(CASE).messages[0]
    assert RESULT.read_bytes() == saved


def test_a_failure_while_saving_leaves_no_folder(monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    shutil.rmtree("out")
    monkeypatch.setattr(os, "fsync", full_disk)
    assert run_case(CASE).messages == (f"[Errno 28] No space left on device: {str(CASE.folder)!r}",)
    assert not [*Path("out").rglob("*")]
