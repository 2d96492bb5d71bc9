"""What is known of a sequence's place in space and time. None of it identifies a patient."""

import math
from dataclasses import dataclass, fields, replace
from typing import TypeAlias

import numpy as np

from .errors import InputError

Vector: TypeAlias = tuple[float, float, float]


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """Where the frames lie in the patient, in LPS millimetres."""

    x_axis: Vector  # unit vector along a row, towards rising x
    y_axis: Vector  # and down a column
    origins: tuple[Vector, ...]  # the centre of each frame's first pixel


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The size of a sequence's pixels, and the place and time of its frames. What is unknown is None.

    Attributes
    ----------
    pixel_mm : float or (float, float)
        A pixel's width and height. One number stands for both.
    fps : float
        Frames a second.
    pullback_mm_s : float
        The speed of the catheter. It places the frames together with `fps` or `times_s`.
    frame_mm : float
        The distance between slices, or between frames that are a heartbeat apart.
    mm_per_beat : float
        The step of a motor that moves once in each heartbeat, however many frames the beat has.
    positions_mm, times_s : tuple of float
        Each frame's position and time, where the scanner measured them or they are uneven.
    r_waves_s : tuple of float
        The times of the ECG's R waves, on the same clock as the frames.
    motor_frames : (int, int)
        The frames on which the pullback's motor starts and stops.
    missing_frames : tuple of (int, int)
        Each is a frame, and the number of frames that were lost after it.
    geometry : Geometry
        Where the frames lie in the patient.
    pushed_forward : bool
        Whether the catheter moved from proximal to distal, and not back as usual.
    playback_fps : float
        The rate at which a video plays. It need not be the recording's, so it times no frame.
    withheld : tuple of str
        In a result: why each value that was stated, and cannot be right, is missing here.
    """

    pixel_mm: tuple[float, float] | None = None
    fps: float | None = None
    pullback_mm_s: float | None = None
    frame_mm: float | None = None
    mm_per_beat: float | None = None
    positions_mm: tuple[float, ...] | None = None
    times_s: tuple[float, ...] | None = None
    r_waves_s: tuple[float, ...] | None = None
    motor_frames: tuple[int, int] | None = None
    missing_frames: tuple[tuple[int, int], ...] | None = None
    geometry: Geometry | None = None
    pushed_forward: bool | None = None
    playback_fps: float | None = None
    withheld: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.pixel_mm is not None:
            if np.shape(self.pixel_mm) not in ((), (2,)):
                raise InputError(f"The pixel size must be one number, or x and y; got {self.pixel_mm}.")
            sizes = np.broadcast_to(self.pixel_mm, 2).astype(float)
            object.__setattr__(self, "pixel_mm", tuple(sizes.tolist()))
        values = [("pixel size", size) for size in self.pixel_mm or ()]
        rates = [("frame rate", self.fps), ("pullback rate", self.pullback_mm_s)]
        steps = [("distance between frames", self.frame_mm), ("distance for each beat", self.mm_per_beat)]
        for name, value in [*values, *rates, *steps]:
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The {name} must be positive and finite, got {value}.")

    def overriding(self, other: "Calibration") -> "Calibration":
        """These values, and the other's where these are unknown and say nothing against them."""
        if self.fps:
            other = replace(other, times_s=None)
        if self.frame_mm or self.pullback_mm_s:
            other = replace(other, geometry=None, frame_mm=None, mm_per_beat=None, positions_mm=None)
        known = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(other, **{name: value for name, value in known.items() if value is not None})

    def times(self, count: int) -> np.ndarray | None:
        """Each frame's time in seconds."""
        if self.times_s:
            return np.array(self.times_s)
        return self._acquired(count) / self.fps if self.fps else None

    def positions(self, count: int) -> np.ndarray | None:
        """Each frame's distance from the first in millimetres, along the stack's normal or the pullback.

        The frames of a cine lie at one place, and have none. Frames that are placed by `mm_per_beat` have
        none here either, because measuring has to find the heartbeats first.
        """
        if grid := self.geometry:
            along = np.abs((np.array(grid.origins) - grid.origins[0]) @ np.cross(grid.x_axis, grid.y_axis))
            return along if along.any() or count == 1 else None
        if self.positions_mm:
            return np.array(self.positions_mm)
        first, last = self.motor_frames or (0, count - 1)
        moving = np.arange(count).clip(first, last)
        if self.frame_mm:
            acquired = self._acquired(count)
            return (acquired[moving] - acquired[first]) * self.frame_mm
        if self.pullback_mm_s and (times := self.times(count)) is not None:
            return (times[moving] - times[first]) * self.pullback_mm_s
        return None

    def _acquired(self, count: int) -> np.ndarray:
        """Each frame's number, had none gone missing."""
        lost_before = np.zeros(count, int)
        for frame, lost in self.missing_frames or ():
            lost_before[frame + 1 : frame + 2] = lost
        return np.arange(count) + lost_before.cumsum()
