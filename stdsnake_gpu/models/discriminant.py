"""What a border looks like: its features, the Fisher discriminants learnt on them, and their costs.

The bank runs on strips, whose axes lie along and across the rays. Every feature is thereby
steered to its ray at no cost, and a contour's patches can share what they learn.
"""

from dataclasses import dataclass

import numpy as np

from ..backends import Backend
from ..backends.layout import COST_UNIT, Array, Window
from ..backends.ribbons import GREY_LIMIT
from ..features import ALONG, SIGMAS, STRIP_TRUNCATE, Stage, make_filters

SIGMA_ACROSS = 0.4  # in rays, for each step of σ along the ray
UNLIKENESS_SCALES = 3  # the finest scales, which also filter channel 1
VALLEY_STEPS, VALLEY_DEPTH = 3, 1.5  # a ray is fully sure if the cost rises this much this far to each side


@dataclass(frozen=True, kw_only=True)
class Learning:
    depth: int  # steps of the inside and of the outside that are sampled
    whole: float  # share of a patch's samples that comes from the whole contour
    ridge: float  # in units of the mean variance; larger trusts the class means over their spread
    region: float  # weight of the inside score beside the border score


class Learner:
    """Learns and scores strips, with one set of parameters on one back end."""

    def __init__(self, backend: Backend, learning: Learning) -> None:
        self.backend, self.learning = backend, learning
        scales = [(sigma, max(0.6, sigma * SIGMA_ACROSS)) for sigma in SIGMAS]
        stages = [Stage(*scale, ALONG, 0, STRIP_TRUNCATE) for scale in scales]
        stages += [Stage(*scale, ALONG[:2], 1, STRIP_TRUNCATE) for scale in scales[:UNLIKENESS_SCALES]]
        self.filters = make_filters(backend, tuple(stages))

    def features(self, strips: Array, margin: int = 0) -> Array:
        """The bank's planes, less `margin` steps at each end of the rays."""
        n_steps, n_rays = strips.shape[2:]
        return self.backend.filter_bank(strips, self.filters, Window(margin, 0, n_steps - 2 * margin, n_rays))

    def moments(self, features: Array, border: Array, first_step: int = 0) -> Array:
        return self.backend.class_moments(
            features, border, self.learning.depth, first_step, self.learning.whole
        )

    def weights(self, moments: Array) -> Array:
        return self.backend.solve_fisher(moments, self.learning.ridge)

    def costs(self, features: Array, weights: Array) -> Array:
        return self.backend.border_costs(features, weights, self.learning.region)

    def confidence(self, costs: Array, path: Array) -> Array:
        """From 0 to 1 for each frame: how deep a valley its costs have under the path."""
        xp, (count, n_steps, n_rays), full_depth = self.backend.xp, costs.shape, VALLEY_DEPTH * COST_UNIT
        steps = (path + 0.5).astype(np.int32) + xp.arange(-1, 2)[:, None, None] * VALLEY_STEPS
        rows = xp.minimum(xp.maximum(steps, 0), n_steps - 1) + xp.arange(count)[:, None] * n_steps
        before, under, after = costs.take(rows * n_rays + xp.arange(n_rays)).astype(np.float32)
        depth = xp.minimum(before, after) - under
        return xp.minimum(xp.maximum(depth, 0), full_depth).sum(axis=1) / (n_rays * full_depth)


def tone_of(around: np.ndarray, inside: np.ndarray) -> list[float]:
    """The tone for `Backend.unroll`, from grey values around a tracing and inside it.

    It frees the features from the images' unit and offset, and keeps float32 moments well conditioned.
    """
    spread = float(around.std(dtype=float)) or 1.0
    level = median(inside)
    scatter = 1.48 * median(np.abs(inside - level)) + 0.02 * spread  # a robust σ, never 0
    return [float(around.mean(dtype=float)), 1 / (2 * spread), GREY_LIMIT, level, 1 / scatter]


def median(values: np.ndarray) -> float:
    """For a small array, several times faster than `np.median`."""
    ordered = values.flatten()
    ordered.sort()
    return ordered.item((values.size - 1) // 2) / 2 + ordered.item(values.size // 2) / 2


def row_medians(rows: np.ndarray) -> np.ndarray:
    """Along the last axis. For short rows, several times faster than `np.median`."""
    ordered, count = np.sort(rows), rows.shape[-1]
    middle = ordered[..., count // 2]
    return middle if count % 2 else middle / 2 + ordered[..., count // 2 - 1] / 2
