"""What follows tracking: measuring, writing and the report, beside tracking itself."""

import json

import pytest
from PIL import Image

from stdsnake_gpu import phantoms

for library in ("jinja2", "orjson", "pydantic"):
    pytest.importorskip(library)

from stdsnake_gpu.measure import measure  # noqa: E402
from stdsnake_gpu.study import Options, Study  # noqa: E402

DRAWN = 250  # a longer pullback runs back and forth through these frames
pytestmark = pytest.mark.benchmark(group="a pullback of JPEG files, from tracking to the report")


@pytest.fixture(scope="module", params=[1000, 3000])
def study(request, tmp_path_factory):
    phantom, folder = phantoms.pullback(DRAWN, 480), tmp_path_factory.mktemp("frames")
    order = [abs((frame + DRAWN - 1) % (2 * DRAWN - 2) - DRAWN + 1) for frame in range(request.param)]
    for frame, number in enumerate(order):
        if frame == number:
            Image.fromarray(phantom.frames[number]).save(folder / f"{frame}.jpg", quality=90)
        else:
            (folder / f"{frame}.jpg").hardlink_to(folder / f"{number}.jpg")
    keys = [*range(0, len(order), 200), len(order) - 1]
    seeds = {name: {f: own[order[f]].tolist() for f in keys} for name, own in phantom.truth.items()}
    (folder / "seeds.json").write_text(json.dumps(seeds))
    return Study(folder, folder / "seeds.json", folder / "out", Options(calibration=phantom.calibration))


def test_track_and_gate(benchmark, study):
    benchmark.pedantic(study.track, warmup_rounds=1, rounds=3)


def test_measure(benchmark, study):
    benchmark.pedantic(measure, (study.track(),), warmup_rounds=1, rounds=5)


def test_measure_write_and_report(benchmark, study):
    benchmark.pedantic(study.save, (study.track(),), warmup_rounds=1, rounds=3)
