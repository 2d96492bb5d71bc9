"""A phantom for each method, tracked on two back ends."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .. import phantoms
from ..api.tracking import track
from ..backends import Backend
from ..core.sequence import KindName
from ..geometry import polygons
from ..methods import METHODS, TRACKERS
from ..phantoms.vessels import vessel
from ..results import Record
from .networks import use_a_network

NETWORK_FRAMES = 3
MOST_ERROR_PX = 2.0  # from the truth, on average
MOST_APART_PX = 0.5  # between the back ends, on average


@dataclass(frozen=True)
class Trial:
    method: str
    kind: KindName
    phantom: phantoms.Phantom

    def run(self, backend: Backend) -> Record:
        seeds = self.phantom.seeds([len(self.phantom.frames) // 2])
        return track(self.phantom, seeds, kind=self.kind, method=self.method, backend=backend)

    def record(self, recorder: Backend) -> None:
        """Call every primitive that the method can need."""
        if METHODS[self.method].takes_model:
            use_a_network(recorder, self.phantom.frames[:NETWORK_FRAMES])
        self.run(recorder)


@dataclass
class TrackingCheck:
    frames: int
    error_px: float  # of the card's contours, or without a card the CPU's
    cpu_s: float
    card_s: float = 0.0
    apart_px: float = 0.0
    fault: str | None = None


def trials(pullback_frames: int = 512, frames: int = 24, size_px: int = 256) -> Iterator[Trial]:
    """Between them they have every type of pixel that the kernels sample."""
    for method in TRACKERS:
        if METHODS[method].uses_catheter:
            yield Trial(method, "ivus", _drawn(phantoms.pullback(pullback_frames, size_px), np.uint8))
        elif method == "ribbon":
            yield Trial(
                method, "volume", _with_streaks(_drawn(phantoms.stack(60, size_px), np.int16, frames))
            )
        else:
            pixel = np.uint16 if method == "rueckert1995" else np.float32
            yield Trial(method, "cine", _drawn(vessel(24, noise=8), pixel, frames))


def check_tracking(trial: Trial, cpu: Backend, card: Backend | None) -> TrackingCheck:
    """The kernels must have run before, or their compilation is timed too."""
    expected, seconds = _timed(trial, cpu)
    check = TrackingCheck(len(trial.phantom.frames), trial.phantom.error_px(expected.contours), seconds)
    if card:
        try:
            trial.run(card)
            found, check.card_s = _timed(trial, card)
            check.error_px, check.apart_px = (
                trial.phantom.error_px(found.contours),
                distance_between(expected, found),
            )
        except Exception as error:  # CuPy, NVRTC and the driver share no base class for their errors
            return replace(check, fault=f"{type(error).__name__}: {error}")
    if not check.apart_px <= MOST_APART_PX:
        check.fault = (
            f"its contours are {check.apart_px:.2f} px from the CPU's, and {MOST_APART_PX} is allowed"
        )
    elif not check.error_px <= MOST_ERROR_PX:
        check.fault = (
            f"its contours are {check.error_px:.2f} px from the truth, and {MOST_ERROR_PX} is allowed"
        )
    return check


def _drawn(phantom: phantoms.Phantom, pixel: type[np.generic], count: int | None = None) -> phantoms.Phantom:
    """With its first frames in memory, so that drawing them is not timed."""
    frames = np.asarray(phantom.frames[:count])
    return replace(phantom, frames=(frames - min(0, frames.min())).astype(pixel))


def _with_streaks(phantom: phantoms.Phantom) -> phantoms.Phantom:
    """As metal leaves in a CT slice. What was never learnt drives scores to their limits."""
    phantom.frames[0, ::16] += 1500
    return phantom


def _timed(trial: Trial, backend: Backend) -> tuple[Record, float]:
    began = time.perf_counter()
    return trial.run(backend), time.perf_counter() - began


def distance_between(one: Record, other: Record) -> float:
    """The mean distance between their contours, in pixels."""
    distances = [
        polygons.mean_distance(rings[frame], other.contours[name][frame])
        for name, rings in one.contours.items()
        for frame in rings.keys() & other.contours[name].keys()
    ]
    return float(np.mean(distances))
