"""What a writer is given: a result, its input, and a folder to fill."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path

from ..core.errors import InputError
from ..core.file_system import names_a_device
from ..core.sequence import Sequence
from ..geometry.shape import Shape
from ..io.styles import styles
from ..kinds import KINDS
from ..results.record import Record
from .flow_options import FlowOptions

MAX_STEM = 48  # characters, so that a name fits in 255 bytes


@dataclass(frozen=True)
class ExportTask:
    format: str
    result: Record  # every structure in it has a contour
    folder: Path  # empty, for the files
    images: Callable[[], Sequence]  # opens the input, or says why it cannot
    tell: Callable[[str], object]
    flow: FlowOptions = field(default_factory=FlowOptions)

    @property
    def frame_size(self) -> tuple[int, int]:
        return self.result.source.height, self.result.source.width

    @property
    def may_be_placed(self) -> bool:
        """Whether the input has a place in the patient, or is a stack whose typed step may hide one."""
        result = self.result
        hidden = result.decisions.calibration.frame_mm and not KINDS[result.kind].has_catheter
        return bool(result.calibration.geometry or hidden)

    @cached_property
    def shapes(self) -> dict[str, dict[int, Shape]]:
        """Each structure on each of its frames, with all pieces and holes."""
        return {name: self.result.shapes(name) for name in self.result.contours}

    def anatomy(self, structure: str) -> str:
        """What a structure is: its role, if it has one, and otherwise what its name says."""
        return self.result.role(structure) or structure

    def source(self) -> Sequence | None:
        """The input, or None if it is not at hand and the result itself tells where its frames lie."""
        try:
            return self.images()
        except InputError:
            typed, stored = self.result.decisions.calibration, self.result.calibration
            if self.may_be_placed and (typed.pixel_mm or not stored.geometry):
                raise
            return None

    @property
    def colours(self) -> dict[str, bytes]:
        """Red, green and blue, as in the report and the editor."""
        return {name: bytes.fromhex(style.colour[1:]) for name, style in styles(self.result).items()}

    @property
    def stems(self) -> dict[str, str]:
        """For each structure, a file name without ending that is safe and distinct on every system."""
        stems: dict[str, str] = {}
        for name in self.result.contours:
            plain = re.sub(r"\W+", "_", name)[:MAX_STEM].strip("_") or "structure"
            taken = {stem.casefold() for stem in stems.values()}
            choices = (plain if number == 1 else f"{plain}_{number}" for number in count(1))
            stems[name] = next(s for s in choices if s.casefold() not in taken and not names_a_device(s))
        return stems
