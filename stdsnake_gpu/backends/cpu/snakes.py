"""The loops of the B-spline snakes."""

from typing import Any

from . import interpolate as _interpolate
from . import relax as _relax
from .sharing import by_item

interpolate = by_item(_interpolate.interpolate)


def relax(*args: Any) -> None:
    *arrays, motion, relaxed = args
    _relax.relax(0, motion.max_steps, *arrays, *motion[1:], relaxed)
