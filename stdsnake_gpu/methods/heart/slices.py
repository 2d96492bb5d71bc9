"""The left ventricle through the slices of one phase, from tracings on a few of them."""

from dataclasses import dataclass

import numpy as np

from ...engine.job import Tracings
from ...geometry import polygons
from .borders import Borders, Greys
from .sections import N_RAYS, Rings, areas, between, radii_of, smoothed, with_area

USUAL_THICKNESS = 0.3  # of the widest cavity's radius, if the epicardium is not traced
LEAST_THICKNESS_PX = 1.0
STIFFNESS = 0.5  # of the cavity's area from slice to slice
FADING = 0.7  # of the trabeculae, with each slice beyond the tracings
SEARCHES = 3  # each starts from the last, since a breath-hold may shift a slice
# How much of a cavity's rim must be muscle for the ventricle to go on to that slice. Tracings that reach the
# apex are meant to reach the base too, so the first slice beyond them must leave no doubt.
WALLED, WALLED_BEYOND_ENDS = 0.82, 0.97
APICAL = 0.45  # of the largest traced area
LEAST_BLOOD, MOST_GROWTH = 0.5, 1.3  # beside the slice before: the cavity's contrast, and its area


@dataclass
class Stack:
    """The ventricle on consecutive slices of one phase. Each array has a row for each of `slices`."""

    slices: np.ndarray
    endo: Rings
    thickness: np.ndarray  # of the wall, on each ray
    greys: Greys

    @property
    def epi(self) -> Rings:
        return Rings(self.endo.centres, self.endo.radii + self.thickness)


def through_slices(
    borders: Borders,
    frames: np.ndarray,
    endo: Tracings,
    epi: Tracings,
    needed: range,
    *,
    are_ends: bool = True,
) -> Stack:
    """`frames` are those of the phase, and the tracings are by slice. It covers the `needed` ones.

    Without `are_ends`, the outermost tracings say nothing of where the ventricle ends.
    """
    known = sorted(endo)
    centres = np.array([polygons.centroid(endo[z]) for z in known])
    traced = Rings(centres, radii_of([endo[z] for z in known], centres))
    thickness = _thickness(known, traced, epi)
    greys = borders.greys(frames[known], traced, thickness)
    greys = Greys(greys.wall, np.maximum(greys.contrast, max(greys.contrast.max() / 4, 1e-6)))
    # A reader draws the border some way outside the blood, behind the trabeculae.
    margins = (traced.radii - _pool(borders, frames[known], traced, thickness, greys).radii).mean(axis=1)
    margins = np.maximum(0.7 * margins + 0.3 * np.median(margins), 0)

    slices = np.arange(known[0], known[-1] + 1)
    expected = Rings(between(known, centres, slices), np.sqrt(between(known, traced.radii**2, slices)))
    thickness, margins = between(known, thickness, slices), between(known, margins, slices)[:, None]
    greys = Greys(*(between(known, part, slices) for part in greys))
    pool = _pool(borders, frames[slices], expected, thickness, greys)
    greys = borders.adapted(frames[slices], pool, greys)
    found = Rings(pool.centres.copy(), pool.radii + margins)
    rows = np.subtract(known, known[0])
    found.centres[rows], found.radii[rows] = traced
    found = Rings(found.centres, _even(found.radii, rows))
    stack = Stack(slices, found, thickness, greys)
    sizes = areas(traced.radii)
    are_ends = are_ends and len(known) >= 3 and sizes[[0, -1]].min() < APICAL * sizes.max()
    least_walled = WALLED_BEYOND_ENDS if are_ends else WALLED
    for end in 0, -1:
        stack = _extended(borders, frames, stack, end, float(margins[end, 0]), needed, least_walled)
    if epi:
        _fit_wall(borders, frames, stack, epi, known)
    return stack


def _even(radii: np.ndarray, traced: np.ndarray) -> np.ndarray:
    """The cavity's size changes smoothly along its axis, though the blood that shows in it need not."""
    sizes = areas(radii)
    bends = np.diff(np.eye(len(sizes)), 2, axis=0)
    weights = np.where(np.isin(np.arange(len(sizes)), traced), 1e6, 1.0)
    return with_area(radii, np.linalg.solve(np.diag(weights) + STIFFNESS * bends.T @ bends, weights * sizes))


def _thickness(known: list[int], endo: Rings, epi: Tracings) -> np.ndarray:
    """Of the wall on the `known` slices, as far as the tracings tell."""
    if not (rows := [row for row, z in enumerate(known) if z in epi]):
        return np.full((len(known), N_RAYS), USUAL_THICKNESS * endo.radii.mean(axis=1).max())
    both = [known[row] for row in rows]
    walls = radii_of([epi[z] for z in both], endo.centres[rows]) - endo.radii[rows]
    return between(both, _all_round(walls), np.array(known))


def _all_round(walls: np.ndarray) -> np.ndarray:
    """Traced thicknesses as a guide for other slices, which have muscle where a basal one has none."""
    least = np.maximum(0.8 * np.median(walls, axis=1, keepdims=True), LEAST_THICKNESS_PX)
    return smoothed(np.maximum(walls, least), 2.5)


def _pool(borders: Borders, frames: np.ndarray, rings: Rings, thickness: np.ndarray, greys: Greys) -> Rings:
    for _ in range(SEARCHES):
        rings = borders.pool(frames, rings, thickness, borders.adapted(frames, rings, greys))
    return rings


def _extended(
    borders: Borders, frames: np.ndarray, stack: Stack, end: int, margin: float, needed: range,
    least_walled: float,
) -> Stack:  # fmt: skip
    """The stack carried on beyond its first or its last slice, for as long as muscle rings a cavity."""
    while 0 <= (z := int(stack.slices[end]) + (1 if end else -1)) < len(frames):
        row, here = np.array([end]), frames[[z]]
        last = Rings(stack.endo.centres[row], stack.endo.radii[row])
        thickness, expected = stack.thickness[row], stack.greys.of(row)
        pool = _pool(borders, here, Rings(last.centres, 0.85 * last.radii), thickness, expected)
        margin *= FADING
        found = Rings(pool.centres, pool.radii + margin)
        greys = borders.adapted(here, found, expected)
        goes_on = (
            borders.walled(here, pool, thickness, greys)[0] >= least_walled
            and (borders.blood(here, pool) - expected.wall)[0] >= LEAST_BLOOD * expected.contrast[0]
            and areas(found.radii)[0] <= MOST_GROWTH * areas(last.radii)[0]
            and np.linalg.norm(found.centres - last.centres) < last.radii.mean()
        )
        if not goes_on and z not in needed:
            break
        old = stack.slices, *stack.endo, stack.thickness, *stack.greys
        new = np.array([z]), *found, thickness, *greys
        joined = [np.concatenate(pair if end else pair[::-1]) for pair in zip(old, new, strict=True)]
        stack, least_walled = Stack(joined[0], Rings(*joined[1:3]), joined[3], Greys(*joined[4:])), WALLED
    return stack


def _fit_wall(
    borders: Borders, frames: np.ndarray, stack: Stack, epi: Tracings, traced_endo: list[int]
) -> None:
    """Find the epicardium on every slice, and keep the wall near the thickness of the tracings around it."""
    known, (centres, endo) = sorted(epi), stack.endo
    rows = np.subtract(known, stack.slices[0])
    traced = Rings(centres[rows], radii_of([epi[z] for z in known], centres[rows]))
    profiles = between(known, borders.profiles(frames[known], traced, stack.greys.of(rows)), stack.slices)
    usual = between(known, _all_round(traced.radii - endo[rows]), stack.slices)
    found = borders.epicardium(
        frames[stack.slices], Rings(centres, endo + usual), profiles, stack.greys, 0.03
    )
    # The two borders and the thickness are about equally sure, so each gives way by a third.
    excess = (found - endo - usual).mean(axis=1, keepdims=True) / 3
    found -= excess
    found[rows] = traced.radii
    endo += excess * ~np.isin(stack.slices, [*traced_endo, *known])[:, None]
    stack.thickness = np.maximum(found - endo, LEAST_THICKNESS_PX)
