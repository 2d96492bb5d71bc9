"""From what the network says of each frame alone to borders that use the whole pullback.

All of it runs on the device. Arrays are (n_frames, n_rays), in steps.
"""

from typing import Any, NamedTuple

import numpy as np

from ...backends import Backend
from ...backends.layout import Array, Window
from ...engine.rays import angles_of
from ...features import Stage, make_filters
from ...models.network import sigmoid
from .settings import POOLING


class Border(NamedTuple):
    radii: Array
    spread: Array  # how far from them the true border may be


def pooled(backend: Backend, means: Array, spreads: Array, is_vessel: np.ndarray, n_frames: int) -> Border:
    """Each frame's border, with its unsure rays drawn to those of its neighbours.

    The wall changes slowly along a pullback, but swings round the catheter with each heartbeat. So
    the frames are averaged with that motion taken out, and each then gets its own back. `n_frames`
    is the length of the whole pullback, of which these may be a part.
    """
    xp = backend.xp
    sigma_frames = pooling_frames(n_frames)
    variances = spreads * spreads
    present = backend.asarray(np.maximum(is_vessel, 1e-6)[:, None])
    weights = present / (variances + POOLING.least_variance)
    along, around = (
        smoothed(backend, weights, sigma_frames, 0),
        smoothed(backend, weights, 0, POOLING.motion_rays),
    )
    motion: Array = 0.0
    for _ in range(2):
        wall = smoothed(backend, weights * (means - motion), sigma_frames, 0) / along
        motion = smoothed(backend, weights * (means - wall), 0, POOLING.motion_rays) / (
            around + POOLING.motion_prior
        )
    detail = means - wall - motion
    usual = (weights * detail * detail).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    usual = POOLING.detail_weight * smoothed(
        backend, usual + xp.zeros(means.shape[1], np.float32), sigma_frames, 0
    )
    radii = wall + motion + present * detail * usual / (usual + variances + 1e-6)
    radii = smoothed(backend, radii, 0, POOLING.rounding_rays)
    disputed = variances + (radii - means) * (radii - means)
    return Border(radii, xp.sqrt(smoothed(backend, disputed, 0, 1.5) + POOLING.least_variance))


def steadied(backend: Backend, border: Border, is_vessel: np.ndarray, n_frames: int) -> Border:
    """Without the flicker of its unsure rays. A vessel swings quickly, but changes its shape slowly."""
    swing, variances = swing_of(backend.xp, border.radii), border.spread * border.spread
    shape, weights = border.radii - swing, backend.asarray(np.maximum(is_vessel, 1e-6)[:, None]) / variances
    sigma_frames = POOLING.steadied_share * pooling_frames(n_frames)
    steady = smoothed(backend, weights * shape, sigma_frames, 0) / smoothed(backend, weights, sigma_frames, 0)
    change = (steady - shape) * variances / (variances + POOLING.brisk_variance)
    return Border(border.radii + smoothed(backend, change, 0, 1.5), border.spread)


def swing_of(xp: Any, radii: Array) -> Array:
    """The part of the radii that comes from their border's middle lying off the catheter."""
    angles = angles_of(radii.shape[1])
    cosine, sine = xp.asarray(np.array([np.cos(angles), np.sin(angles)], np.float32))
    x, y = ((radii * wave).mean(axis=1, keepdims=True) for wave in (cosine, sine))
    return 2 * (x * cosine + y * sine)


def pinned(
    backend: Backend, border: Border, known: np.ndarray, traced: np.ndarray, reach_frames: float
) -> Border:
    """A border that passes through the tracings on the `known` frames, whose correction fades with distance.

    The error is taken for a Gauss-Markov process along the pullback, as large on each ray as the
    spread there. A frame then hears only the tracing to each side of it.
    """
    numbers = np.arange(len(border.radii))
    after = np.searchsorted(known, numbers).clip(0, len(known) - 1)
    before = (np.searchsorted(known, numbers, "right") - 1).clip(0)
    near_before, near_after = (
        np.exp(-np.abs(numbers - known[side]) / reach_frames) for side in (before, after)
    )
    shared = np.where(before == after, 1, near_before * near_after)
    apart = np.where(before == after, np.inf, 1 - shared**2)
    share_after = (near_after - shared * near_before) / apart
    share_before = near_before - shared * share_after
    left_over = np.sqrt(1 - POOLING.carried**2 * (share_before * near_before + share_after * near_after))

    tracings = backend.asarray(traced)
    errors = smoothed(backend, (tracings - border.radii[known]) / border.spread[known], 0, 1.5)
    shares = backend.asarray(
        np.array([POOLING.carried * share_before, POOLING.carried * share_after, left_over])[..., None]
    )
    radii = border.radii + (shares[0] * errors[before] + shares[1] * errors[after]) * border.spread
    radii[known] = tracings
    return Border(radii, border.spread * shares[2])


def by_ray(logits: Array, n_rays: int, xp: Any = np) -> Array:
    """A finding's probability on each ray, from its logits by sector."""
    return sigmoid(logits, xp).repeat(n_rays // logits.shape[1], axis=1)


def pooled_probabilities(
    backend: Backend, logits: Array, n_rays: int, n_frames: int, share: float = POOLING.voting_share
) -> Array:
    """As `by_ray`, with a `share` of the pooled frames voting. Sectors swing with the heart, so few do."""
    probabilities = by_ray(logits, n_rays, backend.xp)
    return smoothed(backend, probabilities, share * pooling_frames(n_frames), POOLING.rounding_rays)


def pooling_frames(n_frames: int) -> float:
    """About half a millimetre of the pullback."""
    return float(np.clip(POOLING.pooled_share * n_frames, *POOLING.pooled_frames))


def reach_of_a_tracing(n_frames: int) -> float:
    return float(np.clip(POOLING.reach_share * n_frames, *POOLING.reach_frames))


def smoothed(backend: Backend, values: Array, sigma_frames: float, sigma_rays: float) -> Array:
    stage = Stage(max(sigma_frames, 0.1), max(sigma_rays, 0.1), ((0, 0),), truncate=3)
    return backend.filter_bank(
        values[None, None], make_filters(backend, (stage,)), Window(0, 0, *values.shape)
    )[0, 0]
