"""track(): checks the input, picks a method and returns a Tracking."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from . import backends
from .backends import Backend
from .engine.job import Catheter
from .errors import InputError
from .methods import DEFAULT_METHODS, METHODS
from .quality import review
from .runner import Ends, Runner
from .seeds import Contours, Seeds, check_seeds
from .sequence import Kind, Sequence, check_shape


@dataclass(frozen=True, kw_only=True, eq=False)
class Tracking:
    """Every structure on every frame, in host memory."""

    contours: Contours  # structure -> frame -> (m, 2) of x, y in pixels
    confidence: dict[str, dict[int, float]]  # from 0 to 1; a tracing has 1 unless it is flagged
    flags: dict[str, dict[int, str]]  # why a frame needs a look, for the few that do
    tracings: Contours  # the seeds, as they were checked
    shape: tuple[int, int, int] | None = None  # of the frames
    span: range  # the frames that were tracked
    ends: Ends = field(default_factory=dict)  # as stated
    expected_error_px: dict[str, dict[int, float]] = field(default_factory=dict)
    kind: Kind
    method: str
    catheter: Catheter | None  # as stated or found; only the polar method uses one
    random_seed: int = 0
    backend: str

    @property
    def suggested_frame(self) -> int | None:
        """The frame to trace next; None if all are traced."""
        return review.suggested_frame(self.confidence, self.tracings)

    def __repr__(self) -> str:
        counts = ", ".join(f"{name!r} on {len(frames)} frames" for name, frames in self.contours.items())
        return f"<Tracking by {self.method} of {counts}>"


def track(
    frames: Any,
    seeds: Seeds,
    *,
    kind: Kind = "ivus",
    method: str | None = None,
    catheter: tuple[float, ...] | None = None,
    span: range | None = None,
    ends: Ends | None = None,
    random_seed: int = 0,
    progress: Callable[[float], None] | None = None,
    backend: Backend | None = None,
) -> Tracking:
    """Follow each traced structure through every frame of a sequence.

    Parameters
    ----------
    frames : Sequence, or array of shape (n_frames, height, width)
        Grey values, integer or float, indexed ``[frame, y, x]``: a NumPy, memory-mapped or CuPy
        array, or what `read` returned. Never modified.
        A Sequence's unequal pixel spacing is honoured.
    seeds : {structure name: {frame index: array of shape (n, 2)}}
        Closed outlines as (x, y) in pixels; x is the column, (0, 0) the first pixel's centre.
        They may run either way and repeat their first point. "lumen" is kept inside "eem".
    kind : {"ivus", "volume", "cine"}
        What the first axis runs along: the catheter's path, a CT or MR stack, or time.
    method : {"polar", "ribbon", "pardo2003", "rueckert1995", "kass1988"}, optional
        The default is "polar" for a pullback and "ribbon" otherwise.
    catheter : (x, y) or (x, y, radius), optional
        The catheter in pixels, for the polar method. What is not stated is found in the frames.
    span : range, optional
        Track only these consecutive frames, from the tracings among them. Frames keep their numbers.
    ends : {structure name: (first frame, last frame)}, optional
        Where a structure stops; either may be None. In a volume, an end that is not stated is found.
    random_seed : int
        Makes a method that draws random numbers repeatable.
    progress : callable, optional
        Called with the share done, from 0 to 1, from any thread. If it raises, tracking stops.
    backend : Backend, optional
        By default, the one chosen at import.

    Returns
    -------
    Tracking
        ``.contours[name][frame]`` is an (m, 2) NumPy array of (x, y), on either back end.
        A frame beyond a structure's ends has no entry. A traced frame comes back as it was traced,
        less any repeated point.

    Raises
    ------
    InputError
        A ValueError whose message names the input that cannot be used, and why.
    """
    if kind not in DEFAULT_METHODS:
        raise InputError(f"The kind must be one of {', '.join(DEFAULT_METHODS)}, got {kind!r}.")
    method = DEFAULT_METHODS[kind] if method is None else method
    if method not in METHODS:
        raise InputError(f"The method must be one of {', '.join(METHODS)}, got {method!r}.")
    runner = runner_on(frames, kind, method, _check_catheter(catheter, method), random_seed, backend)
    tracings = check_seeds(seeds, runner.shape, clicks=METHODS[method].takes_clicks)
    span, ends = _check_span(span, tracings, runner.shape[0]), _check_ends(ends or {}, tracings)
    found = runner.follow(runner.learn(tracings, span), tracings, span, ends, progress)
    return Tracking(
        **found._asdict(), tracings=tracings, shape=runner.shape, span=span, ends=ends, kind=kind,
        method=method, random_seed=random_seed, backend=runner.backend.name,
    )  # fmt: skip


def runner_on(
    frames: Any, kind: Kind, method: str, catheter: Catheter | None, random_seed: int, backend: Backend | None
) -> Runner:
    """For frames as `track` takes them."""
    pixel_mm = frames.calibration.pixel_mm if isinstance(frames, Sequence) else None
    return Runner(
        backend or backends.backend, _check_frames(frames), pixel_mm, kind, method, catheter, random_seed
    )


def _check_frames(frames: Any) -> Any:
    frames = frames.frames if isinstance(frames, Sequence) else frames
    if isinstance(frames, list | tuple):
        for number, frame in enumerate(frames):
            if np.shape(frame) != np.shape(frames[0]):
                raise InputError(
                    f"Frames differ in size: frame 0 has the shape {np.shape(frames[0])}, "
                    f"and frame {number} has {np.shape(frame)}."
                )
        frames = np.asarray(frames)
    if not isinstance(getattr(frames, "dtype", None), np.dtype):
        raise InputError(f"Frames must be an array or what read() returns, got a {type(frames).__name__}.")
    if frames.dtype.kind not in "buif":
        raise InputError(f"Frames must hold integer or float grey values, got {frames.dtype}.")
    check_shape(tuple(frames.shape))
    return frames


def _check_span(span: range | None, tracings: Contours, count: int) -> range:
    if span is None:
        return range(count)
    if span.step != 1 or not 0 <= span.start < span.stop <= count:
        raise InputError(
            f"The frames to track must be consecutive and within 0:{count}, but start at {span.start} "
            f"and stop before {span.stop}."
        )
    for name, own in tracings.items():
        if not any(frame in span for frame in own):
            raise InputError(f"Seed {name!r} has no tracing on frames {span.start} to {span.stop - 1}.")
    return span


def _check_catheter(stated: tuple[float, ...] | None, method: str) -> Catheter | None:
    if stated is None:
        return None
    if not METHODS[method].uses_catheter:
        raise InputError(f"Only the polar method uses a catheter, but the method is {method}.")
    if len(stated) not in (2, 3) or not all(0 <= value < math.inf for value in stated):
        raise InputError(
            f"The catheter must be x, y and optionally a radius, in pixels; got {tuple(stated)}."
        )
    return Catheter(*map(float, stated))


def _check_ends(ends: Ends, tracings: Contours) -> Ends:
    for name, own in ends.items():
        if name not in tracings:
            raise InputError(
                f"Ends are stated for {name!r}, but the seeds hold {', '.join(map(repr, tracings))}."
            )
        stated = [end for end in own if end is not None] if isinstance(own, tuple | list) else []
        whole = all(isinstance(end, Integral) and end >= 0 for end in stated)
        if not isinstance(own, tuple | list) or len(own) != 2 or not whole or stated != sorted(stated):
            raise InputError(f"The ends of {name!r} must be a first and a last frame, or None, got {own}.")
    return dict(ends)
