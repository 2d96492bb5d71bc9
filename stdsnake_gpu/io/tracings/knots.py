"""Outlines that other tools store as a few knots. Joined by lines, they would lose area."""

import numpy as np

from ...geometry import polygons

POINTS = 200


def through_knots(knots: np.ndarray, spacing_power: float) -> np.ndarray:
    """Points on the periodic cubic spline through knots (n, 2).

    From knot to knot, the spline's parameter advances by their distance to the power `spacing_power`.
    """
    from scipy.interpolate import CubicSpline

    knots = polygons.without_repeats(knots)
    if not 3 <= len(knots) < POINTS:
        return knots
    closed = np.concatenate([knots, knots[:1]])
    along = np.concatenate([[0], (np.hypot(*np.diff(closed, axis=0).T) ** spacing_power).cumsum()])
    return CubicSpline(along, closed, bc_type="periodic")(np.arange(POINTS) / POINTS * along[-1])
