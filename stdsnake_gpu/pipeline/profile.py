"""A scanner's calibration under a name, and whether it fits an input."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.calibration import Calibration
from ..core.errors import InputError
from ..core.sequence import Sequence

TOLERANCE = 0.02  # within which a profile's number is the header's, rounded
_HINT = "Leave the profile out, or type the value that is right."
_STATED = {
    "pixel_mm": "pixel size",
    "fps": "frame rate",
    "pullback_mm_s": "pullback rate",
    "frame_mm": "distance between frames",
}


@dataclass(frozen=True)
class Profile:
    name: str
    calibration: Calibration
    width_px: int | None = None  # of the pictures that its pixel size holds for

    def under(self, typed: Calibration, images: Sequence) -> Calibration:
        """The typed values, and the profile's for the others, unless the input contradicts those."""
        own = replace(self.calibration, **{name: None for name in _STATED if getattr(typed, name)})
        if typed.frame_mm or typed.pullback_mm_s:  # either places the frames
            own = replace(own, frame_mm=None, pullback_mm_s=None)
        if own.pixel_mm and (width := images.frames.shape[-1]) != self.width_px:
            raise InputError(
                f"The profile {self.name!r} needs a width of {self.width_px} pixels, but this is {width}."
            )
        for name, words in _STATED.items():
            ours, theirs = getattr(own, name), getattr(images.calibration, name)
            if ours and theirs and not np.allclose(ours, theirs, rtol=TOLERANCE, atol=0):
                raise InputError(
                    f"The profile {self.name!r} has the {words} {ours}, but the input states {theirs}.",
                    hint=_HINT,
                )
        self._check_length(own, typed, images)
        return typed.overriding(own)

    def _check_length(self, own: Calibration, typed: Calibration, images: Sequence) -> None:
        """The profile may place the frames by a rate, and the input by their distance, or the reverse."""
        stated, count = typed.overriding(images.calibration), len(images.frames)
        ours, theirs = own.overriding(stated).positions(count), stated.positions(count)
        if ours is None or theirs is None or np.isclose(np.ptp(ours), np.ptp(theirs), rtol=TOLERANCE, atol=0):
            return
        raise InputError(
            f"The profile {self.name!r} makes the sequence {np.ptp(ours):.3g} mm long, but by the input "
            f"it is {np.ptp(theirs):.3g} mm.", hint=_HINT,
        )  # fmt: skip
