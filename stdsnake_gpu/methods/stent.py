"""Fits a tracked stent to its struts.

A tracker follows borders, and a stent has none: between two tracings it would stay on the wall, even where
the struts leave it. So the struts are found, and a smooth ring is laid through them.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..engine.frame_source import FrameSource
from ..engine.job import Job, Outcome, thinned, without_clicks
from ..engine.rays import RAW_TONE, angles_of, fans, outline_at, samples_for
from ..geometry import polygons
from ..geometry.batch import radii_about
from ..quality import flags
from . import struts
from .struts import LEAST_STRUTS, N_RAYS, N_STEPS, STEPS_PER_RADIUS, Peaks, StrutLook

# How far the stent may differ from its tracked ring, in size, place, ovality and higher harmonics, and how
# far a strut may lie from the stent: standard deviations, as shares of the radius.
HARMONIC_SPREADS, STRUT_SPREAD = np.array([0.1, 0.1, 0.05, 0.015, 0.01, 0.005]), 0.015
# In catheter radii: no strut lies within the first, and no guide wire beyond the second.
RING_DOWN, WIRE_REACH = 1.15, 1.9
WIRE_GAIN = 1.0  # the most for an echo that may be the wire, so that no ring goes out of its way for it
NEIGHBOUR_WEIGHT = 0.15  # of the struts on the frames before and after
TOUCHING_STEPS = (1.2, 2.4)  # a gap to the wall is too small to see below one, and whole from the other
OFF_WALL_STEPS = 6  # about 0.2 mm; a greater gap is flagged
OPEN_RAYS = 17  # the least arc over which a lumen can be seen to lack its wall
OPEN_SHARE, WALL_SHARE = 0.3, 0.45  # of the way from blood's grey to the wall's
STRUT_STEPS = 4  # blood must show this near behind the lumen, once a strut on it has been passed
OVERLAY_FRAMES = 12  # on all of which a mark must be the same, to count as drawn by the scanner
MARGIN = 3  # frames on each side of a chunk that bear on it, so that chunks change nothing
MOST_TRACINGS, FRAMES_AT_ONCE = 32, 64


class _View(NamedTuple):
    """Frames as seen from the centre of the tracked stent. Radii are (n_frames, N_RAYS), in steps."""

    centres: np.ndarray
    stent: np.ndarray
    lumen: np.ndarray | None
    outermost: np.ndarray  # that a strut can lie at
    smooth: np.ndarray  # the strips
    peaks: Peaks
    near_catheter: np.ndarray  # of each peak: whether it might be the guide wire


def fit_stent(job: Job, outcome: Outcome, first: int | None, last: int | None) -> None:
    """Move the stent's contours onto its struts, in place, and flag where they are off the wall.

    `first` and `last` are the stent's stated ends. Nothing moves if the tracings show no struts, nor on
    a frame that shows too few. A lumen that has clung to struts in the blood is moved out to the wall.
    A lumen or EEM that was not tracked in this run can be given as tracings on every frame.
    """
    if not (tracings := without_clicks(job.tracings.get("stent", {}))):
        return
    step_px = (
        np.median([np.sqrt(polygons.area(ring) / np.pi) for ring in tracings.values()]) / STEPS_PER_RADIUS
    )
    viewer = _Viewer(job, outcome, float(step_px))
    traced = viewer.view(np.array(thinned(tracings, MOST_TRACINGS)))
    look = StrutLook.learn(traced.peaks, traced.stent, float(np.ptp(traced.smooth)))
    # A reader who traces the stent a little way from the lumen can see such gaps, so they are kept.
    snap = traced.lumen is not None and np.median(np.abs(traced.lumen - traced.stent)) < TOUCHING_STEPS[0]
    if first is None and last is None and len(tracings) > 1:
        first, last = min(tracings), max(tracings)
    frames = np.arange(job.source.count)[max(first or 0, 0) : None if last is None else max(last + 1, 0)]
    raised = {} if look else dict.fromkeys(frames.tolist(), flags.NO_STRUTS)
    fitted: list[tuple[str, int, np.ndarray]] = []

    def fit(look: StrutLook, chunk: slice) -> None:
        numbers = frames[max(chunk.start - MARGIN, 0) : chunk.stop + MARGIN]
        view = viewer.view(numbers)
        stent, found = _through_struts(view, look)
        lumen = view.lumen
        if lumen is not None and "lumen" in outcome.tracks:
            lumen = _behind_struts(view.smooth, lumen, view.outermost)
        if lumen is not None and snap:
            stent = lumen + (stent - lumen) * np.interp(np.abs(stent - lumen), TOUCHING_STEPS, [0, 1])
        for row in np.flatnonzero(np.isin(numbers, frames[chunk])).tolist():
            frame, centre = int(numbers[row]), view.centres[row]
            if not found[row]:
                raised[frame] = flags.NO_STRUTS
                continue
            fitted.append(("stent", frame, viewer.contour("stent", centre, stent[row])))
            if lumen is not None and view.lumen is not None:
                if (lumen[row] > view.lumen[row]).any():
                    fitted.append(("lumen", frame, viewer.contour("lumen", centre, lumen[row])))
                if (lumen[row] - stent[row]).max() > OFF_WALL_STEPS:
                    raised[frame] = flags.MALAPPOSED

    size = max(min(FRAMES_AT_ONCE, job.source.most_at_once - 2 * MARGIN), 1)
    if look:
        chunks = [slice(start, start + size) for start in range(0, len(frames), size)]
        job.source.backend.each(partial(fit, look), chunks)
    for name, frame, contour in fitted:
        outcome.tracks[name].contours[frame] = contour
    earlier = outcome.tracks["stent"].flags or {}
    raised |= {frame: why for frame, why in earlier.items() if why in flags.NOT_VESSEL}
    outcome.tracks["stent"] = outcome.tracks["stent"]._replace(flags={**earlier, **raised})


class _Viewer:
    """Unrolls frames about the tracked stent, and turns radii back into contours."""

    def __init__(self, job: Job, outcome: Outcome, step_px: float) -> None:
        self.job, self.tracks, self.catheter, self.step_px = job, outcome.tracks, outcome.catheter, step_px
        self.overlay = _overlay(job.source, step_px)

    def view(self, numbers: np.ndarray) -> _View:
        source, backend = self.job.source, self.job.source.backend
        centres = np.array([polygons.centroid(ring) for ring in self._contours("stent", numbers)])
        stent, lumen, eem = (self._radii(name, numbers, centres) for name in ("stent", "lumen", "eem"))
        assert stent is not None
        stent = np.nan_to_num(stent, nan=STEPS_PER_RADIUS)
        lumen = None if lumen is None else np.where(np.isnan(lumen), stent, lumen)
        outermost = np.fmax(stent + 2, stent * 1.5 if eem is None else eem - 1)

        rays, tone = backend.asarray(fans(centres, N_RAYS, self.step_px)), backend.asarray(RAW_TONE)
        samples = samples_for(self.step_px, 2 * np.pi * STEPS_PER_RADIUS * self.step_px / N_RAYS)
        strips = backend.unroll(*source.fetch(numbers), rays, tone, range(N_STEPS), samples)
        smooth = backend.to_numpy(strips)[:, 0]
        if self.job.kind == "ivus":  # OCT's struts are no larger than a cell, and its speckle is finer still
            smooth = struts.smoothed(smooth)
        peaks = struts.find_peaks(smooth, outermost)
        near_catheter = np.zeros(peaks.rays.shape, bool)
        places = (centres @ [1, 1j])[:, None] + self.step_px * peaks.radii * np.exp(1j * peaks.angles)
        pixels = np.ravel_multi_index(
            np.rint([places.imag, places.real]).astype(int), source.frame_shape, "clip"
        )
        peaks.scores[self.overlay.take(pixels)] = -np.inf
        if self.catheter:
            distances = np.abs(places - complex(*self.catheter[:2]))
            peaks.scores[distances < RING_DOWN * self.catheter.radius] = -np.inf
            near_catheter = distances < WIRE_REACH * self.catheter.radius
        return _View(centres, stent, lumen, outermost, smooth, peaks, near_catheter)

    def contour(self, name: str, centre: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """With as many points as the structure's other contours."""
        angles = angles_of(self.tracks[name].contours.shape[1])
        lengths = self.step_px * np.interp(angles, angles_of(N_RAYS), radii, period=2 * np.pi)
        return outline_at(centre, lengths)

    def _contours(self, name: str, numbers: np.ndarray) -> list[np.ndarray]:
        traced = without_clicks(self.job.tracings.get(name, {}))
        return [traced[f] if f in traced else self.tracks[name].contours[f] for f in numbers.tolist()]

    def _radii(self, name: str, numbers: np.ndarray, centres: np.ndarray) -> np.ndarray | None:
        if name not in self.tracks and not self.job.tracings.get(name, {}).keys() >= set(numbers.tolist()):
            return None
        return radii_about(self._contours(name, numbers), centres, angles_of(N_RAYS)) / self.step_px


def _overlay(source: FrameSource, step_px: float) -> np.ndarray:
    """Whether each pixel is on or beside a bright mark that never changes, such as a dot of the scale."""
    from scipy import ndimage

    if source.count < OVERLAY_FRAMES:
        return np.zeros(source.frame_shape, bool)
    frames, places = source.fetch(np.linspace(0, source.count - 1, OVERLAY_FRAMES).astype(int))
    sample = source.backend.to_numpy(frames[places])
    least, most = sample.min(axis=0).astype(np.float32), sample.max(axis=0)
    span = most.max() - least.min()
    is_mark = (most - least < 0.15 * span) & (least > least.min() + 0.4 * span)
    return ndimage.maximum_filter(is_mark, 2 * round(step_px) + 1)


def _through_struts(view: _View, look: StrutLook) -> tuple[np.ndarray, np.ndarray]:
    """The stent's radii, and whether each frame shows enough struts for them."""
    from scipy import ndimage

    peaks = view.peaks._replace(radii=view.peaks.radii - look.offset)
    orders = np.arange(1, len(HARMONIC_SPREADS))
    phases = np.outer(angles_of(N_RAYS), orders)
    harmonics = np.hstack([np.ones((N_RAYS, 1)), np.cos(phases), np.sin(phases)])
    prior = np.diag((STRUT_SPREAD / HARMONIC_SPREADS[[0, *orders, *orders]]) ** 2)
    tracked = view.stent @ np.linalg.pinv(harmonics).T @ harmonics.T
    at_peaks, gains, ring = harmonics[peaks.rays], look.gains(peaks.scores), tracked
    gains[view.near_catheter] = np.minimum(gains[view.near_catheter], WIRE_GAIN)
    for _ in range(2):  # the second search expects the ring that the first found on most frames nearby
        shift = ndimage.median_filter(ring - tracked, (3, 1), mode="mirror")
        chosen = struts.on_best_ring(peaks.angles, peaks.offsets_from(tracked + shift), gains)
        weighted = (at_peaks * np.where(chosen, gains.clip(0, 1) ** 2, 0)[..., None]).transpose(0, 2, 1)
        normal, target = (
            ndimage.convolve1d(weighted @ part, [NEIGHBOUR_WEIGHT, 1, NEIGHBOUR_WEIGHT], 0, mode="constant")
            for part in (at_peaks, peaks.offsets_from(tracked)[..., None])
        )
        ring = tracked + np.linalg.solve(normal + prior, target)[..., 0] @ harmonics.T
    return np.maximum(ring, 1), (chosen & (gains > 0.3)).sum(axis=1) >= LEAST_STRUTS


def _behind_struts(smooth: np.ndarray, lumen: np.ndarray, outermost: np.ndarray) -> np.ndarray:
    """The lumen's radii, moved out to the wall wherever there is only blood between the struts on it."""
    from scipy import ndimage

    def along(rings: np.ndarray, steps: np.ndarray) -> np.ndarray:
        depths = (np.rint(rings).astype(int)[:, None] + steps[:, None]).clip(0, N_STEPS - 1)
        return np.take_along_axis(smooth, depths, axis=1)

    on_border = along(lumen, np.array([0, 2])).max(axis=1)
    blood = np.median(along(0.75 * lumen, np.zeros(1, int))[:, 0], axis=1, keepdims=True)
    contrast = np.percentile(on_border, 60, axis=1, keepdims=True) - blood
    between_struts = ndimage.percentile_filter(on_border, 20, (1, OPEN_RAYS), mode="wrap")
    is_open = between_struts < blood + OPEN_SHARE * contrast
    moved = lumen.copy()
    for row in np.flatnonzero(is_open.sum(axis=1) >= OPEN_RAYS).tolist():
        steps = np.arange(N_STEPS)[:, None]
        is_bright = smooth[row] > blood[row] + WALL_SHARE * contrast[row]
        is_blood = ~is_bright & (steps > lumen[row]) & (steps <= lumen[row] + STRUT_STEPS)
        is_wall = is_bright & np.logical_or.accumulate(is_blood) & (steps < outermost[row] - 2)
        found = is_open[row] & is_wall.any(axis=0)
        gaps = np.where(found, is_wall.argmax(axis=0) - 0.5 - lumen[row], 0)
        gaps = ndimage.median_filter(gaps, OPEN_RAYS, mode="wrap")
        moved[row] += ndimage.uniform_filter1d(gaps, OPEN_RAYS // 2, mode="wrap").clip(0).round(3)
    return moved
