"""Runs the examples on a page of the manual, and writes the input files that they take for granted."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import nibabel
import nrrd
import numpy as np
from typer.testing import CliRunner

from stdsnake_gpu import phantoms
from stdsnake_gpu.cli import app
from stdsnake_gpu.study import Editing, edits

from .dicom_files import write_cine, write_ct, write_ivus
from .shapes import circle, discs

ROOT = Path(__file__).parents[1]
# Commands that set up an environment, run the tests or the benchmarks, or need a container engine.
NOT_RUN = ("make ", ". .venv", "pip ", "docker ", "apptainer ", "python -m benchmarks")


def examples_in(page):
    """The language and the code of each shell and Python block."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page, re.M | re.S)


def run_examples(page, label):
    """Runs a page's examples in order, in the current folder. Returns the variables of its Python."""
    variables = {}
    for language, example in examples_in(page):
        if language == "python":
            code = compile(example, label, "exec")
            if "SLURMCluster" not in example:
                exec(code, variables)
        else:
            for line in example.replace("\\\n", " ").splitlines():
                if line.strip() and not line.startswith((*NOT_RUN, "#")):
                    run_command(line)
    return variables


def run_command(line):
    """`stdsnake` and `python` run in this process, which spares each command the time to start."""
    words = shlex.split(line, comments=True)
    if words[0] == "python":
        with mock.patch("sys.argv", words[1:]):
            return runpy.run_path(ROOT / words[1], run_name="__main__")
    if words[0] == "echo" and words[2] == ">":  # Windows' shell would keep the quotes
        return Path(words[3]).write_text(words[1])
    if words[0] != "stdsnake":
        return subprocess.run(line, shell=True, check=True)
    done = CliRunner().invoke(app, words[1:], catch_exceptions=False)
    assert done.exit_code == 0, f"{line}\n{done.output}"
    return done


class OneEdit:
    """Stands in for the editor's server, and for an analyst who makes one edit and stops it."""

    address, port = "nowhere", 0

    def __init__(self, opened, *options):
        self.opened = opened

    def serve_until_stopped(self):
        if isinstance(self.opened, Editing):
            self.opened.apply(edits.Style(name="region", structure="region", colour="#102030"))
        else:  # a cohort or a pair
            self.opened.start()
            self.opened.close()


def replace_the_server(monkeypatch):
    monkeypatch.setattr("stdsnake_gpu.editor.Server", OneEdit)
    monkeypatch.setattr("stdsnake_gpu.cli.edit.has_screen", lambda: False)


def write_pullback(count):
    phantom = phantoms.pullback(30, 96)
    write_ivus(Path("pullback.dcm"), np.resize(phantom.frames[:], (count, 96, 96)))
    seeds = {name: {f: rings[0].tolist() for f in (0, count - 30)} for name, rings in phantom.truth.items()}
    Path("seeds.json").write_text(json.dumps(seeds))
    Path("cases.csv").write_text("id,input,seeds,arm\np001,pullback.dcm,seeds.json,drug\n")


def write_exchange_files():
    write_pullback(30)
    run_command("stdsnake track pullback.dcm --seeds seeds.json --out first")
    run_command("stdsnake export first --to echoplaque")
    shutil.copy(next(Path("first/export/echoplaque").glob("*.xml")), "echoplaque.xml")
    write_stack()


def write_stack():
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
