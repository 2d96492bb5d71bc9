"""The layout of small plots with two axes, which `plots.html` draws."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .drawing import ticks

WIDTH, HEIGHT = 360, 230
LEFT, RIGHT, TOP, BOTTOM = 46, 352, 10, 192
ROOM = 0.07  # beyond the values at each end of an axis, as a share of their range
MOST_DOTS = 1500


class Scale(NamedTuple):
    """Places the values from `low` to `high` between two coordinates of a figure."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def fitting(cls, values: ArrayLike, start: float, end: float) -> "Scale":
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        room = max(ROOM * (high - low), 1e-4 * abs(high), 1e-6) if high > low else 0.1 * abs(high) or 1.0
        return cls(low - room, high + room, start, end)

    def __call__(self, values: Any) -> Any:
        return self.start + (values - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self, most: int = 6) -> list[tuple[float, str]]:
        marks = ticks(self.low, self.high, most)
        return [(float(self(mark)), f"{mark + 0:,g}".replace("-", "−")) for mark in marks]


class Plot(NamedTuple):
    x: Scale
    y: Scale
    x_title: str
    y_title: str
    size: tuple[int, int] = WIDTH, HEIGHT

    @classmethod
    def fitting(cls, x: ArrayLike, y: ArrayLike, x_title: str, y_title: str) -> "Plot":
        return cls(Scale.fitting(x, LEFT, RIGHT), Scale.fitting(y, BOTTOM, TOP), x_title, y_title)

    def dots(self, x: np.ndarray, y: np.ndarray) -> str:
        """A path for a round pen. Dots that would hide each other are drawn once."""
        points, cell = np.column_stack([self.x(x), self.y(y)]), 1.0
        while len(points) > MOST_DOTS:
            points = points[np.unique(points // cell @ [1, 1j], return_index=True)[1]]
            cell *= 1.5
        return "".join(f"M{x:.1f},{y:.1f}h0" for x, y in points.tolist())
