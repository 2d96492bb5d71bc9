"""Checks the points that a user gives."""

from typing import Any

import numpy as np

from ..errors import InputError
from . import polygons

MAX_POINTS = 20_000
MIN_AREA_PX2 = 0.499  # the outline of one pixel of a mask encloses a half
EDGE_SLACK_PX = 1.0  # tools differ by half a pixel on where the frame ends


def checked_points(
    label: str, given: Any, frame_shape: tuple[int, int], *, clicks: bool = False
) -> np.ndarray:
    """A copy of an outline (n, 2) without repeated points, or of a click (1, 2); or an InputError."""
    height, width = frame_shape
    try:
        points = np.array(
            given.get() if hasattr(given, "__cuda_array_interface__") else given, float, order="C"
        )
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{label} must be a list of [x, y] pairs of numbers.") from None
    points = points[None] if points.shape == (2,) else points
    if points.size and (points.ndim != 2 or points.shape[1] != 2):
        raise InputError(f"{label} must be a list of [x, y] pairs, but has the shape {points.shape}.")
    if len(points) > MAX_POINTS:
        raise InputError(f"{label} has {len(points):,} points; the limit is {MAX_POINTS:,}.")
    if not np.isfinite(points).all():
        raise InputError(f"{label} has a coordinate that is NaN, infinite or missing.")
    points = polygons.without_repeats(points) if points.size else np.empty((0, 2))
    if len(points) < 3 and not (clicks and len(points) == 1):
        hint = " Only the method rueckert1995 starts from a single point." if len(points) == 1 else ""
        raise InputError(f"{label} needs at least 3 distinct points, but has {len(points)}.{hint}")
    outside = (points < -EDGE_SLACK_PX) | (points > np.array([width, height]) - 1 + EDGE_SLACK_PX)
    for x, y in points[outside.any(axis=1)]:
        raise InputError(
            f"{label} has the point ({x:g}, {y:g}) outside the image, which is {width} pixels wide and "
            f"{height} high. Points are (x, y) in pixels, where x is the column."
        )
    if len(points) == 1:
        return points
    if (crossing := polygons.self_crossing(points)) is not None:
        raise InputError(
            f"{label} crosses itself near ({crossing[0]:.0f}, {crossing[1]:.0f}). "
            "List its points in order round the border."
        )
    if polygons.area(points) < MIN_AREA_PX2:
        raise InputError(f"{label} encloses an area of less than half a pixel. Points are in pixels.")
    return points
