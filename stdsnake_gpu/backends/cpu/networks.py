"""The loops of the convolutional network."""

from typing import Any

import numpy as np

from ..layout import PIXEL_TYPES
from . import convolve as _convolve
from . import locate_borders as _locate_borders
from . import standardise_gamma as _standardise_gamma
from .jit import by_item, run
from .sample_frames import sample_frames_for

_SAMPLE_FRAMES = {pixel: sample_frames_for(pixel) for pixel in PIXEL_TYPES}


def sample_frames(frames: np.ndarray, *args: Any) -> None:
    kernel = _SAMPLE_FRAMES[frames.dtype]
    run(lambda start, stop, *rest: kernel(start, stop, frames, *rest), len(args[-1]), *args)


def add_weight_gradient(
    inputs: np.ndarray, neighbours: np.ndarray, rectified: np.ndarray | None, at_outputs: np.ndarray,
    gradient: np.ndarray,
) -> None:  # fmt: skip
    """In one thread, since every item adds to the same sums."""
    outputs, floor = (at_outputs, -np.inf) if rectified is None else (rectified, 0.0)
    _convolve.add_weight_gradient(0, len(inputs), inputs, neighbours, outputs, floor, at_outputs, gradient)


standardise_gamma = by_item(_standardise_gamma.standardise_gamma)
convolve = by_item(_convolve.convolve)
locate_borders = by_item(_locate_borders.locate_borders)
