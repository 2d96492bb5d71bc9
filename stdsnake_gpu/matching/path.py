"""The best path through the scores of baseline section, follow-up section and turn, by dynamic programming.

The path pairs sections one to one and in order. It starts where either pullback starts, and ends where either
ends. It may pass over a few sections of one visit, where the speeds differ, or over many, where a catheter
stuck or jumped. It never passes over sections of both, so it cannot leave out a stretch that has changed.
"""

import numpy as np

STEPS = (1, 1), (1, 2), (2, 1), (1, 3), (3, 1)  # sections onward in the baseline and in the follow-up
# Scores and costs are in one unit, in which a true pair scores about 1.
LEAST_SCORE = -0.5
SPEED_COST = 1.0  # per squared logarithm of a step's slope over the usual one
GAP_COST = 1.0  # of a stall or a jump
SKIP_COST = -LEAST_SCORE / 2  # of each section in it, so that no detour is cheaper than the worst pairs
TWIST_COST, MOST_TWIST, WHIP_COST = 0.04, 3, 2.0  # per squared turn step, up to so many; and of any other


def best_path(scores: np.ndarray, slope: float) -> np.ndarray:
    """The rows (baseline index, follow-up index, turn index) of the best path through scores (n, m, turns).

    `slope` is the usual number of follow-up sections for each of the baseline's.
    """
    rows, columns, turns = scores.shape
    costs = [SPEED_COST * np.log(across / down / slope) ** 2 for down, across in STEPS]
    steps = [(*step, float(cost - min(costs))) for step, cost in zip(STEPS, costs, strict=True)]
    twists = np.minimum(np.arange(turns), turns - np.arange(turns))
    twist_costs = np.where(twists <= MOST_TWIST, TWIST_COST * twists**2, WHIP_COST).astype(scores.dtype)
    skipped = SKIP_COST * np.arange(max(rows, columns), dtype=scores.dtype)[:, None]

    # `total` is the best sum of a path that ends at a cell; `onward` also lets it twist after that cell.
    total, onward = np.empty_like(scores), np.empty_like(scores)
    after_gap = np.full((columns, turns), -np.inf, scores.dtype)  # the best of each column's earlier rows
    for row in range(rows):
        best = np.zeros_like(after_gap)  # a path may start in the first row or column
        if row:
            after_gap = np.maximum(after_gap - SKIP_COST, onward[row - 1])
            along_row = np.maximum.accumulate(onward[row - 1] + skipped[:columns]) - skipped[:columns]
            best[1:] = np.maximum(after_gap, along_row)[:-1] - GAP_COST
        for down, across, cost in steps:
            if down <= row and across < columns:
                np.maximum(best[across:], onward[row - down, :-across] - cost, out=best[across:])
        best += scores[row]
        total[row], onward[row] = best, _twisted(best, twist_costs)

    edge = [(rows - 1, column) for column in range(columns)] + [(row, columns - 1) for row in range(rows)]
    row, column = max(edge, key=lambda cell: total[cell].max())
    path = [(row, column, int(total[row, column].argmax()))]
    while row and column:
        turn = path[-1][2]
        offers = [
            (onward[row - down, column - across, turn] - cost, row - down, column - across)
            for down, across, cost in steps
            if down <= row and across <= column
        ]
        above = onward[:row, column - 1, turn] - skipped[:row, 0][::-1] - GAP_COST
        beside = onward[row - 1, :column, turn] - skipped[:column, 0][::-1] - GAP_COST
        offers += [
            (above.max(), int(above.argmax()), column - 1),
            (beside.max(), row - 1, int(beside.argmax())),
        ]
        _, row, column = max(offers)
        path.append((row, column, int((total[row, column] - np.roll(twist_costs, turn)).argmax())))
    return np.array(path[::-1])


def _twisted(totals: np.ndarray, twist_costs: np.ndarray) -> np.ndarray:
    """For each turn, the best of the totals (m, turns) less the cost of twisting from there."""
    turns = totals.shape[1]
    wrapped = np.concatenate([totals[:, -MOST_TWIST:], totals, totals[:, :MOST_TWIST]], axis=1)
    best = np.maximum(totals, totals.max(axis=1, keepdims=True) - WHIP_COST)
    for twist in range(1, MOST_TWIST + 1):
        left, right = (
            wrapped[:, start : start + turns] for start in (MOST_TWIST - twist, MOST_TWIST + twist)
        )
        np.maximum(best, np.maximum(left, right) - twist_costs[twist], out=best)
    return best
