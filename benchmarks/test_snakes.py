"""The workload of Pardo 2003, which took 36 s a slice: 60 slices of 256², at four scales."""

import pytest

from stdsnake_gpu import track

from .test_sequences import drawn


@pytest.mark.benchmark(group="the B-spline snakes: 60 x 256 x 256, from the first slice")
@pytest.mark.parametrize("method", ["pardo2003", "kass1988"])
def test_snake(benchmark, note, method):
    phantom, frames = drawn("stack")
    options = {"kind": "volume", "method": method}
    result = benchmark.pedantic(track, (frames, phantom.seeds([0])), options, warmup_rounds=1, rounds=5)
    note(
        ms_a_frame=1000 * benchmark.stats["min"] / len(frames),
        error_px=phantom.error_px(result.contours, [0]),
    )
