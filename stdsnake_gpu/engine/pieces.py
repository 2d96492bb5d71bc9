"""Tracings with several pieces or holes: each ring is tracked by itself, and the rings are joined again."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from ..geometry import masks, polygons
from ..geometry.shape import Shape
from .job import Tracings

MOST_RINGS = 16  # of a tracing, the largest first
FURTHEST_LINK = 1.5  # between the middles of two rings of one piece, as a share of the sum of their radii


@dataclass
class Strand:
    """One piece, or one hole, on consecutive tracings."""

    is_hole: bool
    rings: Tracings = field(default_factory=dict)

    def frames(self, traced: list[int], span: range, *, ends_by_itself: bool) -> range:
        """Where it may lie: short of the tracings that lack it, or half way there if no end is sought."""
        first, last = min(self.rings), max(self.rings)
        before = max((frame for frame in traced if frame < first), default=None)
        after = min((frame for frame in traced if frame > last), default=None)
        start = span.start if before is None else (before if ends_by_itself else (before + first) // 2) + 1
        stop = span.stop if after is None else after if ends_by_itself else (last + after) // 2 + 1
        return range(start, stop)


def strands_of(shapes: Mapping[int, Shape]) -> list[Strand]:
    """Link each tracing's rings to the nearest of the tracing before."""
    strands: list[Strand] = []
    last = 0
    for frame, shape in sorted(shapes.items()):
        rings = [(ring, place > 0) for piece in shape.pieces for place, ring in enumerate(piece)]
        rings = sorted(rings, key=lambda pair: -polygons.area(pair[0]))[:MOST_RINGS]
        links = sorted(
            (_separation(strand.rings[last], ring), number, place)
            for number, strand in enumerate(strands)
            for place, (ring, is_hole) in enumerate(rings)
            if last is not None and last in strand.rings and strand.is_hole == is_hole
        )
        unlinked = set(range(len(rings)))
        for separation, number, place in links:
            # However far it has moved, the structure goes on: its nearest pieces are one.
            must_link = not rings[place][1] and all(
                place in unlinked for place, ring in enumerate(rings) if not ring[1]
            )
            if (
                place in unlinked
                and frame not in strands[number].rings
                and (separation < FURTHEST_LINK or must_link)
            ):
                strands[number].rings[frame] = rings[place][0]
                unlinked.remove(place)
        strands += [Strand(rings[place][1], {frame: rings[place][0]}) for place in sorted(unlinked)]
        last = frame
    return strands


def _separation(one: np.ndarray, other: np.ndarray) -> float:
    radii = [math.sqrt(polygons.area(ring) / math.pi) for ring in (one, other)]
    return (math.dist(polygons.centroid(one), polygons.centroid(other)) + abs(radii[0] - radii[1]) / 2) / sum(
        radii
    )


def put_together(parts: Iterable[tuple[Shape, bool]], frame_shape: tuple[int, int]) -> Shape | None:
    """The union of the pieces less the holes, from pairs of a shape and whether it is a hole."""
    parts = list(parts)
    if len(parts) == 1:
        return None if parts[0][1] else parts[0][0]
    cover = np.zeros(frame_shape, np.int16)
    for shape, is_hole in parts:
        rows, columns, inside = masks.fill(shape, frame_shape)
        cover[rows, columns] += inside * np.int16(-1 if is_hole else 1)
    rings = [ring for shape, _ in parts for ring in shape.rings]
    crossing = any(
        0 < np.count_nonzero(polygons.contains(one, other)) < len(other)
        for pair in combinations(rings, 2)
        for one, other in (pair, pair[::-1])
    )
    if cover.min() >= 0 and cover.max() == 1 and not crossing:
        return Shape.from_rings(rings)
    traced = masks.trace(cover > 0)
    return traced and traced.without_specks()
