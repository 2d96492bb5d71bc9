"""Whole commands, from files to reports, with their start-up."""

import json
import shutil
import subprocess
import sys
import time
from itertools import count

import numpy as np
import pytest

from .workloads import ROOT, command, need_the_command, pullback, workload

need_the_command()

CASES, FRAMES = 20, 1000
IN_ONE_PROCESS = f"""
import sys
from stdsnake_gpu.cli import app
for n in range({CASES}):
    app(["track", f"{{sys.argv[1]}}/{{n}}.dcm", "--seeds", f"{{sys.argv[1]}}/{{n}}.json",
         "--out", f"{{sys.argv[1]}}/out/{{n}}"], standalone_mode=False)
"""


def stored_error_px(work, out):
    stored = json.loads((out / "contours.json").read_bytes())["contours"]
    contours = {
        name: {int(f): np.array(points) for f, points in rings.items()} for name, rings in stored.items()
    }
    return work.error_px(contours, work.seeds())


def pillow_seconds(files):
    """For each file."""
    from PIL import Image

    began = time.perf_counter()
    for file in files:
        with Image.open(file) as image:
            image.draft("L", None)
            image.load()
    return (time.perf_counter() - began) / len(files)


@pytest.mark.parametrize(
    ("source", "frames"),
    [("files", 1000), ("files", 10_000), ("dicom", 6000)],
    ids=["1,000 JPEG files", "10,000 JPEG files", "DICOM of 6,000 JPEG frames"],
)
def test_track(row, tmp_path, source, frames):
    """The whole command.

    `stdsnake track` on a pullback of 512², from its files to the report. The last column compares that
    with one thread of Pillow that only decodes the files' luminance. A phantom's files are smaller than a
    scanner's, and quicker to decode.
    """
    work, outs = pullback(frames), (tmp_path / f"out{n}" for n in count())
    images = (work.write_dicom if source == "dicom" else work.write_pictures)(tmp_path / "images")
    args = "track", images, "--seeds", work.write_seeds(tmp_path / "seeds.json"), "--out"
    command(*args, next(outs), "--frames", "0:3")  # compiles
    peak = row.time(
        lambda: command(*args, next(outs)), rounds=3 if frames <= 1000 else 1, warm=False, frames=frames
    )
    row.figures.update({"error px": stored_error_px(work, tmp_path / "out1"), "peak MB": peak})
    if source == "files":
        row.figures["times Pillow's"] = row.seconds / frames / pillow_seconds(list(images.iterdir())[:1000])
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("run", ["info", "track", "track, compiling"])
def test_start_up(row, tmp_path, run):
    """Start-up.

    `track` has a pullback of 10 × 256². Its first run on a machine compiles the kernels that it needs.
    """
    work = workload("pullback", 10, 256)
    files = work.write_pictures(tmp_path / "images"), "--seeds", work.write_seeds(tmp_path / "seeds.json")
    args = ["info"] if run == "info" else ["track", *files, "--out", tmp_path / "out"]
    empty = {
        name: str(tmp_path / name) for name in ("NUMBA_CACHE_DIR", "CUPY_CACHE_DIR") if "compiling" in run
    }
    peak = row.time(lambda: command(*args, **empty), rounds=1 if empty else 3, warm=not empty)
    row.figures["peak MB"] = peak


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for case in range(CASES):
        work = pullback(FRAMES, start=10 * case)
        work.write_dicom(folder / f"{case}.dcm")
        work.write_seeds(folder / f"{case}.json")
    rows = [f"{case},{case}.dcm,{case}.json" for case in range(CASES)]
    (folder / "cases.csv").write_text("\n".join(["id,input,seeds", *rows]))
    a_command_for_each(folder, 1)  # compiles
    yield folder
    shutil.rmtree(folder)


def as_a_batch(folder):
    pytest.importorskip("distributed")
    command("batch", folder / "cases.csv", "--out", folder / "out")


def a_command_for_each(folder, cases=CASES):
    for case in range(cases):
        command(
            "track",
            folder / f"{case}.dcm",
            "--seeds",
            folder / f"{case}.json",
            "--out",
            folder / f"out/{case}",
        )


def a_loop_in_one_process(folder):
    subprocess.check_output([sys.executable, "-c", IN_ONE_PROCESS, folder], cwd=ROOT)


@pytest.mark.parametrize(
    "way",
    [as_a_batch, a_command_for_each, a_loop_in_one_process],
    ids=lambda way: way.__name__.replace("_", " "),
)
def test_cohort(row, cohort, way):
    """A cohort.

    20 DICOM pullbacks of 1,000 JPEG frames of 512², to their reports: with `stdsnake batch`, and one
    after another.
    """
    shutil.rmtree(cohort / "out", ignore_errors=True)
    row.time(way, cohort, rounds=1, warm=False)
    assert len(list(cohort.glob("out/*/report.html"))) == CASES
    row.figures["error px"] = stored_error_px(pullback(FRAMES), cohort / "out/0")
    row.figures["pullbacks an hour"] = round(CASES * 3600 / row.seconds, -1)
