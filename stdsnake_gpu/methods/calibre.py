"""How much wider or narrower than its tracings a vessel is, along a pullback.

A prior strong enough to bridge shadows would also hold a border back where the vessel tapers far
from any tracing. So the prior is first tried at several sizes on a sample of the frames, and one
smooth run of sizes is chosen for the whole pullback.
"""

import numpy as np

from ..backends import Backend
from ..backends.layout import COST_UNIT, Array, Pooling

LOG_SIZES = np.arange(-6, 7) * 0.12  # from half the traced size to double
CHANGE_COST = 8.0  # of moving one size from a sample to the next; it grows with the square
SIZE_COST = 2.0  # for each sample, times the squared log of the size
SAMPLES, WIDEST_STRIDE = 32, 8  # a longer pullback is sampled more thinly, up to this many frames apart
LEAST_EVIDENCE = 128  # fewer samples weigh as much as this many, or as all the frames if those are fewer


def relative_size(
    backend: Backend, costs: Array, guides: Array, keys: list[int], pooling: Pooling, stiffness: float
) -> np.ndarray:
    """A factor for the prior in `guides` on each frame; 1 on the traced frames."""
    xp, count = backend.xp, len(costs)
    sampled = np.union1d(np.arange(0, count, np.clip(count // SAMPLES, 1, WIDEST_STRIDE)), keys)
    alone = pooling._replace(weight=0.0, block=1, run_in=0)
    misfit = xp.empty((len(sampled), len(LOG_SIZES)), np.float32)

    def try_sizes(part: slice) -> None:
        own, scaled = costs[sampled[part]], guides[sampled[part]]
        prior = scaled[:, 0].copy()
        for place, size in enumerate(np.exp(LOG_SIZES).tolist()):
            scaled[:, 0] = prior * size
            totals = backend.aggregate(own, scaled, alone, range(len(own)))
            steps = (backend.closed_path(totals, stiffness) + 0.5).astype(np.int32)
            misfit[part, place] = xp.take_along_axis(totals, steps[:, None], axis=1).mean(axis=(1, 2))

    at_once = 4 * backend.chunk_frames
    backend.each(try_sizes, [slice(first, first + at_once) for first in range(0, len(sampled), at_once)])
    table = backend.to_numpy(misfit) / COST_UNIT + SIZE_COST * LOG_SIZES**2
    table *= max(1, min(count, LEAST_EVIDENCE) / len(sampled))
    table[np.isin(sampled, keys)] = np.where(LOG_SIZES, np.inf, 0)
    return np.exp(np.interp(np.arange(count), sampled, LOG_SIZES[_cheapest_run(table)]))


def _cheapest_run(table: np.ndarray) -> list[int]:
    """A column for each row, by Viterbi's algorithm."""
    columns = np.arange(table.shape[1])
    change = CHANGE_COST * (columns[:, None] - columns) ** 2
    totals = table.copy()
    for row in range(1, len(table)):
        totals[row] += (totals[row - 1] + change).min(axis=1)
    run = [int(totals[-1].argmin())]
    for before in totals[-2::-1]:
        run.append(int((before + change[run[-1]]).argmin()))
    return run[::-1]
