"""Checks the tracings that tracking starts from."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .curves import polygons
from .errors import InputError
from .methods.nesting import nested_pair, plain_name

Seeds: TypeAlias = Mapping[str, Mapping[Any, ArrayLike]]  # structure -> frame -> (n, 2) of x, y
Contours: TypeAlias = dict[str, dict[int, np.ndarray]]

MAX_STRUCTURES = 64
MAX_POINTS = 20_000
MIN_AREA_PX2 = 0.499  # the outline of one pixel of a mask encloses a half
EDGE_SLACK_PX = 1.0  # tools differ by half a pixel on where the frame ends


def check_seeds(seeds: Seeds, shape: tuple[int, int, int], *, clicks: bool = True) -> Contours:
    """Copies of the tracings, by rising frame and without repeated points; or an error that names one."""
    if not isinstance(seeds, Mapping):
        raise InputError(f"Seeds must map structure to frame to points, got a {type(seeds).__name__}.")
    if not 1 <= len(seeds) <= MAX_STRUCTURES:
        raise InputError(f"Seeds must hold 1 to {MAX_STRUCTURES} structures, got {len(seeds)}.")
    checked: Contours = {}
    for name, tracings in seeds.items():
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise InputError(f"A structure needs a name in plain text, got {name!r}.")
        if twins := [other for other in checked if plain_name(other) == plain_name(name)]:
            raise InputError(
                f"The names {twins[0]!r} and {name!r} differ only in spelling. Use {twins[0]!r} for both."
            )
        if not isinstance(tracings, Mapping):
            raise InputError(
                f"Seed {name!r} must map frame numbers to points, got a {type(tracings).__name__}."
            )
        if not tracings:
            raise InputError(f"Seed {name!r} has no traced frame.")
        own: dict[int, np.ndarray] = {}
        for key, points in tracings.items():
            frame = _frame_number(name, key, shape[0])
            if frame in own:
                raise InputError(f"Seed {name!r} has two tracings on frame {frame}.")
            own[frame] = _outline(f"Seed {name!r} on frame {frame}", points, *shape[1:], clicks)
        checked[name] = dict(sorted(own.items()))
    _refuse_unnested(checked)
    return checked


def _frame_number(name: str, key: Any, count: int) -> int:
    try:
        number = float(key)
    except (TypeError, ValueError, OverflowError):
        number = np.nan
    if not number.is_integer():
        raise InputError(f"Seed {name!r} is on frame {key!r}, which is not a whole number.")
    if not 0 <= number < count:
        hint = " If your viewer counts frames from 1, subtract 1." if number == count else ""
        raise InputError(
            f"Seed {name!r} is on frame {key}, but the sequence has frames 0 to {count - 1}.{hint}"
        )
    return int(number)


def _outline(label: str, given: Any, height: int, width: int, clicks: bool) -> np.ndarray:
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
        raise InputError(f"{label} encloses an area of less than one pixel. Points are in pixels.")
    return points


def _refuse_unnested(seeds: Contours) -> None:
    if pair := nested_pair(seeds):
        lumen, eem = ({f: points for f, points in seeds[name].items() if len(points) > 1} for name in pair)
        for frame in sorted(lumen.keys() & eem.keys()):
            if polygons.area(lumen[frame]) > 1.05 * polygons.area(eem[frame]):
                raise InputError(
                    f"On frame {frame}, seed {pair[0]!r} is larger than {pair[1]!r}, but the lumen lies "
                    "inside the EEM. Are the two names swapped?"
                )
            points, half = polygons.resample(lumen[frame], 32), 16
            outside = points[~polygons.contains(eem[frame], points)]
            if (
                len(outside) > half
                and np.count_nonzero(polygons.distances_to(eem[frame], outside) > 2) > half
            ):
                raise InputError(f"On frame {frame}, most of seed {pair[0]!r} lies outside {pair[1]!r}.")
