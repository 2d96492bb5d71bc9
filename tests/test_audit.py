"""The audit trail: every writer logs, none changes what is signed, and any alteration shows."""

import csv
import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

pytest.importorskip("pydantic")
from stdsnake_gpu import load
from stdsnake_gpu.cli import app
from stdsnake_gpu.cohort.case import run_case
from stdsnake_gpu.cohort.pairs import finished_pair
from stdsnake_gpu.cohort.visits import VisitPair
from stdsnake_gpu.core.errors import InputError
from stdsnake_gpu.core.version import VERSION
from stdsnake_gpu.matching import Pin
from stdsnake_gpu.store.signature import SignedError
from stdsnake_gpu.study import Editing, Options, edits, write_result
from stdsnake_gpu.study.pairs import PairStudy

from .cohorts import batch, cases_in, table
from .shapes import circle
from .study_files import TRUTH, write_frames, write_seeds

OUT, LOG = Path("out"), Path("out/edits.jsonl")
TRACK = "track", "frames", "--seeds", "seeds.json", "--out", "out", "--kind", "volume"


def stdsnake(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def entries(folder=OUT):
    return [json.loads(line) for line in (folder / "edits.jsonl").read_text().splitlines()]


def contents(folder=OUT):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.fixture
def case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_frames(Path("frames"))
    write_seeds(Path("seeds.json"), [2], name="disc")
    stdsnake(*TRACK, "--reader", "AB", "--pixel-mm", "0.5")


@pytest.fixture
def signed(case):
    stdsnake(*TRACK, "--reader", "AB", "--exclude", "disc:4-5:artefact")
    stdsnake("sign", OUT, "--reader", "CD")


def test_every_interface_logs_who_changed_what_and_the_value_that_it_replaced(case):
    stdsnake(*TRACK, "--reader", "CD", "--pixel-mm", "0.25", "--exclude", "disc:4-5:artefact")
    tracked = load(OUT).contours["disc"][6]
    editing = Editing(Path("frames"), OUT, reader="EF")
    editing.apply(edits.Trace(structure="disc", frame=6, points=circle(*TRUTH[6][:2], 19).tolist()))
    result = load(OUT)
    replace(result, decisions=replace(result.decisions, exclusions=[])).save(OUT, overwrite=True, reader="GH")

    _, command, trace, retrack, saved = log = entries()
    assert [(entry["reader"], entry["interface"], entry["action"]) for entry in log] == [
        ("AB", "command", "track"), ("CD", "command", "track"), ("EF", "editor", "trace"),
        ("EF", "editor", "retrack"), ("GH", "python", "save"),
    ]  # fmt: skip
    assert all(
        entry["version"] == VERSION and entry["time"].endswith("Z") and "model" in entry for entry in log
    )
    assert {"what": "calibration.pixel_mm", "old": [0.5, 0.5], "new": [0.25, 0.25]} in command["changes"]
    (added,) = (change["new"] for change in command["changes"] if change["what"] == "exclusions")
    assert (added["first"], added["last"]) == (4, 5)
    assert saved["changes"] == [{"what": "exclusions", "old": added, "new": None}]
    assert_allclose(trace["changes"][0]["old"]["points"], tracked, atol=0.01)
    assert [change["what"] for change in retrack["changes"]] == ["tracked contours"]
    assert stdsnake("audit", OUT).exit_code == 0


def test_a_seal_is_the_sha256_of_all_that_precedes_it(signed):
    before, _, seal = LOG.read_bytes().rpartition(b',"sha256":"')
    assert seal == hashlib.sha256(before).hexdigest().encode() + b'"}\n'
    assert seal[:64].decode() in stdsnake("audit", OUT).output


def test_no_writer_changes_a_signed_case_until_it_is_reopened_with_a_reason(signed):
    before, result, editing = contents(), load(OUT), Editing(Path("frames"), OUT)
    for write in (
        lambda: stdsnake(*TRACK),
        lambda: result.save(OUT),
        lambda: result.save(OUT, overwrite=True),
        lambda: write_result(OUT, result, Path("frames")),
        lambda: editing.apply(edits.Calibrate(pixel_mm=(1, 1))),
    ):
        with pytest.raises(SignedError, match=r"signed by CD.*stdsnake reopen"):
            write()
    with pytest.raises(InputError, match="CD has already signed"):
        stdsnake("sign", OUT, "--reader", "AB")
    with pytest.raises(InputError, match="reason for reopening is empty"):
        stdsnake("reopen", OUT, "--reason", " ")
    assert contents() == before

    stdsnake("reopen", OUT, "--reason", "=the wrong scale", "--reader", "=AB")
    editing.apply(edits.Calibrate(pixel_mm=(1, 1)))
    assert stdsnake("audit", OUT, "--csv", "trail.csv").exit_code == 0
    rows = list(csv.DictReader(Path("trail.csv").read_text().splitlines()))
    (reopened,) = (row for row in rows if row["action"] == "reopen")
    assert (reopened["reader"], reopened["details"]) == ("'=AB", "reason: =the wrong scale")
    assert "CD" in reopened["old"]
    with pytest.raises(InputError, match="not an earlier trail"):
        stdsnake("audit", OUT, "--csv", OUT / "contours.json")


def rewrite(name, change):
    (OUT / name).write_bytes(change((OUT / name).read_bytes()))


def keep_lines(*numbers):
    rewrite(LOG.name, lambda log: b"".join(log.splitlines(keepends=True)[number] for number in numbers))


ALTERATIONS = {
    "a reader's name": lambda: rewrite(LOG.name, lambda log: log.replace(b'"AB"', b'"XY"', 1)),
    "the signer's name": lambda: rewrite("done.json", lambda text: text.replace(b"CD", b"XY")),
    "the first entry removed": lambda: keep_lines(1, 2),
    "a middle entry removed": lambda: keep_lines(0, 2),
    "the last entry removed": lambda: keep_lines(0, 1),
    "entries swapped": lambda: keep_lines(1, 0, 2),
    "an entry added": lambda: rewrite(LOG.name, lambda log: log + b'{"action":"accept"}\n'),
    "the log cut short": lambda: rewrite(LOG.name, lambda log: log[:-20]),
    "the log removed": LOG.unlink,
    "the log and the signature removed": lambda: (LOG.unlink(), (OUT / "done.json").unlink()),
    "the signature removed": (OUT / "done.json").unlink,
    "the contours": lambda: rewrite("contours.json", lambda text: text.replace(b"0.5", b"0.6", 1)),
    "the table": lambda: rewrite("frames.csv", lambda text: text.replace(b"1", b"2", 1)),
    "the summary": lambda: rewrite("summary.json", lambda text: text.replace(b"1", b"2", 1)),
    "the report removed": (OUT / "report.html").unlink,
}


def test_every_alteration_ends_the_audit_with_status_1_but_a_copy_does_not(signed):
    OUT.rename("original")
    for name, alter in ALTERATIONS.items():
        shutil.copytree("original", OUT, copy_function=shutil.copy)
        assert stdsnake("audit", OUT).exit_code == 0
        alter()
        done = stdsnake("audit", OUT)
        assert (done.exit_code, "ALTERED" in done.output) == (1, True), name
        shutil.rmtree(OUT)


def test_writing_over_an_altered_file_does_not_hide_it(signed):
    ALTERATIONS["the contours"]()
    with pytest.raises(SignedError):
        stdsnake(*TRACK)
    stdsnake("reopen", OUT, "--reason", "to go on")
    stdsnake(*TRACK)
    done = stdsnake("audit", OUT)
    assert (done.exit_code, "contours.json had been changed without an entry" in done.output) == (1, True)


def test_a_damaged_signature_still_guards_the_result(signed):
    rewrite("done.json", lambda text: text[:-9])
    with pytest.raises(SignedError, match=r"done\.json is damaged"):
        stdsnake(*TRACK)
    assert stdsnake("audit", OUT).exit_code == 1
    stdsnake("reopen", OUT, "--reason", "the disk was full")
    assert stdsnake(*TRACK).exit_code == 0


def test_an_older_log_is_read_and_the_next_entry_seals_it(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("released") / "result", tmp_path / "case")
    done = stdsnake("audit", folder)
    assert (done.exit_code, done.output.count("  CD  "), "cannot be checked" in done.output) == (0, 10, True)
    stdsnake("sign", folder)
    assert "are as they were written" in stdsnake("audit", folder).output
    log = folder / "edits.jsonl"
    log.write_bytes(log.read_bytes().replace(b'"CD"', b'"XY"', 1))
    assert stdsnake("audit", folder).exit_code == 1


def test_an_older_mark_of_done_is_a_signature(case):
    result = OUT / "contours.json"
    mark = {"reader": "CD", "time": "2026-01-01T00:00:00Z", "size": result.stat().st_size, "modified_ns": 0}
    (OUT / "done.json").write_text(
        json.dumps(mark | {"sha256": hashlib.sha256(result.read_bytes()).hexdigest()})
    )
    with pytest.raises(SignedError):
        stdsnake(*TRACK)
    stdsnake("reopen", OUT, "--reason", "a second look")
    assert stdsnake(*TRACK).exit_code == 0


def test_a_cohort_keeps_and_counts_what_is_signed(trial, trial_scans):
    pair, ids = trial / "ann-month18/pair", VisitPair("ann-baseline", "ann-month18")
    study = PairStudy((trial / ids.baseline, trial / ids.follow_up), pair)
    study.decisions = study.decisions.with_pins([Pin(150, 120)])
    study.save(study.match())
    assert [
        change["new"]["baseline"] for change in entries(pair)[-1]["changes"] if change["what"] == "pins"
    ] == [150]
    trial = trial.rename(trial.with_name("moved"))
    pair = trial / "ann-month18/pair"
    for folder, reader in ((trial / "ann-baseline", "AB"), (trial / "bob-baseline", "<CD>"), (pair, "AB")):
        stdsnake("sign", folder, "--reader", reader)
    before = contents(pair), contents(trial / "ann-baseline")

    with pytest.raises(SignedError, match="pair is signed by AB"):
        PairStudy(study.folders, pair, study.visits).save(study.match())
    case = cases_in(trial, trial_scans)["ann-baseline"]
    again, changed = run_case(case, again=True), run_case(replace(case, options=Options(method="ribbon")))
    assert (again.status, again.tracked, changed.status) == ("ok", False, "failed")
    assert all("signed by AB" in outcome.messages[0] for outcome in (again, changed))
    batch(trial, trial_scans)
    assert (contents(pair), contents(trial / "ann-baseline")) == before
    assert table(trial / "pairs.csv")["ann"]["done_by"] == "AB"
    page = " ".join((trial / "cohort.html").read_text().split())
    assert all(words in page for words in ("Cases signed</dt><dd><b>2</b> of 4", "1 by AB, 1 by &lt;CD&gt;"))
    assert "Signed: 3. Altered: none." in stdsnake("audit", trial).output

    # A signed pair stays when a visit changes, but its numbers are no longer the cohort's.
    Editing(case.input_path.with_stem("ann-month18"), pair.parent).apply(edits.Accept(first=5, last=5))
    batch(trial, trial_scans)
    assert (finished_pair(ids, trial), contents(pair)) == (None, before[0])
    assert "signed by AB" in (trial / "failures.private.txt").read_text()
    assert "The follow-up has changed since" in stdsnake("audit", pair).output
    (pair / "pair.csv").write_text("")
    done = stdsnake("audit", trial)
    assert (done.exit_code, "Altered: ann-month18/pair." in done.output) == (1, True)


def test_the_editor_signs_the_numbers_that_it_shows(case):
    for name in "summary.json", "frames.csv", "report.html":  # as another version may have measured them
        rewrite(name, lambda text: text.replace(b"1", b"2"))
    editing = Editing(Path("frames"), OUT, reader="CD")
    editing.sign()
    signed = json.loads((OUT / "summary.json").read_bytes())["whole"]["structures"]["disc"]
    seen = editing.now.measured.summary["whole"]["structures"]["disc"]
    assert signed["max_area_mm2"] == pytest.approx(seen["max_area_mm2"], rel=1e-5)
    assert b"<h1" in (OUT / "report.html").read_bytes()
    assert stdsnake("audit", OUT).exit_code == 0


def test_a_program_does_not_save_over_what_the_command_stated(case):
    """An untraced pullback has no dated tracing that would show a person's work."""
    result = load(OUT)
    undated = {"disc": {2: replace(result.tracings["disc"][2], time=None)}}
    (result := replace(result, tracings=undated)).save("other")
    stdsnake("track", "frames", "--out", "other", "--exclude", "disc:4-5:artefact")
    with pytest.raises(InputError, match="holds decisions"):
        result.save("other")
