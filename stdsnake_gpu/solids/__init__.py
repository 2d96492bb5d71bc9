"""Makes a solid of the contours that fronts have found in a stack: its ends, its gaps, forks and cavities."""

from typing import NamedTuple

import numpy as np

from ..engine import contours as rings
from ..engine.job import BorderTrack, Job
from ..geometry import polygons
from ..geometry.shape import Shape
from ..quality.ends import RECENT, gaps_between
from ..quality.similarity import ProfileSimilarity
from .closing import LEAST_SCALE, SliceAreas, scales_beyond
from .regions import follow_regions
from .tissue import trim

INFERRED = 0.95  # an end does not show if the last contour has been drawn in to less than this,
FOLLOWED = 0.8  # or if it stops within the stack, after a few slices with less confidence than this
TRUSTED, SAME_BORDER = 0.85, 0.85  # a contour with this confidence, or this correlation, is not trimmed


class Solid(NamedTuple):
    present: np.ndarray  # whether each slice has the structure
    shapes: dict[int, Shape]  # on the slices where the track's contour does not stand
    unseen_ends: list[int]  # the last slice on each side where the end is inferred, and does not show


def build_solid(
    job: Job, track: BorderTrack, similarity: ProfileSimilarity, traced: list[int], present: np.ndarray,
    stated: tuple[bool, bool],
) -> Solid:  # fmt: skip
    """Contours that taper are changed in place.

    `present` marks the slices between the ends that the user has `stated`, or else where the border is lost.
    """
    source, frames = job.source, np.arange(job.source.count)
    inside = present.copy()
    inside[gaps_between(similarity, track.confidence, traced)] = False
    regions = follow_regions(source, similarity, traced)
    perimeters = np.abs(rings.chords(rings.as_complex(similarity.contours))).sum(axis=1) / 2
    roundness, shown = 4 * np.pi * similarity.areas / perimeters**2, ~similarity.blank
    # A blank slice says nothing, so its neighbours speak for it. A tracing leaves no doubt.
    confidence = track.confidence.copy()
    confidence[traced], shown[traced] = 1, True
    confidence, correlation = (
        np.interp(frames, frames[shown], values[shown]) for values in (confidence, similarity.correlation)
    )
    areas, edges = similarity.areas.copy(), similarity.edges / similarity.noise
    suspect = inside & shown & (confidence < TRUSTED) & (correlation < SAME_BORDER)
    suspect[traced[0] : traced[-1]] = suspect[list(regions)] = False
    if suspect.any():
        trimmed = trim(source, similarity, track.contours, traced, frames[suspect])
        areas[trimmed] = polygons.areas(track.contours[trimmed])
    sections = SliceAreas(
        areas, confidence, correlation, roundness, edges, traced, similarity.known, job.positions_px
    )
    scales, unseen_ends = np.ones(source.count), []
    sides = frames[: traced[0]][::-1], frames[traced[-1] + 1 :]
    for side, is_stated, start in zip(sides, stated, (traced[0], traced[-1]), strict=True):
        if is_stated:  # the user's word stands
            for frame in side.tolist():
                if not (inside[frame] and regions.get(frame)):
                    regions.pop(frame, None)
        inside[[frame for frame in side.tolist() if frame in regions and not regions[frame]]] = False
        if len(beyond := side[inside[side]]) and not any(frame in regions for frame in beyond.tolist()):
            scales[beyond] = scales_beyond(sections, present, beyond, stated=is_stated)
            inferred = scales[beyond[-1]] < INFERRED or similarity.faded[beyond[-1]]
            lost = len(beyond) < len(side) and confidence[beyond[-RECENT:]].max() < FOLLOWED
            if (inferred or lost) and not is_stated:
                inside[beyond] = scales[beyond] > 0
                unseen_ends.append(int([start, *beyond][np.count_nonzero(inside[beyond])]))
    if len(tapering := np.flatnonzero(inside & (scales < 0.999))):
        found = rings.as_complex(track.contours[tapering])
        middles = found.mean(axis=1, keepdims=True)
        smaller = middles + np.maximum(scales[tapering, None], LEAST_SCALE) * (found - middles)
        track.contours[tapering] = rings.moved_to(source, found, smaller)
    inside[list(regions)] = [shape is not None for shape in regions.values()]
    return Solid(inside, {frame: shape for frame, shape in regions.items() if shape}, unseen_ends)
