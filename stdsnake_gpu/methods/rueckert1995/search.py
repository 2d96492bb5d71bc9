"""From a click to a border: anneal at every size of object and for each polarity, and refine the best."""

from typing import NamedTuple

import numpy as np

from ...backends import Backend
from ...backends.layout import Array
from ...curves import polygons, quintic
from ...errors import InputError
from ..rays import outline_at
from .deformation import Deformer, streams
from .evidence import evidence
from .fitting import Fit, Start, fit_from
from .settings import POLARITIES, Settings
from .windows import Grid, Windows

GRID = Grid(side=64, sigma=1.25)
FINEST_CELL_PX = 0.5**0.5
COARSEST_FRAME = 40  # the frame's longer side is at least this many cells
FIRST_RADIUS, REACH = 3.0, 10.0  # in cells
RAYS, OUTLINE_POINTS = 32, 32
FINALISTS = 3
OBJECT_CELLS = 22  # across an object, at the size of cell that suits it best
SIZES_AGAIN = 4
PLAIN, MUCH_WIDER = 0.4, 2.5  # a confidence, and a ratio of widths
ALIKE = 0.12  # of their size; outlines whose bounding boxes differ by less are one finalist


class Look(NamedTuple):
    """Where a spline starts, and what it looks for."""

    centre: np.ndarray
    cell_px: float
    polarities: tuple[int, ...]


class Candidates(NamedTuple):
    """What restarts found."""

    outlines: np.ndarray  # (n, OUTLINE_POINTS, 2) in pixels
    polarities: np.ndarray
    confidence: np.ndarray
    merits: np.ndarray


def fit_click(
    backend: Backend, frames: Array, index: Array, click: np.ndarray, settings: Settings, random_seed: int
) -> Fit:
    """The object round a click, on the one frame that `index` names.

    Seen from near its border, an object is easily missed, so the search is repeated from the middles of
    what it found. The last fit starts from the object's own outline, and so forgets the click.
    """
    sizes = max(1, int(2 * np.log2(max(frames.shape[1:]) / COARSEST_FRAME / FINEST_CELL_PX)) + 1)
    cells = FINEST_CELL_PX * 2 ** (np.arange(sizes) / 2)
    looks = [Look(click, cell_px, POLARITIES[settings.polarity]) for cell_px in cells]
    found = _candidates(backend, frames, index, looks, settings, random_seed)
    if again := [look for start in _finalists(found, click) for look in _looks_within(start, cells)]:
        more = _candidates(backend, frames, index, again, settings, random_seed)
        found = Candidates(*map(np.concatenate, zip(found, more, strict=True)))
    starts = _finalists(found, click)
    for rough in True, False:
        if not starts:
            break
        keys = streams(random_seed, [()] * len(starts), settings.restarts)
        fits, merits = fit_from(
            backend, frames, index[np.zeros(len(starts), int)], starts, keys, settings, rough=rough
        )
        best = fits[merits.argmax()]
        starts = [Start(best.contour, best.polarity)] if merits.max() > 0 else []
    if not starts:
        raise InputError(
            f"No closed border was found round the point ({click[0]:g}, {click[1]:g}). "
            "Click nearer to the object's middle, or trace it."
        )
    return best


def _looks_within(start: Start, cells: np.ndarray) -> list[Look]:
    """From an outline's middle, at the sizes of cell that suit it best."""
    misfit = abs(np.log(np.ptp(start.outline, axis=0).max() / cells / OBJECT_CELLS))
    middle = start.outline.mean(axis=0)
    return [Look(middle, cell_px, (start.polarity,)) for cell_px in cells[np.argsort(misfit)[:SIZES_AGAIN]]]


def deformer_for(
    backend: Backend, frames: Array, index: Array, looks: list[Look], settings: Settings
) -> tuple[Deformer, np.ndarray]:
    """A map for each polarity of each look, and the polarity of each map."""
    centres, cell_px = np.array([look.centre for look in looks]), np.array([look.cell_px for look in looks])
    windows = Windows(backend, frames, index[np.zeros(len(looks), int)], centres, cell_px, GRID)
    which, polarities = np.array([(i, sign) for i, look in enumerate(looks) for sign in look.polarities]).T
    bounds = windows.bounds[which]
    anchors = windows.to_cells(centres[:, None])[which, 0].clip(bounds[:, :2] + 1, bounds[:, 2:] - 1)
    profiles = windows.profiles(
        which, anchors[:, None], _circle(1, RAYS), range(int(GRID.side / 2 - GRID.margin))
    )
    maps = windows.image_energy(which, anchors, polarities, profiles, settings)
    return Deformer(windows, which, maps, anchors, settings), polarities


def first_splines(deformer: Deformer) -> np.ndarray:
    """The initial model of section 2.2: a small circle round the click, on each map."""
    return deformer.anchors[:, None] + _circle(FIRST_RADIUS, deformer.settings.first_points)


def _circle(radius: float, count: int) -> np.ndarray:
    return outline_at(np.zeros(2), np.full(count, radius))


def _candidates(
    backend: Backend, frames: Array, index: Array, looks: list[Look], settings: Settings, random_seed: int
) -> Candidates:
    deformer, polarities = deformer_for(backend, frames, index, looks, settings)
    keys = streams(random_seed, [()], len(polarities) * settings.restarts).reshape(len(polarities), -1)
    points = np.concatenate(deformer.anneal(first_splines(deformer), keys, REACH)[0])
    outlines = quintic.outline(points)[
        :, np.arange(OUTLINE_POINTS) * 8 * settings.first_points // OUTLINE_POINTS
    ]
    which, polarities = (np.repeat(own, settings.restarts) for own in (deformer.which, polarities))
    judged = evidence(deformer.windows, which, outlines, polarities)
    return Candidates(deformer.windows.to_pixels(which, outlines), polarities, *judged)


def _finalists(found: Candidates, click: np.ndarray) -> list[Start]:
    """The best few that are unlike each other, and hold the click or pass within a pixel of it.

    None is much wider than a plain one: the skin has a better edge than most organs.
    """
    boxes = np.stack([found.outlines.min(axis=1), found.outlines.max(axis=1)], axis=1)
    widths = (boxes[:, 1] - boxes[:, 0]).max(axis=1)
    limit = MUCH_WIDER * widths[found.confidence > PLAIN].min(initial=np.inf)
    merits = np.where(widths <= limit, found.merits, 0)
    starts: list[Start] = []
    while len(starts) < FINALISTS and merits[best := merits.argmax()] > 0:
        outline, merits[best] = found.outlines[best], 0
        if polygons.contains(outline, click[None])[0] or polygons.distances_to(outline, click[None])[0] < 1:
            starts.append(Start(outline, int(found.polarities[best])))
            merits[abs(boxes - boxes[best]).max(axis=(1, 2)) < ALIKE * widths] = 0
    return starts
