"""Frames with their calibration."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .calibration import Calibration
from .errors import InputError
from .threads import in_threads

Kind: TypeAlias = Literal["ivus", "volume", "cine"]

MIN_SIDE_PX = 8
MAX_SIDE_PX = 8192
MAX_FRAMES = 100_000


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


@dataclass(frozen=True)
class Sequence:
    """What `read` returns. `frames` is array-like (n, height, width), indexed ``[frame, y, x]``."""

    frames: Any
    calibration: Calibration = field(default_factory=Calibration)
    notes: tuple[str, ...] = ()  # for the user; they may name files, so they are never stored
    kind: Kind | None = None  # where the header tells
    dicom: tuple[tuple[Path, int], ...] = ()  # each frame's DICOM file and its place in it, from 0

    def calibration_at(self, points: np.ndarray) -> Calibration:
        """The calibration that holds where points (n, 2) lie."""
        return self.calibration


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse anything but a stack of grey frames within the limits."""
    if len(shape) != 3:
        hint = " Convert colour to grey first." if len(shape) == 4 and shape[3] in (3, 4) else ""
        raise InputError(f"Frames must have the shape (frames, height, width), got {shape}.{hint}")
    count, height, width = shape
    if not 1 <= count <= MAX_FRAMES:
        raise InputError(f"A sequence must have 1 to {MAX_FRAMES:,} frames, got {count:,}.")
    if not MIN_SIDE_PX <= min(height, width) <= max(height, width) <= MAX_SIDE_PX:
        raise InputError(
            f"Frames must be {MIN_SIDE_PX} to {MAX_SIDE_PX} pixels wide and high, got {width} × {height}."
        )
