"""Checks the tracings that tracking starts from."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .engine.nesting import nested_pair, plain_name
from .errors import InputError
from .geometry import polygons
from .geometry.checks import checked_points

Seeds: TypeAlias = Mapping[str, Mapping[Any, ArrayLike]]  # structure -> frame -> (n, 2) of x, y
Contours: TypeAlias = dict[str, dict[int, np.ndarray]]

MAX_STRUCTURES = 64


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
            own[frame] = checked_points(f"Seed {name!r} on frame {frame}", points, shape[1:], clicks=clicks)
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
