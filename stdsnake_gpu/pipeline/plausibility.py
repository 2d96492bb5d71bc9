"""Holds a calibration against what is physically possible, whoever stated it.

A header, an option, a manifest, the editor and a seeds file all lead to one `Calibration`, which is checked
here. A value that a person has just typed is refused. Any other is withheld, with the reason in
`Calibration.withheld`, so the numbers that need it are missing and never wrong. The catheter's size and the
heart rate are known only after tracking, and are checked from then on.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.calibration import Calibration
from ..core.errors import InputError
from ..core.sequence import Sequence
from ..engine.job import thinned
from ..kinds import KINDS
from ..results import Record, Work

HEART_RATE_PER_MIN = (33, 250)
CINE_LOOP_S = (0.1, 5)  # a heart's phases cover one beat, or a part of one, or a few
PIXEL_ASPECT = (0.25, 4)  # of a pullback, whose pixels are square unless an export has stretched them
CORONARY_FIELD_MM = 25  # a wider catheter than the next is for a large vessel, and shows more than this
CORONARY_CATHETER_MM = 1.9  # the widest is 1.2 mm, and a console masks a little more
OFF_CENTRE = 0.03  # as a share; a console draws the catheter in the middle of its calibrated region
SPACING_TOLERANCE = 0.02  # within which a distance between frames agrees with a pullback rate
LOCATING_FRAMES = 100  # are enough to tell in which region of the picture a structure lies

_SIZE = ("pixel_mm",)
_TIMING = ("fps", "times_s")
_PLACING = ("pullback_mm_s", "frame_mm", "mm_per_beat", "positions_mm", "geometry")
_WORDS = {
    "pixel_mm": "pixel size", "fps": "frame rate", "times_s": "frame times", "pullback_mm_s": "pullback rate",
    "frame_mm": "distance between frames", "mm_per_beat": "distance for each beat",
    "positions_mm": "positions", "geometry": "positions", "r_waves_s": "R waves",
    "motor_frames": "motor's frames", "missing_frames": "missing frames",
}  # fmt: skip


class Fault(NamedTuple):
    problem: str
    fields: tuple[str, ...]  # of the calibration, which cannot be used
    partners: tuple[str, ...] = ()  # which may be to blame instead, but mean nothing alone


def calibrated_by(result: Record, stated: Calibration, images: Sequence) -> Record:
    """A result with its typed calibration over the one `stated` for its `images`, less what is impossible."""
    if stated.pixel_mm and stated.frame_mm and any(_size_faults(stated, result, with_catheter=False)):
        stated = replace(stated, frame_mm=None, geometry=None)  # one grid holds both, as 1 × 1 × 1 mm does
    if not result.decisions.calibration.pixel_mm and (problem := _outgrown_region(images, result)):
        stated = _withholding(stated, Fault(problem, _SIZE))
    return plausible(replace(result, calibration=result.decisions.calibration.overriding(stated)))


def plausible(result: Record) -> Record:
    """A result without those values of its calibration that cannot be right."""
    while fault := next(_faults(result.calibration, result), None):
        result = replace(result, calibration=_withholding(result.calibration, fault))
    return result


def check_typed(typed: Calibration, result: Record) -> None:
    """Refuse typed values that cannot be right for a result's frames, or that would have no effect.

    The error's `setting` names the field at fault.
    """
    calibration = typed.overriding(result.calibration)
    for problem, fields, partners in _faults(calibration, result):
        if blamed := [name for name in (*fields, *partners) if getattr(typed, name)]:
            words = ", the ".join(_WORDS[name] for name in blamed)
            raise InputError(problem, setting=blamed[0], hint=f"Check the {words} and the kind.")
    if not typed.pullback_mm_s or result.source.frames < 2:
        return
    times = calibration.times(result.source.frames)
    step_mm = None if times is None else typed.pullback_mm_s * float(np.median(np.diff(times)))
    if typed.frame_mm and not math.isclose(step_mm or 0, typed.frame_mm, rel_tol=SPACING_TOLERANCE):
        implied = f", which puts them {_figure(step_mm)} mm apart" if step_mm else ""
        raise InputError(
            f"The frames are stated to be {typed.frame_mm:g} mm apart, and also to be placed by a pullback "
            f"rate{implied}. State only one of the two.", setting="pullback_mm_s",
        )  # fmt: skip
    if step_mm is None:
        lack = "a video has only its playback rate" if calibration.playback_fps else "none is known"
        raise InputError(
            f"A pullback rate places the frames only together with a frame rate, and {lack}.",
            setting="fps", hint="Give --fps too, or --frame-mm instead.",
        )  # fmt: skip


def _withholding(calibration: Calibration, fault: Fault) -> Calibration:
    used = next((name for name in fault.fields if getattr(calibration, name)), fault.fields[0])
    reason = f"Warning: no number uses the stated {_WORDS[used]}, which cannot be right. {fault.problem}"
    reasons = tuple(dict.fromkeys([*(calibration.withheld or ()), reason]))
    unknown: dict[str, Any] = dict.fromkeys(fault.fields)
    if fault.fields == _SIZE:
        unknown["geometry"] = None  # a place in the patient needs the pixel size
    return replace(calibration, **unknown, withheld=reasons)


def _faults(calibration: Calibration, result: Record) -> Iterator[Fault]:
    """The most basic come first. Later checks count on lists that fit the frames."""
    slices = result.settings.slices
    n_times, n_places = result.source.frames // (slices or 1), slices or result.source.frames
    if misfits := list(_list_faults(calibration, n_times, n_places)):
        yield from misfits
        return
    yield from _size_faults(calibration, result)
    yield from _timing_faults(calibration, result, n_times)
    if not KINDS[result.kind].is_loop:
        yield from _placing_faults(calibration, result, n_places)


def _list_faults(calibration: Calibration, n_times: int, n_places: int) -> Iterator[Fault]:
    for name, count in (("times_s", n_times), ("positions_mm", n_places)):
        if values := getattr(calibration, name):
            in_order = list(values) == sorted(values, reverse=name != "times_s" and values[0] > values[-1])
            if len(values) != count:
                yield Fault(f"There are {len(values):,} {_WORDS[name]} for {count:,} frames.", (name,))
            elif not (np.isfinite(values).all() and in_order):
                yield Fault(f"The {_WORDS[name]} are not finite numbers in order.", (name,))
    if (grid := calibration.geometry) and len(grid.origins) != n_places:
        yield Fault(f"There are {len(grid.origins):,} origins for {n_places:,} frames.", ("geometry",))
    if (motor := calibration.motor_frames) and not 0 <= motor[0] < motor[1] < n_places:
        problem = f"The motor cannot run from frame {motor[0]} to {motor[1]} of frames 0 to {n_places - 1}."
        yield Fault(problem, ("motor_frames",))
    if not all(0 <= frame < n_places and lost > 0 for frame, lost in calibration.missing_frames or ()):
        problem = f"Each gap must follow one of frames 0 to {n_places - 1}, and lack at least one frame."
        yield Fault(problem, ("missing_frames",))


def _size_faults(calibration: Calibration, result: Record, with_catheter: bool = True) -> Iterator[Fault]:
    if not (pixel_mm := calibration.pixel_mm):
        return
    limits, subject = KINDS[result.kind].limits, f"A pixel of {_figure(pixel_mm[0])} mm makes"
    across, down = result.source.width * pixel_mm[0], result.source.height * pixel_mm[1]
    if max(across, down) < limits.field_mm[0] or min(across, down) > limits.field_mm[1]:
        image = f"the image {_figure(across)} by {_figure(down)} mm"
        yield Fault(f"{subject} {image}, but {limits.name} is {_span(limits.field_mm)} mm wide.", _SIZE)
    if not KINDS[result.kind].has_catheter:
        return
    if not _within(pixel_mm[0] / pixel_mm[1], PIXEL_ASPECT):
        problem = f"The pixels are {pixel_mm[0]:g} by {pixel_mm[1]:g} mm, but a pullback's are nearly square."
        yield Fault(problem, _SIZE)
    if with_catheter and (catheter := result.settings.catheter) and catheter.radius:
        least, most = limits.catheter_mm
        possible = least, CORONARY_CATHETER_MM if min(across, down) < CORONARY_FIELD_MM else most
        if not _within(diameter := 2 * catheter.radius * min(pixel_mm), possible):
            problem = f"the catheter {_figure(diameter)} mm wide, but it can be only {_span(possible)} mm."
            yield Fault(f"{subject} {problem}", _SIZE)


def _timing_faults(calibration: Calibration, result: Record, count: int) -> Iterator[Fault]:
    limits, times = KINDS[result.kind].limits, calibration.times(count)
    if times is None or count < 2:
        return
    fps = calibration.fps or 1 / max(float(np.mean(np.diff(times))), 1e-12)
    subject, gating = f"At {_figure(fps)} frames a second,", result.gating
    if not _within(fps, limits.fps):
        problem = f"The frame rate is {_figure(fps)} a second, but {limits.name} has {_span(limits.fps)}."
        yield Fault(problem, _TIMING)
    if KINDS[result.kind].has_phases and not _within(count / fps, CINE_LOOP_S):
        yield Fault(f"{subject} the {count} phases of a heartbeat take {_figure(count / fps)} s.", _TIMING)
    period = gating.frames_per_beat if gating and gating.source == "images" else None
    if period and not _within(rate := 60 * fps / period, HEART_RATE_PER_MIN):
        yield Fault(f"{subject} the heart in the images beats {_figure(rate)} times a minute.", _TIMING)
    beats_s = np.diff(np.unique(calibration.r_waves_s or ()))
    if len(beats_s) and not _within(rate := 60 / float(np.median(beats_s)), HEART_RATE_PER_MIN):
        yield Fault(f"The R waves come {_figure(rate)} times a minute.", ("r_waves_s",))


def _placing_faults(calibration: Calibration, result: Record, count: int) -> Iterator[Fault]:
    limits, speed = KINDS[result.kind].limits, calibration.pullback_mm_s
    if speed and not _within(speed, limits.pullback_mm_s):
        problem = f"The pullback rate is {speed:g} mm/s, but a motor runs at {_span(limits.pullback_mm_s)}."
        yield Fault(problem, ("pullback_mm_s",))
    if (per_beat := calibration.mm_per_beat) and not _within(per_beat, limits.motor_step_mm):
        problem = f"The motor steps {per_beat:g} mm in a beat, but can step {_span(limits.motor_step_mm)} mm."
        yield Fault(problem, ("mm_per_beat",))
    if (positions := calibration.positions(count)) is None or count < 2:
        return
    by_motor = not (calibration.geometry or calibration.positions_mm or calibration.frame_mm)
    possible, partners = (limits.motor_step_mm, _TIMING) if by_motor else (limits.step_mm, ())
    steps, length = np.abs(np.diff(positions)), float(np.ptp(positions))
    if not _within(step := float(np.median(steps[steps > 0])) if length else 0, possible):
        problem = f"The frames lie {_figure(step)} mm apart, but {limits.name} allows {_span(possible)}."
        yield Fault(problem, _PLACING, partners)
    if not _within(length, limits.length_mm):
        problem = f"The frames cover {length:,.0f} mm, but {limits.name} covers {_span(limits.length_mm)}."
        yield Fault(problem, _PLACING, partners)


def _outgrown_region(images: Sequence, result: Record) -> str | None:
    """Why the header's regions describe a smaller picture, as they do once an export has enlarged it."""
    if not images.regions or not (catheter := result.settings.catheter) or not catheter.radius:
        return None
    centre, size = catheter.centre + 0.5, np.array([result.source.width, result.source.height])
    for region in images.regions:
        start, stop = np.array([region.x0, region.y0]), np.array([region.x1, region.y1]) + 1
        is_smaller = ((1 + OFF_CENTRE) * stop < size).all()
        has_moved_out = is_smaller and (centre > (1 + OFF_CENTRE) * (start + stop) / 2).all()
        if region.holds(catheter.centre[None])[0] and not has_moved_out:
            return None
    return (
        f"The catheter at ({catheter.x:.0f}, {catheter.y:.0f}) is off the middle of the calibrated region, "
        "so the image was resized after it was calibrated."
    )


def _within(value: float, limits: tuple[float, float]) -> bool:
    return limits[0] <= value <= limits[1]


def _span(limits: tuple[float, float]) -> str:
    return f"{limits[0]:g} to {limits[1]:,g}"


def _figure(value: float) -> str:
    """To four digits, and never with an exponent."""
    return f"{float(f'{value:.4g}'):,.12f}".rstrip("0").rstrip(".")


def calibration_at_outlines(images: Sequence, work: Work) -> Calibration:
    """The input's calibration at the seeds, or else the contours. An ultrasound frame may have several."""
    if not images.regions:
        return images.calibration
    points = list(_seed_points(work))
    if not points and isinstance(work, Record):
        tracked = [by_frame for by_frame in work.contours.values() if by_frame]
        middles = [
            rings[frame].mean(axis=0) for rings in tracked for frame in thinned(rings, LOCATING_FRAMES)
        ]
        points = [np.median(middles, axis=0)[None]] if middles else []
    return images.calibration_at(np.concatenate(points)) if points else images.calibration


def _seed_points(work: Work) -> Iterator[np.ndarray]:
    """A result has its tracings as arrays already, which is quicker if thousands are accepted."""
    for name in work.structures:
        traced = work.tracings.get(name, {})
        contours = work.contours.get(name, {}) if isinstance(work, Record) else {}
        yield from (np.asarray(contours.get(frame, tracing)) for frame, tracing in traced.items())
        yield from (np.array([click]) for f, click in work.clicks.get(name, {}).items() if f not in traced)


def recalibrated(result: Record, images: Sequence) -> Record:
    """Only tracking tells which of an ultrasound frame's scales holds the vessel, and the catheter's size."""
    stated = calibration_at_outlines(images, result)
    if not stated.pixel_mm:  # a seeds file may have had one
        stated = replace(stated, pixel_mm=result.calibration.pixel_mm)
    return calibrated_by(result, stated, images)
