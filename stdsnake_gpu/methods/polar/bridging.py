"""Bridges the rays on which a border is unsure, with a round arc from those on which it is sure.

A path only prefers short jumps from ray to ray, so it crosses a shadow or a faint plaque in a dent
or a bulge. A vessel under pressure seldom has either.
"""

import numpy as np

from ...engine.rays import kept_by_bending

SURE_RISK, FALLOFF = 1.3, 5  # a ray whose risk is more steps than this counts for less, by this power
BENDING = 0.002
TURNS, MOMENTUM = 12, 0.7  # of the iteration, which by then has crossed an arc of 60°


def bridged(radii: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Both are (n_frames, n_rays), in steps. A sure ray keeps its radius.

    A ring that resists bending is drawn to the logarithm of each radius, as hard as that ray is sure.
    """
    n_rays = radii.shape[1]
    near = (np.roll(risks, 1, axis=1) + 2 * risks + np.roll(risks, -1, axis=1)) / 4
    sure = np.minimum((1 + SURE_RISK) / (1 + near), 1) ** FALLOFF
    bend = np.fft.irfft(kept_by_bending(n_rays, BENDING) * np.fft.rfft(np.eye(n_rays))).astype(np.float32)
    found = ring = ahead = np.log(radii)
    for _ in range(TURNS):
        ring, before = (ahead + sure * (found - ahead)) @ bend, ring
        ahead = ring + MOMENTUM * (ring - before)
    return np.exp(ring + sure * (found - ring))
