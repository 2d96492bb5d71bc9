"""The lumen lies inside the EEM."""

from collections.abc import Iterable

import numpy as np

from ..core.structures import nested_pair
from ..geometry import polygons
from ..geometry.batch import AT_ONCE, plainly_nested
from .job import BorderTrack, Tracings
from .rays import angles_of, outline_at

GAP_PX = 0.25  # more than rounding a stored contour can close


def nest(tracks: dict[str, BorderTrack], tracings: dict[str, Tracings], frames: Iterable[int]) -> None:
    """On these frames, move a tracked lumen inside the EEM, or a tracked EEM outside a traced lumen."""
    if not (pair := nested_pair(tracks)):
        return
    lumen, eem = pair
    frames = [frame for frame in frames if not (frame in tracings[lumen] and frame in tracings[eem])]
    for first in range(0, len(frames), AT_ONCE):
        batch = frames[first : first + AT_ONCE]
        lumens, eems = ([tracings[name].get(f, tracks[name].contours[f]) for f in batch] for name in pair)
        for row in np.flatnonzero(~plainly_nested(lumens, eems)):
            if polygons.encloses(outer := eems[row], inner := lumens[row]):
                continue
            if batch[row] in tracings[lumen]:
                outer[:] = _cleared(outer, inner, inwards=False)
            else:
                inner[:] = _cleared(inner, outer, inwards=True)


def _cleared(moving: np.ndarray, fixed: np.ndarray, *, inwards: bool) -> np.ndarray:
    """`moving`, drawn again on even rays from a point inside both, with every edge clear of `fixed`.

    A polygon with one point on each ray cannot cross itself.
    """
    if (centre := polygons.deepest_point([moving, fixed])) is None:
        centre = polygons.deepest_point([fixed])
        if centre is None:  # a sliver with no inside
            return polygons.resample(fixed, len(moving))
        moving = centre + (moving - polygons.centroid(moving))
    count = len(moving)
    angles, crossing = angles_of(count), 0 if inwards else 1
    radii, limits = (polygons.ray_lengths(outline, centre, angles)[crossing] for outline in (moving, fixed))
    # An edge must clear `fixed` on both its rays, and at each corner between them.
    corners = (fixed - centre) @ np.array([1, 1j])
    sectors = np.floor(np.angle(corners) / (2 * np.pi) * count).astype(int) % count
    tighter, sagging = np.minimum if inwards else np.maximum, np.cos(np.pi / count)
    limits = tighter(limits, np.roll(limits, -1))
    tighter.at(limits, sectors, np.abs(corners))
    limits = tighter(limits, np.roll(limits, 1))
    limits = np.maximum(limits * sagging - GAP_PX, limits / 2) if inwards else limits / sagging + GAP_PX
    radii = tighter(np.maximum(radii, GAP_PX), limits)
    return outline_at(centre, radii)
