"""Agreement between observers of a long pullback."""

import pytest

from stdsnake_gpu import phantoms


@pytest.mark.benchmark(group="agreement on 3,000 frames of two structures")
@pytest.mark.parametrize("count", [2, 5])
def test_observers(benchmark, count):
    comparison = pytest.importorskip("stdsnake_gpu.measure.comparison")
    truth = phantoms.pullback(3000).truth
    observers = [
        comparison.Observer(str(shift), {name: dict(enumerate(own + shift)) for name, own in truth.items()})
        for shift in range(count)
    ]
    benchmark.pedantic(comparison.compare, (observers,), rounds=2)
