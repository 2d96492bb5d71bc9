"""The loops on strips. Importing this compiles the kernels, or loads their cache."""

from typing import Any

import numpy as np

from ..layout import PIXEL_TYPES, Pooling
from . import add_mismatch as _add_mismatch
from . import advance as _advance
from . import aggregate as _aggregate
from . import border_costs as _border_costs
from . import class_moments as _class_moments
from . import closed_path as _closed_path
from . import describe_rays as _describe_rays
from . import filter_bank as _filter_bank
from . import network_costs as _network_costs
from . import solve_fisher as _solve_fisher
from .sharing import by_item, run
from .unroll import unroll_for

_UNROLL = {pixel: unroll_for(pixel) for pixel in PIXEL_TYPES}


def unroll(frames: np.ndarray, *args: Any) -> None:
    kernel = _UNROLL[frames.dtype]
    run(lambda start, stop, *rest: kernel(start, stop, frames, *rest), len(args[-1]), *args)


def filter_bank(*args: Any) -> None:
    count, _, height, _ = args[-1].shape
    run(_filter_bank.filter_bank, count * -(-height // _filter_bank.BAND), *args)


def aggregate(costs: np.ndarray, guides: np.ndarray, pooling: Pooling, first: int, out: np.ndarray) -> None:
    run(_aggregate.aggregate, -(-len(out) // pooling.block), costs, guides, *pooling, first, out)


class_moments = by_item(_class_moments.class_moments)
solve_fisher = by_item(_solve_fisher.solve_fisher)
border_costs = by_item(_border_costs.border_costs)
add_mismatch = by_item(_add_mismatch.add_mismatch)
describe_rays = by_item(_describe_rays.describe_rays)
network_costs = by_item(_network_costs.network_costs)
closed_path = by_item(_closed_path.closed_path)
advance = by_item(_advance.advance)
