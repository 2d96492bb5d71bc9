"""The lumen lies inside the EEM."""

from collections.abc import Iterable

import numpy as np

from ..curves import polygons
from .job import Keys, Track

GAP_PX = 0.25  # more than rounding a stored contour can close


def nested_pair(names: Iterable[str]) -> tuple[str, str] | None:
    """The structures named lumen and eem, in any letter case, if both are there."""
    spelt = {name.strip().casefold(): name for name in names}
    return (spelt["lumen"], spelt["eem"]) if {"lumen", "eem"} <= spelt.keys() else None


def nest(tracks: dict[str, Track], seeds: dict[str, Keys], frames: Iterable[int]) -> None:
    """On these frames, move a tracked lumen inside the EEM, or a tracked EEM outside a traced lumen."""
    if not (pair := nested_pair(tracks)):
        return
    lumen, eem = pair
    for frame in frames:
        inner, outer = (seeds[name].get(frame, tracks[name].contours[frame]) for name in pair)
        if polygons.contains(outer, inner).all() and not polygons.contains(inner, outer).any():
            continue
        if frame not in seeds[lumen]:
            inner[:] = _cleared(inner, outer, inwards=True)
        elif frame not in seeds[eem]:
            outer[:] = _cleared(outer, inner, inwards=False)


def _cleared(moving: np.ndarray, fixed: np.ndarray, *, inwards: bool) -> np.ndarray:
    """Slide the points of `moving` along rays from a common centre until its edges clear `fixed`."""
    centre = polygons.centroid(moving if inwards else fixed)
    if not polygons.contains(fixed if inwards else moving, centre[None])[0]:
        centre = polygons.centroid(fixed)
        moving = moving + (centre - polygons.centroid(moving))
    offsets = (moving - centre) @ np.array([1, 1j])
    angles, radii = np.angle(offsets), np.abs(offsets)
    sweeps = np.angle(np.exp(1j * (np.roll(angles, -1) - angles)))  # of each edge
    corners = (fixed - centre) @ np.array([1, 1j])
    beside_edge = (
        np.abs(np.angle(corners * np.exp(-1j * (angles + sweeps / 2))[:, None]))
        <= np.abs(sweeps[:, None]) / 2
    )
    first, last = polygons.ray_lengths(fixed, centre, angles)
    if inwards:
        ends = np.minimum(first, np.roll(first, -1)) * np.cos(sweeps / 2)
        limit = np.minimum(
            ends, np.where(beside_edge, np.abs(corners), np.inf).min(axis=1) * np.cos(sweeps / 2)
        )
        limit = np.minimum(limit, np.roll(limit, 1))
        radii = np.minimum(radii, np.maximum(limit - GAP_PX, limit / 2))
    else:
        ends = np.maximum(last, np.roll(last, -1))
        limit = np.maximum(ends, np.where(beside_edge, np.abs(corners), 0).max(axis=1))
        limit /= np.maximum(np.cos(sweeps / 2), 0.5)
        radii = np.maximum(radii, np.maximum(limit, np.roll(limit, 1)) + GAP_PX)
    return centre + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
