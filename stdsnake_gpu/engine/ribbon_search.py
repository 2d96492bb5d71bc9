"""Looks for a border in a *ribbon*: a band of rays along the normals of a contour that lies near it."""

from dataclasses import dataclass

import numpy as np

from ..backends.layout import Array
from ..models.discriminant import Learner
from .frame_source import FrameSource
from .rays import normals


@dataclass(frozen=True, kw_only=True)
class RibbonSearch:
    """The steps that tracking and snapping share. `frames` are as `FrameSource.fetch` gives them."""

    source: FrameSource
    learner: Learner
    step_px: float
    samples: tuple[int, int]  # as for `Backend.unroll`
    margin_steps: int  # seen by the filters beyond the reach
    stiffness: float  # of the movement from one contour to the next
    smoothing: Array  # the taps of `Backend.advance`

    def rays(self, contours: np.ndarray) -> Array:
        return normals(self.source.backend, contours, self.step_px, self.source.frame_shape)

    def strips(self, frames: tuple[Array, Array], rays: Array, tone: Array, reach: int) -> Array:
        """The toned grey values up to `reach` steps to each side of the contours."""
        return self.source.backend.unroll(*frames, rays, tone, range(-reach, reach + 1), self.samples)

    def look(self, frames: tuple[Array, Array], rays: Array, tone: Array, reach: int) -> tuple[Array, Array]:
        """The strips with their margin, and their features within reach."""
        strips = self.strips(frames, rays, tone, reach + self.margin_steps)
        return strips, self.learner.features(strips, self.margin_steps)

    def move(self, rays: Array, costs: Array, bias: Array = 0) -> tuple[Array, Array]:
        """The cheapest path through the costs, less `bias`, and the rays of the contours that it gives."""
        backend = self.source.backend
        path = backend.closed_path(costs, self.stiffness) - bias
        shift = path - costs.shape[1] // 2
        return path, backend.advance(rays, shift, self.step_px, self.source.frame_shape, self.smoothing)
