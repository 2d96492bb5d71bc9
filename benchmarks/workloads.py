"""Phantoms of any length, in memory and in files, and ways to run and weigh work on them."""

import json
import os
import subprocess
import sys
import tracemalloc
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from stdsnake_gpu import phantoms, read
from stdsnake_gpu.geometry import polygons

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, str(ROOT / "stdsnake.py")]
KINDS = {"pullback": "ivus", "stack": "volume", "cine": "cine"}
APART = 200  # frames between tracings
CHUNK = 32  # frames that are decoded at once


@dataclass(frozen=True)
class Workload:
    """A sequence that runs back and forth through a phantom's frames."""

    kind: str
    drawn: np.ndarray
    borders: dict[str, np.ndarray]  # on the drawn frames
    order: np.ndarray  # the drawn frame at each place

    def __len__(self):
        return len(self.order)

    def of_length(self, count, start=0):
        return replace(
            self, order=np.pad(np.arange(len(self.drawn)), (0, start + count), "reflect")[start:][:count]
        )

    def frames(self):
        return self.drawn[self.order]

    def truth(self, frames):
        return {name: {f: rings[self.order[f]] for f in frames} for name, rings in self.borders.items()}

    def seeds(self, apart=APART):
        return self.truth(range(0, len(self), apart))

    def error_px(self, contours, seeds):
        """On a few hundred of the untraced frames, or all."""
        errors = []
        for name, rings in contours.items():
            untraced = [frame for frame in rings if frame not in seeds[name]]
            for frame in untraced[:: 1 + len(untraced) // 300]:
                errors.append(polygons.mean_distance(rings[frame], self.borders[name][self.order[frame]]))
        return float(np.mean(errors))

    def write_seeds(self, path):
        path.write_text(json.dumps(self.seeds(), default=np.ndarray.tolist))
        return path

    def write_pictures(self, folder, suffix=".jpg"):
        """In colour, as scanners export them. A frame that comes again is a link."""
        image, written = pytest.importorskip("PIL.Image"), {}
        folder.mkdir()
        for frame, number in enumerate(self.order):
            if (first := written.setdefault(number, path := folder / f"{frame}{suffix}")) is path:
                image.fromarray(self.drawn[number]).convert("RGB").save(path, quality=90, compress_level=1)
            else:
                os.link(first, path)
        return folder

    def write_dicom(self, path):
        """A multi-frame file of JPEG frames."""
        files = pytest.importorskip("tests.dicom_files")
        encoded = cache(lambda number: files.jpeg(self.drawn[number]))
        return files.save(files.as_jpeg(files.pullback(self.drawn[:1]), list(map(encoded, self.order))), path)


@cache
def workload(name, count, size):
    phantom = getattr(phantoms, name)(count, size)
    return Workload(KINDS[name], phantom.frames[:], phantom.truth, np.arange(count))


def pullback(count, start=0):
    """As long and as large as real ones."""
    return workload("pullback", 200, 512).of_length(count, start)


def decode(*inputs):
    """Opens each input and decodes its frames on all cores. Returns their number."""
    opened = (read(path).numbered().frames for path in inputs)
    return sum(
        len(frames[first : first + CHUNK]) for frames in opened for first in range(0, len(frames), CHUNK)
    )


def allocated_mb(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def need_the_command():
    for library in "jinja2", "orjson", "PIL", "pydantic", "rich", "typer":
        pytest.importorskip(library)


def command(*args, **environment):
    """Runs it, and returns its peak MB. A process inherits its parent's, so a small one stands between."""
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment  # an install has its bytecode
    printed = subprocess.check_output([sys.executable, "-Sc", parent, *COMMAND, *args], env=environment)
    return int(printed.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e3)
