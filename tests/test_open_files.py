"""Writing while a spreadsheet has one of the files open. Away from Windows, its refusal is simulated."""

import csv
import ctypes
import re
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from stdsnake_gpu.core import file_system
from stdsnake_gpu.core.errors import FileInUseError

from .editor_server import served
from .shapes import circle
from .study_files import write_frames, write_seeds
from .systems import IS_WINDOWS
from .test_editor_server import Client

pytest.importorskip("filelock")
from stdsnake_gpu.cohort import Case, run_cohort
from stdsnake_gpu.editor.blinding import blinded_message
from stdsnake_gpu.export import export
from stdsnake_gpu.io.atomic import write_together
from stdsnake_gpu.io.json_files import read_result
from stdsnake_gpu.study import Options, Study

ADVICE = "is open in another program, such as a spreadsheet. Close it there, and try again"
READ_AND_WRITE, SHARE_ONLY_READING, OPEN_EXISTING = 0xC0000000, 1, 3
STACK = Options(kind="volume")
SIMULATED_AS_OPEN = set()


@contextmanager
def in_a_spreadsheet(name):
    path = Path(name).absolute()
    assert path.is_file()
    if not IS_WINDOWS:
        SIMULATED_AS_OPEN.add(path)
        try:
            yield
        finally:
            SIMULATED_AS_OPEN.remove(path)
        return
    kernel = ctypes.WinDLL("kernel32")
    kernel.CreateFileW.restype = ctypes.c_void_p
    handle = kernel.CreateFileW(str(path), READ_AND_WRITE, SHARE_ONLY_READING, None, OPEN_EXISTING, 0, None)
    try:
        yield
    finally:
        assert kernel.CloseHandle(ctypes.c_void_p(handle))


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(file_system, "PATIENCE_S", 0.05)
    if not IS_WINDOWS:
        monkeypatch.setattr(file_system, "IS_WINDOWS", True)
        monkeypatch.setattr(file_system, "_is_open", lambda file: file.absolute() in SIMULATED_AS_OPEN)
    write_frames(Path("frames"))
    write_seeds(Path("seeds.json"), [2])


def track():
    study = Study(Path("frames"), Path("seeds.json"), Path("out"), STACK)
    study.save(study.track())


def files():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


def traced_frames():
    return sorted(read_result(Path("out/contours.json")).tracings["lumen"])


def refusal_of(name):
    return pytest.raises(FileInUseError, match=re.escape(f"{Path(name)} {ADVICE}."))


@pytest.mark.parametrize("name", ["frames.csv", "report.html", "contours.json", "edits.jsonl"])
def test_tracking_again_changes_nothing_until_the_file_is_closed(name):
    track()
    before = files()
    write_seeds(Path("seeds.json"), [5])
    with in_a_spreadsheet(f"out/{name}"), refusal_of(f"out/{name}"):
        track()
    assert files() == before
    track()
    assert traced_frames() == [2, 5]


def test_the_editor_names_the_file_and_takes_the_correction_once_it_is_closed():
    track()
    before = files()
    correction = {"action": "trace", "structure": "lumen", "frame": 5, "points": circle(48, 36, 21).tolist()}
    with served("frames") as server:
        with in_a_spreadsheet("out/frames.csv"):
            answer = Client(server).edit(**correction)
        assert answer.status == 507  # the page keeps such an edit, and offers to try again
        assert answer.body.decode() == f"{Path('out/frames.csv')} {ADVICE}."
        assert files() == before
        assert Client(server).edit(**correction).status == 200
    assert traced_frames() == [2, 5]


def test_a_blinded_reader_is_told_the_file_but_not_its_folder():
    error = FileInUseError.of(Path("p1-week52/frames.csv"))
    message = blinded_message(str(error), error)
    assert message.startswith(f"frames.csv {ADVICE}.")
    assert "week52" not in message


def test_an_export_stays_whole():
    track()
    export("out", "nifti")
    write_seeds(Path("seeds.json"), [5])
    track()
    before = files()
    with in_a_spreadsheet("out/export/nifti/labels.json"), refusal_of("out/export/nifti/labels.json"):
        export("out", "nifti")
    assert files() == before


def test_a_cohort_goes_on_while_its_table_is_open(monkeypatch):
    monkeypatch.setattr("stdsnake_gpu.cohort.table._WRITING_SHARE", float("inf"))  # a table after each case
    monkeypatch.setattr(
        "stdsnake_gpu.cohort.run._on_cluster", lambda client, run, tasks, fail: map(run, tasks)
    )
    cases = {name: Case(Path("frames"), Path("seeds.json"), Path("out", name), STACK) for name in "abc"}

    def open_the_table(outcome):
        if outcome.id == "a":
            spreadsheet.enter_context(in_a_spreadsheet("out/cohort.csv"))

    with ExitStack() as spreadsheet, refusal_of("out/cohort.csv"):
        run_cohort(cases, Path("out"), report=open_the_table)
    assert [outcome.tracked for outcome in run_cohort(cases, Path("out"))] == [False] * 3
    rows = csv.DictReader(Path("out/cohort.csv").read_text("utf-8-sig").splitlines())
    assert [row["status"] for row in rows] == ["ok"] * 3


def test_a_writer_waits_for_a_reader_that_soon_lets_go(monkeypatch):
    monkeypatch.setattr(file_system, "PATIENCE_S", 60)
    write_together(Path("out"), {"a": b"old"})
    with ExitStack() as reader:
        reader.enter_context(in_a_spreadsheet("out/a"))
        threading.Timer(0.1, reader.close).start()
        write_together(Path("out"), {"a": b"new"})
    assert files() == {Path("out/a"): b"new"}


@pytest.mark.parametrize(
    ("name", "is_device"),
    [("CON", True), ("aux.1", True), ("Com3", True), ("CON-1", False), ("control", False), ("com", False)],
)
def test_names_that_windows_keeps_for_devices(name, is_device):
    assert file_system.names_a_device(name) == is_device
