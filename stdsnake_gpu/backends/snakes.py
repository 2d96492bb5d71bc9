"""The primitives of the B-spline snakes: what each takes and returns.

Each works on a batch of b closed cubic B-splines. *Patch* p is the half segment to each side of knot p.
Snakes differ in their number of control points, so arrays have room for `most` of them, the counts say
how many are in use, and the rest is zero. The counts stay on the device, so no slice waits for the host.
"""

from typing import Any, NamedTuple

import numpy as np

from .device import Device
from .layout import Array

TAPS = 4  # pixels of the cubic, along each axis
SAMPLES = 4  # points of each patch on which the external energy is summed
PATCH_PLACES = (np.arange(SAMPLES) + 0.5) / SAMPLES - 0.5  # their parameters, from the knot
PATCH_SPAN = 5  # control points that shape a patch: the one at its knot and two to each side
MIN_CONTROL_POINTS, MAX_CONTROL_POINTS = 6, 512
FIT_SAMPLES = 8  # for each segment of a spline that is fitted to an outline
WATCHED_STEPS = 6  # steps between tests for rest and oscillation
LEAST_HEADWAY = 0.3  # a point oscillates if its net move is under this share of its path
ROUNDING = 1e-5  # features that differ by less than this share of the largest mean are taken for equal
LEAST_VARIANCE = 1e-6  # of a principal component, as a share of the largest; float32 resolves no less


class Scene(NamedTuple):
    """The features that each snake sees, in a box of its frame.

    Planes are read between their pixels by Catmull-Rom's cubic, whose slope is continuous. A point
    beyond the second pixel from an edge is read there.
    """

    planes: Array  # (b, n_features, height, width), at least 4 × 4, scale by scale
    corners: Array  # int32 (b, 2): x and y of each box's first pixel in its frame
    mixing: Array  # (g, g): a scale's g features are this matrix times its g planes


class Curves(NamedTuple):
    points: Array  # (b, most, 2): x and y of the control points in the frame; most ≤ MAX_CONTROL_POINTS
    counts: Array  # int32 (b,), from MIN_CONTROL_POINTS


class Classifiers(NamedTuple):
    """A linear classifier for each patch. Hat functions spread them to any share of the way round."""

    table: Array  # (b, most, n_features + n_scales): the vector V, then each scale's part of the centre O
    steepness: Array  # float64 (b, n_scales): the mean (V · P − O)² 1 px off the border, in each stage
    counts: Array  # int32 (b,)


class Motion(NamedTuple):
    """What governs a relaxation, besides the scene and the classifiers."""

    join_scales: bool  # a stage uses its scale and all coarser ones, or else its scale alone
    max_steps: int  # in each stage
    max_fits: int  # runs through all stages
    image_weight: float
    max_force_px: float
    rest_px: float  # a point rests if it moves less in WATCHED_STEPS
    spacing_px: float  # infinite, to add no control points
    far_px: float


class Snakes(Device):
    @property
    def _snakes(self) -> Any:
        return self.loops("snakes")

    def fit_splines(self, rays: Array, taps: Array, spacing_px: float, most: int) -> Curves:
        """Control points `spacing_px` apart for the evenly spaced outlines that rays (b, 4, m) start from.

        The outline is resampled at FIT_SAMPLES points for each segment. Control point p is the sum of
        `taps`, of odd length, times the points round the one at its knot; see `bspline.fitting_taps`.
        """
        curves = self._no_curves(len(rays), most)
        self._snakes.fit_splines(rays, taps, spacing_px, *curves)
        return curves

    def relax(
        self, scene: Scene, curves: Curves, classifiers: Classifiers, priors: Array, stiffness: Array,
        rays: Array, motion: Motion,
    ) -> tuple[Curves, Array]:  # fmt: skip
        """Step each curve downhill, in a stage for each scale from the last, until it rests or oscillates.

        priors     (b, 2): the wanted ratio of the horizontal to the vertical diameter, and the weight, for
                   each control point, of the squared difference from it
        stiffness  float64 (2, 4): for n control points, the first four entries in a row of the symmetric,
                   circulant stiffness matrix A are n × stiffness[0] + n³ × stiffness[1]
        rays       (b, 4, m): they start from the outlines of the curves

        A sample has the energy image_weight × (V · P − O)² / (SAMPLES × steepness) over the stage's
        scales, with the classifier of its share of the way round the starting curve. A stage whose
        steepness is 0 is left out.

        A step is V ← (A + I)⁻¹ (V + G). The force G is minus the gradient of the samples' energy.
        The shape prior adds minus its gradient along the one motion that widens and flattens the
        control points' bounding box, but never more than would reach its ratio. Each control
        point's force is then cut to `max_force_px`.

        After the last stage, each gap that is over twice `spacing_px` and twice the starting curve's
        mean gap gets a control point in its middle, as room allows. All stages run again if any was
        added, or if a side of the bounding box has moved out by more than `far_px`: a curve that has come
        so far may have run out of steps.

        Returns the curves, and rays whose one step leads from the old outlines to m points of the new
        curves at even parameters, for `advance`.
        """
        relaxed, moves = self._no_curves(*curves.points.shape[:2]), self.xp.empty(rays.shape, np.float32)
        self._snakes.relax(*scene, *curves, *classifiers, priors, stiffness, rays, motion, *relaxed, moves)
        return relaxed, moves

    def sample_patches(self, scene: Scene, curves: Curves, stencil: Array) -> Array:
        """The features at points on and beside each patch. Returns (b, most, len(stencil), n_features).

        A row of `stencil` is a parameter from the knot, within ±½, and a distance in pixels from the
        curve there, along the knot's normal. That points outwards if the signed area is positive.
        """
        shape = *curves.points.shape[:2], len(stencil), scene.planes.shape[1]
        samples = self.xp.zeros(shape, np.float32)
        self._snakes.sample_patches(*scene, *curves, stencil, samples)
        return samples

    def solve_patches(self, samples: Array, counts: Array, components: int, ridge: float) -> Array:
        """PCA, then Fisher's discriminant of each patch against all other samples of its snake.

        A patch's class is its first SAMPLES samples, which together weigh as much as each further one.
        At most `components` principal components are kept, and `ridge` times the mean variance is
        added to their variances.

        With two classes, the scatter within them is the total scatter S less a multiple of δ δᵀ, where
        δ is the difference of their means. By Sherman and Morrison, the discriminant then points the
        same way as S⁻¹ δ. PCA makes S diagonal, so one eigendecomposition solves every patch.

        Returns unit vectors (b, most, n_features), or zero where δ is only rounding.
        """
        vectors = self.xp.zeros((*samples.shape[:2], samples.shape[3]), np.float32)
        self._snakes.solve_patches(samples, counts, components, ridge, vectors)
        return vectors

    def regularise(
        self, vectors: Array, samples: Array, counts: Array, n_scales: int, zeta: float | None, near_px: float
    ) -> Classifiers:
        """Give each vector its centre, the score of its patch's mean, and mix both with the neighbours'.

        A patch keeps the share ζ, and takes (1 − ζ) / 2 from each side. If `zeta` is None, ζ is the
        greater cosine with a neighbour's vector, within [0, 1]. The steepness is measured on the two
        samples that follow the class, which lie `near_px` from the curve.
        """
        result = self._no_classifiers((*vectors.shape[:2], vectors.shape[2] + n_scales), n_scales, counts)
        self._snakes.regularise(vectors, samples, counts, -1 if zeta is None else zeta, near_px, *result[:2])
        return result

    def remember(
        self, learnt: Classifiers, guide: Classifiers, traced: Classifiers, memory: float
    ) -> tuple[Classifiers, Array]:
        """The classifiers just learnt, with the share `memory` of the tracing's.

        Also returns (b,): the mean squared cosine between their vectors and those that guided the fit,
        where a negative cosine counts as 0. All three tables have one shape.
        """
        result = self._no_classifiers(learnt.table.shape, learnt.steepness.shape[1], learnt.counts)
        similarity = self.xp.empty(len(learnt.counts), np.float32)
        self._snakes.remember(*learnt, guide.table, guide.counts, *traced, memory, *result[:2], similarity)
        return result, similarity

    def _no_curves(self, count: int, most: int) -> Curves:
        return Curves(self.xp.zeros((count, most, 2), np.float32), self.xp.empty(count, np.int32))

    def _no_classifiers(self, shape: tuple[int, ...], n_scales: int, counts: Array) -> Classifiers:
        table = self.xp.zeros(shape, np.float32)
        return Classifiers(table, self.xp.empty((len(table), n_scales), np.float64), counts)
