"""The command, run as a user runs it."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import stdsnake_gpu
from stdsnake_gpu.backends.cpu.jit import has_quick_cache
from stdsnake_gpu.cli import app, expanded

from .study_files import write_frames, write_seeds
from .systems import not_on_windows

pytest.importorskip("jinja2")
pytest.importorskip("orjson")
pytest.importorskip("pydantic")

COMMAND = [sys.executable, str(Path(__file__).parents[1] / "stdsnake.py")]
TRACK = ["track", "frames", "--seeds", "seeds.json", "--out", "out"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_frames(Path("frames"))
    write_seeds(Path("seeds.json"), [2], name="[bold]lumen")


def stdsnake(*args, **environment):
    return subprocess.run([*COMMAND, *args], env=os.environ | environment, capture_output=True, text=True)


def test_track_takes_every_option():
    options = "--kind IVUS --method polar --frames 1:6 --pixel-mm 0,1x0.2 --fps 30 --pullback-mm-s 0,5"
    done = stdsnake(*TRACK, *options.split(), "--catheter", "47,36,3", "--reader", "R1")
    assert (done.returncode, done.stderr) == (0, "")
    assert "'[bold]lumen' on 5 frames" in done.stdout
    stored = json.loads(Path("out/contours.json").read_bytes())
    assert stored["calibration"] == {"pixel_mm": [0.1, 0.2], "fps": 30, "pullback_mm_s": 0.5}
    assert stored["settings"]["catheter"] == {"x": 47, "y": 36, "radius": 3}
    assert list(stored["contours"]["[bold]lumen"]) == list("12345")


@pytest.mark.parametrize("kind", ["ivus", "volume"])
def test_track_starts_without_the_heavy_libraries_that_it_does_not_use(kind):
    stdsnake(*TRACK, "--kind", kind, "--out", "first", STDSNAKE_BACKEND="cpu")  # compiling needs SciPy
    done = stdsnake(*TRACK, "--kind", kind, STDSNAKE_BACKEND="cpu", PYTHONPROFILEIMPORTTIME="1")
    imported = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    assert done.returncode == 0
    assert "numba" in imported
    heavy = "scipy.ndimage", "scipy.special", "scipy.linalg", "pydicom", "trimesh", "dask", "starlette"
    assert not [name for name in imported if name.startswith(heavy)]


def test_decisions_are_stated_on_the_command_line(capsys):
    options = (
        "--kind cine --frame-mm 2 --random-seed 3 --range 1-6 --sampling MM --reference distal --no-pictures "
        "--cohort-frames 40 --pulse-pressure 45 --pressure-site brachial --slice-mm 6 --ends [bold]lumen:-6"
    )
    named = (
        "--exclude",
        "[bold]LUMEN:3-4:shadow: 120°",
        "--exclude",
        "[bold]lumen:6:wire",
        "--segment",
        "mid LAD: 2 - 5",
    )
    app([*TRACK, *options.split(), *named], standalone_mode=False)
    decisions = json.loads(Path("out/contours.json").read_bytes())["decisions"]
    assert [tuple(run.values()) for run in decisions["exclusions"] + decisions["segments"]] == [
        (3, 4, "[bold]lumen", "shadow: 120°"), (6, 6, "[bold]lumen", "wire"), (2, 5, "mid LAD"),
    ]  # fmt: skip
    assert (decisions["ends"], decisions["calibration"]["frame_mm"]) == (
        {"[bold]lumen": {"first": None, "last": 6}},
        2,
    )
    assert list(decisions["analysis"].values()) == [
        {"first": 1, "last": 6},
        "mm",
        "distal",
        40,
        45,
        "brachial",
        6,
        False,
    ]
    assert (
        "Measured frames 1 to 6: 3 frames. A person traced, imported or accepted 33.3 %"
        in capsys.readouterr().out
    )


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--exclude eem:1-2:shadow", "No structure is named 'eem'"),
        ("--exclude [bold]lumen:1-2", "with a reason"),
        ("--exclude [bold]lumen:1:2:shadow", "must look like|No structure"),
        ("--segment a:1:5", "--segment must look like"),
        ("--segment a:5-1", "comes before the first"),
        ("--range 2-8", "Frame 8 was named, but the sequence has frames 0 to 7"),
        ("--ends [bold]lumen:3", "--ends must look like"),
        ("--sampling beat", "one of frame, mm, gated"),
        ("--method snake", "one of polar, ribbon, pardo2003, rueckert1995, kass1988"),
        ("--pulse-pressure nan", "must be positive"),
        ("--kind ivus --pixel-mm 2", "192 by 144 mm, but an IVUS pullback"),
        ("--pixel-mm 0,1,2", "--pixel-mm must look like"),
        ("--pullback-mm-s 0.5", "together with a frame rate.*--fps"),
        ("--pullback-mm-s 0.5 --fps 25 --frame-mm 1", "only one of the two"),
        ("--include 2-8", "Frame 8 was named"),
        ("--role [bold]lumen:wall", "one of lumen, eem"),
        ("--random-seed -1", "must be from 0"),
    ],
)
def test_a_bad_decision_is_refused_before_tracking(option, message):
    with pytest.raises(stdsnake_gpu.InputError, match=message):
        app([*TRACK, *option.split()], standalone_mode=False)
    assert not Path("out").exists()


def test_roles_and_inclusions_are_stated_and_kept():
    app([*TRACK, "--role", "[bold]LUMEN:Lumen", "--include", "1-2"], standalone_mode=False)
    app([*TRACK, "--include", "5"], standalone_mode=False)
    result = stdsnake_gpu.load("out")
    assert (result.kind, result.structure_with("lumen")) == ("ivus", "[bold]lumen")
    assert [(run.first, run.last) for run in result.decisions.inclusions] == [(1, 2), (5, 5)]


def test_a_tracing_of_no_border_is_reported():
    for file in Path("frames").iterdir():
        Image.new("L", (96, 72), 60).save(file)
    assert "follows no visible border" in stdsnake(*TRACK, PYTHONIOENCODING="ascii").stdout


@pytest.mark.skipif(not has_quick_cache(), reason="numba's public cache imports its compiler")
def test_a_second_run_loads_its_kernels_without_the_compiler():
    stdsnake(*TRACK, STDSNAKE_BACKEND="cpu")
    done = stdsnake(*TRACK, STDSNAKE_BACKEND="cpu", NUMBA_DEBUG_CACHE="1", PYTHONPROFILEIMPORTTIME="1")
    assert "data loaded" in done.stdout
    assert not re.search("data saved|ompiling", done.stdout)
    assert not re.search(r"\| +(numba.np.arraymath|scipy.linalg)$", done.stderr, re.MULTILINE)


def test_a_kernel_is_compiled_at_its_first_call_and_announced(tmp_path):
    script = """
import numpy as np
from stdsnake_gpu.backends.caches import on_compiling
from stdsnake_gpu.backends.cpu import strips
with on_compiling(print):
    strips.closed_path(np.ones((1, 5, 64), "i2"), 0.1, np.empty((1, 64), "f4"))
"""
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    said = subprocess.check_output(
        [sys.executable, "-c", script], env=settings, cwd=Path(__file__).parents[1]
    )
    assert said.split() == [b"closed_path"]
    assert [file.name.rsplit("_", 1)[0] for file in tmp_path.glob("cache/*/*.nbi")] == ["closed_path"]


def test_info_answers_without_loading_the_compiler():
    done = stdsnake("info", "frames", "--json", STDSNAKE_BACKEND="cpu", PYTHONPROFILEIMPORTTIME="1")
    facts = json.loads(done.stdout)
    assert [facts[key] for key in ("frames", "height", "width", "pixel_mm")] == [8, 72, 96, None]
    assert (facts["backend"], facts["reason"]) == ("cpu", "STDSNAKE_BACKEND=cpu")
    assert not re.search(r"\| +(numba|scipy|cupy)$", done.stderr, re.MULTILINE)
    assert stdsnake_gpu.backend.reason in stdsnake("info").stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["info", "."], "holds no images"),
        ([*TRACK, "--seeds", "missing.json"], "missing.json cannot be read"),
        ([*TRACK, "--out", "seeds.json/out"], "is a file"),
        ([*TRACK, "--frames", "3..6"], "--frames must look like"),
        ([*TRACK, "--frames", "4:"], "no tracing on frames 4 to 7"),
        ([*TRACK, "--pixel-mm", "0.02mm"], "--pixel-mm must look like"),
        ([*TRACK, "--fps", "0"], "--fps must be positive"),
        ([*TRACK, "--kind", "ct"], "--kind must be one of"),
        (["demo", "--out", "frames"], "not the demo's"),
    ],
)
def test_bad_input_ends_with_one_message(args, message):
    done = stdsnake(*args)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert message in done.stderr
    assert not Path("out").exists()


def test_on_windows_only_a_star_is_a_pattern():
    for name in ("scan1.dcm", "scan[1].dcm", "scan[1]b.dcm"):
        Path(name).touch()
    literal = ["scan[1].dcm", "scan?.dcm", "$PATH", "~5 frames", "none*"]
    assert expanded(literal) == literal
    assert expanded(["compare", "scan[1]*"]) == ["compare", "scan[1].dcm", "scan[1]b.dcm"]


def test_demanding_cuda_without_a_card_ends_with_one_message():
    done = stdsnake("info", STDSNAKE_BACKEND="cuda", CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "STDSNAKE_BACKEND is cuda, but" in done.stderr


@not_on_windows("Windows has no pseudo-terminal to read, and sends neither signal to one process")
@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_says_so_and_leaves_the_earlier_result(interrupt):
    for number in range(8, 3000):
        os.link("frames/2.png", f"frames/{number}.png")
    stdsnake(*TRACK, "--frames", ":8")
    before = {file: file.read_bytes() for file in Path("out").iterdir()}
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [*COMMAND, *TRACK],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Tracking" not in shown:  # the progress bar
            shown += os.read(screen, 4096)
        process.send_signal(interrupt)
        while b"Interrupted" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 130
    assert {file: file.read_bytes() for file in Path("out").iterdir()} == before


def test_the_demo_is_accurate_and_ends_at_the_report():
    done = stdsnake("demo")
    errors = re.search(r"lumen ([\d.]+) px, eem ([\d.]+) px", done.stdout)
    assert not json.loads(Path("stdsnake-demo/contours.json").read_bytes()).get("tracings")
    assert max(map(float, errors.groups())) * 9 / 384 < 0.05  # in mm; IVUS resolves about 0.1
    assert done.stdout.endswith(f"The report is {Path('stdsnake-demo', 'report.html')}\n")
    summary = json.loads(Path("stdsnake-demo/summary.json").read_bytes())
    assert summary["gating"]["heart_rate_per_min"] == pytest.approx(72, abs=1)  # 30 a second, 25 a beat
