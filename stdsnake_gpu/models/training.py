"""Trains a network on a back end, from nothing or from another model's weights.

The weights and the optimiser's state stay on the device, and an update never waits for it. Every sum is
taken in a fixed order, so one machine gives the same weights each time, with any number of threads.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, reduce
from operator import iadd
from typing import Any

import numpy as np

from ..backends import Backend, CpuBackend
from ..backends.layout import Array
from .architecture import HEADS, SAMPLES, Architecture, Grid, Layer, Weights, neighbours
from .examples import Batch
from .loss import FINDINGS_WEIGHT, Loss
from .network import Network
from .optimiser import Optimiser


class Trainer:
    """Holds a copy of the weights, and changes it. With no back end it trains on the host."""

    def __init__(
        self, architecture: Architecture, weights: Weights, *, is_negative: bool = False,
        backend: Backend | None = None,
    ) -> None:  # fmt: skip
        self.backend, layers = backend or CpuBackend("training"), architecture.layers
        self.net = Network(self.backend, architecture, weights, is_negative=is_negative)
        self._optimiser = Optimiser(self.backend, {layer.name: weights[layer.name] for layer in layers})
        self.net.weights.update(self._optimiser.weights)
        self._loss, put = Loss(self.net), self.backend.asarray
        self._neighbours = {one.name: put(neighbours(self.net.grid, one), np.int32) for one in layers}
        # A convolution with these tables and weights carries a gradient from a layer's outputs to its inputs.
        inner = [layer for layer in layers if layer.source != SAMPLES]
        self._reversed = {one.name: put(_reversed_neighbours(self.net.grid, one), np.int32) for one in inner}
        self._transposed = {
            name: self.backend.xp.zeros((len(taps) * weights[name].shape[1] + 1, n_in), np.float32)
            for name, _, _, taps, n_in, *_ in inner
        }
        self._transpose()

    def weights_on_host(self) -> Weights:
        return {name: self.backend.to_numpy(values) for name, values in self.net.weights.items()}

    def update(
        self, batch: Batch, rate: float, decay: float = 0.0, turns: np.ndarray | None = None,
        findings_weight: float = FINDINGS_WEIGHT,
    ) -> Array:  # fmt: skip
        """One step of training. Returns each border's mean miss before it, in steps, on the device.

        `turns` come with a batch from `twin_views`.
        """
        gradient, misses = self._gradient(batch, turns, findings_weight)
        self._step(gradient, rate, decay)
        return misses

    def updates(self, draw: Callable[[], Batch], rates: Sequence[float]) -> Iterator[Array]:
        """An update at each rate. Another core draws the next batch while the weights change."""
        batch = draw()
        for number, rate in enumerate(rates, 1):
            gradient, misses = self._gradient(batch, None, FINDINGS_WEIGHT)
            if number < len(rates):
                tasks: list[Callable[[], Any]] = [partial(self._step, gradient, rate), draw]
                _, batch = self.backend.map(lambda task: task(), tasks)
            else:
                self._step(gradient, rate)
            yield misses

    def gradients(
        self, batch: Batch, turns: np.ndarray | None = None, findings_weight: float = FINDINGS_WEIGHT
    ) -> tuple[dict[str, Array], Array]:
        """The gradient of the loss for each layer's weights, and the misses."""
        gradient, misses = self._gradient(batch, turns, findings_weight)
        return self._optimiser.by_layer(gradient), misses

    def _gradient(
        self, batch: Batch, turns: np.ndarray | None, findings_weight: float
    ) -> tuple[Array, Array]:
        size, views_a_scene = len(batch.inputs), 1 if turns is None else 2

        def of_shard(scenes: slice) -> tuple[Array, Array]:
            views = slice(scenes.start * views_a_scene, scenes.stop * views_a_scene)
            found = self.net.activations(batch.inputs[views])
            at_borders, misses = self._loss.at_borders(
                found["borders"], batch.steps[views], None if turns is None else turns[scenes], size
            )
            at_findings = self._loss.at_findings(
                found["findings"], batch.findings[views], findings_weight, size
            )
            gradient = self._backpropagated(found, {"borders": at_borders, "findings": at_findings})
            return gradient, self.backend.xp.abs(misses).sum(axis=(0, 2))

        gradients, misses = zip(
            *self.backend.map(of_shard, self.backend.shards(size // views_a_scene)), strict=True
        )
        n_known = self.backend.asarray(np.maximum((~np.isnan(batch.steps)).sum(axis=(0, 2)), 1))
        return reduce(iadd, gradients), reduce(iadd, misses) / n_known

    def _backpropagated(self, found: dict[str, Array], at_outputs: dict[str, Array]) -> Array:
        """The flat gradient of the weights, from the activations and the gradient at the heads."""
        backend, flat = self.backend, self.backend.xp.zeros(self._optimiser.n_weights, np.float32)
        gradients = self._optimiser.by_layer(flat)
        for name, source, _, _, n_in, _, skip in reversed(self.net.architecture.layers):
            outputs = found.pop(name)
            inputs, at_output = found[source].reshape(len(outputs), -1, n_in), at_outputs.pop(name)
            at_output, rectified = at_output.reshape(outputs.shape), None if name in HEADS else outputs
            backend.add_weight_gradient(inputs, self._neighbours[name], at_output, gradients[name], rectified)
            if skip in gradients:
                earlier = at_outputs.get(skip)
                at_outputs[skip] = (
                    at_output if earlier is None else at_output + earlier.reshape(outputs.shape)
                )
            if source in gradients:
                earlier = at_outputs.get(source)
                at_outputs[source] = backend.convolve(
                    at_output, self._reversed[name], self._transposed[name],
                    None if earlier is None else earlier.reshape(inputs.shape), rectify=False,
                )  # fmt: skip
        return flat

    def _step(self, gradient: Array, rate: float, decay: float = 0.0) -> None:
        self._optimiser.step(gradient, float(rate), decay)
        self._transpose()

    def _transpose(self) -> None:
        """Each tap's matrix, but not the bias, which stays zero."""
        for name, transposed in self._transposed.items():
            n_in, n_out = transposed.shape[1], self.net.weights[name].shape[1]
            by_tap = self.net.weights[name][:-1].reshape(-1, n_in, n_out)
            transposed[:-1].reshape(-1, n_out, n_in)[...] = by_tap.transpose(0, 2, 1)


def falling_rates(rate: float, n_updates: int) -> list[float]:
    """The whole rate for the first half of the updates, and then less and less."""
    return [rate * min(1, 2 * (1 - update / n_updates)) for update in range(n_updates)]


@cache
def _reversed_neighbours(grid: Grid, layer: Layer) -> np.ndarray:
    return np.argsort(neighbours(grid, layer), axis=0)
