"""Whole sequences from one tracing, host array in and host contours out, with the error beside the time."""

from functools import cache

import pytest

from stdsnake_gpu import phantoms, track

from .peers import optical_flow, snake

WORKLOADS = {
    "pullback": ("ivus", lambda: phantoms.pullback(300, 480)),
    "stack": ("volume", lambda: phantoms.stack(60, 256)),
    "cine": ("cine", lambda: phantoms.cine(30, 160)),
}


@cache
def drawn(workload):
    phantom = WORKLOADS[workload][1]()
    return phantom, phantom.frames[:]


def stdsnake(frames, seeds, kind):
    return track(frames, seeds, kind=kind).contours


@pytest.mark.parametrize("tracker", [stdsnake, optical_flow, snake])
@pytest.mark.parametrize("workload", WORKLOADS)
def test_sequence(benchmark, note, workload, tracker):
    phantom, frames = drawn(workload)
    benchmark.group = f"{workload}: {' x '.join(map(str, frames.shape))}"
    args, slow = (frames, phantom.seeds([0]), WORKLOADS[workload][0]), tracker is snake
    contours = benchmark.pedantic(tracker, args, warmup_rounds=0 if slow else 1, rounds=1 if slow else 9)
    note(ms_a_frame=1000 * benchmark.stats["min"] / len(frames), error_px=phantom.error_px(contours, [0]))
