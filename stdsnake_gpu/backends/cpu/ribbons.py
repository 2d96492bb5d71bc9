"""The ribbon's loops. `follow` is the twin of `Fronts._step` in methods/ribbon/fronts.py, for many steps.

A step is ten small primitives. Called from Python, they would spend a third of their time in the
interpreter, and threads would queue for it.
"""

from typing import Any

import numpy as np
from numba import from_dtype, types

from ..layout import PATCHES, PIXEL_TYPES
from . import match_brightness as _match_brightness
from .add_mismatch import add_mismatch
from .advance import advance
from .border_costs import border_costs
from .class_moments import class_moments
from .closed_path import closed_path
from .filter_strips import filter_strips
from .jit import FLOAT, INT, Kernel, by_item, kernel, reads, scratch, subroutine, writes
from .solve_fisher import solve_fisher
from .unroll import _unroll

match_brightness = by_item(_match := _match_brightness.match_brightness)
unroll = subroutine(_unroll)


def _follow(
    start: int, stop: int, frames: np.ndarray, index: np.ndarray, frame_tones: np.ndarray,
    traced_core: np.ndarray, traced_profile: np.ndarray, summary: np.ndarray, traced_moments: np.ndarray,
    mismatch_weights: np.ndarray, bias: np.ndarray, first_rays: np.ndarray, moments: np.ndarray,
    profile: np.ndarray, stages: np.ndarray, taps: np.ndarray, slots: np.ndarray, n_planes: int, longest: int,
    smoothing: np.ndarray, core_first: int, margin: int, along: int, across: int, depth: int, whole: float,
    ridge: float, region: float, stiffness: float, step_px: float, rays: np.ndarray, costs: np.ndarray,
    paths: np.ndarray,
) -> None:  # fmt: skip
    """The jobs are steps. `moments` and `profile` are updated in place."""
    _, count, n_steps, n_rays = costs.shape
    reach, (_, height, width) = n_steps // 2, frames.shape
    core, expected = np.empty(traced_core.shape, np.float32), np.empty(profile.shape, np.float32)
    tone, totals = np.empty((count, 5), np.float32), np.empty((count, n_steps, n_rays), np.int16)
    strips = np.empty((count, 2, n_steps + 2 * margin, n_rays), np.float32)
    features = _aligned((count, n_planes, n_steps, n_rays))
    weights = _aligned((count, 2, n_planes + 1, PATCHES))
    for step in range(start, stop):
        before, which = (rays[step - 1] if step > start else first_rays), index[step]
        unroll(0, count, frames, which, before, frame_tones[step], core_first, 1, 1, core)
        _match(0, count, core, frame_tones[step], traced_core, traced_profile, summary, tone, expected)
        unroll(0, count, frames, which, before, tone, -reach - margin, along, across, strips)
        filter_strips(0, count, strips, stages, taps, slots, longest, margin, features)
        solve_fisher(0, count, moments, ridge, weights)
        border_costs(0, count, features, weights, region, costs[step])
        add_mismatch(0, count, costs[step], strips, expected, profile, mismatch_weights, totals)
        closed_path(0, count, totals, stiffness, paths[step])
        paths[step] -= bias
        shift = paths[step] - np.float32(reach)
        advance(0, count, before, shift, smoothing, step_px, height, width, rays[step])
        unroll(0, count, frames, which, rays[step], tone, -(profile.shape[2] // 2), along, across, profile)
        class_moments(0, count, features, paths[step], depth, 0, whole, moments)
        sums, traced = moments.reshape(-1), traced_moments.reshape(-1)
        for entry in range(len(sums)):
            sums[entry] += traced[entry]


@subroutine
def _aligned(shape: tuple[int, int, int, int]) -> np.ndarray:
    return scratch(shape[0] * shape[1] * shape[2] * shape[3]).reshape(shape)


def _follow_for(pixel: np.dtype) -> Kernel:
    ints = types.int32
    return kernel(
        reads(3, from_dtype(pixel)), reads(2, ints), reads(3), reads(4), reads(4), reads(2), reads(4),
        reads(2), reads(2), writes(3), writes(4), writes(4), reads(2, ints), reads(4), reads(3, ints),
        INT, INT, reads(1), *[INT] * 5, *[FLOAT] * 5, writes(4), writes(4, types.int16), writes(3),
    )(_follow)  # fmt: skip


_FOLLOW = {pixel: _follow_for(pixel) for pixel in PIXEL_TYPES}


def follow(frames: np.ndarray, index: np.ndarray, *args: Any) -> None:
    _FOLLOW[frames.dtype](0, len(index), frames, index, *args)
