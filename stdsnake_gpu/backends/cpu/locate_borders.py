"""Log odds to the mean and spread of each border. CUDA twin: kernels/locate_borders.cu."""

import numpy as np

from ..networks import SUBSTEPS
from .jit import Lanes, helper, kernel, reads, scratch, writes
from .simd import LANES, floor, full, lane_numbers, load, store


@helper
def _odds(behind: Lanes) -> Lanes:
    odds = max(behind * (1 / 256) + 1, 0.8)  # 0.8 ** 256 is nothing, but is still a normal float
    for _ in range(8):
        odds = odds * odds
    return odds


@kernel(reads(4), writes(4))
def locate_borders(start: int, stop: int, scores: np.ndarray, moments: np.ndarray) -> None:
    _, n_rows, n_rays, n_channels = scores.shape
    lanes, middle = scratch(3 * LANES).reshape(3, LANES), n_rows * SUBSTEPS // 2
    substeps = lane_numbers(LANES) - floor(lane_numbers(LANES) / SUBSTEPS) * SUBSTEPS - middle
    for item in range(start, stop):
        for ray in range(n_rays):
            for channel in range(0, n_channels, LANES):
                best = full(-np.inf, LANES)
                for row in range(n_rows):
                    best = max(best, load(scores, (item, row, ray, channel), LANES))
                store(lanes, 0, best)
                for lane in range(0, LANES, SUBSTEPS):
                    peak = max(lanes[0, lane], lanes[0, lane + 1], lanes[0, lane + 2], lanes[0, lane + 3])
                    for substep in range(SUBSTEPS):
                        lanes[0, lane + substep] = peak
                best = load(lanes, 0, LANES)
                total = first = second = full(0, LANES)
                for row in range(n_rows):
                    odds = _odds(load(scores, (item, row, ray, channel), LANES) - best)
                    step = substeps + row * SUBSTEPS
                    total, first, second = total + odds, first + odds * step, second + odds * step * step
                for power, sums in enumerate((total, first, second)):
                    store(lanes, power * LANES, sums)
                for lane in range(0, LANES, SUBSTEPS):
                    weight = mean = square = 0.0
                    for at in range(lane, lane + SUBSTEPS):
                        weight, mean, square = (
                            weight + lanes[0, at],
                            mean + lanes[1, at],
                            square + lanes[2, at],
                        )
                    mean, border = mean / weight, (channel + lane) // SUBSTEPS
                    moments[item, 0, border, ray] = middle + mean
                    moments[item, 1, border, ray] = np.sqrt(max(square / weight - mean * mean, 0.0))
