"""A CPU back end that keeps some of the calls made to its primitives."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from ..backends import Backend
from ..backends.cpu import CpuBackend
from ..backends.device import Device, Item

PRIMITIVES = tuple(
    name
    for family in Backend.__mro__
    if not issubclass(Device, family)
    for name, member in vars(family).items()
    if inspect.isfunction(member) and not name.startswith("_")
)
_MOST_BATCH_BYTES = 256 << 20  # of a card's batch that the host can be trusted to hold
Call = tuple[tuple[Any, ...], dict[str, Any]]  # arguments by place and by name


class Recorder(CpuBackend):
    """It works in the batches of the back end `like`, and keeps calls 1, 2, 4, 8... of each primitive."""

    concurrency = 1
    fuses_steps = False  # a card calls the primitives one by one

    def __init__(self, like: Backend) -> None:
        super().__init__("it records its calls")
        self.chunk_frames = like.chunk_frames
        self.batch_snakes, self.batch_bytes = like.batch_snakes, min(like.batch_bytes, _MOST_BATCH_BYTES)
        self.calls: dict[str, list[Call]] = {}
        self._counts: Counter[str] = Counter()
        for name in PRIMITIVES:
            setattr(self, name, partial(self._record, name))

    def each(self, task: Callable[[Item], object], items: Iterable[Item]) -> None:
        for item in items:
            task(item)

    def _record(self, name: str, /, *args: Any, **named: Any) -> Any:
        self._counts[name] += 1
        if self._counts[name].bit_count() == 1:
            self.calls.setdefault(name, []).append(deepcopy((args, named)))
        return getattr(Backend, name)(self, *args, **named)


def with_arrays(value: Any, change: Callable[[np.ndarray], Any]) -> Any:
    """The value with every array in it changed, however deep in tuples it lies."""
    if isinstance(value, dict):
        return {name: with_arrays(part, change) for name, part in value.items()}
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(with_arrays(part, change) for part in value)
    return change(value) if isinstance(value, np.ndarray) else value
