"""Trains the U-Net on the CPU, from nothing or from another model's weights.

On each ray, the network is asked at which step a border lies. The loss is the cross entropy of its
answer, plus the distance of the answer's mean from the truth, since tracking uses that mean.
"""

from collections.abc import Collection
from functools import cache

import numpy as np

from ..backends.cpu import CpuBackend
from .examples import Batch
from .unet import (
    FINDINGS,
    HEADS,
    LAYERS,
    N_RAYS,
    N_ROWS,
    N_SECTORS,
    N_STEPS,
    UNet,
    Weights,
    by_sector,
    neighbours,
)

LABEL_SIGMA = 0.7  # steps by which a border is taken to be blurred
DISTANCE_WEIGHT, FINDINGS_WEIGHT = 0.25, 0.5
MOMENTUM, ADAM_MEMORY = 0.9, 0.98
_STEPS = np.arange(N_STEPS, dtype=np.float32)


class Trainer:
    """Holds a copy of the weights, and changes those of `layers`. The default is all of them."""

    def __init__(self, weights: Weights, layers: Collection[str] = LAYERS) -> None:
        self.net = UNet(CpuBackend("training"), {name: weights[name].copy() for name in LAYERS})
        self._layers = [name for name in reversed(LAYERS) if name in layers]
        self._momenta = {name: np.zeros_like(weights[name]) for name in layers}
        self._squares = {name: np.zeros_like(weights[name]) for name in layers}
        self._n_updates = 0

    def update(self, batch: Batch, rate: float, decay: float = 0.0) -> np.ndarray:
        """One step of training. Returns each border's mean miss before it, in steps."""
        gradients, misses = self.gradients(batch)
        self._n_updates += 1
        for name, gradient in gradients.items():
            weights, momentum, squares = self.net.weights[name], self._momenta[name], self._squares[name]
            momentum += (1 - MOMENTUM) * (gradient - momentum)
            squares += (1 - ADAM_MEMORY) * (np.square(gradient) - squares)
            # Adam moves the heads and the biases. Muon moves the rest, and needs far fewer steps.
            change = momentum / (np.sqrt(squares / (1 - ADAM_MEMORY**self._n_updates)) + 1e-12)
            change /= 1 - MOMENTUM**self._n_updates
            if name not in HEADS:
                change[:-1] = _orthogonal((MOMENTUM * momentum + (1 - MOMENTUM) * gradient)[:-1])
            weights *= 1 - rate * decay
            weights -= rate * change
        return misses

    def gradients(self, batch: Batch) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The gradient of the loss for each layer that is trained, by backpropagation, and the misses."""
        from ..backends.cpu.convolve import add_gradient

        net, count = self.net, len(batch.samples)
        found = net.activations(batch.samples)
        border_errors, misses = _border_errors(found["borders"], batch.steps)
        errors = {"borders": border_errors, "findings": _finding_errors(found["findings"], batch.findings)}
        gradients = {}
        for name in self._layers:
            layer, weights, outputs = LAYERS[name], net.weights[name], found[name]
            inputs, error = found[layer.source].reshape(count, -1, layer.n_in), errors.pop(name)
            error, gradients[name] = error.reshape(outputs.shape), np.zeros_like(weights)
            floor = -np.inf if name in HEADS else 0.0
            add_gradient(0, count, inputs, neighbours(name), outputs, floor, error, gradients[name])
            if layer.skip in self._layers:
                earlier = errors.get(layer.skip)
                errors[layer.skip] = error if earlier is None else error + earlier.reshape(error.shape)
            if layer.source in self._layers:
                earlier = errors.get(layer.source)
                errors[layer.source] = net.backend.convolve(
                    error, _reversed_neighbours(name), _transposed(weights, layer.n_in),
                    None if earlier is None else earlier.reshape(inputs.shape), rectify=False,
                )  # fmt: skip
        return gradients, misses


def _border_errors(scores: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The loss's gradient at the scores, and each border's mean miss."""
    count, n_borders, _ = steps.shape
    errors = np.zeros_like(scores)

    def by_ray(cells: np.ndarray) -> np.ndarray:
        """A view (b, n_borders, N_RAYS, N_ROWS) in which a cell's four steps move as one number."""
        return (
            cells.view(np.complex128).reshape(count, N_ROWS, N_RAYS, -1).transpose(0, 3, 2, 1)[:, :n_borders]
        )

    odds = np.ascontiguousarray(by_ray(scores)).view(np.float32)
    odds -= odds.max(axis=3, keepdims=True)
    np.exp(np.maximum(odds, -30, out=odds), out=odds)
    odds /= odds.sum(axis=3, keepdims=True)
    known = ~np.isnan(steps)
    truth = np.where(known, steps, 0).clip(0, N_STEPS - 1)
    mean = odds @ _STEPS
    pull = DISTANCE_WEIGHT * np.clip(mean - truth, -1, 1)
    odds *= (1 - pull * mean)[..., None] + pull[..., None] * _STEPS
    odds -= _labels()[np.rint(truth * 16).astype(int)]
    odds *= (known / np.float32(count * N_RAYS))[..., None].astype(np.float32)
    by_ray(errors)[:] = odds.view(np.complex128)
    return errors, (np.abs(mean - truth) * known).sum(axis=(0, 2)) / np.maximum(known.sum(axis=(0, 2)), 1)


@cache
def _labels() -> np.ndarray:
    """The odds that are taught for a border at each sixteenth of a step."""
    places = np.arange(16 * N_STEPS)[:, None] / 16
    odds = np.exp(-np.minimum(((_STEPS - places) / LABEL_SIGMA) ** 2 / 2, 30))
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)


def _finding_errors(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    errors = np.zeros_like(scores).reshape(len(scores), -1, N_SECTORS, scores.shape[2])
    wrong = np.nan_to_num(0.5 + 0.5 * np.tanh(by_sector(scores) / 2) - truth)
    errors[..., : len(FINDINGS)] = wrong[:, None] * (FINDINGS_WEIGHT / (len(scores) * scores.shape[1]))
    return errors


@cache
def _reversed_neighbours(name: str) -> np.ndarray:
    return np.ascontiguousarray(np.argsort(neighbours(name), axis=0), np.int32)


def _transposed(weights: np.ndarray, n_in: int) -> np.ndarray:
    """The weights that carry errors from a layer's outputs back to its inputs."""
    back = weights[:-1].reshape(-1, n_in, weights.shape[1]).transpose(0, 2, 1).reshape(-1, n_in)
    return np.ascontiguousarray(np.concatenate([back, np.zeros((1, n_in), np.float32)]))


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    """The matrix with all its singular values near one, by Newton and Schulz, and as large as Adam's step."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if is_tall else matrix) / (np.linalg.norm(matrix) + np.float32(1e-12))
    for _ in range(5):
        gram = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * gram @ gram - 4.775 * gram) @ wide
    return (wide.T if is_tall else wide) * (0.2 * max(matrix.shape) ** 0.5)
