"""Finds a stent's struts: small, bright echoes that lie on a smooth ring.

Frames are unrolled about the stent's centre into strips (n_frames, N_STEPS, N_RAYS). Radii count in steps.
"""

from typing import NamedTuple, Self

import numpy as np

N_RAYS, N_STEPS = 192, 84
STEPS_PER_RADIUS = 48  # of the traced stent, so that a step is about 0.03 mm
MOST_PEAKS = 40  # on a frame
BEFORE_STEPS = np.array([-4, -5, -6])  # where the grey before an echo is taken
BESIDE_RAYS = np.array([5, 7, 9, 11])  # and the grey beside it
BACKGROUND_SHARE = 0.9

ON_RING_STEPS = 3.5  # a peak this near to a tracing is on it
NEAR_RING_STEPS = 10
LEAST_STRUTS = 4  # on a frame, to tell where the stent runs
LEAST_CONTRAST = 0.42  # the share of their score by which traced struts must stand above speckle
LEAST_SCORE = 0.32  # and their least score, as a share of the frames' range of grey
MOST_GAIN = 2.0
# A ring through peaks earns their gains. It pays for its slope, as an offset from the expected ring.
SLOPE_COST, OFFSET_COST = 16 / STEPS_PER_RADIUS**2, 1.5 / STEPS_PER_RADIUS**2
LEAST_SPACING = np.radians(9)  # a wide echo, such as the guide wire's, counts once


class Peaks(NamedTuple):
    """The strongest echoes, as arrays (n_frames, MOST_PEAKS) in order of angle. Padding scores -inf."""

    rays: np.ndarray
    radii: np.ndarray
    scores: np.ndarray

    @property
    def angles(self) -> np.ndarray:
        return self.rays * (2 * np.pi / N_RAYS)

    def offsets_from(self, rings: np.ndarray) -> np.ndarray:
        """How far each lies outside its frame's ring, of radii (n_frames, N_RAYS)."""
        return self.radii - np.take_along_axis(rings, self.rays, axis=1)


class StrutLook(NamedTuple):
    """How struts score on the traced frames."""

    speckle: float  # the score of the stronger echoes that are no struts
    strut: float
    offset: float  # how far outside the tracing their middles lie, since many readers trace the leading edge

    @classmethod
    def learn(cls, peaks: Peaks, traced: np.ndarray, grey_range: float) -> Self | None:
        """From the peaks and the tracings' radii of the same frames. None if no struts stand out."""
        offsets = peaks.offsets_from(traced)
        on_ring = np.abs(offsets) < ON_RING_STEPS
        near_ring = ~on_ring & (offsets > -NEAR_RING_STEPS)  # the catheter and the wire are no speckle
        ring, others = (
            np.sort(np.where(where, peaks.scores, -np.inf))[:, ::-1] for where in (on_ring, near_ring)
        )
        strut = float(np.median(ring[:, :LEAST_STRUTS]))
        speckle = max(float(np.median(others[:, 1:4])), strut / 3)
        if strut <= LEAST_SCORE * grey_range or strut - speckle <= LEAST_CONTRAST * strut:
            return None
        return cls(speckle, strut, float(np.median(offsets[on_ring & (peaks.scores >= strut)])))

    def gains(self, scores: np.ndarray) -> np.ndarray:
        """About 1 for a strut against the wall, more for one in dark blood, and below 0 for speckle."""
        zero = self.speckle + (self.strut - self.speckle) / 3
        return np.minimum((scores - zero) / (self.strut - zero), MOST_GAIN)


def smoothed(strips: np.ndarray) -> np.ndarray:
    """Strips blurred to about the size of a strut."""
    wrapped = np.concatenate([strips[..., -1:], strips, strips[..., :1]], axis=2)
    across = wrapped[..., :-2] + wrapped[..., 2:] + 2 * strips
    across[:, 1:-1] = (across[:, :-2] + across[:, 2:]) / 2 + across[:, 1:-1]
    across[:, 1:-1] /= 8
    across[:, [0, -1]] /= 4
    return across


def find_peaks(smooth: np.ndarray, outermost: np.ndarray) -> Peaks:
    """The local maxima of smoothed strips, within radii (n_frames, N_RAYS).

    A peak scores its height above the strip's darkest grey, less most of what lies before or beside it,
    whichever is brightest. So the inner face of the wall, which is bright all along, scores little. What lies
    behind counts half: it marks tissue between two shadows, but is also the adventitia behind a thin wall.
    """
    first = -BEFORE_STEPS.min()
    middle = smooth[:, first:-1]
    is_peak = (middle > smooth[:, first - 1 : -2]) & (middle >= smooth[:, first + 1 :])
    is_peak &= (middle > np.roll(middle, 1, axis=2)) & (middle >= np.roll(middle, -1, axis=2))
    frame, step, ray = np.unravel_index(np.flatnonzero(is_peak), is_peak.shape)
    within = step + first <= outermost[frame, ray]
    frame, step, ray = frame[within], step[within] + first, ray[within]

    inner, height, outer = (smooth[frame, step + shift, ray] for shift in (-1, 0, 1))
    before = smooth[frame, step + BEFORE_STEPS[:, None], ray].mean(axis=0)
    behind = smooth[frame, np.minimum(step - BEFORE_STEPS[:, None], N_STEPS - 1), ray].mean(axis=0)
    left, right = (
        smooth[frame, step, (ray + side * BESIDE_RAYS[:, None]) % N_RAYS].mean(axis=0) for side in (-1, 1)
    )
    around = np.max([before, left, right], axis=0)
    darkest = smooth.min(axis=(1, 2))[frame]
    scores = height - darkest - BACKGROUND_SHARE * ((around + np.maximum(around, behind)) / 2 - darkest)
    radii = step + (outer - inner) / np.maximum(2 * (2 * height - inner - outer), 1e-9)

    order = np.lexsort((-scores, frame))
    rank = np.arange(len(order)) - np.searchsorted(frame, frame[order])
    kept, shape = order[rank < MOST_PEAKS], (len(smooth), MOST_PEAKS)
    peaks = Peaks(np.zeros(shape, int), np.zeros(shape), np.full(shape, -np.inf))
    for table, values in zip(peaks, (ray, radii, scores), strict=True):
        table[frame[kept], rank[rank < MOST_PEAKS]] = values[kept]
    by_angle = peaks.rays.argsort(axis=1)
    return Peaks(*(np.take_along_axis(table, by_angle, axis=1) for table in peaks))


def on_best_ring(angles: np.ndarray, offsets: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Which peaks (n_frames, MOST_PEAKS) the best ring runs through, by dynamic programming.

    The path goes round twice, and its middle is kept, where it no longer matters how it began or ends.
    """
    count, frames = angles.shape[1], np.arange(len(angles))
    gains = np.tile(np.where(gains > 0, gains - OFFSET_COST * offsets**2, -np.inf), 2)
    angles, offsets = np.hstack([angles, angles + 2 * np.pi]), np.tile(offsets, 2)
    totals, previous = gains.copy(), np.full(gains.shape, -1)
    for peak in range(1, 2 * count):
        earlier = slice(max(peak - count, 0), peak)
        apart = angles[:, peak, None] - angles[:, earlier]
        costs = SLOPE_COST * (offsets[:, peak, None] - offsets[:, earlier]) ** 2 / np.maximum(apart, 1e-9)
        options = np.where(apart >= LEAST_SPACING, totals[:, earlier] - costs, -np.inf)
        best = options.argmax(axis=1)
        linked = options[frames, best] > 0
        totals[linked, peak] += options[frames, best][linked]
        previous[linked, peak] = best[linked] + earlier.start
    chosen, peak = np.zeros(gains.shape, bool), totals.argmax(axis=1)
    while len(frames):
        chosen[frames, peak] = True
        peak = previous[frames, peak]
        frames, peak = frames[peak >= 0], peak[peak >= 0]
    chosen &= (gains > -np.inf) & (angles >= np.pi) & (angles < 3 * np.pi)
    return chosen[:, :count] | chosen[:, count:]
