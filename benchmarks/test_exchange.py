"""Each export, and each reader of tracings, on a pullback with two borders."""

import json
import tracemalloc

import numpy as np
import pytest

from tests.dicom_files import write_ivus
from tests.exchange_files import write_result
from tests.shapes import circle

# isort: split
from stdsnake_gpu.export import FORMATS, export
from stdsnake_gpu.io.tracings import read_tracings

for _library in "highdicom", "nibabel", "nrrd", "roifile", "tifffile", "trimesh":
    pytest.importorskip(_library)

COUNT, SIDE = 500, 512
CONTOURS = {
    name: {
        f: circle(256 + 20 * np.sin(f / 50), 250, radius + 10 * np.cos(f / 30)).round(2) for f in range(COUNT)
    }
    for name, radius in (("lumen", 80), ("eem", 125))
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exchange")
    source = write_ivus(folder / "in.dcm", np.zeros((COUNT, SIDE, SIDE), np.uint8))
    return folder / "out", write_result(folder / "out", source, CONTOURS, "ivus")


def peak_mb(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def written(study, name):
    folder, sequence = study
    path = folder.parent / name
    if name == "csv":
        rows = (f"{n},{f},{x},{y}" for n, own in CONTOURS.items() for f in own for x, y in own[f])
        path.write_text("\n".join(["structure,frame,x,y", *rows]))
    elif name == "json":
        path.write_text(json.dumps(CONTOURS, default=np.ndarray.tolist))
    elif name == "holorama":
        frames = {f: {n: {"contours": [own[f][::4].T]} for n, own in CONTOURS.items()} for f in range(COUNT)}
        path.write_text(json.dumps(frames, default=np.ndarray.tolist))
    elif name in ("npy", "tiff"):
        import nibabel
        import tifffile

        labels = np.asarray(nibabel.load(export(folder, "nifti")[-1]).dataobj).T
        with path.open("wb") as file:
            (np.save if name == "npy" else tifffile.imwrite)(file, labels)
    else:
        return folder if name == "result" else export(folder, name, sequence)[-1]
    return path


@pytest.mark.benchmark(group=f"export, {COUNT} frames of {SIDE}², two borders")
@pytest.mark.parametrize("to", FORMATS)
def test_export(benchmark, note, study, to):
    files = benchmark.pedantic(export, (study[0], to, study[1]), warmup_rounds=1, rounds=1)
    size = sum(file.stat().st_size for file in files)
    note(file_mb=size / 1e6, peak_mb=peak_mb(lambda: export(study[0], to, study[1])))


@pytest.mark.benchmark(group=f"read tracings, {COUNT} frames of {SIDE}², two borders")
@pytest.mark.parametrize(
    "name",
    [
        "result",
        "json",
        "csv",
        "holorama",
        "echoplaque",
        "imagej",
        "nifti",
        "nrrd",
        "npy",
        "tiff",
        "dicom-seg",
    ],
)
def test_read(benchmark, note, study, name):
    path = written(study, name)
    found = benchmark.pedantic(read_tracings, (path, study[1]), warmup_rounds=1, rounds=1)
    assert [len(own) for own in found.contours.values()] == [COUNT, COUNT]
    if name in ("nifti", "nrrd"):  # tracing allocations is slow, and only masks could take much
        note(peak_mb=peak_mb(lambda: read_tracings(path, study[1])))
