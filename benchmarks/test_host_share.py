"""What the host would still have to do if a card's work cost nothing. It needs no card."""

import inspect
import time
from collections import Counter
from contextlib import ExitStack
from functools import cache, partial
from itertools import cycle
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from stdsnake_gpu import backends, track
from stdsnake_gpu.backends.cuda import CudaBackend, double_buffer
from tests.emulator import emulated_card, fake_cupy

from .workloads import workload

SHORT, LONG = 200, 2000  # frames


class Stopwatch:
    """Adds up this thread's processor time in some functions, by account. A nested call is its caller's."""

    def __init__(self):
        self.seconds, self._running = Counter(), False

    def timed(self, account, function):
        def call(*args, **named):
            if self._running:
                return function(*args, **named)
            self._running, began = True, time.thread_time()
            try:
                return function(*args, **named)
            finally:
                self.seconds[account] += time.thread_time() - began
                self._running = False

        return call


def on_host(value):
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(on_host, value))
    return value._memory if isinstance(value, fake_cupy.ndarray) else value


class FreeCard(CudaBackend):
    """The CUDA back end on the emulator's arrays. The CPU's loops stand in for kernels, uncounted."""

    def __init__(self, stopwatch):
        super().__init__(fake_cupy)
        self.xp, self.fft_cost, self._stopwatch = fake_cupy, 5.0, stopwatch
        self.loops = cache(self.loops)

    def loops(self, family):
        def launch(loop, *args):
            fake_cupy.counts["launches"] += 1
            loop(*on_host(args))

        loops = inspect.getmembers(backends.select("cpu").loops(family), callable)
        return SimpleNamespace(
            **{name: self._stopwatch.timed("card", partial(launch, loop)) for name, loop in loops}
        )


@pytest.fixture
def free_card(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    stopwatch = Stopwatch()
    accounts = [
        (owner, name, "card")
        for owner in (fake_cupy, fake_cupy.ndarray, fake_cupy.streams.Event, fake_cupy.streams.Stream)
        for name, member in vars(owner).items()
        if inspect.isfunction(member) and name not in ("__init__", "_lifted")
    ]
    with emulated_card(), ExitStack() as patches:
        for owner, name, account in *accounts, (double_buffer._Buffer, "fill", "staging"):
            patches.enter_context(
                mock.patch.object(owner, name, stopwatch.timed(account, getattr(owner, name)))
            )
        free = stopwatch.timed("card", lambda array: vars(array).clear())  # a card's pool unmaps no pages
        patches.enter_context(mock.patch.object(fake_cupy.ndarray, "__del__", free, create=True))
        pinned = cache(lambda size: cycle(np.ones((2, size), np.uint8)))  # CuPy pools pinned memory too
        pooled = stopwatch.timed("card", lambda size: next(pinned(size)))
        patches.enter_context(mock.patch.object(fake_cupy.cuda, "alloc_pinned_memory", pooled))
        yield FreeCard(stopwatch), stopwatch


@pytest.mark.parametrize("start", ["built-in model", "tracings"])
def test_host_share(row, free_card, start):
    """The host's share of a pullback on a card.

    The CUDA back end tracks 200 and 2,000 frames of 512² on one thread, with the time of every kernel, array
    operation and transfer left out. A line through the two gives the host's time for a run and for each
    frame. Staging is the copy into pinned memory, and the last time is the sum of all three for 1,001 frames.
    Calls are the launches and array operations for 2,000 frames; each costs CuPy some microseconds more. This
    is no measure of a card's speed.
    """
    card, stopwatch = free_card

    def host_seconds(frames, seeds):
        stopwatch.seconds.clear()
        fake_cupy.counts.clear()
        began = time.thread_time()
        track(frames, seeds, kind="ivus", model=None if seeds else "built-in", backend=card)
        return time.thread_time() - began - stopwatch.seconds.total()

    def measure():
        for work in (workload("pullback", 40, 512).of_length(count) for count in (SHORT, LONG)):
            given = (
                work.frames(),
                work.truth(range(0, len(work), len(work) // 5)) if start == "tracings" else None,
            )
            seconds.append(min(host_seconds(*given) for _ in range(3)))

    seconds = []
    row.time(measure, rounds=1, warm=False)
    per_frame = (seconds[1] - seconds[0]) / (LONG - SHORT)
    row.figures.clear()
    row.figures["ms a run"], row.figures["µs a frame"] = (
        1000 * (seconds[0] - SHORT * per_frame),
        1e6 * per_frame,
    )
    row.figures["staging, µs a frame"] = 1e6 * (staging := stopwatch.seconds["staging"] / LONG)
    row.figures["ms in all"] = 1000 * (seconds[0] + (1001 - SHORT) * per_frame + 1001 * staging)
    row.figures["calls"] = fake_cupy.counts["launches"] + fake_cupy.counts["array operations"]
    row.figures["downloads"] = fake_cupy.counts["downloads"]
