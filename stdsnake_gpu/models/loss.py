"""The loss that training lowers, as its gradient at a network's two heads.

On each ray, the network is asked at which step a border lies. The loss is the cross entropy of its
answer, plus the distance of the answer's mean from the truth, since tracking uses that mean. Where a
scene is rendered twice, the two answers are also asked to agree, even where both are wrong: on each
ray, and again in their mean, since a bias is what moves a volume.

The truth is in host memory. So the host knows which of it is NaN, and never has to ask the card.
"""

from functools import cache

import numpy as np

from ..backends.layout import Array
from ..backends.networks import SUBSTEPS
from .network import Network, sigmoid

LABEL_SIGMA = 0.7  # steps by which a border is taken to be blurred
LABELS_A_STEP = 16  # places at which that blur is tabulated
DISTANCE_WEIGHT = 0.3  # against the cross entropy, like the next two
AGREEMENT_WEIGHT = 0.45
FINDINGS_WEIGHT = 3.0
AGREED_STEPS = 0.3  # the loss of a smaller disagreement is its square, and of a larger one its size
LEAST_LOGIT = -30  # below the best; a smaller probability would lead to denormal numbers, which are slow
FOUR_STEPS = np.complex128  # as wide as a cell's SUBSTEPS floats, which so move as one number


class Loss:
    """A mean over `batch_size` examples. It may be given a part of them at a time."""

    def __init__(self, net: Network) -> None:
        self._net, self._places = net, net.backend.asarray(np.arange(net.grid.n_steps))
        self._labels = net.backend.asarray(_labels(net.grid.n_steps))

    def at_borders(
        self, scores: Array, steps: np.ndarray, turns: np.ndarray | None, batch_size: int
    ) -> tuple[Array, Array]:
        """The gradient at the scores, and the misses in steps, which are shaped like `steps`."""
        backend, grid, xp = self._net.backend, self._net.grid, self._net.backend.xp
        gradient, misses = xp.zeros(scores.shape, np.float32), xp.zeros(steps.size, np.float32)
        if np.isnan(steps).all():
            return gradient, misses.reshape(steps.shape)
        is_known = ~np.isnan(steps)
        known, truth = backend.asarray(np.flatnonzero(is_known), np.intp), steps[is_known]
        truth = truth.clip(0, grid.n_steps - 1)
        along_rays = self._along_rays(is_known, scores.shape[2] // SUBSTEPS)

        probabilities = scores.reshape(-1).view(FOUR_STEPS).take(along_rays).view(np.float32)
        probabilities -= probabilities.max(axis=1, keepdims=True)
        xp.exp(xp.maximum(probabilities, LEAST_LOGIT, out=probabilities), out=probabilities)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        means = xp.matmul(probabilities, self._places)
        misses[known] = means - backend.asarray(truth)
        misses = misses.reshape(steps.shape)

        pulls = DISTANCE_WEIGHT * xp.clip(misses, -1, 1)
        if turns is not None:
            apart = (
                misses - misses.take(backend.asarray(_twins(steps.shape, turns), np.intp))
            ) / AGREED_STEPS
            bias = apart.mean(axis=2, keepdims=True)
            pulls += AGREEMENT_WEIGHT * (xp.clip(apart, -1, 1) + xp.clip(bias, -1, 1))
        probabilities *= 1 + pulls.take(known)[:, None] * (self._places - means[:, None])
        probabilities -= self._labels.take(backend.asarray(np.rint(truth * LABELS_A_STEP), np.intp), axis=0)
        probabilities /= batch_size * grid.n_rays
        gradient.reshape(-1).view(FOUR_STEPS)[along_rays] = probabilities.view(FOUR_STEPS)
        return gradient, misses

    def at_findings(self, scores: Array, findings: np.ndarray, weight: float, batch_size: int) -> Array:
        """The gradient of the cross entropy at the scores."""
        backend, (count, n_sectors, n_findings) = self._net.backend, findings.shape
        probabilities = sigmoid(self._net.by_sector(scores), backend.xp)
        weights = backend.asarray(~np.isnan(findings) * (weight / (batch_size * scores.shape[1])))
        wrong = (probabilities - backend.asarray(np.nan_to_num(findings))) * weights
        gradient = backend.xp.zeros(scores.shape, np.float32)
        gradient.reshape(count, -1, n_sectors, scores.shape[2])[..., :n_findings] = wrong[:, None]
        return gradient

    def _along_rays(self, is_known: np.ndarray, n_scored: int) -> Array:
        """(n_known, n_rows): where each known border's scores lie along its ray, in FOUR_STEPS."""
        backend, grid = self._net.backend, self._net.grid
        (item, border, ray), a_row = np.nonzero(is_known), grid.n_rays * n_scored
        first = backend.asarray(item * grid.n_rows * a_row + ray * n_scored + border, np.intp)
        return first[:, None] + backend.xp.arange(0, grid.n_rows * a_row, a_row, dtype=np.intp)


def _twins(shape: tuple[int, ...], turns: np.ndarray) -> np.ndarray:
    """For each border on each ray of a batch from `twin_views`, its flat index in the scene's other view."""
    count, n_borders, n_rays = shape
    rays = (np.arange(n_rays) + np.outer(turns, (-1, 1)).reshape(count, 1, 1)) % n_rays
    others = np.arange(count).reshape(-1, 2)[:, ::-1].reshape(count, 1, 1)
    return (others * n_borders + np.arange(n_borders)[:, None]) * n_rays + rays


@cache
def _labels(n_steps: int) -> np.ndarray:
    """The probabilities that are taught for a border at each tabulated place."""
    places = np.arange(LABELS_A_STEP * n_steps)[:, None] / LABELS_A_STEP
    bells = np.exp(np.maximum(-(((np.arange(n_steps) - places) / LABEL_SIGMA) ** 2) / 2, LEAST_LOGIT))
    return bells / bells.sum(axis=1, keepdims=True)
