"""Makes a wall whole where a label map gives parts of it to other tissues, such as calcium or a scar."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from .masks import fill_stack

LINING_SHARE = 0.1  # of a cavity's rim; a tissue that only brushes the cavity, as a neighbour may, lines less
SOLID_SHARE = 0.95  # of its hull, that an outer border fills; with a side branch or a shadow it fills less


def with_inlays(whole: np.ndarray, cavity: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    """The mask of a wall and its cavity, with those of the other tissues that stand in for the wall.

    Such a tissue lines the cavity and rounds off the outline, or it lies in a notch.
    """
    if not (others and whole.any()):
        return whole
    rim = ndimage.binary_dilation(cavity) & ~cavity
    linings = [other for other in others if other[rim].sum() > LINING_SHARE * rim.sum()]
    for chosen in [linings, *([one] for one in linings)] if linings else ():
        joined = np.logical_or.reduce([whole, *chosen])
        if ndimage.binary_fill_holes(joined).sum() > SOLID_SHARE * _hull(joined).sum():
            whole = joined
            break
    hull = _hull(whole)
    within = [other for other in others if other[hull].sum() > other.sum() / 2]
    in_notches = (other for other in within if other[~ndimage.binary_fill_holes(whole)].any())
    return np.logical_or.reduce([whole, *in_notches])


def _hull(mask: np.ndarray) -> np.ndarray:
    from scipy.spatial import ConvexHull

    rows = np.flatnonzero(mask.any(axis=1))
    sides = mask[rows].argmax(axis=1), mask.shape[1] - 1 - mask[rows, ::-1].argmax(axis=1)
    ends = np.vstack([np.column_stack([x, rows]) for x in sides])
    corners = (ends[:, None] + 0.5 * np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])).reshape(-1, 2)
    return fill_stack({0: corners[ConvexHull(corners).vertices]}, (1, len(mask), mask.shape[1]))[0]
