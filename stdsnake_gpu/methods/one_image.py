"""Checks the arguments of a snake that is called on one image."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import backends
from ..backends import Backend
from ..backends.layout import Array
from ..curves import polygons
from ..errors import InputError
from ..sequence import check_shape
from .feed import Feed

EDGE_SLACK_PX = 1.0


def one_frame(image: Any, backend: Backend | None) -> tuple[Backend, Array]:
    """The back end to use, and the image on its device as (1, height, width)."""
    image = image if hasattr(image, "__cuda_array_interface__") else np.asarray(image)
    if image.ndim != 2 or image.dtype.kind not in "buif":
        raise InputError(
            f"The image must be grey, in the shape (height, width); got {image.dtype} in {image.shape}."
        )
    check_shape((1, *image.shape))
    backend = backend or backends.backend
    return backend, Feed(backend, image[None], range(1)).fetch(np.zeros(1, int))[0]


def checked_outline(given: ArrayLike, frame: Array) -> np.ndarray:
    """A closed curve on this frame, as a canonical polygon."""
    try:
        points = np.array(given, float)
    except (TypeError, ValueError):
        raise InputError("A contour must be a list of [x, y] pairs of numbers.") from None
    if points.ndim != 2 or points.shape[1] != 2 or len(points) < 3 or not np.isfinite(points).all():
        raise InputError(f"A contour must be 3 or more finite [x, y] pairs, got the shape {points.shape}.")
    height, width = frame.shape[1:]
    if (points < -EDGE_SLACK_PX).any() or (points > np.array([width, height]) - 1 + EDGE_SLACK_PX).any():
        raise InputError(
            f"The contour leaves the image, which is {width} pixels wide and {height} high. "
            "Points are (x, y) in pixels, where x is the column."
        )
    points = polygons.without_repeats(points)
    if not polygons.area(points) or polygons.self_crossing(points) is not None:
        raise InputError("The contour crosses itself or encloses nothing. List its points in order round it.")
    return polygons.canonical(points)
