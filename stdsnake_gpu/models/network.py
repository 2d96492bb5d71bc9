"""A small non-linear discriminant for rays that leave a catheter, trained on the user's tracings.

A linear discriminant cannot say "dark but smooth is blood, dark but rough is plaque, and dark with
nothing beyond it is a shadow". One hidden layer can. It is trained on the question that tracking
asks: where along this whole ray is the border? Its costs are therefore log odds.
"""

from dataclasses import dataclass

import numpy as np

from ..backends import Backend
from ..backends.layout import UNITS, Array, Window
from ..features import ALONG, SIGMAS, STRIP_TRUNCATE, Stage, make_filters

# On the channels of `Backend.describe_rays`: grey, its two kinds of roughness, and four summaries.
STAGES = (
    *(Stage(sigma, max(0.6, 0.3 * sigma), ALONG, 0, STRIP_TRUNCATE) for sigma in SIGMAS),
    *(
        Stage(sigma, 0.4 * sigma, ALONG[:2], rough, STRIP_TRUNCATE)
        for rough in (1, 2)
        for sigma in (1.5, 3, 6)
    ),
    *(Stage(0.3, 0.6, ALONG[:1], summary, STRIP_TRUNCATE) for summary in (3, 4, 5, 6)),
)
BROAD_GREY, PEAK_BEYOND = 6, 27  # planes: the grey at σ = 4 steps, and the last summary


@dataclass(frozen=True, kw_only=True)
class Training:
    turns: int = 500
    rays_a_turn: int = 8
    rate: float = 0.02  # held for half the turns, then lowered evenly
    decay: float = 0.03  # of the weights, in the loss
    gain_spread: float = 0.25  # each ray's contrast is varied by this much
    side_weight: float = 0.25  # of the loss on which side of the border each step lies
    region: float = 0.35  # weight of the inside score beside the border score
    ceiling: float = 6.0  # of a cost, so that one wrong ray cannot outvote its neighbours
    seed: int = 0


class Scorer:
    """Learns and scores strips whose steps before `first` lie in the catheter."""

    def __init__(self, backend: Backend, training: Training, first: int) -> None:
        self.backend, self.training, self.first = backend, training, first
        self._filters = make_filters(backend, STAGES)

    def features(self, strips: Array) -> Array:
        channels = self.backend.describe_rays(strips, self.first + 2)  # past the catheter's bright rim
        return self.backend.filter_bank(channels, self._filters, Window(0, 0, *strips.shape[2:]))

    def trained(self, features: np.ndarray, borders: np.ndarray) -> np.ndarray:
        """A network, from features (n, n_features, n_steps, n_rays) and borders (n, n_rays) on the host."""
        from ..backends.cpu.training import train

        plan, (_, n_features, n_steps, _) = self.training, features.shape
        seen = features[:, :, self.first : n_steps - (n_steps - self.first) % 4]
        mean, spread = seen.mean(axis=(0, 2, 3)), seen.std(axis=(0, 2, 3)) + np.float32(1e-3)
        rays = np.ascontiguousarray(seen.transpose(0, 3, 2, 1)).reshape(-1, seen.shape[2], n_features)
        rays -= mean
        rays /= spread
        borders = (borders.ravel() - self.first).clip(0, seen.shape[2] - 1).astype(np.float32)

        random, batches = np.random.default_rng(plan.seed), (plan.turns, plan.rays_a_turn)
        network = np.zeros((n_features + 3, UNITS), np.float32)
        network[:n_features] = random.normal(0, n_features**-0.5, (n_features, UNITS))
        picks = np.resize(random.permutation(len(rays)), batches)
        gains = random.normal(1, plan.gain_spread, batches).astype(np.float32)
        rates = plan.rate * np.linspace(2, 0, plan.turns, dtype=np.float32).clip(0, 1)
        weights = plan.region, plan.side_weight, plan.decay
        train(0, plan.turns, rays, borders, picks, gains, rates, *weights, network)

        network[:n_features] /= spread[:, None]
        network[n_features] -= (mean[:, None] * network[:n_features]).sum(axis=0)
        return network

    def costs(self, features: Array, network: Array) -> Array:
        plan = self.training
        return self.backend.network_costs(features, network, self.first, plan.region, plan.ceiling)
