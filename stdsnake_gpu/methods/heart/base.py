"""The long axis: the base descends in systole, while the apex stays where it is.

Short-axis slices do not show that movement. A ventricle shortens in step with how far it narrows, so the
narrowing of its middle slices says how far the base has gone. Arrays are (phase, slice), from base to apex.
"""

import numpy as np

# The long axis shortens by this share of the fractional area change: in a normal left ventricle, by about
# 15 % when the area falls by 55 %. The right ventricle empties more by its long axis.
LEFT_SHORTENING, RIGHT_SHORTENING = 0.27, 0.35
# Once the base has gone so many slices past a slice's upper face, that slice needs so much muscle round it.
DESCENTS, WALLED = (0.0, 0.3, 1.4, 1.9), (0.0, 0.6, 0.97, 1.01)
MOVED = 0.4  # slices; from here on, it is a judgement which slice is the basal one
UNKNOWN_WALL = 0.75  # for a ventricle whose wall is too thin to see


def base_first(areas: np.ndarray) -> slice:
    """The order that runs from base to apex, given a cavity's area on each slice."""
    return slice(None, None, 1 if areas[:2].sum() + areas[0] >= areas[-2:].sum() + areas[-1] else -1)


def narrowing(areas: np.ndarray) -> np.ndarray:
    """For each phase, the share of their greatest area that the middle slices have lost."""
    count = areas.shape[1]
    middle = areas[:, count // 4 : count - count // 4].sum(axis=1)
    return 1 - middle / middle.max()


def wall_areas(at_start: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The wall's area on each slice, if muscle keeps its volume as the long axis takes these `lengths`.

    `lengths` are shares of that at the start. The muscle on a slice has come from nearer the base.
    """
    from_apex = np.arange(len(at_start))[::-1] + 0.5
    return np.interp(from_apex / lengths[:, None], from_apex[::-1], at_start[::-1]) / lengths[:, None]


def in_ventricle(descent: np.ndarray, walled: np.ndarray, traced: np.ndarray) -> np.ndarray:
    """Which slices the ventricle holds at each phase. `descent` is by phase, and in slices.

    A slice leaves once and comes back once. It stays for as long as the base is no lower than on a tracing.
    """
    inside = np.ones(walled.shape, bool)
    for row in range(walled.shape[1] // 2):
        n_outside = int((walled[:, row] < np.interp(descent - row, DESCENTS, WALLED)).sum())
        lowest = max(np.sort(descent)[-1 - min(n_outside, len(descent) - 1)], *descent[traced[:, row]], 0)
        inside[:, row] = descent <= lowest
    return np.logical_or.accumulate(inside, axis=1)
