"""The primitives that filter, learn and search on strips: what each takes and returns."""

from functools import cached_property
from math import isqrt
from typing import Any

import numpy as np

from .device import Device
from .layout import PATCHES, ZONES, Array, Filters, Window


class Strips(Device):
    @cached_property
    def _strips(self) -> Any:
        return self.loops("strips")

    def unroll(
        self, frames: Array, index: Array, rays: Array, tone: Array, steps: range, samples: tuple[int, int]
    ) -> Array:
        """Resample frames along rays, bilinearly; points outside take the nearest edge value.

        frames   (n, height, width) of a type in PIXEL_TYPES, at least 2 × 2
        index    int32 (b,): the frame of each item
        rays     (b or 1, 4, n_rays): x and y of step 0, then of one step, in pixels; 16 divides n_rays
        tone     (b or 1, 5): level, gain and limit of channel 0, then level and gain of channel 1
        samples  points averaged in each cell, along and across the ray

        Returns strips (b, 2, len(steps), n_rays). With u = (grey − level) × gain, channel 0 is u
        within ±limit, and channel 1 is u² / (1 + u²): how unlike `level` the grey is.
        """
        strips = self.xp.empty((len(index), 2, len(steps), rays.shape[2]), np.float32)
        self._strips.unroll(frames, index, rays, tone, steps.start, *samples, strips)
        return strips

    def filter_bank(self, images: Array, filters: Filters, window: Window) -> Array:
        """Correlate (b, channels, height, width) with separable filters, inside a window.

        Columns wrap round, and their count is a multiple of ROW_MULTIPLE. Rows repeat at the edge.
        Returns planes (b, n_planes, window.height, window.width).
        """
        planes = self.xp.empty((len(images), filters.n_planes, window.height, window.width), np.float32)
        self._strips.filter_bank(images, *filters[:3], filters.radius_x, window.top, window.left, planes)
        return planes

    def class_moments(self, features: Array, border: Array, depth: int, first: int, whole: float) -> Array:
        """Weighted sums of products of (features, 1), for each zone of each patch.

        features  (b, n_features, n_steps, n_rays)
        border    (b, n_rays), in steps; the inside is towards step 0

        A sample at distance d from the border weighs max(0, 1 − d) in zone 0, and
        clip(min(d − 1, depth + 1 − d), 0, 1) in zone 1 if inside or zone 2 if outside. Steps
        before `first` do not count. Each patch is averaged with its two neighbours, and then
        takes the share `whole` from the mean of all patches.

        Returns (b, ZONES, entries, PATCHES), where entry i(i + 1)/2 + j, for j ≤ i, is the
        product of features i and j. Moments add, so pooling over frames is a sum.
        """
        size = features.shape[1] + 1
        moments = self.xp.empty((len(features), ZONES, size * (size + 1) // 2, PATCHES), np.float32)
        self._strips.class_moments(features, border, depth, first, whole, moments)
        return moments

    def solve_fisher(self, moments: Array, ridge: float) -> Array:
        """Fisher's discriminants for each patch: border against both sides, and inside against outside.

        `ridge` is in units of the mean variance. Returns weights (b, 2, n_features + 1, PATCHES),
        the bias last, scaled so that the two class means score +1 and −1. They are zero where a
        class is empty or the means are equal.
        """
        weights = self.xp.empty((len(moments), 2, isqrt(2 * moments.shape[2]), PATCHES), np.float32)
        self._strips.solve_fisher(moments, ridge, weights)
        return weights

    def border_costs(self, features: Array, weights: Array, region: float) -> Array:
        """What it costs to put the border at each step, given weights (b or 1, 2, n_features + 1, PATCHES).

        The cost is −clip(border score, −2, 1.5) − region × the integral of clip(inside score, −1, 1)
        along the ray up to the step's middle. Returns int16 (b, n_steps, n_rays), in COST_UNITs.
        """
        costs = self.xp.empty((len(features), *features.shape[2:]), np.int16)
        self._strips.border_costs(features, weights, region, costs)
        return costs

    def add_mismatch(self, costs: Array, strips: Array, traced: Array, last: Array, weights: Array) -> Array:
        """Costs (b, n_steps, n_rays), plus how unlike a known profile the grey values round each step are.

        strips        centred on the same step as the costs, and long enough for every profile
        traced, last  short strips of an odd length, centred on a border; the profile is their mean
        weights       (b, 2): of the mismatch, and for each step beyond the middle one

        The mismatch is the fourth root of MISMATCH_FLOOR + the mean squared difference in channel 0,
        under a triangular window.
        """
        totals = self.xp.empty(costs.shape, np.int16)
        self._strips.add_mismatch(costs, strips, traced, last, weights, totals)
        return totals

    def closed_path(self, costs: Array, stiffness: float) -> Array:
        """The cheapest path round costs (b, n_steps, n_rays), a jump costing stiffness × jump².

        Dynamic programming goes twice round and keeps the middle lap; ties go to the shorter jump
        and the middle of the strip. A parabola refines each step, and the weights 1 4 6 4 1 (σ = 1
        ray) smooth the path. Returns (b, n_rays), in steps.
        """
        path = self.xp.empty((len(costs), costs.shape[2]), np.float32)
        self._strips.closed_path(costs, stiffness, path)
        return path

    def advance(
        self, rays: Array, shift: Array, step_px: float, frame_shape: tuple[int, int], taps: Array = None
    ) -> Array:
        """Move each contour by `shift` (b, n_rays) steps along its rays, and cast new rays from it.

        With `taps` (n_rays,) that sum to 1, a point then becomes the sum of taps[j] × the point j further on.
        Points stay in the frame, loops are cut out, and what remains is spaced evenly. A contour
        that would still cross itself, or enclose under 4 square steps, stays as it was. Contours
        have positive signed area, and the new rays point outwards and are `step_px` long.
        """
        moved = self.xp.empty(rays.shape, np.float32)
        self._strips.advance(
            rays, shift, shift[0, :0] if taps is None else taps, step_px, *frame_shape, moved
        )
        return moved
