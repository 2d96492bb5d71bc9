"""What every method is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from ..sequence import Kind
from .frame_source import FrameSource

# A structure's tracings, by rising frame: canonical polygons, or (1, 2) for a click if the method takes one.
Keys: TypeAlias = dict[int, np.ndarray]


def without_clicks(keys: Keys) -> Keys:
    return {frame: points for frame, points in keys.items() if len(points) > 1}


def thinned(frames: Iterable[int], most: int) -> list[int]:
    """At most `most` of the frames, evenly spread from the first on."""
    numbers = sorted(frames)
    return numbers[:: -(-len(numbers) // most)]


def spread_out(frames: Iterable[int], most: int) -> list[int]:
    """At most `most` of the frames, in order, chosen so that lone ones stay and dense runs are thinned."""
    numbers = np.array(sorted(frames))
    gaps, chosen = np.full(len(numbers), np.inf), []
    for _ in range(min(most, len(numbers))):
        chosen.append(int(numbers[gaps.argmax()]))
        gaps = np.minimum(gaps, np.abs(numbers - chosen[-1]))
    return sorted(chosen)


def nearest(keys: Iterable[int], frames: np.ndarray) -> np.ndarray:
    """The traced frame nearest to each of `frames`. The keys rise."""
    traced = np.array(list(keys))
    return traced[np.searchsorted((traced[1:] + traced[:-1]) / 2, frames)]


class Catheter(NamedTuple):
    """Where the rays of a pullback start, in pixels. Borders avoid the disc; a radius of 0 means none."""

    x: float
    y: float
    radius: float = 0.0

    @property
    def centre(self) -> np.ndarray:
        return np.array([self.x, self.y])


@dataclass(frozen=True)
class Job:
    source: FrameSource
    seeds: dict[str, Keys]
    catheter: Catheter | None  # as the user stated it
    done: Callable[[float], None]  # reports work done, in contours; any thread may call it
    kind: Kind = "volume"
    random_seed: int = 0
    whole: "Job | None" = None  # if this is a part of a sequence: a method that learns once learns from that


class Track(NamedTuple):
    """One structure on every frame. Rows of traced frames are never handed to the user."""

    contours: np.ndarray  # (n_frames, n_points, 2)
    confidence: np.ndarray  # (n_frames,)
    flags: Mapping[int, str] | None = None  # by frame, from a method that inspects its own frames


class Outcome(NamedTuple):
    tracks: dict[str, Track]
    catheter: Catheter | None = None
