"""Roughness, and what lies before and beyond each step. CUDA twin: kernels/describe_rays.cu."""

import numpy as np

from .jit import INT, Lanes, clip, helper, kernel, reads, scratch, writes
from .simd import LANES, full, load, sqrt, store


@helper
def _size(value: Lanes) -> Lanes:
    return max(value, 0 - value)


@kernel(reads(4), INT, writes(4))
def describe_rays(start: int, stop: int, strips: np.ndarray, first: int, channels: np.ndarray) -> None:
    n_steps, n_rays = strips.shape[2:]
    pitch = n_rays + 2 * LANES
    grey = scratch((n_steps + 4) * pitch)  # with two more steps at each end, and rays that wrap round
    for item in range(start, stop):
        for row in range(n_steps + 4):
            for ray in range(-LANES, n_rays + LANES, LANES):
                source = (item, 0, clip(row - 2, first, n_steps - 1), ray % n_rays)
                store(grey, row * pitch + LANES + ray, load(strips, source, LANES))
        for ray in range(0, n_rays, LANES):
            total, peak = full(0, LANES), full(-np.inf, LANES)
            for step in range(n_steps):
                at = (step + 2) * pitch + LANES + ray
                own, left, right = load(grey, at, LANES), load(grey, at - 1, LANES), load(grey, at + 1, LANES)
                nearer, farther = load(grey, at - pitch, LANES), load(grey, at + pitch, LANES)
                bend = load(grey, at - 2 * pitch, LANES) + load(grey, at + 2 * pitch, LANES) - own * 2
                soft = (own * 2 + left + right + nearer + farther) * (1 / 6)
                total, peak = total + own, max(peak, soft)
                store(channels, (item, 0, step, ray), own)
                store(channels, (item, 1, step, ray), sqrt(_size(left - right) + _size(nearer - farther)))
                store(channels, (item, 2, step, ray), sqrt(_size(bend)))
                store(channels, (item, 3, step, ray), total * (1 / (step + 1)))
                store(channels, (item, 4, step, ray), peak)
                store(channels, (item, 6, step, ray), soft)
            total, peak = full(0, LANES), full(-np.inf, LANES)
            for step in range(n_steps - 1, -1, -1):
                total += load(channels, (item, 0, step, ray), LANES)
                peak = max(peak, load(channels, (item, 6, step, ray), LANES))
                store(channels, (item, 5, step, ray), total * (1 / (n_steps - step)))
                store(channels, (item, 6, step, ray), peak)
