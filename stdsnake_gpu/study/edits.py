"""What an analyst can do to a stored result. An edit is plain data, to be sent and logged."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from ..calibration import Calibration, check_typed
from ..corrections import check_beside, snap
from ..errors import InputError
from ..geometry import polygons
from ..geometry.shape import Outline, Shape, outline_of, simplest
from ..measure.pullback import not_vessel
from ..measure.thumbnails import Thumbnails
from ..methods import DEFAULT_METHODS, METHODS
from ..quality.flags import OUTDATED
from ..report.words import KINDS
from ..results import Ends, Exclusion, Frames, Landmark, Result, Sampling, Segment, Tracing
from ..results.changes import (
    doubted_tracings,
    is_tracked,
    renamed,
    with_decisions,
    with_tracings,
    within_ends,
)
from ..results.fields import Colour, Point
from ..results.result import BY_FRAME
from ..sequence import Kind, is_pullback
from ..structures import plain_name
from ..tracking import calibration_at_seeds
from .retracking import Context, corrected, filled, tracked, tracked_on


def _plain(text: str, field: str = "name") -> str:
    if not text.strip():
        raise InputError(f"The {field} is empty.", setting=field)
    if not text.isprintable():
        raise InputError(f"The {field} must be plain text, got {text!r}.", setting=field)
    return text


Name: TypeAlias = Annotated[str, AfterValidator(_plain)]
Mark: TypeAlias = Exclusion | Segment | Landmark
MARKS = {Exclusion: "exclusions", Segment: "segments", Landmark: "landmarks"}
OVERSHOOT_PX, OVERSHOOT_SHARE = 2.0, 0.05  # of the EEM's radius; hand-drawn borders that touch cross a little
OVERSHOOT_POINTS = 256


class Message(BaseModel):
    """What a program or the editor's page sends, which is checked as it arrives."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Edit(Message):
    """A change in two steps: what the analyst stated, which is quick, and the tracking that follows."""

    def stated(self, result: Result, context: Context) -> Result:
        return result

    def followed(self, before: Result, after: Result, context: Context) -> Result:
        return after


class _OnFrame(Edit):
    structure: Name
    frame: NonNegativeInt

    def followed(self, before: Result, after: Result, context: Context) -> Result:
        return corrected(before, after, self.structure, self.frame, context)

    def _traced(
        self,
        result: Result,
        context: Context,
        points: ArrayLike,
        knots: list[Point] | None = None,
        reshapes: bool = False,
    ) -> Result:
        if self.frame not in result.decisions.ends.get(self.structure, Ends()):
            place = f"{frame_word(result).title()} {self.frame}"
            raise InputError(f"{place} is beyond the end of {self.structure!r}. Move that end first.")
        outline = check_beside(result, self.structure, {self.frame: points})[self.frame]
        ring = outline = outline_of(outline)
        if reshapes and self.frame in result.other_rings.get(self.structure, ()):
            outline = _with_outline(result.shape(self.structure, self.frame), ring)
        knots = knots if outline_of(outline) is ring else None  # another piece may now be the largest
        tracing = Tracing.of(outline, reader=context.reader, time=_now(), knots=knots)
        traced = self._with_tracing(result, tracing)
        _refuse_crossing_eem(result, traced, self.frame)
        return _calibrated(traced, result, context)

    def _with_tracing(self, result: Result, tracing: Tracing | None) -> Result:
        """The contours that depend on this frame are flagged until they are tracked again."""
        name = self.structure
        changed = with_tracings(result, name, {self.frame: tracing})
        if not is_tracked(result, name) or name not in changed.contours:
            return changed
        traced = changed.tracings.get(name, {})
        before = max((f for f in traced if f < self.frame), default=-1)
        after = min((f for f in traced if f > self.frame), default=result.source.frames)
        outdated = {f: OUTDATED for f in changed.contours[name] if before < f < after and f != self.frame}
        return replace(changed, flags=changed.flags | {name: outdated | changed.flags.get(name, {})})


class _OnFrames(Edit):
    first: NonNegativeInt
    last: NonNegativeInt

    @property
    def numbers(self) -> range:
        return Frames(first=self.first, last=self.last).numbers

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        Frames(first=self.first, last=self.last)
        return self


class Trace(_OnFrame):
    """Add or replace one outline. `knots` are the points of the spline that it was drawn as.

    With `reshapes`, it replaces only the outer ring of the largest piece, and holes and other pieces stay.
    """

    action: Literal["trace"] = "trace"
    points: list[Point]
    knots: list[Point] | None = None
    reshapes: bool | None = None

    def stated(self, result: Result, context: Context) -> Result:
        return self._traced(result, context, self.points, self.knots, bool(self.reshapes))


class Snap(_OnFrame):
    """Trace the border that lies near a rough outline, as learnt from the structure's other tracings."""

    action: Literal["snap"] = "snap"
    points: list[Point]
    reshapes: bool | None = None  # as for `Trace`

    def stated(self, result: Result, context: Context) -> Result:
        _check_frame(result, self.frame)
        others = {f: t.points for f, t in result.tracings.get(self.structure, {}).items() if f != self.frame}
        seeds = {self.structure: others} if others else {}
        border = snap(context.frames(result), seeds, self.structure, self.frame, np.array(self.points))
        return self._traced(result, context, _on_image(result, border), reshapes=bool(self.reshapes))


class Find(_OnFrame):
    """Trace the border round one point, with the adaptive spline."""

    action: Literal["find"] = "find"
    point: Point

    def stated(self, result: Result, context: Context) -> Result:
        from ..methods.rueckert1995 import fit

        _check_frame(result, self.frame)
        found = fit(context.sequence.frames[self.frame], self.point, random_seed=result.settings.random_seed)
        return self._traced(result, context, _on_image(result, found.contour))


class Erase(_OnFrame):
    """Remove a traced or accepted outline, and leave its frame to tracking."""

    action: Literal["erase"] = "erase"

    def stated(self, result: Result, context: Context) -> Result:
        name, place = self.structure, f"{frame_word(result)} {self.frame}"
        if self.frame not in result.tracings.get(name, {}):
            raise InputError(f"{name!r} is neither traced nor accepted on {place}.")
        erased = self._with_tracing(result, None)
        if name not in erased.contours and len(result.contours.get(name, ())) > 1:
            raise InputError(
                f"The only tracing of {name!r} is on {place}, and all its other contours come from it. "
                "Draw it again, or remove the whole structure."
            )
        return erased


class Accept(_OnFrames):
    """Answer for every tracked contour on these frames, so that it never moves again.

    A tracing that was in doubt is confirmed. An accepted frame is measured, so a run of frames skips those
    that are left out as not vessel.
    """

    action: Literal["accept"] = "accept"

    def stated(self, result: Result, context: Context) -> Result:
        _check_frame(result, self.last)
        accepted, time = result, _now()
        chosen = set(self.numbers) - (not_vessel(result).keys() if self.first < self.last else set())
        for name, contours in result.contours.items():
            frames = [f for f in contours if f in chosen and result.origin(name, f) == "tracked"]
            if frames:
                shapes = {f: result.shape(name, f).transformed(partial(_on_image, result)) for f in frames}
                tracings = {
                    frame: Tracing.of(outline, origin="accepted", reader=context.reader, time=time)
                    for frame, outline in check_beside(accepted, name, shapes).items()
                }
                accepted = with_tracings(accepted, name, tracings)
            if confirmed := self._confirmed(result, name):
                accepted = with_tracings(accepted, name, confirmed)
        if accepted is result:
            raise InputError("There is no tracked contour to accept here.")
        return accepted

    def _confirmed(self, result: Result, name: str) -> dict[int, Tracing]:
        return {
            frame: replace(result.tracings[name][frame], confirmed=True)
            for frame in doubted_tracings(result, name)
            if frame in self.numbers
        }


class Release(_OnFrames):
    """Give every accepted contour on these frames back to tracking. No other contour moves."""

    action: Literal["release"] = "release"

    def stated(self, result: Result, context: Context) -> Result:
        released = result
        for name, frames in self._accepted(result).items():
            if len(frames) == len(result.tracings[name]) and not result.clicks.get(name):
                raise InputError(f"{name!r} would have no tracing left. Trace it once first.")
            released = with_tracings(released, name, dict.fromkeys(frames))
        if released is result:
            raise InputError("There is no accepted contour to release here.")
        # They stay in place, as tracked, in case the tracking that follows is cancelled.
        return replace(released, **{part: getattr(result, part) for part in BY_FRAME})

    def followed(self, before: Result, after: Result, context: Context) -> Result:
        return tracked_on(after, self._accepted(before), context)

    def _accepted(self, result: Result) -> dict[str, set[int]]:
        return {
            name: frames
            for name, traced in result.tracings.items()
            if (frames := {f for f in traced if f in self.numbers and traced[f].origin == "accepted"})
        }


class Track(Edit):
    """Track every structure through every frame. Only tracked contours move."""

    action: Literal["track"] = "track"

    def followed(self, before: Result, after: Result, context: Context) -> Result:
        if not after.structures:
            raise InputError("There is nothing to track yet. Trace a border first.")
        span = range(after.source.frames)
        thumbnails = Thumbnails(context.sequence.frames, span, after, after.settings.kind)
        return tracked(after, context, after.structures, span, thumbnails)


class Style(Edit):
    """Name and colour a structure: a new one, or the one that is called `structure` now."""

    action: Literal["style"] = "style"
    structure: Name | None = None
    name: Name
    colour: Colour

    def stated(self, result: Result, context: Context) -> Result:
        old, name, decisions = self.structure, self.name.strip(), result.decisions
        names = {*result.structures, *decisions.colours}
        if old and old not in names and decisions.colours.get(name) == self.colour:
            return result  # this renaming was saved just before a kill, and is sent again
        for other in names - {old}:
            if plain_name(other) == plain_name(name):
                raise InputError(f"There is already a structure named {other!r}.", setting="name")
        result = renamed(result, old, name) if old else result
        return with_decisions(result, colours=result.decisions.colours | {name: self.colour})


class Drop(Edit):
    """Remove a structure. Its tracings are set aside."""

    action: Literal["drop"] = "drop"
    structure: Name

    def stated(self, result: Result, context: Context) -> Result:
        name, decisions = self.structure, result.decisions
        seeded = dict.fromkeys([*result.tracings.get(name, {}), *result.clicks.get(name, {})])
        return with_decisions(
            with_tracings(result, name, seeded),
            colours={other: colour for other, colour in decisions.colours.items() if other != name},
            ends={other: ends for other, ends in decisions.ends.items() if other != name},
            exclusions=[mark for mark in decisions.exclusions if mark.structure != name],
            roles={other: role for other, role in decisions.roles.items() if other != name},
        )


class Note(Edit):
    """Add an exclusion, a segment or a landmark, or take one away. Several at once are one step to undo."""

    action: Literal["note"] = "note"
    mark: Mark | list[Mark]
    remove: bool = False

    def stated(self, result: Result, context: Context) -> Result:
        for mark in self.mark if isinstance(self.mark, list) else [self.mark]:
            part = MARKS[type(mark)]
            others = [other for other in getattr(result.decisions, part) if other != mark]
            if not self.remove:
                _check_mark(result, mark, others)
            result = with_decisions(result, **{part: others if self.remove else [*others, mark]})
        return result


def _check_mark(result: Result, mark: Mark, others: list[Any]) -> None:
    if isinstance(mark, Landmark):
        _check_frame(result, mark.frame, "frame")
    else:
        _check_frame(result, mark.last, "last")
    if isinstance(mark, Exclusion):
        _plain(mark.reason, "reason")
        return
    _plain(mark.name, "name")
    if isinstance(mark, Segment) and any(plain_name(other.name) == plain_name(mark.name) for other in others):
        raise InputError(f"There is already a segment named {mark.name!r}.", setting="name")


class Include(_OnFrames):
    """Measure these frames even if they are flagged as not vessel, or take that decision back."""

    action: Literal["include"] = "include"
    remove: bool = False

    def stated(self, result: Result, context: Context) -> Result:
        run = Frames(first=self.first, last=self.last)
        others = [other for other in result.decisions.inclusions if other != run]
        if self.remove:
            return with_decisions(result, inclusions=others)
        _check_frame(result, self.last)
        if not any(frame in self.numbers for frame in not_vessel(with_decisions(result, inclusions=others))):
            raise InputError(f"No {frame_word(result)} is left out here.")
        return with_decisions(result, inclusions=[*others, run])


class End(Edit):
    """State the first and the last frame that a structure is on."""

    action: Literal["end"] = "end"
    structure: Name
    first: NonNegativeInt | None = None
    last: NonNegativeInt | None = None

    def stated(self, result: Result, context: Context) -> Result:
        name, first, last, word = self.structure, self.first or 0, self.last, frame_word(result)
        _check_frame(result, first, "first")
        _check_frame(result, last or 0, "last")
        if last is not None and last < first:
            raise InputError(f"The last {word}, {last}, comes before the first, {first}.", setting="last")
        stated = Ends(first=self.first, last=last)
        for frame in result.tracings.get(name, {}):
            if frame not in stated:
                raise InputError(
                    f"{name!r} is {result.origin(name, frame)} on {word} {frame}, beyond this end. "
                    f"Remove that outline first, or exclude the {word}s instead.",
                    setting="first" if frame < first else "last",
                )
        ends = result.decisions.ends | {name: stated}
        return within_ends(
            with_decisions(result, ends={n: pair for n, pair in ends.items() if pair != Ends()})
        )

    def followed(self, before: Result, after: Result, context: Context) -> Result:
        return filled(after, self.structure, context) if is_tracked(before, self.structure) else after


class Calibrate(Edit):
    """Replace the typed calibration. What is None is left to the input."""

    action: Literal["calibrate"] = "calibrate"
    pixel_mm: tuple[PositiveFloat, PositiveFloat] | None = None
    fps: PositiveFloat | None = None
    pullback_mm_s: PositiveFloat | None = None
    frame_mm: PositiveFloat | None = None

    def stated(self, result: Result, context: Context) -> Result:
        typed = Calibration(**self.model_dump(exclude={"action"}))
        result = _calibrated(with_decisions(result, calibration=typed), result, context)
        check_typed(typed, result.calibration, result.frames_shape, is_pullback(result.kind))
        return result


class Configure(Edit):
    """Say what the sequence is, how to track it and which frames to measure. None changes nothing."""

    action: Literal["configure"] = "configure"
    kind: Kind | None = None
    method: str | None = None
    sampling: Sampling | Literal["automatic"] | None = None

    def stated(self, result: Result, context: Context) -> Result:
        settings, analysis = result.settings, result.decisions.analysis
        kind = self.kind or settings.kind
        method = self.method or (settings.method if kind == settings.kind else DEFAULT_METHODS[kind])
        if method not in METHODS:
            raise InputError(f"The method must be one of {', '.join(METHODS)}, got {method!r}.")
        catheter = settings.catheter if METHODS[method].uses_catheter else None
        changes: dict[str, Any] = {
            "settings": replace(settings, kind=kind, method=method, catheter=catheter),
            "gating": result.gating if is_pullback(kind) else None,
        }
        if self.sampling:
            analysis = replace(analysis, sampling=None if self.sampling == "automatic" else self.sampling)
        return with_decisions(replace(result, **changes), analysis=analysis)


AnyEdit: TypeAlias = Annotated[
    Trace
    | Snap
    | Find
    | Erase
    | Accept
    | Release
    | Track
    | Style
    | Drop
    | Note
    | Include
    | End
    | Calibrate
    | Configure,
    Field(discriminator="action"),
]


def _calibrated(result: Result, before: Result, context: Context) -> Result:
    """The typed calibration over the input's where the tracings lie, as `stdsnake track` has it."""
    stated = context.sequence.calibration
    if context.sequence.regions and result.structures:
        stated = calibration_at_seeds(context.sequence, result)
    elif not stated.pixel_mm and not before.decisions.calibration.pixel_mm:  # a seeds file may have had one
        stated = Calibration(pixel_mm=before.calibration.pixel_mm).overriding(stated)
    return replace(result, calibration=result.decisions.calibration.overriding(stated))


def _with_outline(shape: Shape, ring: np.ndarray) -> Outline:
    """`ring` in place of the shape's outline, with the holes inside it and the pieces clear of it."""
    (_, *holes), *pieces = shape.pieces
    area = Shape.of(ring).to_shapely()
    kept = [hole for hole in holes if area.contains_properly(Shape.of(hole).to_shapely())]
    kept += [part for piece in pieces if area.disjoint(Shape((piece,)).to_shapely()) for part in piece]
    return simplest(Shape.from_rings([ring, *kept]))


def _refuse_crossing_eem(before: Result, after: Result, frame: int) -> None:
    """Tracking moves a tracked border out of the way, but two tracings must agree.

    An imported pair that already crosses may be mended a part at a time.
    """
    if _lumen_overshoot(after, frame) > max(1, _lumen_overshoot(before, frame)):
        raise InputError(
            f"On frame {frame}, the lumen would reach outside the EEM. Nothing was changed. "
            "Move the other border first."
        )


def _lumen_overshoot(result: Result, frame: int) -> float:
    """How far a traced lumen reaches outside a traced EEM, as a multiple of what is allowed."""
    pair = [result.tracings.get(name, {}).get(frame) for name in result.nested_pair or ()]
    if not pair or not all(pair):
        return 0
    lumen, eem = (np.array(tracing) for tracing in pair)
    points = polygons.resample(lumen, OVERSHOOT_POINTS)
    gaps = polygons.distances_to(eem, points)[~polygons.contains(eem, points)]
    return gaps.max(initial=0) / max(OVERSHOOT_PX, OVERSHOOT_SHARE * np.sqrt(polygons.area(eem) / np.pi))


def _on_image(result: Result, points: np.ndarray) -> np.ndarray:
    """As a contour is stored, and no further out than a tracing may lie."""
    return points.astype(float).round(2).clip(-1, [result.source.width, result.source.height])


def frame_word(result: Result) -> str:
    """What users call one image of this sequence: a frame or a slice."""
    return KINDS[result.kind].frame


def _check_frame(result: Result, frame: int, field: str | None = None) -> None:
    if frame >= (count := result.source.frames):
        word = frame_word(result)
        raise InputError(f"There is no {word} {frame}: the {word}s run from 0 to {count - 1}.", setting=field)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
