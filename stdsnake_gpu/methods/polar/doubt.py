"""How far a pullback's borders can be trusted, and why not."""

import numpy as np

from ...backends.layout import COST_UNIT, Array
from .. import flags
from .fan import N_RAYS, Fan
from .scoring import COARSE

RIVALS = np.array([0, -3, 3, -6, 6, -10, 10, -15, 15])  # steps from the border that compete with it
BEYOND_STEPS = 10  # where the tissue outside a border is looked at
OPEN = 0.3  # a ray is open if the grey there is this near to blood's, as a share of the way to tissue's
UNSURE = 0.6
SHADOW_RAYS, BRANCH_RAYS = 13, 6  # the least arcs, of 73° and 34°; a guide wire's shadow is narrower
BLANK_SPREAD = 0.15  # of the spread of grey values in the traced frames


def judged(
    fan: Fan, costs: Array, coarse: Array, radii: np.ndarray, keys: list[int]
) -> tuple[np.ndarray, dict[int, str]]:
    """The confidence in each frame's border, and the flags."""
    backend = fan.backend

    def sampled(table: Array, steps: np.ndarray) -> np.ndarray:
        places = backend.asarray(steps.clip(0, table.shape[1] - 1), np.int32)
        return backend.to_numpy(backend.xp.take_along_axis(table, places, axis=1))

    steps = (radii[:, None] + 0.5).astype(np.int32)
    odds = np.exp(sampled(costs, steps + RIVALS[:, None]) * np.float32(-1 / COST_UNIT))
    sure = odds[:, 0] / odds.sum(axis=1)

    outside = (steps + BEYOND_STEPS) // COARSE
    blood = np.median(sampled(coarse[:, 0][keys], (steps[keys] + int(fan.disc_steps)) // (2 * COARSE)))
    grey, peak = (sampled(coarse[:, plane], outside)[:, 0] - blood for plane in (0, 1))
    tissue = np.median(grey[keys])
    is_open = (grey * tissue < OPEN * tissue**2) & (sure < UNSURE)
    is_dark = is_open & (peak < OPEN * tissue)
    picture = backend.to_numpy(coarse[:, 0, int(fan.disc_steps) // COARSE + 1 :])
    spread = picture.std(axis=(1, 2))
    reasons = {
        flags.BRANCH: _has_arc(is_open & ~is_dark, BRANCH_RAYS),
        flags.SHADOW: _has_arc(is_dark, SHADOW_RAYS),
        flags.BLANK: spread <= BLANK_SPREAD * np.median(spread[keys]),
    }
    return sure.mean(axis=1), flags.by_frame(reasons)


def _has_arc(rays: np.ndarray, length: int) -> np.ndarray:
    """Whether each frame has this many of `rays` in a row, but for one."""
    counts = np.concatenate([rays, rays[:, :length]], axis=1).cumsum(axis=1, dtype=np.int16)
    return (counts[:, length:] - counts[:, :N_RAYS]).max(axis=1) >= length - 1
