"""Where else the border may lie on each ray, by the network's odds."""

from typing import NamedTuple

import numpy as np

from ...backends import Backend
from ...backends.layout import COST_UNIT, Array

RIVALS = np.arange(-12, 13, 2)  # steps from the border that compete with it
OWN_COST = 0.7  # steps of risk for each unit by which the border's cost exceeds the ray's least


class Odds(NamedTuple):
    """In steps, for each frame and ray."""

    lean: np.ndarray  # the expected offset of the true border, outwards
    risk: np.ndarray  # its expected distance


def sampled(backend: Backend, table: Array, steps: np.ndarray) -> np.ndarray:
    """Of a table (n, n_steps, n_rays) on the device, the values at steps (n, m, n_rays)."""
    places = backend.asarray(steps.clip(0, table.shape[1] - 1), np.int32)
    return backend.to_numpy(backend.xp.take_along_axis(table, places, axis=1))


def odds_round(backend: Backend, costs: Array, radii: np.ndarray, guides: np.ndarray) -> Odds:
    """Only steps within the bounds in `guides` compete."""
    found = Odds(np.empty_like(radii), np.empty_like(radii))
    rivals = RIVALS[:, None].astype(np.float32)

    def weigh(part: slice) -> None:
        steps = np.rint(radii[part, None]) + rivals
        near = sampled(backend, costs[part], steps) * np.float32(1 / COST_UNIT)
        allowed = (steps >= guides[part, 1:2] - 1) & (steps <= guides[part, 2:3] + 1)
        odds = np.exp(-near) * allowed + np.float32(1e-6)
        odds /= odds.sum(axis=1, keepdims=True)
        found.lean[part] = (odds * steps).sum(axis=1) - radii[part]
        found.risk[part] = (odds * np.abs(rivals)).sum(axis=1) + OWN_COST * near[:, len(RIVALS) // 2]

    size = 128 * backend.chunk_blocks
    backend.each(weigh, [slice(first, first + size) for first in range(0, len(radii), size)])
    return found
