"""The left ventricle of a short-axis cine, from tracings on a few slices.

The tracings of one phase are carried through its slices, and then each slice round the heartbeat. Three
facts of anatomy hold the contours where the images leave doubt: the cavity is convex, with the papillary
muscles inside it; muscle keeps its volume; and the base descends as the ventricle empties.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...engine.frame_source import FrameSource
from ...engine.job import Tracings
from ...geometry import polygons
from ...quality import flags
from . import base
from .borders import Borders
from .phases import Beat, keeping_muscle, pinned, through_phases
from .sections import Rings, areas, with_area
from .slices import Stack, through_slices

OPEN = 0.92  # a basal cavity with less muscle round it opens into the outflow tract or the atrium
MOST_NARROWED = 0.15  # a phase whose cavity is narrower than that is no end-diastole to start from


class Ventricle(NamedTuple):
    """By frame, which is phase × slices + slice. A frame that shows no ventricle has no entry."""

    endo: Tracings
    epi: Tracings
    confidence: dict[int, float]
    flags: dict[int, str]


def starting_phase(n_slices: int, *traced: Iterable[int]) -> int:
    """Of the phases on which the most of these structures are traced, the one with the most tracings."""
    counts = [Counter(frame // n_slices for frame in frames) for frames in traced]
    return max(
        sorted(counts[0]), key=lambda p: (sum(p in one for one in counts), sum(one[p] for one in counts))
    )


def track_ventricle(source: FrameSource, n_slices: int, endo: Tracings, epi: Tracings) -> Ventricle:
    """Without tracings of the epicardium, its contours are a guess."""
    source.hold()
    if epi and not {f // n_slices for f in endo} & {f // n_slices for f in epi}:  # they must meet on a phase
        cavity = track_ventricle(source, n_slices, endo, {}).endo
        halved = {f: (ring + ring.mean(axis=0)) / 2 for f, ring in epi.items()}  # where no cavity was found
        endo = dict(sorted((endo | {frame: cavity.get(frame, halved[frame]) for frame in epi}).items()))
    frames = np.arange(source.count).reshape(-1, n_slices)
    start = _fullest_traced_phase(n_slices, endo, epi)
    borders = Borders.of_tracings(source, endo)
    needed = range(min(f % n_slices for f in {*endo, *epi}), max(f % n_slices for f in {*endo, *epi}) + 1)
    inner, outer = (
        {f % n_slices: given[f] for f in given if f // n_slices == start} for given in (endo, epi)
    )
    stack = through_slices(borders, frames[start], inner, outer, needed)
    beat = _followed(borders, frames, stack, start, has_wall=bool(outer))
    narrowing = base.narrowing(areas(beat.endo))
    if narrowing[start] > MOST_NARROWED:  # at end-diastole, the base reaches slices that were not traced
        start = int(narrowing.argmin())
        inner, around = (
            dict(zip(stack.slices.tolist(), Rings(beat.centres[start], radii[start]).points, strict=True))
            for radii in (beat.endo, beat.epi)
        )
        stack = through_slices(borders, frames[start], inner, around, needed, are_ends=False)
        beat = _followed(borders, frames, stack, start, has_wall=bool(outer))

    frames = frames[:, stack.slices]
    beat = pinned(beat, frames, start, endo, epi)
    order = base.base_first(areas(stack.endo.radii))
    frames, beat = frames[:, order], Beat(*(part[:, order] for part in beat))
    descent = base.LEFT_SHORTENING * base.narrowing(areas(beat.endo)) * len(stack.slices)
    inside = base.in_ventricle(descent, beat.walled, np.isin(frames, [*endo, *epi]))
    is_basal = np.diff(inside, axis=1, prepend=False)
    reasons = {
        flags.UNTRACED_END: np.broadcast_to(~np.isin(stack.slices[order], needed), frames.shape),
        flags.MOVING_BASE: is_basal & (descent > base.MOVED)[:, None],
    }
    numbers = frames[inside].tolist()
    return Ventricle(
        dict(zip(numbers, Rings(beat.centres, beat.endo).points[inside], strict=True)),
        dict(zip(numbers, Rings(beat.centres, beat.epi).points[inside], strict=True)),
        dict(zip(numbers, (beat.walled * beat.clarity)[inside].tolist(), strict=True)),
        {numbers[at]: why for at, why in flags.by_frame({k: v[inside] for k, v in reasons.items()}).items()},
    )


def _fullest_traced_phase(n_slices: int, endo: Tracings, epi: Tracings) -> int:
    """Accepting end-systole must not make it the start, so a fuller phase with three tracings comes first."""
    start = starting_phase(n_slices, endo, epi)
    by_phase: dict[int, dict[int, float]] = {}
    for frame, ring in endo.items():
        by_phase.setdefault(frame // n_slices, {})[frame % n_slices] = polygons.area(ring)
    for phase, sizes in by_phase.items():
        shared = sizes.keys() & by_phase[start].keys()
        is_enough = len(sizes) >= 3 and (not epi or any(frame // n_slices == phase for frame in epi))
        if is_enough and sum(sizes[z] - by_phase[start][z] for z in shared) > 0:
            start = phase
    return start


def _followed(borders: Borders, frames: np.ndarray, stack: Stack, start: int, *, has_wall: bool) -> Beat:
    """The stack through every phase, with as much muscle at each as at the start."""
    beat = through_phases(borders, frames[:, stack.slices], stack, start)
    sizes, order = areas(beat.endo), base.base_first(areas(stack.endo.radii))
    narrowing = base.narrowing(sizes)
    # A cavity that opens into the outflow tract narrows as the others do, though its blood runs on.
    allowed = sizes[start] * ((1 - narrowing) / (1 - narrowing[start]))[:, None]
    allowed *= (beat.walled / np.maximum(beat.walled[start], 0.5)).clip(0.5, 1)
    is_open = (beat.walled < OPEN) & (np.arange(sizes.shape[1])[order] < sizes.shape[1] / 3)
    is_open[start] = False
    if has_wall:
        lengths = 1 - base.LEFT_SHORTENING * narrowing
        walls = base.wall_areas((areas(beat.epi) - sizes)[start, order], lengths / lengths[start])[:, order]
        beat = keeping_muscle(beat, walls, borders.step_px)
    sizes = areas(beat.endo)
    return beat._replace(endo=with_area(beat.endo, np.where(is_open, np.minimum(sizes, allowed), sizes)))
