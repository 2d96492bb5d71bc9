"""Whether a structure is still there, on each frame of a stack or a loop that any method has tracked.

The grey values across each contour are compared with those across the nearest tracing.
"""

import math
from typing import NamedTuple

import numpy as np

from ..curves import polygons
from . import flags
from .feed import Feed
from .job import Keys, Track, nearest
from .rays import RIM_RAYS, rims

REACH, SECTORS = 4, 8  # steps to each side of a contour; arcs whose rays are averaged
# A structure is gone where little of the tracing's edge is left and the inside has changed,
FAINT_EDGE, CHANGED_INSIDE = 0.3, 0.35
SPECK = 0.02  # or where the contour has shrunk to this share of the tracing's area.
END_RUN, END_EDGE = (
    3,
    0.15,
)  # it has ended once it is gone on this many frames, with this much edge on average
HALF_STRAY_PX = 5
BLANK_SPREAD = 0.02  # of the spread of grey values across the tracing
NECK = 0.55  # of the radius: opposite sides that come this close are about to part
LEAP = 0.6  # of the area: a contour that keeps less, from one frame to the next, has left a part behind


class Presence(NamedTuple):
    frames: range  # from the structure's first frame to its last
    confidence: np.ndarray
    flags: dict[int, str]


def presence(feed: Feed, keys: Keys, track: Track, *, may_end: tuple[bool, bool]) -> Presence:
    """`may_end` says whether to look for an end before the first tracing, and after the last."""
    contours = track.contours[:, :: track.contours.shape[1] // RIM_RAYS].copy()
    traced = np.array(list(keys))
    contours[traced] = [polygons.resample(points, RIM_RAYS) for points in keys.values()]
    known = nearest(keys, np.arange(feed.count))
    areas = polygons.areas(contours)
    step_px = max(1.0, math.sqrt(areas[traced].max() / math.pi) / 24)
    grey = rims(feed, np.arange(feed.count), contours, step_px, REACH)

    edge, inside = _likeness(grey, known)
    gone = (edge < FAINT_EDGE) & (inside < CHANGED_INSIDE) | (areas < SPECK * areas[known]) & (edge < 0.5)
    first, last = 0, feed.count - 1
    if may_end[0]:
        first = traced[0] - _lasts(gone[traced[0] :: -1], edge[traced[0] :: -1])
    if may_end[1]:
        last = traced[-1] + _lasts(gone[traced[-1] :], edge[traced[-1] :])

    spread, outside = grey.std(axis=(1, 2)), _on_the_edge(contours, feed.frame_shape)
    necks, before = _necks(contours, areas), np.arange(feed.count) + np.sign(known - np.arange(feed.count))
    reasons = {
        flags.SPLITS: (necks < NECK) & (necks < necks[known] / 3)
        | (areas < LEAP * areas[before]) & _left_behind(contours, before, areas),
        flags.UNSEEN: gone,
        flags.LEAVES: outside > outside[known] + 1,
        flags.BLANK: spread <= BLANK_SPREAD * spread[known],
    }
    # A contour is only as sure as its border is clear, and less so the further it has strayed from a tracing.
    strayed = np.hypot(*(contours - contours[known]).transpose(2, 0, 1)).mean(axis=1)
    confidence = np.sqrt(track.confidence) / (1 + (1 - track.confidence) * strayed / HALF_STRAY_PX)
    return Presence(range(first, last + 1), confidence, flags.by_frame(reasons))


def _likeness(grey: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much of the tracing's edge each frame has, and what share of its inside has the tracing's grey."""
    profiles = grey.reshape(*grey.shape[:2], SECTORS, -1).mean(axis=3)
    inner, outer = profiles[:, :REACH].mean(axis=1), profiles[:, -REACH:].mean(axis=1)
    profiles -= profiles.mean(axis=1, keepdims=True)
    traced = profiles[known].astype(float)
    energy = np.square(traced).sum(axis=(1, 2))
    edge = np.divide((profiles * traced).sum(axis=(1, 2)), energy, np.ones(len(grey)), where=energy > 0)
    level = inner.mean(axis=1, keepdims=True)
    slack = (np.abs(outer - level).mean(axis=1) + inner.std(axis=1)) / 2
    return edge, (np.abs(inner - level[known]) <= slack[known, None]).mean(axis=1)


def _lasts(gone: np.ndarray, edge: np.ndarray) -> int:
    """For how many frames after a tracing, which is frame 0 here, the structure goes on."""
    for frame in np.flatnonzero(gone[: max(0, len(gone) - END_RUN + 1)]):
        run = slice(frame, frame + END_RUN)
        if frame and gone[run].all() and edge[run].mean() < END_EDGE:
            return int(frame) - 1
    return len(gone) - 1


def _on_the_edge(contours: np.ndarray, frame_shape: tuple[int, int]) -> np.ndarray:
    """How many of each contour's points lie on the frame's outermost pixels."""
    x, y = contours.transpose(2, 0, 1)
    return ((np.minimum(x, y) < 0.5) | (x > frame_shape[1] - 1.5) | (y > frame_shape[0] - 1.5)).sum(axis=1)


def _necks(contours: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The least distance between points at least a third of the way round from each other, in radii."""
    points = contours[:, ::2].astype(np.float32).view(np.complex64)[..., 0]
    count = points.shape[1]
    across = (np.arange(count) + np.arange(count // 3, count // 2 + 1)[:, None]) % count
    return np.abs(points[:, across] - points[:, None]).min(axis=(1, 2)) / np.sqrt(areas / np.pi + 1e-9)


def _left_behind(contours: np.ndarray, before: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Whether each contour has moved by over half its radius, as it does not when it only shrinks."""
    middles = contours.mean(axis=1)
    return np.hypot(*(middles - middles[before]).T) > np.sqrt(areas / np.pi) / 2
