"""What an analyst can state about a case, other than its tracings."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import Annotated, Literal, TypeAlias, get_args

from ..core.calibration import Calibration
from ..core.errors import InputError
from ..core.structures import Role, plain_name
from ..engine.job import Catheter, Finding
from ..geometry.arcs import Arc
from .criteria import Criteria
from .fields import Colour, Degrees, FrameNumber, Limits, Part, Point, Positive

Sampling: TypeAlias = Literal["frame", "mm", "gated"]
Reference: TypeAlias = Literal["mean", "proximal", "distal", "largest"]
Cause: TypeAlias = Literal[
    "side branch", "atrium", "not ventricle", "calcium", "shadow", "wire", "guide catheter", "artefact",
    "unreadable", "other",
]  # fmt: skip
LandmarkKind: TypeAlias = Literal["side branch", "other"]

CAUSES: tuple[Cause, ...] = get_args(Cause)
MAY_BE_A_BRANCH: frozenset[Cause] = frozenset({"side branch", "other"})  # no reference lies beyond these
BEYOND_VENTRICLE: frozenset[Cause] = frozenset({"atrium", "not ventricle"})  # these hold none of its volume


@dataclass(frozen=True, kw_only=True)
class Frames(Part):
    """A run of frames, with both ends included."""

    first: FrameNumber
    last: FrameNumber

    def __post_init__(self) -> None:
        _check_order(self.first, self.last)

    @property
    def numbers(self) -> range:
        return range(self.first, self.last + 1)

    @staticmethod
    def runs(frames: Iterable[int]) -> list["Frames"]:
        """The unbroken runs among some frames, in order."""
        frames = set(frames)
        firsts, lasts = (sorted(f for f in frames if f + step not in frames) for step in (-1, 1))
        return [Frames(first=first, last=last) for first, last in zip(firsts, lasts, strict=True)]


@dataclass(frozen=True, kw_only=True)
class Exclusion(Frames):
    """A border that is not measured on these frames. Numbers depend on its cause, and on no other words."""

    structure: str
    reason: str
    # Merging tells entries apart by their repr, and a mark that is given another cause is the same mark.
    cause: Cause | None = field(default=None, repr=False)

    @property
    def counts_as(self) -> Cause:
        """The `cause`, or else the one that is chosen in the reason, as "calcium" or "calcium: a remark"."""
        chosen = plain_name(self.reason.partition(":")[0])
        return self.cause or next((cause for cause in CAUSES if cause == chosen), "other")


@dataclass(frozen=True, kw_only=True)
class HeartExclusion:
    """Some slices of a heart on a run of phases. Phases go round, so 18 to 1 passes the last."""

    structure: str
    phases: tuple[int, int]
    slices: Frames
    reason: str

    def placed(self, n_phases: int, n_slices: int | None) -> list[Exclusion]:
        """An exclusion for each phase, by the frames' numbers."""
        if not n_slices:
            raise InputError("An exclusion names phases and slices, but the input is not a heart.")
        if max(self.phases) >= n_phases or self.slices.last >= n_slices:
            raise InputError(
                f"An exclusion of {self.structure!r} lies beyond the heart, which has phases 0 to "
                f"{n_phases - 1} and slices 0 to {n_slices - 1}.", hint="The phases come first.",
            )  # fmt: skip
        start, end = self.phases
        phases = (phase % n_phases for phase in range(start, start + (end - start) % n_phases + 1))
        return [
            Exclusion(
                structure=self.structure, reason=self.reason,
                first=phase * n_slices + self.slices.first, last=phase * n_slices + self.slices.last,
            )
            for phase in phases
        ]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Segment(Frames):
    name: str


@dataclass(frozen=True, kw_only=True)
class Landmark(Part):
    name: str
    frame: FrameNumber
    point: Point | None = None
    kind: LandmarkKind | None = field(default=None, repr=False)  # left out of the repr as a cause is

    @property
    def is_side_branch(self) -> bool:
        return self.kind == "side branch"


@dataclass(frozen=True)
class LandmarkSegment:
    """`ends` is "A-B", where each is a landmark's name or a frame. A name may hold hyphens itself."""

    name: str
    ends: str

    def placed(self, landmarks: Iterable[Landmark]) -> Segment:
        """The frames between the two ends, in whichever order they were given."""
        landmarks = list(landmarks)

        def frames_of(end: str) -> set[int]:
            named = {mark.frame for mark in landmarks if plain_name(mark.name) == plain_name(end)}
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


@dataclass(frozen=True, kw_only=True)
class Ends(Part):
    """The first and last frame that a structure is on; None where it runs to the end of the sequence."""

    first: FrameNumber | None = None
    last: FrameNumber | None = None

    def __post_init__(self) -> None:
        if self.last is not None:
            _check_order(self.first or 0, self.last)

    def __contains__(self, frame: int) -> bool:
        return (self.first or 0) <= frame and (self.last is None or frame <= self.last)


@dataclass(frozen=True, kw_only=True)
class MarkedArcs(Frames):
    """A finding's arcs on each of these frames, in place of those that were found or marked before."""

    finding: Finding
    arcs: list[Arc] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Dissection(Frames):
    depth: Literal["intima", "media", "adventitia"]  # the deepest layer that it reaches
    arc: Arc | None = None


@dataclass(frozen=True, kw_only=True)
class Calliper(Part):
    """The distance between two points, or the angle at the middle one of three."""

    frame: FrameNumber
    points: Annotated[list[Point], Limits(min_length=2, max_length=3)]


@dataclass(frozen=True, kw_only=True)
class Analysis(Part):
    """How to measure and report. None means the default."""

    range: Frames | None = None  # of the headline numbers
    sampling: Sampling | None = None
    reference: Reference | None = None  # for stenosis and remodelling
    max_shadow_deg: Degrees | None = None  # an EEM that is hidden over a wider arc is not evaluable
    cohort_frames: Positive | None = None  # the cohort's median frame count at 1 mm
    criteria: Criteria | None = None  # by which a stent is judged
    dissections_checked: bool | None = None  # a reader has looked for them, so none marked means none
    pulse_pressure_mmhg: Positive | None = None
    pressure_site: Literal["central", "brachial"] | None = None
    slice_mm: Positive | None = None  # the thickness of a cine loop's slice
    pictures: bool | None = None

    def __post_init__(self) -> None:
        if (degrees := self.max_shadow_deg) is not None and not (
            isinstance(degrees, Real) and 0 <= degrees <= 360
        ):
            raise InputError(f"The widest shadow must be 0 to 360 degrees, got {degrees!r}.")
        object.__setattr__(self, "max_shadow_deg", None if degrees is None else float(degrees))


@dataclass(frozen=True, kw_only=True)
class Decisions(Part):
    """What the analyst has stated. Tracking again keeps all of it.

    A new decision needs only its line here, since storing, merging and renaming go by a field's type.
    Every dict is keyed by structure.
    """

    exclusions: list[Exclusion] = field(default_factory=list)
    inclusions: list[Frames] = field(default_factory=list)  # measured even if flagged as not vessel
    segments: list[Segment] = field(default_factory=list)
    landmarks: list[Landmark] = field(default_factory=list)
    marked_arcs: list[MarkedArcs] = field(default_factory=list)
    dissections: list[Dissection] = field(default_factory=list)
    callipers: list[Calliper] = field(default_factory=list)
    ends: dict[str, Ends] = field(default_factory=dict)
    catheter: Catheter | None = None
    calibration: Calibration = field(default_factory=Calibration)
    analysis: Analysis = field(default_factory=Analysis)
    colours: dict[str, Colour] = field(default_factory=dict)  # the structure need not be traced yet
    roles: dict[str, Role | None] = field(default_factory=dict)  # where the name does not give it

    def exclusions_of(self, structure: str) -> list[Exclusion]:
        """Those of one structure, however they spell its name."""
        return [run for run in self.exclusions if plain_name(run.structure) == plain_name(structure)]


def _check_order(first: int, last: int) -> None:
    if last < first:
        raise InputError(f"The last frame, {last}, comes before the first, {first}.")
