"""The launch shapes of the convolutional network. The header of each `.cu` file says what it expects."""

from ..layout import Array
from ..networks import (
    CHANNEL_MULTIPLE,
    GAMMA_BOUNDS,
    GAMMA_FLOOR,
    GAMMA_ROUNDS,
    GAMMA_STRIDE,
    STANDARD_VARIATION,
)
from .loader import F32, I32, THREADS, Launcher, parts, whole_warps

GRADIENT_SPAN = 64  # cells that a thread sums; more would leave most of a card idle on a batch of eight


class Launchers:
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def sample_frames(
        self, frames: Array, index: Array, poses: Array, points: Array, deviations: Array, samples: Array
    ) -> None:
        self._launch(
            "sample_frames", (len(samples),), (THREADS,),
            [(frames, frames.dtype), (index, I32), *((a, F32) for a in (poses, points, deviations, samples))],
            *frames.shape[1:], len(poses), points.shape[1], len(points) // 2,
            shared_bytes=4 * THREADS, variant=f"_{frames.dtype.name}",
        )  # fmt: skip

    def standardise_gamma(self, samples: Array) -> None:
        self._launch(
            "standardise_gamma", (len(samples),), (THREADS,), [(samples, F32)],
            samples.shape[1], GAMMA_ROUNDS, GAMMA_STRIDE, STANDARD_VARIATION, GAMMA_FLOOR, *GAMMA_BOUNDS,
            shared_bytes=4 * THREADS,
        )  # fmt: skip

    def convolve(
        self, inputs: Array, neighbours: Array, weights: Array, skip: Array, floor: float, outputs: Array
    ) -> None:
        count, n_cells, n_out = outputs.shape
        self._launch(
            "convolve", (parts(count * n_cells, 2 * THREADS), n_out // CHANNEL_MULTIPLE), (THREADS,),
            [(inputs, F32), (neighbours, I32), (weights, F32), (skip, F32), (outputs, F32)],
            count, n_cells, neighbours.shape[1], inputs.shape[2], n_out, len(skip), float(floor),
        )  # fmt: skip

    def add_weight_gradient(
        self, inputs: Array, neighbours: Array, rectified: Array, at_outputs: Array, gradient: Array
    ) -> None:
        if rectified is not None:
            at_outputs *= rectified > 0
        count, n_cells, n_out = at_outputs.shape
        sums = self._launch.scratch((parts(count * n_cells, GRADIENT_SPAN), *gradient.shape), F32)
        n_tiles = parts(len(gradient), 4) * n_out // 4
        threads = min(whole_warps(n_tiles), THREADS)
        self._launch(
            "add_weight_gradient", (len(sums), parts(n_tiles, threads)), (threads,),
            [(inputs, F32), (neighbours, I32), (at_outputs, F32), (sums, F32)],
            count, n_cells, neighbours.shape[1], inputs.shape[2], n_out, GRADIENT_SPAN,
        )  # fmt: skip
        gradient += sums.sum(axis=0)

    def locate_borders(self, scores: Array, moments: Array) -> None:
        count, _, n_borders, n_rays = moments.shape
        self._launch(
            "locate_borders", (count, parts(n_rays * n_borders, THREADS)), (THREADS,),
            [(scores, F32), (moments, F32)],
            scores.shape[1], n_rays, n_borders,
        )  # fmt: skip
