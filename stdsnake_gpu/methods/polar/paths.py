"""From each frame's costs to its border, with evidence pooled along the pullback."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...backends import Backend
from ...backends.layout import Array, Pooling, Window
from ...engine.rays import kept_by_bending
from ...features import Stage, make_filters
from . import drift


@dataclass(frozen=True, kw_only=True)
class Settings:
    pooling: Pooling
    prices: drift.Prices
    stiffness: float = 0.2
    sigma_frames: float = 30  # the second round's prior is the first's borders, smoothed this far
    bending: float = 0.03  # the third's takes each frame's own departure from that, rounded by this much ...
    last_prior_weight: float = 0.1  # ... and held more firmly
    lean_sigmas: tuple[float, float] = (12, 8)  # in frames and rays


SETTINGS = Settings(
    pooling=Pooling(
        prior_weight=0.018, prior_reach=45, wall_weight=2.7, slope=0.13, ceiling=7, decay=0.75, weight=0.35,
        block=128, run_in=16,
    ),
    prices=drift.Prices(),
)  # fmt: skip


def balanced(backend: Backend, radii: np.ndarray, lean: np.ndarray) -> np.ndarray:
    """Radii moved by the lean of the odds, averaged widely.

    A path takes the likeliest border, but its rivals lie more on one side: a faint plaque is missed
    far more often than one is imagined. Volumes need the mean, or they are biased.
    """
    sigma_frames, sigma_rays = SETTINGS.lean_sigmas
    shift = _smoothed(backend, backend.asarray(lean), sigma_frames, sigma_rays)
    trust = min(1.0, len(radii) / (8 * sigma_frames))  # a few frames give no average
    return radii + trust * backend.to_numpy(shift)


def within(radii: Array, guides: Array, xp: Any = np) -> Array:
    """Radii kept to their bounds, and off the rays' origin."""
    return xp.minimum(xp.maximum(radii, xp.maximum(guides[:, 1], 0.5)), guides[:, 2])


def _smoothed(backend: Backend, values: Array, sigma_frames: float, sigma_rays: float) -> Array:
    smoothing = make_filters(backend, (Stage(sigma_frames, sigma_rays, ((0, 0),), truncate=3),))
    return backend.filter_bank(values[None, None], smoothing, Window(0, 0, *values.shape))[0, 0]


def between(keys: list[int], values: np.ndarray, count: int) -> np.ndarray:
    """Values (len(keys), n) on the traced frames, interpolated along the pullback."""
    place = np.interp(np.arange(count), keys, np.arange(len(keys)))
    share = (place % 1)[:, None]
    return (1 - share) * values[place.astype(int)] + share * values[np.ceil(place).astype(int)]


def find_paths(backend: Backend, costs: Array, first_guides: np.ndarray, keys: list[int]) -> np.ndarray:
    """The radii (n_frames, n_rays), from the first prior and the bounds that `Backend.aggregate` takes."""
    settings, xp, (count, _, n_rays) = SETTINGS, backend.xp, costs.shape
    guides = backend.asarray(first_guides)
    blended = guides[:, 0].copy()
    radii, size = xp.empty((count, n_rays), np.float32), settings.pooling.block * backend.chunk_blocks

    def search(pooling: Pooling) -> None:
        def search_from(first: int) -> None:
            span = slice(first, min(first + size, count))
            totals = backend.aggregate(costs, guides, pooling, range(span.start, span.stop))
            path = backend.closed_path(totals, settings.stiffness)
            radii[span] = within(path, guides[span], xp)

        backend.each(search_from, range(0, count, size))

    guides[:, 0] *= backend.asarray(drift.factors(backend, costs, blended, keys, settings.prices))
    search(settings.pooling)

    guides[:, 0] = blended + _smoothed(backend, radii - blended, settings.sigma_frames, 0.1)
    search(settings.pooling)

    kept = kept_by_bending(n_rays, settings.bending).astype(np.float32)
    guides[:, 0] += backend.asarray(np.fft.irfft(np.fft.rfft(backend.to_numpy(radii - guides[:, 0])) * kept))
    search(settings.pooling._replace(prior_weight=settings.last_prior_weight))
    return backend.to_numpy(radii)
