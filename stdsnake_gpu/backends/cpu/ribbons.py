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
from .jit import FLOAT, INT, Kernel, by_item, kernel, reads, scratch, share_out, subroutine, writes
from .solve_fisher import solve_fisher
from .unroll import _unroll

VISITS_WORTH_A_THREAD = 3  # of a front to a frame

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
    """The jobs are fronts. `moments` and `profile` are updated in place."""
    _, count, n_steps, n_rays = costs.shape
    reach, (_, height, width) = n_steps // 2, frames.shape
    core, expected = np.empty(traced_core.shape, np.float32), np.empty(profile.shape, np.float32)
    tone, totals = np.empty((count, 5), np.float32), np.empty((count, n_steps, n_rays), np.int16)
    strips = np.empty((count, 2, n_steps + 2 * margin, n_rays), np.float32)
    features = _aligned((count, n_planes, n_steps, n_rays))
    weights = _aligned((count, 2, n_planes + 1, PATCHES))
    shift = np.empty((count, n_rays), np.float32)
    for step in range(len(index)):
        before, which = (rays[step - 1] if step else first_rays), index[step]
        unroll(start, stop, frames, which, before, frame_tones[step], core_first, 1, 1, core)
        _match(start, stop, core, frame_tones[step], traced_core, traced_profile, summary, tone, expected)
        unroll(start, stop, frames, which, before, tone, -reach - margin, along, across, strips)
        filter_strips(start, stop, strips, stages, taps, slots, longest, margin, features)
        solve_fisher(start, stop, moments, ridge, weights)
        border_costs(start, stop, features, weights, region, costs[step])
        add_mismatch(start, stop, costs[step], strips, expected, profile, mismatch_weights, totals)
        closed_path(start, stop, totals, stiffness, paths[step])
        for front in range(start, stop):
            for ray in range(n_rays):
                paths[step, front, ray] -= bias[front, 0]
                shift[front, ray] = paths[step, front, ray] - np.float32(reach)
        advance(start, stop, before, shift, smoothing, step_px, height, width, rays[step])
        unroll(start, stop, frames, which, rays[step], tone, -(profile.shape[2] // 2), along, across, profile)
        class_moments(start, stop, features, paths[step], depth, 0, whole, moments)
        sums, traced = moments[start:stop].reshape(-1), traced_moments[start:stop].reshape(-1)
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
    share_out(
        _FOLLOW[frames.dtype], index.shape[1], index.size // VISITS_WORTH_A_THREAD, frames, index, *args
    )
