"""Finds the heartbeat in a pullback, and one end-diastolic frame in each beat.

Frames one beat apart look more alike than frames half a beat apart, which gives the period. The
end-diastolic frames are then the chain, about a period apart, whose frames move least, have the
widest lumen and look most like each other.
"""

import numpy as np

from ..engine.nesting import plain_name
from ..geometry import polygons
from ..results.result import Gating, Result
from .thumbnails import Thumbnails

RATES_PER_MIN = 35, 220
PERIODS = 5, 100  # in frames, without a frame rate
LONGEST_PERIOD = 400
SLACK = 0.35  # a beat may be this much shorter or longer than the usual one
DEPTH, CERTAINTY = 0.02, 4.5  # the least dip in unlikeness: as a share of it, and in standard errors
IRREGULARITY = 40.0  # the cost of a beat, per squared logarithm of its length over the usual one
BLOCK = 128


def find_gating(result: Result, thumbnails: Thumbnails) -> Gating:
    """From the file's R waves if it has them, and otherwise from the frames of `thumbnails.span`."""
    calibration, span = result.calibration, thumbnails.span
    times = calibration.times(result.source.frames)
    if calibration.r_waves_s and times is not None and (found := _from_r_waves(calibration.r_waves_s, times)):
        return found
    shortest, longest = PERIODS
    if times is not None and times[-1] > times[0]:
        slowest, fastest = (60 / rate * (len(times) - 1) / (times[-1] - times[0]) for rate in RATES_PER_MIN)
        shortest, longest = max(int(fastest), 3), min(int(slowest) + 1, LONGEST_PERIOD)
    longest = min(longest, len(span) * 2 // 5)
    if longest < shortest:
        return Gating(source="images")
    unlikeness = _unlikeness(thumbnails.thumbnails(), int(longest * (1 + SLACK)) + 2)
    if (period := _period(unlikeness, shortest, longest)) is None:
        return Gating(source="images")
    motion = np.nan_to_num(unlikeness[:, 1], nan=unlikeness[-2, 1])
    motion[1:] = (motion[1:] + motion[:-1]) / 2
    lumen = _pulse(_lumen_areas(result, span), period)
    repeats = max(np.mean(lumen[period:] * lumen[:-period]), 0)  # a noisy lumen would lead between phases
    rest = repeats**2 * lumen - _pulse(motion, period)
    frames = span.start + _chain(rest, unlikeness, period)
    return Gating(
        source="images", end_diastolic=frames.tolist(), frames_per_beat=_mean_step(frames) or period
    )


def _from_r_waves(r_waves_s: tuple[float, ...], times: np.ndarray) -> Gating | None:
    waves = np.unique([wave for wave in r_waves_s if times[0] <= wave <= times[-1]])
    places = np.interp(waves, times, np.arange(len(times)))
    frames = np.unique(np.rint(places)).astype(int).tolist()
    return (
        Gating(source="r_waves", end_diastolic=frames, frames_per_beat=_mean_step(places)) if frames else None
    )


def _mean_step(frames: np.ndarray) -> float | None:
    return float(np.diff(frames).mean()) if len(frames) > 1 else None


def _unlikeness(thumbnails: np.ndarray, lags: int) -> np.ndarray:
    """One less the correlation of each frame with the frames 0 to `lags` later; NaN past the last."""
    found = np.empty((len(thumbnails), lags + 1), np.float32)
    for first in range(0, len(found), BLOCK):
        pixels = np.nan_to_num(thumbnails[first : first + BLOCK + lags].astype(np.float32))
        pixels = pixels.reshape(len(pixels), -1)
        pixels -= pixels.mean(axis=1, keepdims=True)
        pixels /= np.maximum(np.linalg.norm(pixels, axis=1, keepdims=True), 1e-20)
        alike = np.pad(pixels[:BLOCK] @ pixels.T, ((0, 0), (0, lags)), constant_values=np.nan)
        rows = np.arange(len(alike))[:, None]
        found[first : first + BLOCK] = 1 - alike[rows, rows + np.arange(lags + 1)]
    return found


def _period(unlikeness: np.ndarray, shortest: int, longest: int) -> int | None:
    """The first lag at which unlikeness dips clearly, all along the pullback."""
    curve, dips = np.nanmean(unlikeness, axis=0), {}
    for lag in range(shortest, longest + 1):
        if curve[lag] > curve[lag - 1] or curve[lag] >= curve[lag + 1 : lag + max(2, lag // 3) + 1].min():
            continue
        apart = unlikeness[:-lag, lag // 2 : 3 * lag // 4 + 1].mean(axis=1)
        drops = apart - unlikeness[:-lag, lag]
        beats = drops[: len(drops) // lag * lag].reshape(-1, lag).mean(axis=1)
        error = max(beats.std() / np.sqrt(len(beats)), drops.std() / np.sqrt(len(drops)))
        if drops.mean() > max(DEPTH * apart.mean(), CERTAINTY * error, 1e-5):
            dips[lag] = drops.mean()
    return next((lag for lag, depth in dips.items() if depth > max(dips.values()) / 2), None)


def _lumen_areas(result: Result, span: range) -> np.ndarray:
    name = min(result.contours, key=lambda name: plain_name(name) != "lumen")
    if not (frames := [frame for frame in sorted(result.contours[name]) if frame in span]):
        return np.zeros(len(span))
    return np.interp(span, frames, [polygons.area(result.contours[name][frame]) for frame in frames])


def _pulse(signal: np.ndarray, period: int) -> np.ndarray:
    """The signal less its trend, in units of its spread over the nearby beats."""

    def smoothed(values: np.ndarray, width: int) -> np.ndarray:
        padded = np.pad(values, (width // 2, (width - 1) // 2), "reflect")
        return np.convolve(padded, np.full(width, 1 / width), "valid")

    swing = signal - smoothed(signal, period)
    return swing / np.sqrt(smoothed(swing**2, 3 * period) + 1e-12)


def _chain(rest: np.ndarray, unlikeness: np.ndarray, period: int) -> np.ndarray:
    """The best run of frames, one for each beat, by dynamic programming."""
    lags = np.arange(int(np.ceil(period * (1 - SLACK))), int(period * (1 + SLACK)) + 1)
    costs = unlikeness[:, lags] - np.median(unlikeness[:-period, period])
    costs = costs / (np.nanstd(costs) + 1e-9) + IRREGULARITY * np.log(lags / period) ** 2
    costs += np.quantile(rest, 0.9)  # so that a chain gains nothing by having more frames
    total, before = np.full(len(rest), -np.inf), np.full(len(rest), -1)
    for first in range(0, len(rest), lags[0]):  # these frames all follow earlier ones
        frames = np.arange(first, min(first + lags[0], len(rest)))
        earlier = frames[:, None] - lags
        offers = np.where(earlier >= 0, total[earlier] - costs[earlier, np.arange(len(lags))], -np.inf)
        best, opens = offers.max(axis=1), frames < period
        follows = ~opens | (best > 0)
        total[frames] = rest[frames] + np.where(follows, best, 0)
        before[frames] = np.where(follows, frames - lags[offers.argmax(axis=1)], -1)
    chain = [len(rest) - period + int(total[-period:].argmax())]
    while before[chain[-1]] >= 0:
        chain.append(before[chain[-1]])
    return np.array(chain[::-1])
