"""The loops of the B-spline snakes."""

from typing import Any

from . import classifiers as _classifiers
from . import relax as _relax
from . import solve_patches as _solve_patches
from . import splines as _splines
from .jit import by_item


def relax(*args: Any) -> None:
    *inputs, motion, points, counts, moves = args
    _relax.relax(0, len(moves), *inputs, *motion, points, counts, moves)


fit_splines = by_item(_splines.fit_splines)
sample_patches = by_item(_splines.sample_patches)
solve_patches = by_item(_solve_patches.solve_patches)
regularise = by_item(_classifiers.regularise)
remember = by_item(_classifiers.remember)
