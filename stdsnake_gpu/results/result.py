"""A stored result: the contours, who made them, the analyst's decisions, and what it was made from."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    SkipValidation,
    WrapSerializer,
    model_serializer,
    model_validator,
)

from ..calibration import Calibration
from ..engine.nesting import plain_name
from ..geometry import polygons
from ..sequence import Kind

FORMAT = 1
FINGERPRINT_FRAMES = 8
Entry = TypeVar("Entry")
Sampling: TypeAlias = Literal["frame", "mm", "gated"]
Reference: TypeAlias = Literal["mean", "proximal", "distal", "largest"]
Colour: TypeAlias = Annotated[str, Field(pattern="^#[0-9a-f]{6}$")]


def _without_rare_unknowns(calibration: Calibration, dump: Any) -> dict[str, Any]:
    usual = "pixel_mm", "fps", "pullback_mm_s"
    return {name: value for name, value in dump(calibration).items() if value is not None or name in usual}


StoredCalibration = Annotated[Calibration, WrapSerializer(_without_rare_unknowns)]


class Part(BaseModel):
    # A field that is not understood is refused, since writing the file again would lose it.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True)


class Tracing(Part):
    """A contour that a person answers for. Tracking starts from it, and never moves it."""

    origin: Literal["traced", "imported", "accepted"] = "traced"
    reader: str | None = None
    time: datetime | None = None
    points: list[tuple[float, float]] = Field(min_length=3)
    knots: list[tuple[float, float]] | None = None  # of the spline that it was drawn as, in the editor
    confirmed: bool = False  # tracking doubted it, and a person accepted it as it is

    @model_serializer(mode="wrap")
    def _without_unstated(self, dump: Any) -> dict[str, Any]:
        rare = "knots", "confirmed", "overruled"
        return {name: value for name, value in dump(self).items() if value or name not in rare}

    @property
    def beyond_doubt(self) -> bool:
        return self.confirmed or self.origin == "accepted"

    def same_outline(self, other: "Tracing") -> bool:
        ours, theirs = (polygons.canonical(np.array(tracing.points)) for tracing in (self, other))
        return np.array_equal(ours, theirs)


class Replaced(Tracing):
    """A tracing that a later one on the same frame took the place of."""

    structure: str
    frame: NonNegativeInt
    overruled: bool = False  # by a person's edit, so that the same seed does not bring it back


class Frames(Part):
    """A run of frames, with both ends included."""

    first: NonNegativeInt
    last: NonNegativeInt

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        _check_order(self.first, self.last)
        return self

    @property
    def numbers(self) -> range:
        return range(self.first, self.last + 1)


class Exclusion(Frames):
    structure: str
    reason: str


class Segment(Frames):
    name: str


class Landmark(Part):
    name: str
    frame: NonNegativeInt
    point: tuple[float, float] | None = None


class Ends(Part):
    """The first and last frame that a structure is on; None where it runs to the end of the sequence."""

    first: NonNegativeInt | None = None
    last: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.last is not None:
            _check_order(self.first or 0, self.last)
        return self

    def __contains__(self, frame: int) -> bool:
        return (self.first or 0) <= frame and (self.last is None or frame <= self.last)


class Disc(Part):
    x: float
    y: float
    radius: float = 0.0


class Analysis(Part):
    """How to measure and report. None means the default."""

    range: Frames | None = None  # of the headline numbers
    sampling: Sampling | None = None
    reference: Reference | None = None  # for stenosis and remodelling
    cohort_frames: PositiveFloat | None = None  # the cohort's median frame count at 1 mm
    pulse_pressure_mmhg: PositiveFloat | None = None
    pressure_site: Literal["central", "brachial"] | None = None
    slice_mm: PositiveFloat | None = None  # the thickness of a cine loop's slice
    pictures: bool | None = None


class Decisions(Part):
    """What the analyst has stated. Tracking again keeps all of it."""

    exclusions: list[Exclusion] = []
    segments: list[Segment] = []
    landmarks: list[Landmark] = []
    ends: dict[str, Ends] = {}
    catheter: Disc | None = None
    calibration: StoredCalibration = Calibration()
    analysis: Analysis = Analysis()
    colours: dict[str, Colour] = {}  # a structure that has one need not be traced yet

    @model_serializer(mode="wrap")
    def _without_unstated(self, dump: Any) -> dict[str, Any]:
        dumped = dump(self)
        stated = {name: value for name, value in dumped.pop("analysis", {}).items() if value is not None}
        optional = {"analysis": stated, "colours": dumped.pop("colours", {})}
        return dumped | {name: value for name, value in optional.items() if value}

    def updated(self, newer: "Decisions") -> "Decisions":
        """Both sets together; where only one value can stand, the newer."""
        restated = {segment.name for segment in newer.segments}
        segments = [old for old in self.segments if old.name not in restated or old in newer.segments]
        chosen = {name: value for name, value in newer.analysis if value is not None}
        return Decisions(
            exclusions=_distinct([*self.exclusions, *newer.exclusions]),
            segments=_distinct([*segments, *newer.segments]),
            landmarks=_distinct([*self.landmarks, *newer.landmarks]),
            ends=self.ends | newer.ends,
            catheter=newer.catheter or self.catheter,
            calibration=newer.calibration.overriding(self.calibration),
            analysis=self.analysis.model_copy(update=chosen),
            colours=self.colours | newer.colours,
        )


class Source(Part):
    """Tells one input from another, and names no patient."""

    frames: int
    height: int
    width: int
    fingerprint: str

    @classmethod
    def of(cls, frames: Any) -> Self:
        count, height, width = frames.shape
        digest = hashlib.sha256()
        for number in sorted(
            {(count - 1) * i // (FINGERPRINT_FRAMES - 1) for i in range(FINGERPRINT_FRAMES)}
        ):
            digest.update(np.asarray(frames[number], "<f4").tobytes())
        return cls(frames=count, height=height, width=width, fingerprint=digest.hexdigest())

    def __str__(self) -> str:
        return f"{self.frames} frames of {self.width} × {self.height}, fingerprint {self.fingerprint[:8]}"


class Settings(Part):
    kind: Kind
    method: str
    frames: Frames  # those that the last run tracked
    catheter: Disc | None = None  # as stated or found
    random_seed: NonNegativeInt = 0


class Gating(Part):
    """The heartbeat in a pullback. No frames means that none was found."""

    source: Literal["images", "r_waves"]
    end_diastolic: list[NonNegativeInt] = []
    frames_per_beat: PositiveFloat | None = None


class Work(Part):
    """All that people have put in, which no later run may lose."""

    tracings: dict[str, dict[int, Tracing]] = {}
    clicks: dict[str, dict[int, tuple[float, float]]] = {}  # seeds that are one point inside a structure
    replaced: list[Replaced] = []
    decisions: Decisions = Field(default_factory=Decisions)

    @property
    def structures(self) -> list[str]:
        return list({**self.tracings, **self.clicks})

    def ends(self, structure: str) -> Ends:
        """Where a structure stops: as stated, or for a stent with several tracings, at the outermost."""
        traced = self.tracings.get(structure, {})
        if structure not in self.decisions.ends and plain_name(structure) == "stent" and len(traced) > 1:
            return Ends(first=min(traced), last=max(traced))
        return self.decisions.ends.get(structure, Ends())

    def overrules(self, seeds: "Work") -> set[tuple[str, int]]:
        """The structure and frame of each seed that a person has corrected or removed in this work."""

        def holds(work: Work, old: Replaced) -> bool:
            tracing = work.tracings.get(old.structure, {}).get(old.frame)
            return tracing is not None and tracing.same_outline(old)

        return {
            (old.structure, old.frame)
            for old in self.replaced
            if old.overruled and holds(seeds, old) and not holds(self, old)
        }

    def joined(self, seeds: "Work") -> "Work":
        """This work with the seeds'. A new tracing takes its frame, and the one before it is kept aside.

        A seed that a person has overruled stays aside. Seeds that are an older copy of this work undo
        neither a correction nor a decision.
        """
        tracings = {name: dict(own) for name, own in self.tracings.items()}
        replaced, overruled = [*self.replaced, *seeds.replaced], self.overrules(seeds)
        for name, own in seeds.tracings.items():
            for frame, tracing in own.items():
                if (name, frame) in overruled:
                    continue
                if earlier := tracings.setdefault(name, {}).get(frame):
                    outdated = Replaced(structure=name, frame=frame, **dict(tracing)) in self.replaced
                    if earlier.same_outline(tracing) or (outdated and isinstance(seeds, Result)):
                        continue
                    replaced.append(Replaced(structure=name, frame=frame, **dict(earlier)))
                tracings[name][frame] = tracing
        return Work(
            tracings={name: dict(sorted(own.items())) for name, own in tracings.items()},
            clicks={
                name: self.clicks.get(name, {}) | seeds.clicks.get(name, {})
                for name in self.clicks | seeds.clicks
            },
            replaced=_distinct(replaced),
            decisions=seeds.decisions.updated(self.decisions),
        )


class Result(Work):
    """The contents of `contours.json`."""

    version: str
    backend: str
    source: Source
    settings: Settings
    calibration: StoredCalibration  # in force: the typed one over the input's own
    confidence: dict[str, dict[int, float]]
    flags: dict[str, dict[int, str]] = {}  # why a frame needs a look
    gating: Gating | None = None  # None if it was not looked for
    contours: dict[str, dict[int, SkipValidation[np.ndarray]]]

    @model_validator(mode="after")
    def _all_rated(self) -> Self:
        if any(own.keys() - self.confidence.get(name, {}).keys() for name, own in self.contours.items()):
            raise ValueError("a contour has no confidence")
        return self

    @property
    def frames(self) -> range:
        """From the first frame that was ever tracked to the last."""
        known = [self.settings.frames.first, self.settings.frames.last]
        known += [end(own) for own in self.contours.values() if own for end in (min, max)]
        return range(min(known), max(known) + 1)

    def origin(self, structure: str, frame: int) -> str:
        tracing = self.tracings.get(structure, {}).get(frame)
        return tracing.origin if tracing else "tracked"


def _check_order(first: int, last: int) -> None:
    if last < first:
        raise ValueError(f"the last frame, {last}, comes before the first, {first}")


def _distinct(entries: Iterable[Entry]) -> list[Entry]:
    return list({repr(entry): entry for entry in entries}.values())
