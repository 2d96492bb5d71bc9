"""The shape prior of section 4.1.3: the ratio of the horizontal to the vertical diameter."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError

LEAST_SPREAD = 0.05  # of the mean: a few tracings cannot show how much the ratio varies


@dataclass(frozen=True)
class RatioPrior:
    mean: float
    variance: float

    def __post_init__(self) -> None:
        if not (0 < self.mean < math.inf and 0 < self.variance < math.inf):
            raise InputError(f"A prior's mean and variance must be positive and finite, got {self}.")

    def weighted(self, weight: float) -> tuple[float, float]:
        """The ratio that is wanted, and what a squared difference from it weighs, for `Backend.relax`."""
        return self.mean, weight / self.variance

    @classmethod
    def of(cls, tracings: Iterable[ArrayLike]) -> "RatioPrior":
        """From contours (m, 2) of x and y. A diameter counts as at least a pixel."""
        diameters = [np.maximum(np.ptp(np.asarray(points, float), axis=0), 1) for points in tracings]
        if not diameters:
            raise InputError("A prior needs at least one tracing.")
        ratios = np.array([width / height for width, height in diameters])
        mean, variance = float(ratios.mean()), float(ratios.var(ddof=min(1, len(ratios) - 1)))
        return cls(mean, max(variance, (LEAST_SPREAD * mean) ** 2))
