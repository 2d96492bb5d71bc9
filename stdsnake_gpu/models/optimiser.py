"""Moves a network's weights down their gradient. Muon moves most, and needs far fewer steps than Adam.

Adam moves the heads and the biases. All weights lie in one flat array on the device, and layers of like size
are orthogonalised together, because a step consists of small operations and each has a fixed cost.
"""

from collections import defaultdict
from types import ModuleType

import numpy as np

from ..backends import Backend
from ..backends.layout import Array
from .architecture import HEADS, Weights

MOMENTUM = 0.9
ADAM_MEMORY = 0.98  # of the gradient's squares
ADAM_STEP = 0.2  # the usual root mean square of Adam's step, which Muon's is given too
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # a singular value s becomes a s + b s³ + c s⁵
# Its five iterations run on the Gram matrix, which is far smaller. That is formed anew after the second,
# so that rounding cannot grow, even on a card that is set to multiply in TF32.
ITERATIONS = 2, 3


class Optimiser:
    """Holds a copy of the weights, and changes it."""

    def __init__(self, backend: Backend, weights: Weights) -> None:
        self._backend, self._shapes = backend, {name: values.shape for name, values in weights.items()}
        self._flat = backend.asarray(np.concatenate([values.ravel() for values in weights.values()]))
        self.weights, self.n_weights = self.by_layer(self._flat), len(self._flat)
        places = self.by_layer(np.arange(self.n_weights))
        for_adam = [(rows if name in HEADS else rows[-1]).ravel() for name, rows in places.items()]
        self._for_adam = backend.asarray(np.concatenate(for_adam), np.intp)
        self._momentum = backend.xp.zeros(self.n_weights, np.float32)
        self._squares = backend.xp.zeros(len(self._for_adam), np.float32)
        self._n_steps = 0
        groups = defaultdict(list)
        for name, (n_rows, n_columns) in self._shapes.items():
            if name not in HEADS:
                groups[min(n_rows - 1, n_columns)].append(name)
        self._groups = [groups[size] for size in sorted(groups, reverse=True)]

    def by_layer(self, flat: Array) -> dict[str, Array]:
        """Views of a flat array, shaped like each layer's weights."""
        layers, start = {}, 0
        for name, (n_rows, n_columns) in self._shapes.items():
            layers[name] = flat[start : start + n_rows * n_columns].reshape(n_rows, n_columns)
            start += n_rows * n_columns
        return layers

    def step(self, gradient: Array, rate: float, decay: float) -> None:
        """The gradient is flat, and is overwritten."""
        xp, self._n_steps = self._backend.xp, self._n_steps + 1
        self._squares += (1 - ADAM_MEMORY) * (xp.square(gradient.take(self._for_adam)) - self._squares)
        self._momentum *= MOMENTUM
        self._momentum += gradient
        if decay:
            self._flat *= 1 - rate * decay

        mean = self._momentum.take(self._for_adam) * ((1 - MOMENTUM) / (1 - MOMENTUM**self._n_steps))
        size = xp.sqrt(self._squares / (1 - ADAM_MEMORY**self._n_steps)) + 1e-12
        self._flat[self._for_adam] -= rate * mean / size

        gradient += MOMENTUM * self._momentum  # Nesterov's look ahead
        ahead = self.by_layer(gradient)

        def move(names: list[str]) -> None:
            for name, step in zip(names, orthogonal(xp, [ahead[name][:-1] for name in names]), strict=True):
                step *= rate * ADAM_STEP * max(step.shape) ** 0.5
                self.weights[name][:-1] -= step

        self._backend.each(move, self._groups)


def orthogonal(xp: ModuleType, matrices: list[Array]) -> list[Array]:
    """The matrices with all their singular values near one. Their shorter sides must be equally long."""
    identity = xp.eye(min(matrices[0].shape), dtype=np.float32)

    def multiplied(left: Array, right: Array, matrix: Array) -> Array:
        """In that order for a tall matrix, and in the other for a wide one."""
        return xp.matmul(left, right) if len(matrix) > len(identity) else xp.matmul(right, left)

    for stage, n_iterations in enumerate(ITERATIONS):
        grams = xp.stack([multiplied(matrix.T, matrix, matrix) for matrix in matrices])
        # At first each is scaled to a norm of one, from which the iteration converges.
        squared_norms = 1 if stage else (grams * identity).sum(axis=(1, 2), keepdims=True) + 1e-24
        factors = _newton_schulz(xp, grams / squared_norms, identity, n_iterations) / squared_norms**0.5
        matrices = [multiplied(matrix, factors[place], matrix) for place, matrix in enumerate(matrices)]
    return matrices


def _newton_schulz(xp: ModuleType, grams: Array, identity: Array, n_iterations: int) -> Array:
    """What so many iterations multiply some matrices by, from their Gram matrices."""
    a, b, c = NEWTON_SCHULZ
    factors = a * identity + b * grams + c * xp.matmul(grams, grams)
    if n_iterations == 1:
        return factors
    grams = xp.matmul(xp.matmul(factors, grams), factors)
    return xp.matmul(factors, _newton_schulz(xp, grams, identity, n_iterations - 1))
