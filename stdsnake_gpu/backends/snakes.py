"""The primitives of the B-spline snakes: what each takes and returns.

Both read planes (n_planes, height, width), at least 4 × 4, between their pixels by Catmull-Rom's
cubic, whose slope is continuous. A point beyond the second pixel from an edge is read there.
"""

from typing import NamedTuple

import numpy as np

from .device import Device
from .layout import Array

TAPS = 4  # pixels of the cubic, along each axis
SAMPLES = 4  # points of each patch on which the external energy is summed
PATCH_SPAN = 5  # control points that shape a patch: its own and two to each side
MAX_CONTROL_POINTS = 512
WATCHED_STEPS = 6  # steps between tests for rest and oscillation
LEAST_HEADWAY = 0.3  # a point oscillates if its net move is under this share of its path


class Motion(NamedTuple):
    """What governs a relaxation, besides the energies."""

    max_steps: int
    max_force_px: float
    rest_px: float  # a point rests if it moves less in WATCHED_STEPS
    ratio: float = 1.0  # of the horizontal to the vertical diameter, as the shape prior wants it
    ratio_weight: float = 0.0  # of the squared difference from that ratio


class Snakes(Device):
    def interpolate(self, planes: Array, points: Array) -> Array:
        """Every plane at a batch of points (m, 2) of x and y. Returns (n_planes, m)."""
        values = self.xp.empty((len(planes), len(points)), np.float32)
        self.loops("snakes").interpolate(planes, points, values)
        return values

    def relax(
        self, planes: Array, vectors: Array, centres: Array, control: Array, basis: Array, inverse: Array,
        motion: Motion,
    ) -> Array:  # fmt: skip
        """Step a closed B-spline downhill until every control point rests or oscillates.

        vectors  (n × SAMPLES, n_planes) and
        centres  (n × SAMPLES,): sample j has the energy (vectors[j] · planes − centres[j])² / SAMPLES
        control  (n, 2) of x and y in the planes, with n from PATCH_SPAN to MAX_CONTROL_POINTS
        basis    (SAMPLES, PATCH_SPAN): the weights of control points p − 2 to p + 2 in patch p's samples
        inverse  (n,): the first row of the circulant (A + I)⁻¹, for the stiffness matrix A

        A step is V ← (A + I)⁻¹ (V + G). The force G is minus the gradient of the samples' energy.
        The shape prior adds minus its gradient along the one motion that widens and flattens the
        control points' bounding box, but never more than would reach its ratio. Each control
        point's force is then cut to `max_force_px`. Returns the new control points (n, 2).
        """
        relaxed = self.xp.empty(control.shape, np.float32)
        self.loops("snakes").relax(planes, vectors, centres, control, basis, inverse, motion, relaxed)
        return relaxed
