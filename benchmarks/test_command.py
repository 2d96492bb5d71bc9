"""The whole command, from JPEG files to written results: its time and its peak memory."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from stdsnake_gpu import phantoms

pytest.importorskip("orjson")
pytest.importorskip("pydantic")

COMMAND = [sys.executable, str(Path(__file__).parents[1] / "stdsnake.py")]
DRAWN = 250  # a longer pullback runs back and forth through these frames
pytestmark = pytest.mark.benchmark(group="command")


def peak_megabytes(*args):
    """A process starts with its parent's peak, so a small parent stands in between."""
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output([sys.executable, "-Sc", parent, *COMMAND, *args])
    return int(printed.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e3)


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    phantom, folder = phantoms.pullback(DRAWN, 512), tmp_path_factory.mktemp("drawn")
    for number in range(DRAWN):
        Image.fromarray(phantom.frames[number]).save(folder / f"{number}.jpg", quality=90)
    return phantom, folder


@pytest.mark.parametrize("count", [1000, 10_000])
def test_track(benchmark, note, drawn, tmp_path, count):
    phantom, folder = drawn
    order = [abs((frame + DRAWN - 1) % (2 * DRAWN - 2) - DRAWN + 1) for frame in range(count)]
    for frame, number in enumerate(order):
        os.link(folder / f"{number}.jpg", tmp_path / f"{frame}.jpg")
    keys = range(0, count, 200)
    seeds = {name: {f: own[order[f]].tolist() for f in keys} for name, own in phantom.truth.items()}
    (tmp_path / "seeds.json").write_text(json.dumps(seeds))
    args = ("track", tmp_path, "--seeds", tmp_path / "seeds.json", "--out", tmp_path / "out")
    note(peak_mb=benchmark.pedantic(peak_megabytes, args, warmup_rounds=1, rounds=1))


def test_info(benchmark):
    benchmark.pedantic(peak_megabytes, ("info",), warmup_rounds=1, rounds=5)
