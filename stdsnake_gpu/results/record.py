"""The record of a result: the contours, who made them, the analyst's decisions, and what it was made from."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike

from ..core.arrays import to_numpy
from ..core.calibration import Calibration
from ..core.errors import InputError
from ..core.sequence import KindName, LazyFrames, Sequence, check_shape
from ..core.structures import Role, nested_pair, structures_by_role
from ..engine.job import Catheter, Finding, Learnt
from ..geometry import polygons
from ..geometry.arcs import Arc
from ..geometry.masks import fill_stack
from ..geometry.shape import Contours, Outline, Shape, other_rings_of, outline_of, simplest
from ..models.model import Model
from ..models.predictions import External, Predictions
from .chemogram import Chemogram
from .decisions import Decisions, Ends, Frames
from .fields import Deferred, FrameNumber, Limits, Part, Point, Positive, ReadBy, Ring

FINGERPRINT_FRAMES = 8


@dataclass(frozen=True, kw_only=True)
class Tracing(Part):
    """A contour that a person drew, imported or accepted. Tracking starts from it, and never moves it.

    ``np.asarray(tracing)`` gives its outer ring, and `to_shape` all its pieces and holes. A result's
    tracings serve as seeds.
    """

    origin: Literal["traced", "imported", "accepted"] = "traced"
    reader: str | None = None
    time: datetime | None = None
    points: Annotated[list[Point], Limits(min_length=3)]
    other_rings: list[Annotated[list[Point], Limits(min_length=3)]] | None = None  # holes and further pieces
    knots: list[Point] | None = None  # of the spline that it was drawn as, in the editor
    confirmed: bool = False  # tracking doubted it, and a person accepted it as it is
    one_click: bool = False  # it was found from a point inside, and nobody drew it

    def __post_init__(self) -> None:
        # Lists, tuples and arrays of the same points must make equal tracings.
        points = self.points.tolist() if isinstance(self.points, np.ndarray) else self.points
        object.__setattr__(self, "points", list(map(tuple, points)))

    @classmethod
    def of(cls, outline: Outline, **provenance: Any) -> Self:
        """Make a tracing from a ring or a shape. `provenance` is any of the other fields."""
        others = [list(map(tuple, ring.tolist())) for ring in other_rings_of(outline)]
        return cls(points=outline_of(outline).tolist(), other_rings=others or None, **provenance)

    def to_shape(self) -> Shape:
        return Shape.from_rings(np.array(ring, float) for ring in (self.points, *(self.other_rings or ())))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.points, dtype or float)

    @property
    def beyond_doubt(self) -> bool:
        return self.confirmed or self.origin == "accepted"

    @property
    def is_unchecked(self) -> bool:
        return self.one_click and not self.beyond_doubt

    def same_outline(self, other: "Tracing") -> bool:
        ours, theirs = (
            sorted(polygons.canonical(ring).tolist() for ring in tracing.to_shape().rings)
            for tracing in (self, other)
        )
        return ours == theirs

    def set_aside(self, structure: str, frame: int, overruled: bool = False) -> "Replaced":
        return Replaced(structure=structure, frame=frame, overruled=overruled, **vars(self))


@dataclass(frozen=True, kw_only=True)
class Replaced(Tracing):
    """A tracing that was removed, or whose place a later one on the same frame took."""

    structure: str
    frame: FrameNumber
    overruled: bool = False  # by a person's edit, so that the same seed does not bring it back


@dataclass(frozen=True, kw_only=True)
class Source(Part):
    """Tells one input from another, and names no patient."""

    frames: int
    height: int
    width: int
    fingerprint: str = Deferred()  # type: ignore[assignment]

    @classmethod
    def of(cls, frames: Any) -> Self:
        """Hashing can take longer than tracking a stack, so it waits until the fingerprint is asked for."""
        frames = Sequence(frames).numbered().frames
        check_shape(tuple(frames.shape))
        count, height, width = frames.shape
        numbers = sorted({(count - 1) * i // (FINGERPRINT_FRAMES - 1) for i in range(FINGERPRINT_FRAMES)})
        fingerprint: Any = partial(_fingerprint, [frames[number].copy() for number in numbers])
        return cls(frames=count, height=height, width=width, fingerprint=fingerprint)

    def __str__(self) -> str:
        return f"{self.frames} frames of {self.width} × {self.height}, fingerprint {self.fingerprint[:8]}"


def _fingerprint(frames: list[Any]) -> str:
    digest = hashlib.sha256()
    for frame in frames:
        digest.update(np.ascontiguousarray(to_numpy(frame), "<f4").data)
    return digest.hexdigest()


@dataclass(frozen=True, kw_only=True)
class ModelUsed(Part):
    """The model that a result was tracked with, before any tracings adapted it."""

    hash: str
    built_in: bool
    structures: tuple[Role, ...] = ()  # those that it finds whether they are traced or not
    adapted_to: dict[Role, tuple[FrameNumber, ...]] = field(default_factory=dict)  # their tracings, last run
    external: External | None = None  # what another segmenter came as
    names: dict[str, str] = field(default_factory=dict)  # the result's name for each of its structures


@dataclass(frozen=True, kw_only=True)
class Settings(Part):
    kind: KindName
    method: str
    frames: Frames  # those that the last run tracked
    catheter: Catheter | None = None  # as stated or found
    random_seed: Annotated[int, Limits(ge=0)] = 0
    model: ModelUsed | None = None
    slices: Annotated[int, Limits(ge=2)] | None = None  # of a heart, whose frame is phase × slices + slice


@dataclass(frozen=True, kw_only=True)
class Gating(Part):
    """The heartbeat in a pullback. No frames means that none was found."""

    source: Literal["images", "r_waves"]
    end_diastolic: list[FrameNumber] = field(default_factory=list)
    frames_per_beat: Positive | None = None
    moving: Frames | None = None  # where the beats show that the catheter is at rest before or after these


@dataclass(frozen=True, kw_only=True, eq=False)
class Work(Part):
    """All that people have put in, which no later run may lose."""

    tracings: dict[str, dict[int, Tracing]] = field(default_factory=dict)
    clicks: dict[str, dict[int, Point]] = field(default_factory=dict)  # seeds that are one point inside
    replaced: list[Replaced] = field(default_factory=list)
    decisions: Decisions = field(default_factory=Decisions)

    @classmethod
    def of(cls, seeds: Contours, **provenance: Any) -> Self:
        """Checked seeds as tracings and clicks. `provenance` is the tracings' origin, reader and time."""
        work = cls()
        for name, by_frame in seeds.items():
            for frame, points in by_frame.items():
                if len(ring := outline_of(points)) == 1:
                    work.clicks.setdefault(name, {})[frame] = tuple(ring[0].tolist())
                else:
                    work.tracings.setdefault(name, {})[frame] = Tracing.of(points, **provenance)
        return work

    @property
    def structures(self) -> list[str]:
        return list({**self.tracings, **self.clicks})

    @property
    def work(self) -> "Work":
        """These parts alone, without what a subclass adds."""
        return Work(**{part.name: getattr(self, part.name) for part in fields(Work)})

    def seeds(self, names: Iterable[str] | None = None, *, clicks: bool = True) -> Contours:
        """The tracings and clicks of these structures, or of all, as `track` takes them.

        Without `clicks`, only a structure that has no tracing is given its clicks.
        """
        seeds = {}
        for name in self.structures if names is None else names:
            traced = self.tracings.get(name, {})
            clicked = self.clicks.get(name, {}) if clicks or not traced else {}
            seeds[name] = {
                frame: simplest(traced[frame].to_shape()) if frame in traced else np.array([clicked[frame]])
                for frame in sorted({*traced, *clicked})
            }
        return seeds

    def _names(self) -> list[str]:
        return [*self.tracings, *self.clicks, *self.decisions.colours]

    def structure_with(self, role: Role) -> str | None:
        """The name of the structure that plays a role, such as "lumen"."""
        return structures_by_role(self._names(), self.decisions.roles).get(role)

    def role(self, structure: str) -> Role | None:
        """The role that was stated for a structure, or else the one that it is named after."""
        by_role = structures_by_role([*self._names(), structure], self.decisions.roles)
        return next((role for role, name in by_role.items() if name == structure), None)

    @property
    def nested_pair(self) -> tuple[str, str] | None:
        """The names of the lumen and the EEM, if there are both."""
        return nested_pair(self._names(), self.decisions.roles)

    def ends(self, structure: str) -> Ends:
        """Where a structure stops: as stated, or for a stent with several tracings, at the outermost."""
        traced = self.tracings.get(structure, {})
        if structure not in self.decisions.ends and len(traced) > 1 and self.role(structure) == "stent":
            return Ends(first=min(traced), last=max(traced))
        return self.decisions.ends.get(structure, Ends())

    def overrules(self, given: "Work") -> set[tuple[str, int]]:
        """The structure and frame of each given seed that a person has corrected or removed in this work."""

        def holds(work: Work, old: Replaced) -> bool:
            tracing = work.tracings.get(old.structure, {}).get(old.frame)
            return tracing is not None and tracing.same_outline(old)

        return {
            (old.structure, old.frame)
            for old in self.replaced
            if old.overruled and holds(given, old) and not holds(self, old)
        }


def _by_frame(decimals: int | None = None) -> dict[str, Any]:
    """Marks a part that maps structure to frame to a value, and is stored to so many decimals.

    That is enough to have it stored, renamed, and replaced where its frames are tracked again.
    """
    return {"by_frame": True, "decimals": decimals}


IN_MEMORY = {"in_memory": True}  # marks a part that contours.json does not hold
_NOT_READ = ReadBy(lambda stored: None)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Record(Work):
    """A result as plain data, by frame number. Its subclass `stdsnake_gpu.Result` documents the fields."""

    version: str
    backend: str
    source: Source
    settings: Settings
    calibration: Calibration
    warnings: tuple[str, ...] = ()
    gating: Gating | None = None  # None if it was not looked for
    # These are of the images, so no tracing changes them. Each frame that was searched has an entry.
    arcs: dict[Finding, dict[FrameNumber, list[Arc]]] = field(default_factory=dict)
    tick_spacing_px: tuple[Positive, Positive] | None = None  # in x and y, if a pullback's picture has ticks
    chemogram: Chemogram | None = None  # None if the frames have no ring that shows one
    flags: dict[str, dict[int, str]] = field(default_factory=dict, metadata=_by_frame())
    confidence: dict[str, dict[int, float]] = field(default_factory=dict, metadata=_by_frame(3))
    expected_error_px: dict[str, dict[int, float]] = field(default_factory=dict, metadata=_by_frame(2))
    contours: dict[str, dict[int, Ring]] = field(default_factory=dict, metadata=_by_frame(2))
    other_rings: dict[str, dict[int, list[Ring]]] = field(default_factory=dict, metadata=_by_frame(2))
    images: Annotated[Sequence | None, _NOT_READ] = field(default=None, metadata=IN_MEMORY)
    learnt: Annotated[Learnt | None, _NOT_READ] = field(default=None, metadata=IN_MEMORY)  # for corrections
    model: Annotated[Model | None, _NOT_READ] = field(default=None, metadata=IN_MEMORY)  # unless built in
    predictions: Annotated[Predictions | None, _NOT_READ] = field(default=None, metadata=IN_MEMORY)

    def __post_init__(self) -> None:
        # Measuring and drawing need NumPy, so frames on a card or of another library are fetched one by one.
        if self.images and not isinstance(frames := self.images.frames, np.ndarray | LazyFrames):
            on_host = LazyFrames(lambda number: to_numpy(frames[number]), frames.shape, frames.dtype)
            object.__setattr__(self, "images", replace(self.images, frames=on_host))

    @property
    def kind(self) -> KindName:
        return self.settings.kind

    @property
    def method(self) -> str:
        return self.settings.method

    @property
    def modelled(self) -> list[str]:
        """The structures that the model finds, which need no tracing."""
        if not (used := self.settings.model):
            return []
        return [
            *(name for role in used.structures if (name := self.structure_with(role))),
            *used.names.values(),
        ]

    def is_predicted(self, structure: str) -> bool:
        """Whether another segmenter gives a structure's contours."""
        return bool(self.settings.model and structure in self.settings.model.names.values())

    @property
    def structures(self) -> list[str]:
        return list(dict.fromkeys([*self.modelled, *self.tracings, *self.clicks]))

    @property
    def catheter(self) -> Catheter | None:
        """The catheter that was stated or found, if the method uses one."""
        return self.settings.catheter

    @property
    def frames(self) -> range:
        """The range from the first frame that was ever tracked to the last."""
        known = [self.settings.frames.first, self.settings.frames.last]
        if not self.settings.slices and known != [0, self.source.frames - 1]:  # a heart is tracked whole
            known += [end(by_frame) for by_frame in self.contours.values() if by_frame for end in (min, max)]
        return range(min(known), max(known) + 1)

    @property
    def frames_shape(self) -> tuple[int, int, int]:
        """(n_frames, height, width) of the input."""
        return self.source.frames, self.source.height, self.source.width

    def ends(self, structure: str) -> Ends:
        if self.is_found_stent(structure):  # its tracings are corrections, which may lie anywhere along it
            return self.decisions.ends.get(structure, Ends())
        return super().ends(structure)

    def is_found_stent(self, structure: str) -> bool:
        used = self.settings.model
        return bool(used and "stent" in used.structures and self.role(structure) == "stent")

    @property
    def stents(self) -> list[Frames]:
        """The runs of frames that have a stent. Two that overlap are one."""
        name = self.structure_with("stent") or ""
        ends = self.ends(name)
        return Frames.runs(frame for frame in self.contours.get(name, ()) if frame in ends)

    @property
    def overlaps(self) -> list[Frames]:
        """The runs of frames on which one stent lies inside another."""
        stented = self.contours.get(self.structure_with("stent") or "", {})
        return Frames.runs(frame for frame, arcs in self.arcs_of("overlap", stented).items() if arcs)

    def arcs_of(self, finding: Finding, frames: Collection[int] | None = None) -> dict[int, list[Arc]]:
        """A finding's arcs as readers have left them, on all frames that were searched or on some."""
        found = self.arcs.get(finding, {})
        arcs = dict(found) if frames is None else {frame: found[frame] for frame in frames if frame in found}

        def wanted(run: Frames) -> list[int]:
            return [f for f in run.numbers[: self.source.frames] if frames is None or f in frames]

        for marked in self.decisions.marked_arcs:
            if marked.finding == finding:
                arcs |= dict.fromkeys(wanted(marked), marked.arcs)
        for tear in self.decisions.dissections if finding == "dissection" else ():
            arcs |= {frame: [*arcs.get(frame, ()), tear.arc] for frame in wanted(tear) if tear.arc}
        return arcs

    def in_pixels(self, offsets: np.ndarray) -> np.ndarray:
        """Points (n, 2), from the x + iy at which `geometry.arcs` places them round the catheter."""
        centre, sides = self._arcs_origin()
        return centre + np.stack([offsets.real, offsets.imag], axis=-1) / sides

    def from_catheter(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `in_pixels`."""
        centre, sides = self._arcs_origin()
        return ((points - centre) * sides) @ [1, 1j]

    def _arcs_origin(self) -> tuple[np.ndarray, np.ndarray]:
        """The catheter, or else the middle of the frame; and a pixel's sides, of which the shorter is 1."""
        catheter = self.catheter or Catheter((self.source.width - 1) / 2, (self.source.height - 1) / 2)
        sides = np.array(self.calibration.pixel_mm or (1.0, 1.0))
        return catheter.centre, sides / sides.min()

    def numbered(self) -> "Record":
        """The result by frame number. Only a heart's, as Python hands it to users, has other keys."""
        return self

    def origin(self, structure: str, frame: int) -> str:
        """Who made a contour: "traced", "imported", "accepted" or "tracked"."""
        tracing = self.tracings.get(structure, {}).get(frame)
        return tracing.origin if tracing else "tracked"

    def origins(self, structure: str) -> dict[int, str]:
        """The `origin` of each of a structure's contours, by frame."""
        contours, tracings = self.contours[structure], self.tracings.get(structure, {})
        return dict.fromkeys(contours, "tracked") | {
            f: t.origin for f, t in tracings.items() if f in contours
        }

    def shape(self, structure: str, frame: int) -> Shape:
        """A structure on one frame, with all its pieces and holes."""
        others = self.other_rings.get(structure, {}).get(frame, ())
        return Shape.from_rings([self.contours[structure][frame], *others])

    def shapes(self, structure: str) -> dict[int, Shape]:
        """A structure's `shape` on every frame that has it, by frame."""
        return {frame: self.shape(structure, frame) for frame in self.contours[structure]}

    def masks(self, structure: str) -> np.ndarray:
        """A boolean array of the frames' shape, true where a pixel's centre lies inside the structure."""
        if structure not in self.contours:
            raise InputError(
                f"No structure is named {structure!r}. There are: {', '.join(map(repr, self.contours))}."
            )
        stack = fill_stack(self.numbered().shapes(structure), self.frames_shape)
        return stack.reshape(-1, slices, *stack.shape[1:]) if (slices := self.settings.slices) else stack

    def _names(self) -> list[str]:
        return [*super()._names(), *self.contours]

    def check_frames(self, frames: Any) -> None:
        """Refuse frames other than those that were tracked, such as another patient's of the same size."""
        if (source := Source.of(frames)) != self.source:
            raise InputError(f"The result was made from another input ({self.source}), not from {source}.")

    def __repr__(self) -> str:
        counts = ", ".join(f"{name!r} on {len(frames)} frames" for name, frames in self.contours.items())
        return f"<{type(self).__name__} by {self.method} of {counts or 'nothing yet'}>"


BY_FRAME = tuple(part.name for part in fields(Record) if "by_frame" in part.metadata)
