"""Checks the tracings that tracking starts from."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from .arrays import to_numpy
from .engine.job import without_clicks
from .errors import InputError
from .geometry import polygons
from .geometry.checks import checked_outline
from .geometry.masks import trace_stack
from .geometry.shape import Outline, without_speck_frames
from .structures import StatedRoles, nested_pair, plain_name

Seeds: TypeAlias = Mapping[str, Any]  # structure -> frame -> (n, 2) of x, y; or structure -> mask
Contours: TypeAlias = dict[str, dict[int, Outline]]  # a Shape only where one ring is not enough

MAX_STRUCTURES = 64


def check_seeds(
    seeds: Seeds, shape: tuple[int, int, int], *, clicks: bool = True, roles: StatedRoles | None = None
) -> Contours:
    """Copies of the tracings, by rising frame and without repeated points; or an error that names one."""
    if not isinstance(seeds, Mapping):
        raise InputError(f"Seeds must map structure to frame to points, got a {type(seeds).__name__}.")
    if not 1 <= len(seeds) <= MAX_STRUCTURES:
        raise InputError(f"There must be 1 to {MAX_STRUCTURES} structures, got {len(seeds)}.")
    checked: Contours = {}
    for name, tracings in seeds.items():
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise InputError(f"A structure needs a name in plain text, got {name!r}.")
        if twins := [other for other in checked if plain_name(other) == plain_name(name)]:
            raise InputError(
                f"The names {twins[0]!r} and {name!r} differ only in spelling. Use {twins[0]!r} for both."
            )
        outlines: dict[int, Outline] = {}
        for number, points in by_frame(name, tracings, shape).items():
            frame = _frame_number(name, number, shape[0])
            if frame in outlines:
                raise InputError(f"has two tracings on frame {frame}.", structure=name)
            given = points.to_shape() if hasattr(points, "to_shape") else to_numpy(points)  # a stored tracing
            try:
                outlines[frame] = checked_outline(given, shape[1:], clicks=clicks)
            except InputError as error:
                raise InputError(error.problem, structure=name, frame=frame, hint=error.hint) from None
        if not outlines:
            raise InputError("has no traced frame.", structure=name)
        checked[name] = dict(sorted(outlines.items()))
    if pair := nested_pair(checked, roles):
        _refuse_unnested(checked, pair)
    return checked


def by_frame(name: str, seed: Any, shape: tuple[int, int, int]) -> Mapping[Any, Any]:
    """One structure's seed as a mapping from frame to outline. A mask is traced where it is not empty."""
    if isinstance(seed, Mapping):
        return seed
    if not isinstance(mask := to_numpy(seed), np.ndarray) or mask.shape[1:] == (2,):
        raise InputError(
            f"must map frame numbers to points, or be a mask; got a {type(seed).__name__}.", structure=name
        )
    if mask.shape != tuple(shape):
        raise InputError(
            f"is a mask with the shape {mask.shape}, but the frames have {tuple(shape)}.", structure=name
        )
    if mask.dtype != bool and (mask.dtype.kind not in "iuf" or len(np.unique(mask[mask != 0])) > 1):
        raise InputError(
            "must be a boolean mask, but holds several values.", structure=name,
            hint="Pick one label, as in labels == 1.",
        )  # fmt: skip
    return without_speck_frames(trace_stack(mask.astype(bool, copy=False)))


def _frame_number(name: str, given: Any, count: int) -> int:
    try:
        number = float(given)
    except (TypeError, ValueError, OverflowError):
        number = np.nan
    if not number.is_integer():
        raise InputError(f"is on frame {given!r}, which is not a whole number.", structure=name)
    if not 0 <= number < count:
        raise InputError(
            f"is on frame {given}, but the sequence has frames 0 to {count - 1}.", structure=name,
            hint="If your viewer counts frames from 1, subtract 1." if number == count else None,
        )  # fmt: skip
    return int(number)


def _refuse_unnested(seeds: Contours, pair: tuple[str, str]) -> None:
    lumen, eem = (without_clicks(seeds[name]) for name in pair)
    for frame in sorted(lumen.keys() & eem.keys()):
        if polygons.area(lumen[frame]) > 1.05 * polygons.area(eem[frame]):
            raise InputError(
                f"is larger than {pair[1]!r}, but the lumen lies inside the EEM.", structure=pair[0],
                frame=frame, hint="Are the two names swapped?",
            )  # fmt: skip
        points, half = polygons.resample(lumen[frame], 32), 16
        outside = points[~polygons.contains(eem[frame], points)]
        if len(outside) > half and np.count_nonzero(polygons.distances_to(eem[frame], outside) > 2) > half:
            raise InputError(f"lies mostly outside {pair[1]!r}.", structure=pair[0], frame=frame)
