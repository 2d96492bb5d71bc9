"""A 6,000-frame JPEG pullback of 512²: reading it beside pydicom's default route, and tracking it."""

import json

import numpy as np
import pytest

from stdsnake_gpu import phantoms, read
from tests.dicom_files import as_jpeg, jpeg, pullback, pydicom, save

from .test_command import DRAWN, peak_megabytes

COUNT, CHUNK = 6000, 128
pytestmark = pytest.mark.benchmark(group="DICOM pullback, 6,000 JPEG frames of 512²")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    phantom, folder = phantoms.pullback(DRAWN, 512), tmp_path_factory.mktemp("dicom")
    order = np.pad(np.arange(DRAWN), (0, COUNT - DRAWN), "reflect")
    encoded = [jpeg(phantom.frames[number]) for number in range(DRAWN)]
    save(as_jpeg(pullback(phantom.frames[:1]), [encoded[number] for number in order]), folder / "run.dcm")
    keys = range(0, COUNT, 200)
    seeds = {name: {f: own[order[f]].tolist() for f in keys} for name, own in phantom.truth.items()}
    (folder / "seeds.json").write_text(json.dumps(seeds))
    return folder


def with_stdsnake(path):
    frames = read(path).frames
    return sum(len(frames[first : first + CHUNK]) for first in range(0, len(frames), CHUNK))


def with_stdsnake_on_one_thread(path):
    frames = read(path).frames
    return sum(frames[number].ndim == 2 for number in range(len(frames)))


def with_pydicom(path):
    return sum(1 for _ in pydicom.pixels.iter_pixels(path))


@pytest.mark.parametrize("reader", [with_stdsnake, with_stdsnake_on_one_thread, with_pydicom])
def test_read(benchmark, folder, reader):
    assert benchmark.pedantic(reader, (folder / "run.dcm",), rounds=1) == COUNT


def test_open(benchmark, folder):
    benchmark.pedantic(read, (folder / "run.dcm",), warmup_rounds=1, rounds=5)


def test_track(benchmark, note, folder, tmp_path):
    args = ("track", folder / "run.dcm", "--seeds", folder / "seeds.json", "--out", tmp_path)
    peak = benchmark.pedantic(peak_megabytes, args, rounds=1)
    note(peak_mb=peak)
    assert peak < 1000
