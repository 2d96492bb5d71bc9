"""The loops on strips."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..layout import ORDERS, PIXEL_TYPES
from . import add_mismatch as _add_mismatch
from . import advance as _advance
from . import border_costs as _border_costs
from . import class_moments as _class_moments
from . import closed_path as _closed_path
from . import solve_fisher as _solve_fisher
from .filter_strips import filter_strips
from .jit import by_item, run
from .unroll import unroll_for

_UNROLL = {pixel: unroll_for(pixel) for pixel in PIXEL_TYPES}


def unroll(frames: np.ndarray, *args: Any) -> None:
    kernel = _UNROLL[frames.dtype]
    run(lambda start, stop, *rest: kernel(start, stop, frames, *rest), len(args[-1]), *args)


def filter_bank(
    images: np.ndarray, stages: np.ndarray, taps: np.ndarray, slots: np.ndarray, longest: int, top: int,
    left: int, planes: np.ndarray,
) -> None:  # fmt: skip
    count, _, height, width = planes.shape
    if width == images.shape[3] and _only_smooths_along_x(slots.tobytes()):
        run(filter_strips, count, images, stages, taps, slots, longest, top, planes)
    else:
        from .filter_bank import BAND, filter_bank  # which the default methods never compile

        run(filter_bank, count * -(-height // BAND), images, stages, taps, slots, longest, top, left, planes)


@lru_cache(maxsize=64)
def _only_smooths_along_x(slots: bytes) -> bool:
    """And takes no third derivative along y."""
    planes = np.frombuffer(slots, np.int32).reshape(-1, ORDERS, ORDERS)
    return bool((planes[:, :, 1:] < 0).all() and (planes[:, 3] < 0).all())


class_moments = by_item(_class_moments.class_moments)
solve_fisher = by_item(_solve_fisher.solve_fisher)
border_costs = by_item(_border_costs.border_costs)
add_mismatch = by_item(_add_mismatch.add_mismatch)
closed_path = by_item(_closed_path.closed_path)
advance = by_item(_advance.advance)
