"""What worked with the last release still works: its stored results, and every example in its manual."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("distributed")
pytest.importorskip("highdicom")
pytest.importorskip("pydantic")
pytest.importorskip("starlette")

import nibabel
import nrrd
from typer.testing import CliRunner

import stdsnake_gpu
from stdsnake_gpu import demo, phantoms
from stdsnake_gpu.cli import app
from stdsnake_gpu.cohort.ledger import Ledger
from stdsnake_gpu.study import Editing, Options, Study, edits

from .dicom_files import write_cine, write_ct, write_ivus
from .shapes import circle, discs

RELEASED = Path(__file__).with_name("released")
PAGES = dict(
    re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", (RELEASED / "manual.md").read_text("utf-8"), re.M | re.S)
)
NEEDS_OTHER_TOOLS = ("make ", ". .venv", "docker ", "apptainer ")


def contains(new, old):
    """Whether JSON holds all that older JSON held."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and contains(new[key], old[key]) for key in old)
    return new == old


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(RELEASED / "result", tmp_path / "result")
    return tmp_path / "result", json.loads((RELEASED / "result/contours.json").read_bytes())


def test_a_corrected_result_is_written_again_with_all_that_it_held(stored, tmp_path):
    folder, old = stored
    assert (old["format"], len(old["replaced"]), old["tracings"]["Lumen"]["1"]["origin"]) == (
        1,
        2,
        "accepted",
    )
    stdsnake_gpu.load(folder).save(tmp_path / "again")
    new = json.loads((tmp_path / "again/contours.json").read_bytes())
    assert new["format"] == 2
    assert contains(new, {key: value for key, value in old.items() if key not in ("format", "version")})
    assert Ledger.of(folder).given.tracings["eem"][5].reader == "AB"


def test_a_corrected_result_can_be_edited_and_tracked_again(stored):
    folder, old = stored
    Editing(RELEASED / "phantom.npy", folder).apply(
        edits.Style(structure="eem", name="eem", colour="#000000")
    )
    assert stdsnake_gpu.load(folder).version == stdsnake_gpu.__version__ != old["version"]
    study = Study(RELEASED / "phantom.npy", folder, folder, Options())
    study.save(study.track())
    new = json.loads((folder / "contours.json").read_bytes())
    assert contains(new, {key: old[key] for key in ("tracings", "replaced", "decisions", "calibration")})
    assert (folder / "edits.jsonl").read_text().startswith((RELEASED / "result/edits.jsonl").read_text())


class OneEdit:
    """Stands in for the editor's server, and for an analyst who makes one edit and stops it."""

    address, port = "nowhere", 0

    def __init__(self, editing, *options):
        self.editing = editing

    def serve_until_stopped(self):
        self.editing.apply(edits.Style(name="region", structure="region", colour="#102030"))


def run_command(line):
    words = shlex.split(line, comments=True)
    if words[0] != "stdsnake":
        return subprocess.run(line, shell=True, check=True)
    done = CliRunner().invoke(app, words[1:], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def write_pullback(count):
    phantom = phantoms.pullback(30, 96)
    write_ivus(Path("pullback.dcm"), np.resize(phantom.frames[:], (count, 96, 96)))
    seeds = {name: {f: rings[0].tolist() for f in (0, count - 30)} for name, rings in phantom.truth.items()}
    Path("seeds.json").write_text(json.dumps(seeds))
    Path("cases.csv").write_text("id,input,seeds\np001,pullback.dcm,seeds.json\n")


def write_exchange_files():
    write_pullback(30)
    run_command("stdsnake track pullback.dcm --seeds seeds.json --out first")
    run_command("stdsnake export first --to echoplaque")
    shutil.copy(next(Path("first/export/echoplaque").glob("*.xml")), "echoplaque.xml")
    write_ct(Path("ct"), discs([(46, 36, 18)] * 5).astype(np.int16))
    y, x = np.mgrid[:72, :96]
    labels = np.zeros((5, 72, 96), np.uint8)
    labels[2] = 5 * (np.hypot(x - 46, y - 36) < 18)
    axes, origin = np.diag([0.7, 0.7, 2.5]), np.array([-10.0, -20, 30])
    segment = {
        "Segment0_ID": "a",
        "Segment0_Name": "right lung",
        "Segment0_LabelValue": "5",
        "Segment0_Layer": "0",
    }
    space = {"space": "left-posterior-superior", "space directions": axes, "space origin": origin}
    nrrd.write("Segmentation.seg.nrrd", labels.T, space | segment)
    to_ras = np.diag([-1, -1, 1, 1]) @ nibabel.affines.from_matvec(axes, origin)
    nibabel.save(nibabel.Nifti1Image(labels.T, to_ras), "labels.nii.gz")


def write_cine_loop():
    frames = np.pad(discs([(56, 47, 14)] * 3), ((0, 0), (0, 24), (40, 0)), "edge").astype(np.int16)
    shutil.copytree(write_cine(Path("cine"), frames), "INPUT")


def write_readers():
    for radius, name in enumerate("ABCDE", 18):
        Path(name).write_text(json.dumps({"lumen": {0: circle(46, 36, radius).tolist()}}))


def write_large_pullback():
    write_ivus(Path("run.dcm"), np.resize(phantoms.pullback(3, 480).frames[:], (52, 480, 480)))


def write_series():
    Path("disc").mkdir()
    for number in (4, 5):
        frames = np.full((120, 16, 16), number, np.uint8)
        write_ivus(Path(f"disc/{number}"), frames, SeriesNumber=number, SeriesInstanceUID=f"1.2.{number}")


FILES_OF_PAGE = {
    "README.md": lambda: write_pullback(30),
    "docs/agreement.md": write_readers,
    "docs/editor.md": write_large_pullback,
    "docs/exchange.md": write_exchange_files,
    "docs/images.md": write_series,
    "docs/measurements.md": lambda: write_pullback(870),
    "docs/rueckert1995.md": write_cine_loop,
    "docs/usage.md": lambda: write_pullback(30),
}


# The page on containers needs Docker. That on cohorts needs Slurm, but for a command that the README has too.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in ("docs/containers.md", "docs/cohorts.md")]
)
def test_the_examples_of_the_released_manual_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("stdsnake_gpu.editor.Server", OneEdit)
    monkeypatch.setattr("stdsnake_gpu.cli.edit.has_screen", lambda: False)
    monkeypatch.setattr(demo, "FRAMES", 3)
    monkeypatch.setattr(demo, "TRACED_FRAMES", (0,))
    FILES_OF_PAGE.get(page, lambda: None)()
    names, examples = {}, re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page], re.M | re.S)
    assert examples
    for language, example in examples:
        if language == "python":
            exec(compile(example, page, "exec"), names)
        else:
            for line in example.replace("\\\n", " ").splitlines():
                if line.strip() and not line.startswith(NEEDS_OTHER_TOOLS):
                    run_command(line)
