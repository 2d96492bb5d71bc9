"""A shape as one ring, for formats that have a single polyline for a region."""

import numpy as np

from ..geometry.shape import Shape


def with_keyholes(shape: Shape) -> np.ndarray:
    """One ring that encloses the shape's area. It reaches holes and further pieces by channels."""
    if shape.is_simple:
        return shape.outline
    first, *others = (_with_holes(Shape((piece,))) for piece in shape.pieces)
    return np.concatenate([first, *(part for ring in others for part in (first[:1], ring, ring[:1]))])


def _with_holes(piece: Shape) -> np.ndarray:
    """One ring for a piece and its holes. Each channel runs to the right, to the nearest border.

    The hole that reaches furthest right goes first, so no channel can cross a hole that is not yet joined.
    """
    ring, *holes = piece.oriented_rings
    for hole in sorted(holes, key=lambda hole: -hole[:, 0].max()):
        hole = np.roll(hole, -hole[:, 0].argmax(), axis=0)
        (x, y), following = hole[0], np.roll(ring, -1, axis=0)
        edges = np.flatnonzero(
            (ring[:, 1] <= y) & (y < following[:, 1])
        )  # those with the inside on their left
        steps = following[edges] - ring[edges]
        crossings = ring[edges, 0] + (y - ring[edges, 1]) * steps[:, 0] / steps[:, 1]
        nearest = np.where(crossings >= x, crossings - x, np.inf).argmin()
        mouth, after = [[crossings[nearest], y]], edges[nearest] + 1
        ring = np.concatenate([ring[:after], mouth, hole, hole[:1], mouth, ring[after:]])
    return ring
