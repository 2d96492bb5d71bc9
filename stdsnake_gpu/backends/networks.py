"""The primitives of the convolutional network: what each takes and returns.

Activations are (b, n_cells, n_channels). The primitives know nothing of how the cells lie: a table
names each cell's neighbours, so one convolution serves for any stencil, wrap and order of cells.
"""

import numpy as np

from .device import Device
from .layout import Array

CELL_MULTIPLE, CHANNEL_MULTIPLE = 8, 16  # of a convolution's cells and of its output channels
SUBSTEPS = 4  # steps of a ray that one cell covers
STANDARD_VARIATION = 0.7  # the deviation of grey values over their mean, about that of an IVUS frame
GAMMA_BOUNDS = 0.3, 3.0
GAMMA_FLOOR = 1e-4  # stands for black, which has no logarithm
GAMMA_ROUNDS, GAMMA_STRIDE = 3, 5  # the gamma is refined so often, on one run of 16 samples in so many


class Networks(Device):
    def sample_frames(
        self, frames: Array, index: Array, poses: Array, points: Array, out: Array = None
    ) -> tuple[Array, Array]:
        """Sample frames at the same points, bilinearly; points outside take the nearest edge value.

        frames  (n, height, width) of a type in PIXEL_TYPES, at least 2 × 2
        index   int32 (b,): the frame of each item
        poses   (b or 1, 2, 3): the affine map that takes a point (u, v, 1) to x and y in pixels
        points  (2 k, m): k rows of u and of v in turn, where 16 divides m. A sample is the mean of its k
        out     (b, m), C-contiguous: where to put the samples, if not in a new array

        Returns the samples (b, m), less their mean and over their standard deviation, and that
        deviation (b,). Samples that are all alike come back as zeros.
        """
        samples = self.xp.empty((len(index), points.shape[1]), np.float32) if out is None else out
        deviations = self.xp.empty(len(index), np.float32)
        self.loops("networks").sample_frames(frames, index, poses, points, deviations, samples)
        return samples, deviations

    def standardise_gamma(self, samples: Array) -> Array:
        """Undo each item's gamma, in place, so that one scene under two grey maps gives the same samples.

        The samples (b, m) are scaled from 0 to 1, raised to the power at which their deviation over their
        mean is STANDARD_VARIATION, and standardised again. Samples that are all alike stay as they are.
        Returns the same array.
        """
        self.loops("networks").standardise_gamma(samples)
        return samples

    def convolve(
        self, inputs: Array, neighbours: Array, weights: Array, skip: Array = None, *, rectify: bool = True
    ) -> Array:
        """One layer: the bias, plus `skip`, plus the weighted channels of each cell's neighbours.

        inputs      (b, n_cells, n_in)
        neighbours  int32 (n_cells, n_taps): the input cell under each tap
        weights     (n_taps × n_in + 1, n_out): by tap and then by input channel, with the bias last
        skip        (b or 1, n_cells, n_out), or None

        Returns (b, n_cells, n_out), with negative values set to 0 if `rectify`.
        """
        outputs = self.xp.empty((len(inputs), len(neighbours), weights.shape[1]), np.float32)
        floor, skip = 0.0 if rectify else -np.inf, inputs[:0] if skip is None else skip
        self.loops("networks").convolve(inputs, neighbours, weights, skip, floor, outputs)
        return outputs

    def add_weight_gradient(
        self, inputs: Array, neighbours: Array, at_outputs: Array, gradient: Array, rectified: Array = None
    ) -> Array:
        """Add to the gradient of a layer's weights, summing over the batch in an order that never varies.

        inputs, neighbours  as `convolve` took them, where 8 divides n_in
        at_outputs          (b, n_cells, n_out): the loss's gradient at the layer's outputs
        gradient            shaped like the weights
        rectified           the outputs, if the layer is rectified. `at_outputs` is then set to 0 where they
                            are 0, which makes it the gradient before the rectifier

        Returns `gradient`.
        """
        self.loops("networks").add_weight_gradient(inputs, neighbours, rectified, at_outputs, gradient)
        return gradient

    def locate_borders(self, scores: Array) -> Array:
        """Where each border lies on each ray, from its logit at every step.

        scores  (b, n_rows, n_rays, n_borders × SUBSTEPS), where 4 divides n_borders. Channel
                border × SUBSTEPS + s holds step row × SUBSTEPS + s.

        A step's weight is max(1 + (its score − the ray's best) / 256, 0.8) to the power 256, which is
        nearly the exponential. Returns (b, 2, n_borders, n_rays): the mean step under those weights,
        and the standard deviation.
        """
        count, _, n_rays, n_channels = scores.shape
        moments = self.xp.empty((count, 2, n_channels // SUBSTEPS, n_rays), np.float32)
        self.loops("networks").locate_borders(scores, moments)
        return moments
