"""Rounds a tracing that has few corners, where the border bulges between them.

The chords of an octagon whose corners lie on a circle cut off a tenth of it. A tracker that learnt
from them would do the same on every frame.
"""

import numpy as np

from ..geometry import polygons
from ..models.discriminant import median
from .frame_source import FrameSource
from .rays import sampled

LEAST_CHORD_PX, LEAST_BULGE_PX = 3.0, 0.1  # shorter edges are a mask's steps, and flatter ones are exact
ARC_POINTS = 16
SHARP_TURN = 2.2  # radians; a corner that turns by more is meant


def rounded(source: FrameSource, frame: int, polygon: np.ndarray) -> np.ndarray:
    """A canonical polygon, in which each edge has become an arc if the image has more of a border there."""
    corners = polygon[:, 0] + 1j * polygon[:, 1]
    edges = np.concatenate([corners[1:], corners[:1]]) - corners
    if len(polygon) < 4 or median(lengths := np.abs(edges)) < LEAST_CHORD_PX:
        return polygon
    # The circle through a corner and its neighbours has this curvature. An edge takes the mean of its two.
    before = np.roll(edges, 1)
    turning = np.angle(edges * before.conj())
    curvatures = (
        2 * np.sin(turning) * (np.abs(turning) < SHARP_TURN) / np.maximum(np.abs(before + edges), 1e-9)
    )
    half_angles = np.arcsin((lengths * (curvatures + np.roll(curvatures, -1)) / 4).clip(-0.9, 0.9))
    bulges = lengths / 2 * np.tan(half_angles / 2)
    if np.abs(bulges).max() < LEAST_BULGE_PX:
        return polygon

    shares, outwards = np.arange(ARC_POINTS) / ARC_POINTS, (-1j * edges / lengths)[:, None]
    straight = corners[:, None] + shares * edges[:, None]
    arcs = straight + 4 * shares * (1 - shares) * bulges[:, None] * outwards
    points, normals = np.concatenate([straight, arcs]), np.tile(outwards, (2, ARC_POINTS))
    rays = np.array([[points.real, points.imag, normals.real, normals.imag]]).reshape(1, 4, -1)
    grey = sampled(source, np.array([frame]), source.backend.asarray(rays), range(-1, 2), (2, 1))[0]
    on_chord, on_arc = np.abs((grey[2] - grey[0]).reshape(2, -1, ARC_POINTS).sum(axis=2))
    # One edge's evidence is noisy, so the whole outline has a say in it.
    chosen = np.where((on_arc + on_arc.mean() > on_chord + on_chord.mean())[:, None], arcs, straight).ravel()
    outline = np.stack([chosen.real, chosen.imag], axis=1)
    return polygons.canonical(outline) if polygons.self_crossing(outline) is None else polygon
