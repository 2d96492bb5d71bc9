"""A run of frames, and those of them that are measured."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse
from typing import Any, Self, TypeAlias

import numpy as np

from ..core.arrays import runs_of
from ..results import Record, Sampling
from .per_frame import PerFrame

Figures: TypeAlias = dict[str, Any]  # plain Python values, with None for whatever is unknown
BRIDGED_MM = 1.0
LONGEST_OVERHANG_MM = 2.0  # a slow beat at 1 mm/s


@dataclass(frozen=True, eq=False)
class Region:
    result: Record
    per_frame: PerFrame
    sampling: Sampling
    first: int
    last: int
    samples: np.ndarray  # rising frame numbers

    def part(self, first: int, last: int) -> Self:
        """These frames of the region, with the samples that fall on them."""
        start, stop = np.searchsorted(self.samples, [first, last + 1])
        return replace(self, first=int(first), last=int(last), samples=self.samples[start:stop])

    def valid(self, values: np.ndarray) -> np.ndarray:
        """The samples that have a value."""
        return self.samples[~np.isnan(values[self.samples])]

    def distance(self, first: int, last: int) -> float | None:
        positions = self.per_frame.positions
        return None if positions is None else float(abs(positions[last] - positions[first]))

    def extent(self, first: int, last: int, samples: np.ndarray) -> float | None:
        """The length of what shows from one of `samples` to another: it reaches half way to the next."""
        if (positions := self.per_frame.positions) is None:
            return None
        start, end = np.searchsorted(samples, [first, last])
        before, after = samples[max(start - 1, 0)], samples[min(end + 1, len(samples) - 1)]
        return float(abs(positions[last] + positions[after] - positions[first] - positions[before]) / 2)

    @cached_property
    def steps(self) -> np.ndarray | None:
        """The distances between samples, in mm."""
        positions = self.per_frame.positions
        return None if positions is None else np.abs(np.diff(positions[self.samples]))

    def length(self, values: np.ndarray) -> float | None:
        """The distance that is covered by neighbouring samples that both have a value, and `_overhangs`."""
        if self.steps is None:
            return None
        known = ~np.isnan(values[self.samples])
        return float(self.steps @ (known[1:] & known[:-1]) + self._overhangs(values).sum())

    def volume(self, areas: np.ndarray) -> float | None:
        """The trapezium rule over that distance. Nothing is filled in where a border is not valid."""
        if self.steps is None or self.per_frame.unit != "mm":
            return None
        sampled = areas[self.samples]
        means = (sampled[1:] + sampled[:-1]) / 2
        known = ~np.isnan(means)
        ends = self._overhangs(areas) @ np.nan_to_num(sampled)
        return float(means[known] @ self.steps[known] + ends) if known.any() or ends else None

    def _overhangs(self, values: np.ndarray) -> np.ndarray:
        """For each sample, the mm of vessel that it alone stands for, because no valid sample lies beyond it.

        A gated range or an excluded stretch may start and end anywhere in a beat.
        """
        found, positions = np.zeros(len(self.samples)), self.per_frame.along
        if self.sampling != "gated":
            return found
        runs = np.array(runs_of(~np.isnan(values[self.first : self.last + 1]))) + self.first
        for first, stop in runs_of(~np.isnan(values[self.samples])):
            for index, side in ((first, 0), (stop - 1, 1)):
                frame = self.samples[index]
                edge = runs[np.searchsorted(runs[:, 0], frame, "right") - 1, side] - side
                found[index] += min(abs(positions[edge] - positions[frame]), LONGEST_OVERHANG_MM)
        return found

    def slab_volume(self, areas: np.ndarray) -> float | None:
        """Each area times the distance between samples, summed."""
        if self.steps is None or self.per_frame.unit != "mm" or not len(self.steps):
            return None
        padded, sampled = np.concatenate([self.steps[:1], self.steps, self.steps[-1:]]), areas[self.samples]
        known = ~np.isnan(sampled)
        return float(sampled[known] @ (padded[1:] + padded[:-1])[known] / 2) if known.any() else None


def region(result: Record, per_frame: PerFrame, sampling: Sampling, first: int, last: int) -> Region:
    """The frames from `first` to `last`, with those that a sampling selects.

    A short stretch that shows no vessel, such as a damaged frame, is bridged. A long one keeps its ends
    as samples without values, so that it adds neither length nor volume.
    """
    last = min(last, result.source.frames - 1)
    first = min(first, last)
    frames, positions = np.arange(first, last + 1), per_frame.positions
    if motor := per_frame.motor_frames:  # a catheter at rest shows one place many times
        moving = frames[(motor[0] <= frames) & (frames <= motor[1])]
        frames = moving if len(moving) else frames
    is_left_out = np.isin(frames, list(per_frame.left_out))
    breaks = [
        end
        for start, stop in runs_of(is_left_out)
        if positions is not None and abs(positions[frames[stop - 1]] - positions[frames[start]]) > BRIDGED_MM
        for end in frames[[start, stop - 1]]
    ]
    traced = [frame for tracings in result.tracings.values() for frame in tracings]
    frames = frames[~is_left_out | np.isin(frames, traced)]
    end_diastolic = frames[np.isin(frames, result.gating.end_diastolic if result.gating else [])]
    if sampling == "gated":
        frames = end_diastolic
    elif sampling == "mm" and positions is not None and len(frames):
        frames = end_diastolic if len(end_diastolic) else frames
        along = np.abs(positions[frames] - positions[frames[0]])
        last_mark = min(along[-1], 1e6) + (along[-1] / len(along) / 2 if len(end_diastolic) else 1e-6)
        places = np.interp(np.arange(math.floor(last_mark) + 1), along, np.arange(len(frames)))
        frames = frames[np.rint(places).astype(int)]
    return Region(result, per_frame, sampling, first, last, np.union1d(frames, breaks).astype(int))


def default_range(result: Record, per_frame: PerFrame) -> tuple[int, int]:
    """All tracked frames, less those at either end that show no vessel, such as the guide catheter's."""
    frames = result.frames
    first, last = (
        next(filterfalse(per_frame.left_out.__contains__, way), way[0]) for way in (frames, frames[::-1])
    )
    return first, last


def number(value: float | np.floating | None) -> float | None:
    return None if value is None or math.isnan(value) else float(value)


def ratio(part: float | None, whole: float | None, times: float = 1) -> float | None:
    return number(times * part / whole) if part is not None and whole else None


def statistics(name: str, unit: str, values: np.ndarray) -> Figures:
    """The least, the mean and the greatest of the values that are known."""
    known = values[~np.isnan(values)]
    found = (known.min(), known.sum() / len(known), known.max()) if len(known) else (None,) * 3
    return {f"{kind}_{name}{unit}": number(v) for kind, v in zip(("min", "mean", "max"), found, strict=True)}
