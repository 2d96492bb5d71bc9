"""The sections of the page of figures. Each prints Markdown, and raises if the card is at fault."""

import os
import platform
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import NamedTuple
from unittest import mock

import numpy as np

import stdsnake_gpu
from stdsnake_gpu import backends, features, selfcheck, track
from stdsnake_gpu.backends import Backend
from stdsnake_gpu.core.threads import thread_count
from stdsnake_gpu.models.examples import drawn, views
from stdsnake_gpu.models.finetuning import RATE, VARIATION
from stdsnake_gpu.models.model import built_in
from stdsnake_gpu.models.simulated import simulated_twins
from stdsnake_gpu.models.training import Trainer
from stdsnake_gpu.selfcheck.trials import MOST_APART_PX, distance_between

from .. import peers
from ..page import number, table
from ..workloads import ROOT, workload

GOAL_FRAMES_A_SECOND, GOAL_OVER_CUPYX = 30_000, 2
MOST_CHANGE_APART = 0.1  # of the change in the weights; rounding moves a few updates by far less
MOST_TEST_PROCESSES = 8  # each holds a context on the card


class Trial(NamedTuple):
    """What the sections run on, and how large their inputs are."""

    card: Backend
    limit_s: float = 600
    tests: str = "test_*.py"
    pullback_frames: tuple[int, ...] = (1001, 10_000)
    side_px: int = 512
    slices: int = 60
    batch: int = 64  # frames in the filter bank
    calls: int = 4
    check_sizes: tuple[int, ...] = ()  # for `selfcheck.trials`
    scenes: int = 4  # in a batch for training, each in two renderings
    updates: int = 5

    @classmethod
    def tiny(cls, card, limit_s=600):
        return cls(card, limit_s, "test_threads.py", (3,), 128, 3, 1, 1, (4, 3, 128), 1, 1)

    def pullback(self, count):
        return workload("pullback", min(count, 100), self.side_px).of_length(count)

    def timed(self, call):
        """Its best time, until the card has finished, and its result. The first call also compiles."""
        times = []
        for _ in range(self.calls):
            began, result = time.perf_counter(), call()
            wait_for(self.card)
            times.append(time.perf_counter() - began)
        return min(times), result


def wait_for(card):
    card.xp.cuda.get_current_stream().synchronize()


def say(title, text, rows):
    cells = [[cell if isinstance(cell, str) else number(cell) for cell in row] for row in rows]
    print(f"## {title}\n\n{text}\n\n{table(cells)}")


def machine(trial):
    card, cuda = trial.card, trial.card.xp.cuda
    driver = cuda.runtime.driverGetVersion()
    versions = [f"{name} {import_module(name).__version__}" for name in ("cupy", "numpy", "numba", "scipy")]
    rows = {
        "Card": f"{card.device}, compute capability {card.capability / 10}",
        "Card's memory": f"{cuda.runtime.memGetInfo()[1] / 2**30:.0f} GiB",
        "Driver": f"for CUDA {driver // 1000}.{driver % 1000 // 10}",
        "NVRTC": "{}.{}".format(*cuda.nvrtc.getVersion()),
        "Host": f"{platform.machine()}, {thread_count()} threads",
        "Software": ", ".join(
            [f"stdsnake {stdsnake_gpu.__version__}", f"Python {platform.python_version()}", *versions]
        ),
    }
    print(table([["Machine", ""], *rows.items()], "---"))


def suite(trial):
    """A process for each file, since the host may lack pytest-xdist. Those that use the card go first."""
    deadline = time.monotonic() + trial.limit_s - 15

    def run(file):
        command = [sys.executable, "-m", "pytest", "-q", "-rfE", "--tb=no", "-p", "no:cacheprovider"]
        command += ["-o", f"python_files={file.name}"]  # given as a path, its conftest could not skip it
        try:
            left_s = max(deadline - time.monotonic(), 0.01)
            done = subprocess.run(
                [*command, "-k", "not emulated"], cwd=ROOT, capture_output=True, text=True, timeout=left_s,
                env=os.environ | {"NUMBA_NUM_THREADS": "2"},
            )  # fmt: skip
        except subprocess.TimeoutExpired:
            return "out of time", [file.name]
        if done.returncode in (0, 5):  # 5: every test in it was skipped
            return "passed" if done.returncode == 0 else "skipped", []
        lines = [line for line in done.stdout.splitlines() if line.startswith(("FAILED", "ERROR"))]
        return "failed", lines or [f"{file.name} ended with status {done.returncode}"]

    files = sorted(
        (ROOT / "tests").rglob(trial.tests), key=lambda file: (b"backend" not in file.read_bytes(), file)
    )
    with ThreadPoolExecutor(min(max(thread_count() // 2, 1), MOST_TEST_PROCESSES)) as pool:
        outcomes = list(pool.map(run, files))
    counts = Counter(outcome for outcome, _ in outcomes)
    say(
        "The test suite",
        "With `STDSNAKE_BACKEND=cuda`.",
        [["", "files"], *([o, str(n)] for o, n in counts.items())],
    )
    if named := [line for _, lines in outcomes for line in lines]:
        print("\n```text", *named, "```", sep="\n")
    if counts["failed"] or counts["out of time"]:
        raise SystemExit("Not every test passed.")


def check(trial):
    from stdsnake_gpu.cli.check import run_checks

    print("## stdsnake check\n\nEach primitive and each method, beside the CPU's.\n\n```text", flush=True)
    try:
        run_checks(selfcheck.trials(*trial.check_sizes), trial.card)
    finally:
        print("```")


def pullback(trial):
    card, cpu = trial.card, backends.select("cpu")
    rows = [["", "frames", "ms", "frames a second", "error px"]]
    for count in trial.pullback_frames:
        work = trial.pullback(count)
        frames, seeds = work.frames(), work.seeds()
        runs = {
            "Built-in model": (frames, None, "built-in", card),
            "Built-in model, frames on the card": (
                card.asarray(frames, frames.dtype),
                None,
                "built-in",
                card,
            ),
            "Tracings": (frames, seeds, None, card),
            "Built-in model, on the CPU": (frames, None, "built-in", cpu),
        }
        for label, (given, tracings, model, on) in runs.items():
            seconds, result = trial.timed(
                partial(track, given, tracings, kind="ivus", model=model, backend=on)
            )
            rows.append(
                [label, f"{count:,}", 1000 * seconds, count / seconds, work.error_px(result.contours, seeds)]
            )
    text = (
        f"Two borders in frames of {trial.side_px}², from a host array to contours on the host. "
        f"The goal is {GOAL_FRAMES_A_SECOND:,} frames a second. Tracings are 200 frames apart."
    )
    say("A pullback", text, rows)


def profile(trial):
    card, work = trial.card, trial.pullback(trial.pullback_frames[-1])
    frames, seconds, calls = work.frames(), Counter(), Counter()

    def run():
        track(frames, kind="ivus", model="built-in", backend=card)

    def timed(name, primitive):
        def call(*args, **named):
            wait_for(card)
            began = time.perf_counter()
            result = primitive(*args, **named)
            wait_for(card)
            seconds[name] += time.perf_counter() - began
            calls[name] += 1
            return result

        return call

    whole_s, _ = trial.timed(run)
    with ExitStack() as patches:
        for name in *selfcheck.PRIMITIVES, "to_numpy":
            patches.enter_context(mock.patch.object(card, name, timed(name, getattr(card, name))))
        run()
    rows = [[f"`{name}`", str(calls[name]), 1000 * spent] for name, spent in seconds.most_common()]
    chunks = [
        slice(first, min(first + card.chunk_frames, len(frames)))
        for first in range(0, len(frames), card.chunk_frames)
    ]
    source = backends.device.HostFrames(
        frames.__getitem__, frames.shape[1:], frames.dtype, range(frames.shape[1])
    )
    upload_s, _ = trial.timed(lambda: card.stream(lambda *_: None, source, chunks))
    rows += [
        ["Streaming the frames, alone", str(len(chunks)), 1000 * upload_s],
        ["**The whole run**", "", 1000 * whole_s],
    ]
    text = (
        f"{len(frames):,} frames with the built-in model, with a wait round each call. The first row "
        "is the kernel to tune. If the whole run takes less than the other rows, copies overlap kernels."
    )
    say("Where the time goes", text, [["", "calls", "ms"], *rows])


def bank(trial):
    card, side = trial.card, trial.side_px // 2
    on_host = np.random.default_rng(0).random((trial.batch, side, side), np.float32)
    frames, exact = (
        card.asarray(on_host),
        peers.ndimage_bank(import_module("scipy.ndimage"), on_host[:1].astype(float)),
    )
    library = import_module("cupyx.scipy.ndimage")
    ways = {
        "cupyx.scipy.ndimage": lambda: peers.ndimage_bank(library, frames),
        "stdsnake, direct": lambda: features.gaussian_bank(frames, path="direct", backend=card),
        "stdsnake, cuFFT": lambda: features.gaussian_bank(frames, path="fft", backend=card),
    }
    rows, seconds = [["", "ms", "times cupyx's speed", "worst error, in millionths"]], {}
    for label, run in ways.items():
        seconds[label], planes = trial.timed(run)
        first = card.xp.stack([plane[0] for plane in planes]) if isinstance(planes, list) else planes[0]
        error = np.abs(card.to_numpy(first).reshape(np.shape(exact)) - exact).max()
        rows.append(
            [label, 1000 * seconds[label], seconds["cupyx.scipy.ndimage"] / seconds[label], 1e6 * error]
        )
    box = features.Window(0, 0, side, side)
    wide = [sigma for sigma in 2 ** np.arange(9) if features.faster_path([sigma], box, card) == "fft"]
    text = (
        f"40 planes of {trial.batch} frames of {side}², on the card. The goal is "
        f"{GOAL_OVER_CUPYX} times cupyx's speed. An FFT butterfly costs {number(features.fft_cost(card))} "
        "direct taps here, so at this size "
        + (f"cuFFT is chosen from σ = {wide[0]}." if wide else "cuFFT is never chosen.")
    )
    say("The filter bank", text, rows)


def snakes(trial):
    work = workload("stack", trial.slices, trial.side_px // 2)
    rows, per_slice = [["", "ms a slice", "on the CPU", "error px"]], 1000 / len(work)
    for label, apart in {"One tracing": trial.slices, "A tracing in six slices": 6}.items():
        seeds = work.seeds(apart)
        run = partial(track, work.drawn, seeds, kind="volume", method="pardo2003")
        card_s, result = trial.timed(partial(run, backend=trial.card))
        cpu_s, _ = trial.timed(partial(run, backend=backends.select("cpu")))
        rows.append([label, card_s * per_slice, cpu_s * per_slice, work.error_px(result.contours, seeds)])
    text = (
        f"`pardo2003` on {trial.slices} slices of {trial.side_px // 2}². Each front is one block of the card."
    )
    say("The paper's workload", text, rows)


def agreement(trial):
    work, rows = trial.pullback(min(trial.pullback_frames[0], 200)), [["", "mean distance px"]]
    frames, seeds = work.frames(), work.seeds(20)
    for method in "polar", "pardo2003":
        results = (
            track(frames, seeds, method=method, backend=on) for on in (trial.card, backends.select("cpu"))
        )
        rows.append([f"`{method}`", distance_between(*results)])
    say("The card beside the CPU", f"Their contours on a pullback of {len(frames)} frames.", rows)
    if not all(distance <= MOST_APART_PX for _, distance in rows[1:]):
        raise SystemExit(f"The back ends are more than {MOST_APART_PX} px apart.")


def training(trial):
    model, cpu = built_in("ivus"), backends.select("cpu")
    twins = partial(simulated_twins, "ivus", architecture=model.architecture, borders=model.borders)

    def started(backend):
        trainer = Trainer(model.architecture, model.weights, backend=backend)
        examples = drawn(backend, twins, range(trial.scenes))
        return trainer, partial(views, trainer.net, examples, VARIATION, np.random.default_rng(0))

    def train(trainer, draw):
        list(trainer.updates(draw, [RATE] * trial.updates))

    def change_on(backend):
        trainer, draw = started(backend)
        train(trainer, draw)
        weights = trainer.weights_on_host()
        return np.concatenate([weights[name] - model.weights[name] for name in weights], axis=None)

    first, second, expected = map(change_on, (trial.card, trial.card, cpu))
    apart = np.linalg.norm(first - expected) / np.linalg.norm(expected)
    rows = [["", "ms an update"]]
    for label, backend in {"On the card": trial.card, "On the CPU": cpu}.items():
        rows.append([label, 1000 * trial.timed(partial(train, *started(backend)))[0] / trial.updates])
    text = (
        f"The built-in IVUS model, on batches of {2 * trial.scenes} views, as `learn` trains it. What "
        f"{trial.updates} updates change is {number(100 * apart)} % from what they change on the CPU."
    )
    say("Training", text, rows)
    if not apart <= MOST_CHANGE_APART:
        raise SystemExit(f"The back ends' updates are more than {MOST_CHANGE_APART:.0%} apart.")
    if not np.array_equal(first, second):
        raise SystemExit("Two runs on the card gave different weights.")


if __name__ == "__main__":
    section, limit_s, *emulate = sys.argv[1:]
    if emulate:
        from tests.emulator import emulated_backend

        with emulated_backend() as emulated:
            globals()[section](Trial.tiny(emulated, float(limit_s)))
    else:
        globals()[section](Trial(stdsnake_gpu.backend, float(limit_s)))
