"""Frames with their calibration."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .calibration import Calibration
from .errors import InputError
from .threads import in_threads

Kind: TypeAlias = Literal["ivus", "volume", "cine"]

MIN_SIDE_PX = 8
MAX_SIDE_PX = 8192
MAX_FRAMES = 100_000


def is_pullback(kind: str | None) -> bool:
    """Whether the frames run along a catheter's path."""
    return kind in ("ivus", "oct")


class LazyFrames:
    """A read-only array (n, height, width) whose frames are decoded, in threads, when indexed."""

    ndim = 3

    def __init__(
        self, decode: Callable[[int], np.ndarray], shape: tuple[int, int, int], dtype: DTypeLike
    ) -> None:
        self._decode, self.shape, self.dtype = decode, shape, np.dtype(dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        first, *rest = key if isinstance(key, tuple) else (key,)
        if first is Ellipsis:
            first, rest = slice(None), [..., *rest]
        chosen = np.arange(len(self))[first]
        frames = np.empty((chosen.size, *self.shape[1:]), self.dtype)

        def fill(place: int) -> None:
            frames[place] = self._decode(int(chosen.flat[place]))

        in_threads(fill, range(chosen.size))
        return frames[(slice(None) if chosen.ndim else 0, *rest)]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


class Region(NamedTuple):
    """A part of an ultrasound frame that has a pixel size of its own. The bounds are inclusive."""

    x0: int
    y0: int
    x1: int
    y1: int
    pixel_mm: tuple[float, float]

    @property
    def area(self) -> int:
        return (self.x1 - self.x0 + 1) * (self.y1 - self.y0 + 1)

    def holds(self, points: np.ndarray) -> np.ndarray:
        x, y = np.rint(points).T
        return (self.x0 <= x) & (x <= self.x1) & (self.y0 <= y) & (y <= self.y1)


@dataclass(frozen=True)
class Sequence:
    """What `read` returns. `frames` is array-like (n, height, width), indexed ``[frame, y, x]``."""

    frames: Any
    calibration: Calibration = field(default_factory=Calibration)
    notes: tuple[str, ...] = ()  # for the user; they may name files, so they are never stored
    kind: Kind | None = None  # where the header tells
    dicom: tuple[tuple[Path, int], ...] = ()  # each frame's DICOM file and its place in it, from 0
    regions: tuple[Region, ...] = ()

    def calibration_at(self, points: np.ndarray) -> Calibration:
        """The calibration that holds where points (n, 2) lie.

        The smallest region that holds them all counts, since a zoomed inset lies over the main picture.
        Points outside every region, or across regions that disagree, have no pixel size.
        """
        points = np.reshape(points, (-1, 2))
        if not self.regions or not len(points):
            return self.calibration
        touched = [region for region in self.regions if region.holds(points).any()]
        if around := [region for region in touched if region.holds(points).all()]:
            touched = [min(around, key=lambda region: region.area)]
        sizes = {region.pixel_mm for region in touched}
        return replace(self.calibration, pixel_mm=sizes.pop() if len(sizes) == 1 else None)


def check_shape(shape: tuple[int, ...], file: str | None = None) -> None:
    """Refuse anything but a stack of grey frames within the limits."""
    if len(shape) != 3:
        hint = " Convert colour to grey first." if len(shape) == 4 and shape[3] in (3, 4) else ""
        raise InputError(f"Frames must have the shape (frames, height, width), got {shape}.{hint}")
    (count, height, width), where = shape, f" in {file}" if file else ""
    if not 1 <= count <= MAX_FRAMES:
        raise InputError(f"A sequence must have 1 to {MAX_FRAMES:,} frames, got {count:,}{where}.")
    if not MIN_SIDE_PX <= min(height, width) <= max(height, width) <= MAX_SIDE_PX:
        raise InputError(
            f"Frames must be {MIN_SIDE_PX} to {MAX_SIDE_PX} pixels wide and high, "
            f"got {width} × {height}{where}."
        )
