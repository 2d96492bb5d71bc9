"""Carries the EEM through a shadow, from the millimetres before and after it in which it shows.

What the network says of a hidden border is a guess, and it guesses alike on every frame of a lesion, so
pooling those frames gains nothing. A reader scrolls to where the wall shows instead. On each ray, the EEM
is here taken for a random walk along the pullback, which is seen only outside the shadows.
"""

import numpy as np

from ...backends import Backend
from ...backends.layout import Array
from .pooling import Border, pooling_frames, smoothed, swing_of
from .settings import BRIDGING


def bridged(
    backend: Backend, eem: Border, lumen: Border | None, hidden: Array, is_vessel: np.ndarray, n_frames: int
) -> Border:
    """`hidden` is the probability of that on each frame and ray. Only the walk itself runs on the host."""
    xp, (count, n_rays), slab = backend.xp, hidden.shape, round(pooling_frames(n_frames))
    if count <= slab or backend.to_numpy(hidden.max()) < 0.5:
        return eem
    starts = np.arange(0, count, slab)
    sizes = np.diff(starts, append=count)
    padding = xp.zeros((-count % slab, n_rays), np.float32)

    def slab_sums(values: Array) -> np.ndarray:
        slabs = xp.concatenate([values, padding]).reshape(-1, slab, n_rays)
        return backend.to_numpy(slabs.sum(axis=1)).astype(float)

    places = np.interp(np.arange(count), starts + (sizes - 1) / 2, np.arange(len(starts)))
    before = np.minimum(places.astype(int), len(starts) - 2)
    before, onwards = backend.asarray(before, np.int32), backend.asarray((places - before)[:, None])

    def by_frame(by_slab: np.ndarray) -> Array:
        values, steps = backend.asarray(by_slab), backend.asarray(np.diff(by_slab, axis=0))
        return values.take(before, axis=0) + steps.take(before, axis=0) * onwards

    # The lumen lies in front of the shadow, and tells how the vessel swings round the catheter.
    steady = eem.radii - swing_of(xp, lumen.radii) if lumen else eem.radii
    own_variance, shown = eem.spread * eem.spread, (1 - hidden) * (1 - hidden)
    seen = shown * shown * backend.asarray(is_vessel[:, None] + 1e-9) + 1e-9
    weights = slab_sums(seen)
    means, shares = slab_sums(seen * steady) / weights, weights / sizes[:, None]
    variances = (BRIDGING.seen_variance + slab_sums(seen * own_variance) / weights) / shares**2
    walked, unsure = map(by_frame, _smoothed_walk(means, variances, _walk_variance(means, shares)))

    # A frame's own guess continues the arc that it shows, so it counts for more the narrower the shadow is.
    hidden_share = hidden.mean(axis=1, keepdims=True)
    guess_weight = BRIDGING.guess_weight / (hidden_share * hidden_share + 1e-3)
    trust = hidden * own_variance / (own_variance + guess_weight * unsure)
    change = smoothed(backend, trust * (walked - steady), 0, BRIDGING.rounding_rays)
    return Border(eem.radii + change, xp.sqrt((1 - trust) * own_variance + trust * unsure))


def _walk_variance(means: np.ndarray, shares: np.ndarray) -> float:
    """That one slab adds, where this vessel is seen. It is the only measure of length that is needed."""
    apart = min(BRIDGING.walk_slabs, len(means) - 1)
    weights = shares[apart:] * shares[:-apart]
    return (
        BRIDGING.seen_variance / 10
        + np.average((means[apart:] - means[:-apart]) ** 2, weights=weights) / apart
    )


def _smoothed_walk(seen: np.ndarray, noise: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The means and variances of a random walk down each column, by Rauch, Tung and Striebel's smoother."""
    means, variances = list(seen), list(noise)
    for row in range(1, len(means)):
        predicted = variances[row - 1] + step
        gain = predicted / (predicted + variances[row])
        means[row] = means[row - 1] + gain * (means[row] - means[row - 1])
        variances[row] = gain * variances[row]
    for row in range(len(means) - 2, -1, -1):
        gain = variances[row] / (variances[row] + step)
        means[row] = means[row] + gain * (means[row + 1] - means[row])
        variances[row] = gain * (step + gain * variances[row + 1])
    return np.array(means), np.array(variances)
