"""What every reader of tracings returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...calibration import Calibration
from ...errors import InputError
from ...results.result import Result
from ...seeds import Contours
from .target import Target


@dataclass(frozen=True)
class TracingFile:
    """Outlines as {structure: {frame: (m, 2)}}, and the calibration that their file states."""

    contours: Contours
    calibration: Calibration = field(default_factory=Calibration)
    notes: tuple[str, ...] = ()  # for the user; they may name files, so they are never stored
    result: Result | None = None  # if the file is a stored result
    grid: Target | None = None  # the frames that the outlines lie on, if the file or the caller told


def add_outline(contours: Contours, name: str, frame: int, points: Any) -> None:
    if frame in contours.setdefault(name, {}):
        raise InputError(f"It has two outlines of {name!r} on frame {frame}, but a structure can have one.")
    contours[name][frame] = np.array(points, float)
