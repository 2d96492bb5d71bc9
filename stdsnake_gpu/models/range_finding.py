"""Prepares a trained network for 8 bits, by watching it read some frames.

Rounding each weight to the nearest level would move a border the same way on every frame of a patient, and
no pooling removes that. So the weights are rounded one input at a time, and those that are left make up for
each error as far as the inputs are correlated, as in GPTQ.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from ..backends.integer_networks import PAIR_LIMIT, pair_sums
from ..backends.networks import CELL_MULTIPLE
from .architecture import SAMPLES, Weights, neighbours
from .examples import Example, Variation, views
from .network import Network
from .quantisation import LEAST_RANGE, Ranges, Scales, choose_scales, range_sizes, weight_bounds

# The share of frames whose samples and first layer fit their ranges. There, rounding moves borders most, and
# clipping only dims a highlight. Deeper layers are never clipped, since their peaks are the borders.
UNCLIPPED_SHARE = 0.93
LEAST_SHARE = 1 / 3  # of a layer's median range: a channel that was quiet here may not be on other frames
FURTHER_BATCHES, FURTHER_BATCH_SIZE = 4, 8  # of views, in which a network that was trained further is watched
CELLS_A_FRAME = 32  # whose inputs are watched in each layer
DAMPING = 0.03  # of the inputs' mean variance, so that no error is made up for in an input that hardly varied


def measure_ranges(net: Network, batches: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """From batches of `Network.inputs`. The network must be on the CPU."""
    return _ranges(net, net.backend.map(lambda inputs: _peaks(net, net.activations(inputs)), batches))


def calibrate(net: Network, batches: list[np.ndarray]) -> tuple[Weights, Ranges]:
    """The ranges, and float weights that are already rounded, so that their integers lose nothing."""
    layers, random = net.architecture.layers, np.random.default_rng(0)
    tables = [neighbours(net.grid, layer) for layer in layers]
    chosen = [[table[random.permutation(len(table))[:CELLS_A_FRAME]] for table in tables] for _ in batches]

    def watch(number: int) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        activations, count, inputs = net.activations(batches[number]), len(batches[number]), {}
        for layer, table in zip(layers, chosen[number], strict=True):
            cells = activations[layer.source].reshape(count, -1, layer.n_in)
            inputs[layer.name] = cells.take(table, axis=1).reshape(count * len(table), -1)
        return _peaks(net, activations), inputs

    peaks, watched = zip(*net.backend.map(watch, range(len(batches))), strict=True)
    ranges = _ranges(net, peaks)
    scales = choose_scales(net.architecture, net.weights, ranges)

    def rounded(name: str) -> tuple[str, np.ndarray]:
        return name, _rounded(net.weights[name], scales[name], np.vstack([one.pop(name) for one in watched]))

    return dict(net.backend.map(rounded, scales)), ranges


def widened(ranges: Ranges, net: Network, examples: Sequence[Example], variation: Variation) -> Ranges:
    """The ranges, made to hold what a network that was trained a little further gives for its examples."""
    random = np.random.default_rng(0)
    order = np.resize(range(len(examples)), (FURTHER_BATCHES, FURTHER_BATCH_SIZE))
    batches = (views(net, [examples[i] for i in chosen], variation, random).inputs for chosen in order)
    return {name: np.maximum(ranges[name], seen) for name, seen in measure_ranges(net, batches).items()}


def _peaks(net: Network, activations: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each frame's greatest activation in each channel that has a range."""
    peaks = {}
    for name, size in range_sizes(net.architecture).items():
        values = np.abs(activations[name]) if name == SAMPLES else activations[name]  # the rest are rectified
        # Several cells to a row, since NumPy is slow over rows as short as one cell's channels.
        by_row = values.reshape(len(values), -1, CELL_MULTIPLE * values.shape[2]).max(axis=1)
        peaks[name] = by_row.reshape(len(values), -1, size).max(axis=1)
    return peaks


def _ranges(net: Network, peaks: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    grey = {SAMPLES, *(layer.name for layer in net.architecture.layers if layer.source == SAMPLES)}
    by_frame = {name: np.vstack([of_batch[name] for of_batch in peaks]) for name in peaks[0]}
    return {
        name: _floored(np.quantile(values, UNCLIPPED_SHARE if name in grey else 1, axis=0))
        for name, values in by_frame.items()
    }


def _floored(ranges: np.ndarray) -> np.ndarray:
    usual = np.median(ranges[ranges > 0]) if ranges.any() else 0
    return np.maximum(ranges, max(LEAST_SHARE * usual, LEAST_RANGE)).astype(np.float32)


def _rounded(weights: np.ndarray, scales: Scales, inputs: np.ndarray) -> np.ndarray:
    """A layer's weights, rounded to give nearly the same sums. It overwrites inputs (n, n_taps × n_in)."""
    unit = scales.sums / scales.inputs[:, None]
    levels, mean = weights[:-1] / unit, inputs.mean(axis=0)
    low, high = weight_bounds(levels)
    # The pair that sets a channel's scale keeps its sum, so that the rounded weights give the same scale.
    above, below = np.isclose(pair_sums(levels), PAIR_LIMIT).repeat(2, axis=1)
    low, high = np.where(above & (levels > 0), high, low), np.where(below & (levels < 0), low, high)

    centred = np.subtract(inputs, mean, out=inputs)
    centred /= scales.inputs.astype(np.float32)
    covariance = (centred.T @ centred).astype(float) / len(inputs)
    covariance += np.eye(len(mean)) * (DAMPING * covariance.diagonal().mean() + 1 / 12)  # a byte's own noise
    # GPTQ factors the covariance's inverse. Factoring it in reverse order gives the same with no inverse.
    factor = np.linalg.cholesky(covariance[::-1, ::-1])[::-1, ::-1].T
    shares, errors = np.ascontiguousarray(factor / factor.diagonal()[:, None]), levels.copy()
    for row in range(len(levels)):
        levels[row] = np.rint(levels[row] + shares[row, :row] @ errors[:row]).clip(low[row], high[row])
        errors[row] -= levels[row]
    rounded = levels * unit
    return np.vstack([rounded, weights[-1] + mean @ (weights[:-1] - rounded)]).astype(np.float32)
