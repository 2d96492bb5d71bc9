"""What an analyst can do to a stored result. An edit is plain data, to be sent and logged."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Literal, Self, TypeAlias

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

from ..calibration import Calibration
from ..corrections import check_beside, snap
from ..errors import InputError
from ..measure.thumbnails import Thumbnails
from ..methods import DEFAULT_METHODS, METHODS
from ..results import Ends, Exclusion, Frames, Landmark, Result, Sampling, Segment, Tracing
from ..results.changes import doubted_tracings, renamed, with_decisions, with_tracings, within_ends
from ..results.fields import Colour, Point
from ..results.result import BY_FRAME
from ..sequence import Kind, is_pullback
from ..structures import plain_name
from ..tracking import calibration_at_seeds
from .retracking import Context, corrected, filled, tracked, tracked_on


def _plain(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise InputError(f"A name or a reason must be plain text, got {text!r}.")
    return text


Name: TypeAlias = Annotated[str, AfterValidator(_plain)]
Mark: TypeAlias = Exclusion | Segment | Landmark
MARKS = {Exclusion: "exclusions", Segment: "segments", Landmark: "landmarks"}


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
        self, result: Result, context: Context, points: ArrayLike, knots: list[Point] | None = None
    ) -> Result:
        if self.frame not in result.decisions.ends.get(self.structure, Ends()):
            raise InputError(
                f"Frame {self.frame} is beyond the end of {self.structure!r}. Move that end first."
            )
        outline = check_beside(result, self.structure, {self.frame: points})[self.frame]
        tracing = Tracing(reader=context.reader, time=_now(), points=outline.tolist(), knots=knots)
        return _calibrated(with_tracings(result, self.structure, {self.frame: tracing}), result, context)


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
    """Add or replace one outline. `knots` are the points of the spline that it was drawn as."""

    action: Literal["trace"] = "trace"
    points: list[Point]
    knots: list[Point] | None = None

    def stated(self, result: Result, context: Context) -> Result:
        return self._traced(result, context, self.points, self.knots)


class Snap(_OnFrame):
    """Trace the border that lies near a rough outline, as learnt from the structure's other tracings."""

    action: Literal["snap"] = "snap"
    points: list[Point]

    def stated(self, result: Result, context: Context) -> Result:
        _check_frame(result, self.frame)
        others = {f: t.points for f, t in result.tracings.get(self.structure, {}).items() if f != self.frame}
        seeds = {self.structure: others} if others else {}
        border = snap(context.frames(result), seeds, self.structure, self.frame, np.array(self.points))
        return self._traced(result, context, _on_image(result, border))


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
        if self.frame not in result.tracings.get(self.structure, {}):
            raise InputError(f"{self.structure!r} is neither traced nor accepted on frame {self.frame}.")
        return with_tracings(result, self.structure, {self.frame: None})


class Accept(_OnFrames):
    """Answer for every tracked contour on these frames, so that it never moves again.

    A tracing that was in doubt is confirmed.
    """

    action: Literal["accept"] = "accept"

    def stated(self, result: Result, context: Context) -> Result:
        accepted, time = result, _now()
        for name, own in result.contours.items():
            frames = [f for f in own if self.first <= f <= self.last and result.origin(name, f) == "tracked"]
            if frames:
                outlines = check_beside(accepted, name, {f: _on_image(result, own[f]) for f in frames})
                tracings = {
                    frame: Tracing(
                        origin="accepted", reader=context.reader, time=time, points=points.tolist()
                    )
                    for frame, points in outlines.items()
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
                raise InputError(f"{name!r} would have no tracing left. Trace it on one frame first.")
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
            for name, own in result.tracings.items()
            if (frames := {f for f in own if f in self.numbers and own[f].origin == "accepted"})
        }


class Track(Edit):
    """Track every structure through every frame. Only tracked contours move."""

    action: Literal["track"] = "track"

    def followed(self, before: Result, after: Result, context: Context) -> Result:
        if not after.structures:
            raise InputError("There is nothing to track yet. Trace a border on one frame first.")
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
        for other in {*result.structures, *decisions.colours} - {old}:
            if plain_name(other) == plain_name(name):
                raise InputError(f"There is already a structure named {other!r}.")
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
            colours={own: colour for own, colour in decisions.colours.items() if own != name},
            ends={own: ends for own, ends in decisions.ends.items() if own != name},
            exclusions=[own for own in decisions.exclusions if own.structure != name],
            roles={other: role for other, role in decisions.roles.items() if other != name},
        )


class Note(Edit):
    """Add an exclusion, a segment or a landmark, or take one away."""

    action: Literal["note"] = "note"
    mark: Mark
    remove: bool = False

    def stated(self, result: Result, context: Context) -> Result:
        mark, part = self.mark, MARKS[type(self.mark)]
        others = [own for own in getattr(result.decisions, part) if own != mark]
        if self.remove:
            return with_decisions(result, **{part: others})
        _check_frame(result, mark.frame if isinstance(mark, Landmark) else mark.last)
        _plain(mark.reason if isinstance(mark, Exclusion) else mark.name)
        return with_decisions(result, **{part: [*others, mark]})


class End(Edit):
    """State the first and the last frame that a structure is on."""

    action: Literal["end"] = "end"
    structure: Name
    first: NonNegativeInt | None = None
    last: NonNegativeInt | None = None

    def stated(self, result: Result, context: Context) -> Result:
        stated = Ends(first=self.first, last=self.last)
        _check_frame(result, max(self.first or 0, self.last or 0))
        for frame in result.tracings.get(self.structure, {}):
            if frame not in stated:
                raise InputError(
                    f"{self.structure!r} is {result.origin(self.structure, frame)} on frame {frame}, "
                    "beyond that end. Remove that outline first, or exclude the frames instead."
                )
        ends = result.decisions.ends | {self.structure: stated}
        return within_ends(
            with_decisions(result, ends={name: own for name, own in ends.items() if own != Ends()})
        )

    def followed(self, before: Result, after: Result, context: Context) -> Result:
        return filled(after, self.structure, context)


class Calibrate(Edit):
    """Replace the typed calibration. What is None is left to the input."""

    action: Literal["calibrate"] = "calibrate"
    pixel_mm: tuple[PositiveFloat, PositiveFloat] | None = None
    fps: PositiveFloat | None = None
    pullback_mm_s: PositiveFloat | None = None
    frame_mm: PositiveFloat | None = None

    def stated(self, result: Result, context: Context) -> Result:
        typed = Calibration(**self.model_dump(exclude={"action"}))
        return _calibrated(with_decisions(result, calibration=typed), result, context)


class Configure(Edit):
    """Say what the sequence is, how to track it and which frames to measure. None changes nothing."""

    action: Literal["configure"] = "configure"
    kind: Kind | None = None
    method: str | None = None
    sampling: Sampling | None = None

    def stated(self, result: Result, context: Context) -> Result:
        settings, analysis = result.settings, result.decisions.analysis
        kind = self.kind or settings.kind
        method = self.method or (settings.method if kind == settings.kind else DEFAULT_METHODS[kind])
        if method not in METHODS:
            raise InputError(f"The method must be one of {', '.join(METHODS)}, got {method!r}.")
        catheter = settings.catheter if METHODS[method].uses_catheter else None
        changes = {
            "settings": replace(settings, kind=kind, method=method, catheter=catheter),
            "gating": result.gating if is_pullback(kind) else None,
        }
        analysis = replace(analysis, sampling=self.sampling or analysis.sampling)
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
    | End
    | Calibrate
    | Configure,
    Field(discriminator="action"),
]


def _calibrated(result: Result, before: Result, context: Context) -> Result:
    """The typed calibration over the input's where the tracings lie, as `stdsnake track` has it."""
    own = context.sequence.calibration
    if context.sequence.regions and result.structures:
        own = calibration_at_seeds(context.sequence, result)
    elif not own.pixel_mm and not before.decisions.calibration.pixel_mm:  # a seeds file may have stated one
        own = Calibration(pixel_mm=before.calibration.pixel_mm).overriding(own)
    return replace(result, calibration=result.decisions.calibration.overriding(own))


def _on_image(result: Result, points: np.ndarray) -> np.ndarray:
    """As a contour is stored, and no further out than a tracing may lie."""
    return points.astype(float).round(2).clip(-1, [result.source.width, result.source.height])


def _check_frame(result: Result, frame: int) -> None:
    if frame >= result.source.frames:
        raise InputError(
            f"Frame {frame} was named, but the sequence has frames 0 to {result.source.frames - 1}."
        )


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
