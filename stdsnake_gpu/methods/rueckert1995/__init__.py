"""The adaptive spline of Rueckert 1995: a border from one click. See docs/rueckert1995.md."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import backends
from ...backends import Backend
from ...errors import InputError
from ...sequence import check_shape
from ..feed import Feed
from .fitting import Fit
from .marching import SETTINGS, track
from .search import fit_click
from .settings import Settings

__all__ = ["Fit", "Settings", "fit", "track"]


def fit(
    image: Any,
    click: ArrayLike,
    *,
    settings: Settings = SETTINGS,
    random_seed: int = 0,
    backend: Backend | None = None,
) -> Fit:
    """Find the border of the object round a point.

    Parameters
    ----------
    image : array of shape (height, width)
        Grey values in any range, integer or float, indexed ``[y, x]``. Never modified.
    click : (x, y)
        A point inside the object, in pixels; x is the column, (0, 0) the first pixel's centre.
    settings : Settings, optional
        The weights and thresholds. The object's size and polarity are found.
    random_seed : int
        The same seed gives the same contour on the same back end.
    backend : Backend, optional
        By default, the one chosen at import.

    Returns
    -------
    Fit
        ``.contour`` is a (128, 2) NumPy array of (x, y), and ``.confidence`` runs from 0 to 1.

    Raises
    ------
    InputError
        If the image or the point cannot be used, or no closed edge lies round the point.
    """
    image = image if hasattr(image, "__cuda_array_interface__") else np.asarray(image)
    if image.ndim != 2 or image.dtype.kind not in "buif":
        raise InputError(
            f"The image must be grey values (height, width), got {image.dtype} of shape {image.shape}."
        )
    check_shape((1, *image.shape))
    height, width = image.shape
    try:
        point = np.array(click, float).reshape(2)
    except (TypeError, ValueError):
        raise InputError(f"The click must be x and y in pixels, got {click!r}.") from None
    if not (-1 <= point[0] <= width and -1 <= point[1] <= height):
        raise InputError(
            f"The click ({point[0]:g}, {point[1]:g}) is outside the image, which is {width} pixels wide and "
            f"{height} high. Points are (x, y), where x is the column."
        )
    feed = Feed(backend or backends.backend, image[None], range(1))
    return fit_click(feed.backend, *feed.fetch(np.arange(1)), point, settings, random_seed)
