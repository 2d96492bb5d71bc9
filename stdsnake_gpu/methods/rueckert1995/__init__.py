"""The adaptive spline of Rueckert 1995: a border from one click. See docs/rueckert1995.md."""

from typing import Any

from numpy.typing import ArrayLike

from ...backends import Backend
from ...engine.one_image import one_frame
from ...errors import InputError
from ...geometry.checks import checked_points
from .fitting import Fit
from .search import fit_click
from .settings import SETTINGS, Settings

__all__ = ["Fit", "Settings", "fit"]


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
    backend, frame = one_frame(image, backend)
    points = checked_points("The click", click, frame.shape[1:], clicks=True)
    if len(points) > 1:
        raise InputError(f"The click must be one point, x and y in pixels, got {len(points)} points.")
    return fit_click(backend, frame, points[0], settings, random_seed)
