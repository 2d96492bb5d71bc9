"""Shares each kernel's jobs among threads. Importing this compiles the kernels, or loads their cache."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from ...threads import in_threads, thread_count
from ..layout import PIXEL_TYPES, Pooling
from . import advance as _advance
from . import aggregate as _aggregate
from . import border_costs as _border_costs
from . import class_moments as _class_moments
from . import closed_path as _closed_path
from . import filter_bank as _filter_bank
from . import solve_fisher as _solve_fisher
from .unroll import unroll_for

WORTH_A_THREAD = 500_000  # array elements; waking a thread for fewer takes longer than they do
_UNROLL = {pixel: unroll_for(pixel) for pixel in PIXEL_TYPES}


def _run(kernel: Callable[..., None], jobs: int, *args: Any) -> None:
    """The first argument and the last, the output, tell how much work there is."""
    parts = min(jobs, max(args[0].size, args[-1].size) // WORTH_A_THREAD)
    if parts < 2 or (parts := min(parts, thread_count())) < 2:
        kernel(0, jobs, *args)
    else:
        in_threads(lambda span: kernel(*span, *args), pairwise(jobs * i // parts for i in range(parts + 1)))


def _by_item(kernel: Callable[..., None]) -> Callable[..., None]:
    return lambda *args: _run(kernel, len(args[-1]), *args)


def unroll(frames: np.ndarray, *args: Any) -> None:
    kernel = _UNROLL[frames.dtype]
    _run(lambda start, stop, *rest: kernel(start, stop, frames, *rest), len(args[-1]), *args)


def filter_bank(*args: Any) -> None:
    count, _, height, _ = args[-1].shape
    _run(_filter_bank.filter_bank, count * -(-height // _filter_bank.BAND), *args)


def aggregate(costs: np.ndarray, guides: np.ndarray, pooling: Pooling, first: int, out: np.ndarray) -> None:
    _run(_aggregate.aggregate, -(-len(out) // pooling.block), costs, guides, *pooling, first, out)


class_moments = _by_item(_class_moments.class_moments)
solve_fisher = _by_item(_solve_fisher.solve_fisher)
border_costs = _by_item(_border_costs.border_costs)
closed_path = _by_item(_closed_path.closed_path)
advance = _by_item(_advance.advance)
