"""A segment whose ends are named by landmarks."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import InputError
from .decisions import Landmark, Segment


@dataclass(frozen=True)
class LandmarkSegment:
    """`ends` is "A-B", where each is a landmark's name or a frame. A name may hold hyphens itself."""

    name: str
    ends: str

    def placed(self, landmarks: Iterable[Landmark]) -> Segment:
        """The frames between the two ends, in whichever order they were given."""
        landmarks = list(landmarks)

        def frames_of(end: str) -> set[int]:
            named = {mark.frame for mark in landmarks if mark.name.strip().casefold() == end.casefold()}
            return named or ({int(end)} if end.isdecimal() and len(end) < 10 else set())

        readings = {
            (min(one, other), max(one, other))
            for place, letter in enumerate(self.ends)
            if letter == "-"
            for one in frames_of(self.ends[:place].strip())
            for other in frames_of(self.ends[place + 1 :].strip())
        }
        if len(readings) == 1:
            ((first, last),) = readings
            return Segment(name=self.name, first=first, last=last)
        problem = "can be read in several ways" if readings else "are not two landmarks or frames"
        known = ", ".join(f"{mark.name!r} on frame {mark.frame}" for mark in landmarks) or "none"
        raise InputError(
            f"The ends of the segment {self.name!r}, {self.ends!r}, {problem}. The landmarks are: {known}."
        )
