"""Outlines that other tools store as a few knots. Joined by lines, they would lose area."""

import numpy as np

from ...geometry import polygons

POINTS = 200


def through_knots(knots: np.ndarray) -> np.ndarray:
    """Points on the periodic cubic spline through knots (n, 2), which is spaced by chord length."""
    from scipy.interpolate import splev, splprep

    knots = polygons.without_repeats(knots)
    if not 3 <= len(knots) < POINTS:
        return knots
    curve, _ = splprep(np.concatenate([knots, knots[:1]]).T, s=0, per=True)
    return np.transpose(splev(np.arange(POINTS) / POINTS, curve))
