"""Lets a structure taper and close beyond its outermost tracing, where its border is no longer clear.

A front that loses an organ carries on in its neighbour. But the sections near the tracings have
already shown how fast the organ narrows. The sections of an ellipsoid have areas that lie on a
parabola, so a parabola through those areas tells where the organ ends. The contours are drawn in
towards that end, as far as the image leaves them in doubt. A tube, whose border stays clear and
whose size stays the same, is left alone.

Distances are in radii of the largest tracing, and areas in units of its area.
"""

import math
from typing import NamedTuple

import numpy as np

NEAR = 0.33  # a tracked section's weight in the parabola falls by e over this distance from a tracing
TRACED_WEIGHT = 20.0
# What is expected of the parabola, and how firmly: a tracing near the widest section of a body that is
# 1.4 times as long as it is wide.
CURVATURE, CURVATURE_WEIGHT, SLOPE_WEIGHT = 0.5, 0.03, 0.003
FURTHEST_END = 3.0  # in radii of the outermost tracing, or of a wider section that shows beyond it
BLUNTNESS = 4  # the area that a contour keeps is 1 − (its share of the way to the end) to this power
LEAST_SCALE = 0.1
CLEAR, UNCLEAR, BLIND = 0.8, 0.55, 0.3  # confidences: no doubt, full doubt, and no border at all
UNLIKE = 0.2  # a border is in full doubt if its correlation with the tracing's is this far below 1
DOUBT_LENGTH = 0.33  # of full doubt, after which the taper applies in full
# Over this length, a tube keeps a sharp border; or else most of its area, with a fair border that stays
# like the tracing's, or with a faint one that stays round. A front that has leaked soon grows ragged.
TUBE_LENGTH, TUBE_AREA = 2.5, 0.6
SHARP, FAIR, FAINT, ALIKE, ROUND = 0.88, 0.6, 0.48, 0.8, 0.83
LEAST_CONTRAST = 1.3  # in noise σ, which such a border has in all sectors but one
LOST_LENGTH, LOST_SHARE = 2.0, 0.8  # a tube is lost where it is none of these on this share of this length
STATED_SLACK = 1.4  # a stated end is a cut, and no tip, if the parabola ends this many times further on
# Without the spacing of the slices, lengths are a guess, so contours shrink less and go on for longer.
GUESSED_SLICE_PX, GUESSED_LEAST_SCALE, GUESSED_SLACK = 1.5, 0.6, 2.0


class SliceAreas(NamedTuple):
    """What a front found. Each array has an entry for each slice."""

    areas_px2: np.ndarray
    confidence: np.ndarray
    correlation: np.ndarray  # of the grey values across the contour with those across the nearest tracing
    roundness: np.ndarray  # 4π × area / perimeter², which is 1 for a circle
    edges: np.ndarray  # (n_slices, n_steps, n_sectors): the grey across the contour, in units of the noise
    traced: list[int]
    nearest_traced: np.ndarray
    positions_px: np.ndarray | None  # along the stack, if they are known


def scales_beyond(
    sections: SliceAreas, present: np.ndarray, beyond: np.ndarray, *, stated: bool
) -> np.ndarray:
    """The factor for each contour's size on the slices `beyond`, or 0 from where the structure has ended.

    They lead away from the first or the last tracing, to the end of those `present`, which may be `stated`.
    """
    start, direction = (
        (sections.traced[-1], 1) if beyond[0] > sections.traced[-1] else (sections.traced[0], -1)
    )
    largest, known = sections.areas_px2[sections.traced].max(), sections.positions_px is not None
    positions = sections.positions_px
    if positions is None:
        positions = GUESSED_SLICE_PX * np.arange(len(sections.areas_px2))
    distances = (positions - positions[start]) * (direction / math.sqrt(largest / math.pi))
    areas, confidence, way = sections.areas_px2 / largest, sections.confidence[beyond], distances[beyond]
    if (thickness := way[-1] / len(way)) <= 0:
        return np.ones(len(beyond))

    near = beyond[: max(1, np.count_nonzero(way <= TUBE_LENGTH))]
    # If the stack ends too soon to show a tube on this side, the other side must show it too.
    compared = near if way[-1] > TUBE_LENGTH + thickness else np.abs(distances) <= TUBE_LENGTH
    if _is_tube(
        sections,
        near,
        keeps_size=areas[compared].min() > TUBE_AREA * max(areas[start], 0.9 * areas[compared].max()),
    ):
        return (
            np.ones(len(beyond))
            if stated
            else _until_lost(sections, beyond, math.ceil(LOST_LENGTH / thickness))
        )

    end = _expected_end(sections, present, distances, areas - areas[start], areas[start], thickness)
    widest = max(areas[start], np.max(areas[near], initial=0, where=sections.confidence[near] > UNCLEAR))
    end = min(end, FURTHEST_END * math.sqrt(widest))
    if stated and end < STATED_SLACK * (way[-1] + thickness):
        end = way[-1] + thickness
    doubt = _ramp(confidence, CLEAR, UNCLEAR) * _ramp(sections.correlation[beyond], 1, 1 - UNLIKE)
    in_force = np.minimum(doubt.cumsum() * (thickness / DOUBT_LENGTH), 1)
    lost_area = in_force * (way / end) ** BLUNTNESS
    scales = np.sqrt(np.maximum(1 - lost_area, 0))
    if known or stated:
        return scales * (stated | (scales > LEAST_SCALE))
    return np.maximum(scales, GUESSED_LEAST_SCALE) * (lost_area < GUESSED_SLACK**BLUNTNESS)


def _expected_end(
    sections: SliceAreas, present: np.ndarray, distances: np.ndarray, gains: np.ndarray, area: float,
    thickness: float,
) -> float:  # fmt: skip
    """Where area + slope × d − curvature × d² comes to 0, if it is fitted to the `gains` in area."""
    weights = thickness * np.exp(-np.abs(distances - distances[sections.nearest_traced]) / NEAR)
    weights *= _ramp(sections.confidence, BLIND, UNCLEAR) * present
    weights[sections.traced] = TRACED_WEIGHT
    weights *= np.exp(-np.abs(distances) / 2)  # the far side of a long organ says little about this end
    terms = np.array([distances, -np.square(distances)])
    system = (terms * weights) @ terms.T + np.diag([SLOPE_WEIGHT, CURVATURE_WEIGHT])
    slope, curvature = np.linalg.solve(
        system, terms @ (weights * gains) + np.array([0, CURVATURE_WEIGHT * CURVATURE])
    )
    curvature = max(curvature, 1e-3)
    end = (slope + math.sqrt(slope**2 + 4 * curvature * area)) / (2 * curvature)
    return float(max(end, 1e-3))


def _is_tube(sections: SliceAreas, near: np.ndarray, *, keeps_size: bool) -> bool:
    clarity = sections.confidence[near].mean()
    if clarity > SHARP or not keeps_size:
        return bool(clarity > SHARP)
    alike = clarity > FAIR and sections.correlation[near].mean() > ALIKE
    is_round = clarity > FAINT and sections.roundness[near].mean() > ROUND
    # A front finds some border even in noise, but not the same one on slice after slice.
    contrasts = np.sort(np.ptp(sections.edges[near].mean(axis=0), axis=0))
    is_closed = contrasts[1] > LEAST_CONTRAST
    return bool(is_closed and (alike or is_round))


def _until_lost(sections: SliceAreas, beyond: np.ndarray, length: int) -> np.ndarray:
    """1 up to the first run of this many slices that mostly show no tube, and 0 from there."""
    no_tube = (sections.confidence < FAIR) & (sections.correlation < ALIKE) & (sections.roundness < ROUND)
    totals, length = np.concatenate([[0], no_tube[beyond].cumsum()]), max(length, 6)
    lost = np.flatnonzero(
        (totals[length:] - totals[:-length] > LOST_SHARE * length) & no_tube[beyond][: 1 - length]
    )
    return (np.arange(len(beyond)) < (lost[0] if len(lost) else len(beyond))).astype(float)


def _ramp(values: np.ndarray, zero_at: float, one_at: float) -> np.ndarray:
    return ((values - zero_at) / (one_at - zero_at)).clip(0, 1)
