"""A run of frames, and those of them that are measured."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from ..engine.nesting import plain_name
from .per_frame import PerFrame

if TYPE_CHECKING:
    from ..results.result import Result, Sampling

Figures: TypeAlias = dict[str, Any]  # plain Python values, with None for whatever is unknown


@dataclass(frozen=True, eq=False)
class Region:
    result: "Result"
    per_frame: PerFrame
    sampling: "Sampling"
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

    @cached_property
    def steps(self) -> np.ndarray | None:
        """The distances between samples, in mm."""
        positions = self.per_frame.positions
        return None if positions is None else np.abs(np.diff(positions[self.samples]))

    def length(self, values: np.ndarray) -> float | None:
        """The distance that is covered by neighbouring samples that both have a value."""
        if self.steps is None:
            return None
        known = ~np.isnan(values[self.samples])
        return float(self.steps @ (known[1:] & known[:-1]))

    def volume(self, areas: np.ndarray) -> float | None:
        """The trapezium rule over that distance. Nothing is filled in where a border is not valid."""
        if self.steps is None or self.per_frame.unit != "mm":
            return None
        sampled = areas[self.samples]
        means = (sampled[1:] + sampled[:-1]) / 2
        known = ~np.isnan(means)
        return float(means[known] @ self.steps[known]) if known.any() else None

    def slab_volume(self, areas: np.ndarray) -> float | None:
        """Each area times the distance between samples, summed."""
        if self.steps is None or self.per_frame.unit != "mm" or not len(self.steps):
            return None
        padded, sampled = np.concatenate([self.steps[:1], self.steps, self.steps[-1:]]), areas[self.samples]
        known = ~np.isnan(sampled)
        return float(sampled[known] @ (padded[1:] + padded[:-1])[known] / 2) if known.any() else None


def region(result: "Result", per_frame: PerFrame, sampling: "Sampling", first: int, last: int) -> Region:
    last = min(last, result.source.frames - 1)
    first = min(first, last)
    frames, positions = np.arange(first, last + 1), per_frame.positions
    if motor := result.calibration.motor_frames:  # a catheter at rest shows one place many times
        moving = frames[(motor[0] <= frames) & (frames <= motor[1])]
        frames = moving if len(moving) else frames
    if sampling == "gated" and result.gating:
        frames = frames[np.isin(frames, result.gating.end_diastolic)]
    elif sampling == "mm" and positions is not None:
        along = np.abs(positions[frames] - positions[frames[0]])
        marks = np.arange(math.floor(min(along[-1], 1e6) + 1e-6) + 1)
        frames = np.unique(np.rint(np.interp(marks, along, frames))).astype(int)
    return Region(result, per_frame, sampling, first, last, frames)


def default_range(result: "Result") -> tuple[int, int]:
    """A pullback's first tracing to its last, as the guide catheter and the aorta lie beyond; else all."""
    traced = {
        name: own.keys() & result.contours.get(name, {}).keys() for name, own in result.tracings.items()
    }
    vessel = [own for name, own in traced.items() if plain_name(name) != "stent"] or traced.values()
    if result.settings.kind == "ivus" and any(len(own) > 1 for own in vessel):
        frames = set().union(*traced.values())
        return min(frames), max(frames)
    tracked = result.frames
    return tracked[0], tracked[-1]


def number(value: float | np.floating | None) -> float | None:
    return None if value is None or math.isnan(value) else float(value)


def ratio(part: float | None, whole: float | None, times: float = 1) -> float | None:
    return number(times * part / whole) if part is not None and whole else None


def statistics(name: str, unit: str, values: np.ndarray) -> Figures:
    """The least, the mean and the greatest of the values that are known."""
    known = values[~np.isnan(values)]
    found = (known.min(), known.sum() / len(known), known.max()) if len(known) else (None,) * 3
    return {f"{kind}_{name}{unit}": number(v) for kind, v in zip(("min", "mean", "max"), found, strict=True)}
