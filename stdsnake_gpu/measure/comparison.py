"""Compares whole sets of contours: what they share, what to leave out, and the pooled agreement."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations, groupby

import numpy as np

from ..engine.nesting import plain_name
from ..errors import InputError
from ..geometry import polygons
from ..results.result import Result
from .agreement import Agreement, against_mean, agreement, pooled

SAME_PX = 0.02  # outlines this close are copies; stored contours are rounded to 0.01 px
LISTED_RUNS = 6


@dataclass(frozen=True)
class Observer:
    """One person's or one run's contours, as {structure: {frame: (m, 2)}} in pixels."""

    label: str
    contours: Mapping[str, Mapping[int, np.ndarray]]
    result: Result | None = None  # if they are a stored result

    def tracked(self, name: str, frame: int) -> bool:
        return self.result is not None and self.result.origin(name, frame) == "tracked"

    def excluded(self, name: str) -> set[int]:
        stretches = self.result.decisions.exclusions if self.result else []
        return {frame for stretch in stretches if stretch.structure == name for frame in stretch.numbers}


@dataclass(frozen=True, eq=False)
class Compared:
    """One structure. Two observers give one Agreement; more give one each, against their mean contour."""

    frames: list[int]  # that the figures rest on
    copied: list[int]  # left out, because observers hold the same tracing there
    by_frame: dict[int, list[Agreement]]  # in pixels, on both sets of frames
    px: list[Agreement]
    mm: list[Agreement] | None
    px_with_copied: list[Agreement]


@dataclass(frozen=True, eq=False)
class Comparison:
    structures: dict[str, Compared] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what is not shared or was left out


def compare(observers: list[Observer], pixel_mm: tuple[float, float] | None = None) -> Comparison:
    """The agreement on every structure and frame that all observers have. Names match in any letter case."""
    if len(observers) < 2:
        raise InputError(f"A comparison needs at least two sets of contours, got {len(observers)}.")
    result = Comparison()
    results = [(observer.label, observer.result.source) for observer in observers if observer.result]
    if len({source for _, source in results}) > 1:
        made = "; ".join(f"{label}: {source}" for label, source in results)
        result.notes.append(f"These results come from different images ({made}).")
    for names in _shared_structures(observers, result.notes):
        owners = list(zip(observers, names, strict=True))
        if frames := _shared_frames(owners, result.notes):
            result.structures[names[0]] = _compared(owners, frames, pixel_mm, result.notes)
    if not result.structures:
        raise InputError(" ".join(["There is nothing to compare.", *result.notes]))
    return result


def _shared_structures(observers: list[Observer], notes: list[str]) -> list[list[str]]:
    """Each observer's spelling of every structure that all have."""
    spellings = [{plain_name(name): name for name in observer.contours} for observer in observers]
    shared = []
    for plain in dict.fromkeys(plain for own in spellings for plain in own):
        names = [own[plain] for own in spellings if plain in own]
        if len(names) == len(observers):
            shared.append(names)
        else:
            holders = [
                observer.label for observer, own in zip(observers, spellings, strict=True) if plain in own
            ]
            notes.append(f"{names[0]!r} is only in {' and '.join(holders)}.")
    return shared


def _shared_frames(owners: list[tuple[Observer, str]], notes: list[str]) -> list[int]:
    structure, held = owners[0][1], [set(observer.contours[name]) for observer, name in owners]
    anywhere, frames = set.union(*held), set.intersection(*held)
    for (observer, _), own in zip(owners, held, strict=True):
        if missing := anywhere - own:
            notes.append(f"{structure!r}: {observer.label} has no contour on {_listed(missing)}.")
    for observer, name in owners:
        if excluded := frames & observer.excluded(name):
            notes.append(f"{structure!r}: left out {_listed(excluded)}, excluded in {observer.label}.")
            frames -= excluded
    return sorted(frames)


def _compared(
    owners: list[tuple[Observer, str]],
    frames: list[int],
    pixel_mm: tuple[float, float] | None,
    notes: list[str],
) -> Compared:
    structure = owners[0][1]

    def measured(frame: int, scale: tuple[float, float] = (1, 1)) -> list[Agreement]:
        outlines = [np.multiply(observer.contours[name][frame], scale) for observer, name in owners]
        try:
            return [agreement(*outlines)] if len(outlines) == 2 else against_mean(outlines)
        except InputError as error:
            raise InputError(f"{structure!r} on frame {frame}: {error}") from None

    by_frame = {frame: measured(frame) for frame in frames}
    copied = {frame for frame in frames if any(_copies(*pair, frame) for pair in combinations(owners, 2))}
    if len(copied) == len(frames):
        notes.append(
            f"{structure!r}: on every frame, two files hold the same outline. They are not independent."
        )
        copied = set()
    kept = [frame for frame in frames if frame not in copied]
    px, with_copied = _pooled(by_frame[frame] for frame in kept), _pooled(by_frame.values())
    if copied:
        notes.append(
            f"{structure!r}: left out {_listed(copied)}, where two files hold the same tracing. "
            f"With them, the mean distance would be {pooled(with_copied).mean:.2f} px."
        )
    mm = None
    if pixel_mm and pixel_mm[0] == pixel_mm[1]:
        mm = [own.scaled(pixel_mm[0]) for own in px]
    elif pixel_mm:
        mm = _pooled(measured(frame, pixel_mm) for frame in kept)
    return Compared(kept, sorted(copied), by_frame, px, mm, with_copied)


def _pooled(frames: Iterable[list[Agreement]]) -> list[Agreement]:
    return [pooled(own) for own in zip(*frames, strict=True)]


def _copies(first: tuple[Observer, str], second: tuple[Observer, str], frame: int) -> bool:
    """Whether both hold the same outline, other than by two runs tracking it alike."""
    if all(observer.tracked(name, frame) for observer, name in (first, second)):
        return False
    one, other = (np.asarray(observer.contours[name][frame], float) for observer, name in (first, second))
    alike = abs(polygons.area(one) - polygons.area(other)) <= SAME_PX * polygons.perimeter(one)
    return alike and agreement(one, other).hausdorff <= SAME_PX


def _listed(frames: Iterable[int]) -> str:
    """Such as "5 frames (0, 7 to 10)"."""
    numbers = sorted(frames)
    runs = [
        [frame for _, frame in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    parts = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    text = ", ".join(parts[:LISTED_RUNS]) + (", ..." if len(parts) > LISTED_RUNS else "")
    return f"{len(numbers):,} frames ({text})" if len(numbers) > 1 else f"frame {text}"
