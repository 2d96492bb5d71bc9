"""Twenty DICOM pullbacks to their reports: as a cohort, and one after another. Start-up is included."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from stdsnake_gpu import phantoms
from tests.dicom_files import as_jpeg, jpeg, pullback, save

from .test_command import COMMAND, DRAWN

pytest.importorskip("distributed")

CASES, FRAMES = 20, 2000
IN_ONE_PROCESS = f"""
import sys
from stdsnake_gpu.cli import app
for n in range({CASES}):
    app(["track", f"{{sys.argv[1]}}/{{n}}.dcm", "--seeds", f"{{sys.argv[1]}}/{{n}}.json",
         "--out", f"{{sys.argv[1]}}/out/{{n}}"], standalone_mode=False)
"""
pytestmark = pytest.mark.benchmark(group=f"cohort, {CASES} DICOM pullbacks of {FRAMES:,} JPEG frames of 512²")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Each case runs back and forth through one phantom, from a frame of its own."""
    phantom, folder = phantoms.pullback(DRAWN, 512), tmp_path_factory.mktemp("cohort")
    encoded, header = [jpeg(phantom.frames[number]) for number in range(DRAWN)], pullback(phantom.frames[:1])
    for case in range(CASES):
        order = np.pad(np.arange(DRAWN), (0, FRAMES), "reflect")[10 * case :][:FRAMES]
        save(as_jpeg(header, [encoded[number] for number in order]), folder / f"{case}.dcm")
        keys = range(0, FRAMES, 200)
        seeds = {name: {f: own[order[f]].tolist() for f in keys} for name, own in phantom.truth.items()}
        (folder / f"{case}.json").write_text(json.dumps(seeds))
    rows = [f"{case},{case}.dcm,{case}.json" for case in range(CASES)]
    (folder / "cases.csv").write_text("\n".join(["id,input,seeds", *rows]))
    track(folder, 0)  # compiles the kernels
    yield folder
    shutil.rmtree(folder)


def track(folder, case):
    files = folder / f"{case}.dcm", "--seeds", folder / f"{case}.json", "--out", folder / f"out/{case}"
    subprocess.check_output([*COMMAND, "track", *files])


def as_a_batch(folder):
    subprocess.check_output([*COMMAND, "batch", folder / "cases.csv", "--out", folder / "out"])


def a_command_for_each(folder):
    for case in range(CASES):
        track(folder, case)


def a_loop_in_one_process(folder):
    subprocess.check_output([sys.executable, "-c", IN_ONE_PROCESS, folder])


@pytest.mark.parametrize("way", [as_a_batch, a_command_for_each, a_loop_in_one_process])
def test_throughput(benchmark, note, cohort, way):
    benchmark.pedantic(way, (cohort,), setup=lambda: shutil.rmtree(cohort / "out"), rounds=1)
    assert len(list(cohort.glob("out/*/report.html"))) == CASES
    note(pullbacks_an_hour=CASES * 3600 / benchmark.stats["mean"])
