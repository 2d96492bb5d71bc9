"""The array layouts and parameter sets that both back ends share.

Tracking works on *strips*: a frame resampled along a closed fan of rays, indexed ``[step, ray]``.
The ray varies fastest, so that 16 SIMD lanes or a warp read neighbouring memory, and the rays
wrap round. Arrays are C-contiguous and float32 unless stated.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = Any  # a NumPy array on the CPU, a CuPy array on CUDA

ROW_MULTIPLE = 64  # columns given to the filter bank, and so the rays of a contour, are a multiple of this
PATCHES = 16  # arcs of a contour that learn apart; the last axis of moments and weights
ZONES = 3  # a ray's samples lie on the border, inside it or outside it
ORDERS = 4  # derivatives 0 to 3
COST_UNIT = 256  # costs are int16, and this many make one unit of score
MISMATCH_FLOOR = 0.005  # a mean squared difference of toned grey that noise alone gives
MAX_JUMP = 3  # steps that a path may move between neighbouring rays
PIXEL_TYPES = tuple(map(np.dtype, ("uint8", "int16", "uint16", "float32")))  # sampled as they are


class Filters(NamedTuple):
    """A bank of separable derivative filters. A *stage* is one scale on one channel."""

    stages: Array  # int32 (n_stages, 3): channel, radius along y, radius along x
    taps: Array  # (n_stages, 2, ORDERS, 1 + longest): along y, then x; weights at offsets 0, +1, ...
    planes: Array  # int32 (n_stages, ORDERS, ORDERS): output plane of [y order, x order], or -1
    n_planes: int
    radius_x: int  # the longest


class Window(NamedTuple):
    """A rectangle of whole pixels."""

    top: int
    left: int
    height: int
    width: int
