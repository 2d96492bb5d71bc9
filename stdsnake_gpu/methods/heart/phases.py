"""The left ventricle through the heartbeat, from its slices at one phase. Arrays are (phase, slice, ...)."""

from typing import NamedTuple

import numpy as np

from ...engine.job import Tracings
from ...geometry import polygons
from .borders import Borders
from .sections import DIRECTIONS, LEAST_RADIUS_PX, N_RAYS, Rings, areas, radii_of, smoothed, with_area
from .slices import LEAST_THICKNESS_PX, Stack

# How far a border is likely to be off, in steps along a ray, and how well a slice keeps its share of muscle.
ENDO_ERROR_STEPS, EPI_ERROR_STEPS, WALL_ERROR = 1.5, 1.8, 0.04
CLEAR = 0.4  # of the cavity's contrast at the start


class Beat(NamedTuple):
    centres: np.ndarray
    endo: np.ndarray  # radii
    epi: np.ndarray
    walled: np.ndarray  # the share of the cavity's rim that has muscle behind it
    clarity: np.ndarray  # 1 if the cavity shows clearly, and 0 if not at all


def through_phases(borders: Borders, frames: np.ndarray, stack: Stack, start: int) -> Beat:
    """Follow every slice both ways round the beat from the phase `start`. `frames` is (phase, slice)."""
    n_phases, n_slices = frames.shape
    thickness, first = stack.thickness, frames[start]
    pool = stack.endo
    for _ in range(2):
        pool = borders.pool(first, pool, thickness, stack.greys)
    # How the border lies to the blood at the start, it lies throughout.
    margins = smoothed(stack.endo.radii + (stack.endo.centres - pool.centres) @ DIRECTIONS.T - pool.radii, 6)
    profiles = borders.profiles(first, stack.epi, stack.greys)

    centres, endo, epi = (np.empty((n_phases, n_slices, size)) for size in (2, N_RAYS, N_RAYS))
    walled, clarity = np.ones((2, n_phases, n_slices))
    centres[start], endo[start], epi[start] = *stack.endo, stack.epi.radii
    walled[start] = borders.walled(first, pool, thickness, stack.greys)

    rows = np.tile(np.arange(n_slices), 2)  # the slices going forwards, and then going backwards
    pool, outer = (
        Rings(pool.centres[rows], pool.radii[rows]),
        Rings(stack.endo.centres[rows], epi[start, rows]),
    )
    size, thickness, at_start = pool.radii.mean(axis=1), thickness[rows], stack.greys.of(rows)
    wall = (areas(stack.epi.radii) - areas(stack.endo.radii))[rows]
    for step in range(1, n_phases // 2 + 1):
        phases = np.repeat([start + step, start - step], n_slices) % n_phases
        here = frames[phases, rows]
        greys = borders.adapted(here, pool, at_start)
        pool = borders.pool(here, pool, thickness, greys)
        shrunk = np.sqrt(np.minimum(pool.radii.mean(axis=1) / size, 1))[:, None]
        inner = Rings(pool.centres, np.maximum(pool.radii + margins[rows] * shrunk, LEAST_RADIUS_PX))
        centres[phases, rows], endo[phases, rows] = inner
        # The epicardium is sought between where it was and where an unchanged wall would put it.
        unchanged = with_area(stack.epi.radii[rows], areas(inner.radii) + wall)
        unchanged += (inner.centres - outer.centres) @ DIRECTIONS.T / 2  # it moves less than the cavity
        expected = Rings(outer.centres, (outer.radii + unchanged) / 2)
        outer = Rings(outer.centres, borders.epicardium(here, expected, profiles[rows], at_start, 0.05))
        epi[phases, rows] = outer.radii + (outer.centres - pool.centres) @ DIRECTIONS.T
        clarity[phases, rows] = (borders.blood(here, pool) - at_start.wall) / (CLEAR * at_start.contrast)
        thickness = np.maximum(epi[phases, rows] - inner.radii, LEAST_THICKNESS_PX)
        walled[phases, rows] = borders.walled(here, pool, np.minimum(thickness, stack.thickness[rows]), greys)
    # A thin or scarred wall shows less well on every slice.
    walled /= np.maximum(np.median(walled, axis=1, keepdims=True), 0.5)
    return Beat(
        centres, endo, np.maximum(epi, endo + LEAST_THICKNESS_PX), walled.clip(0, 1), clarity.clip(0, 1)
    )


def keeping_muscle(beat: Beat, wall_areas: np.ndarray, step_px: float) -> Beat:
    """Both borders moved towards walls with these areas, each as far as it is in doubt."""
    inner, outer = areas(beat.endo), areas(beat.epi)
    doubts = [
        4 * np.pi * area * (steps * step_px) ** 2
        for area, steps in ((inner, ENDO_ERROR_STEPS), (outer, EPI_ERROR_STEPS))
    ]
    excess = (outer - inner - wall_areas) / (doubts[0] + doubts[1] + (WALL_ERROR * wall_areas) ** 2)
    endo, epi = (
        with_area(beat.endo, inner + excess * doubts[0]),
        with_area(beat.epi, outer - excess * doubts[1]),
    )
    return beat._replace(endo=endo, epi=epi)


def pinned(beat: Beat, frames: np.ndarray, start: int, endo: Tracings, epi: Tracings) -> Beat:
    """The beat drawn through every tracing, with the cavity inside the wall.

    What a tracing corrects fades towards the start and the slice's other tracings. It holds most on the
    phases that are near it in time and in the cavity's size.
    """
    centres, inner, outer = (part.copy() for part in beat[:3])
    cycle = np.arange(len(frames)) / len(frames)
    for row, numbers in enumerate(frames.T.tolist()):
        size = inner[:, row].mean(axis=1)
        apart = np.abs(size[:, None] - size) / max(np.ptp(size), 1e-6)
        apart += np.abs((cycle[:, None] - cycle + 0.5) % 1 - 0.5)
        for tracings, radii in (endo, inner), (epi, outer):
            if not (traced := [phase for phase, frame in enumerate(numbers) if frame in tracings]):
                continue
            outlines = [tracings[numbers[phase]] for phase in traced]
            weights = 1 / (apart[:, traced if start in traced else [*traced, start]] + 1e-6) ** 2
            weights = (weights / weights.sum(axis=1, keepdims=True))[:, : len(traced)]
            if radii is inner:
                shift = weights @ (
                    np.array([polygons.centroid(ring) for ring in outlines]) - centres[traced, row]
                )
                centres[:, row] += shift
                outer[:, row] -= shift @ DIRECTIONS.T
            radii[:, row] += weights @ (radii_of(outlines, centres[traced, row]) - radii[traced, row])
    inner = np.maximum(inner, LEAST_RADIUS_PX)
    is_fixed = np.isin(frames, list(epi))[..., None]
    inner = np.where(is_fixed, np.minimum(inner, np.maximum(outer - LEAST_THICKNESS_PX, outer / 2)), inner)
    return beat._replace(centres=centres, endo=inner, epi=np.maximum(outer, inner + LEAST_THICKNESS_PX))
