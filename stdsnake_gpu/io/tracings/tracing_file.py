"""What every reader of tracings is asked for, and what it returns."""

from dataclasses import dataclass, field

from ...calibration import Calibration
from ...seeds import Contours


@dataclass(frozen=True)
class TracingFile:
    """Outlines as {structure: {frame: (m, 2)}}, and the calibration that their file states."""

    contours: Contours
    calibration: Calibration = field(default_factory=Calibration)
    notes: tuple[str, ...] = ()  # for the user; they may name files, so they are never stored
