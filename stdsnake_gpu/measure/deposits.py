"""From plates of calcium to each frame's arc, and to deposits along the vessel."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from ..geometry import polygons

if TYPE_CHECKING:
    from ..results.result import Result
    from .region import Figures, Region

SECTORS = 360
TWIST_DEG = 10  # plates on neighbouring samples are one deposit if they come this near in angle
JOINED_MM = 0.6  # without gating, a deposit's ends come and go with each heartbeat


def calcified_sectors(result: "Result", lumens: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """On each frame with a lumen and calcium: whether each degree round the lumen's centroid has some."""
    scale, sectors = result.calibration.pixel_mm or 1, {}
    plates = result.calcium.plates if result.calcium else {}
    for frame in sorted(plates.keys() & lumens.keys()):
        centre, sectors[frame] = polygons.centroid(lumens[frame]), np.zeros(SECTORS, bool)
        for plate in plates[frame]:
            offsets = ((plate - centre) * scale) @ [1, 1j]
            angles = np.degrees(np.angle(offsets[0]) + np.angle(offsets[1:] / offsets[:-1]).cumsum())
            ends = np.append(angles, np.angle(offsets[0], deg=True))
            sectors[frame][np.arange(round(ends.min()), round(ends.max())) % SECTORS] = True
    return sectors


def calcium(region: "Region") -> "Figures | None":
    """The deposits on a region's samples, and their totals. None if calcium was not looked for."""
    if not region.per_frame.calcium or not len(frames := region.valid(region.per_frame.calcium["arc"])):
        return None
    arcs, found = region.per_frame.calcium["arc"][frames], _deposits(region, frames)
    has_lengths = region.per_frame.positions is not None
    return {
        "frames_measured": len(frames),
        "calcified_frames_pct": 100 * float(np.mean(arcs > 0)),
        "max_arc_deg": float(arcs.max()),
        "max_arc_frame": int(frames[arcs.argmax()]) if arcs.any() else None,
        "mean_arc_deg": float(arcs.mean()),
        "deposit_count": len(found),
        "max_length_mm": max((part["length_mm"] for part in found), default=0.0) if has_lengths else None,
        "deposits": found,
    }


def _deposits(region: "Region", frames: np.ndarray) -> list["Figures"]:
    """Calcium that is joined from sample to sample, in order along the vessel."""
    sectors, along = region.per_frame.calcified_sectors, region.along
    if not (calcified := [frame for frame in frames.tolist() if frame in sectors]):
        return []
    marked = np.array([sectors[frame] for frame in calcified])
    # Rows for the samples between, and then as many more as close a gap of JOINED_MM.
    step_mm = np.median(np.abs(np.diff(along[frames]))) if len(frames) > 1 else 0
    reach = int(JOINED_MM / step_mm) if region.sampling == "frame" and step_mm else 1
    rows = np.searchsorted(region.samples, calcified)
    grid = np.zeros((rows[-1] + 1, SECTORS), bool)
    grid[rows] = marked
    grown = ndimage.maximum_filter(grid, (max(reach, 1), TWIST_DEG), mode=("constant", "wrap"))
    labels = _wrapped_labels(grown)[rows] * marked
    found = []
    for label in np.unique(labels[marked]).tolist():
        arcs = (labels == label).sum(axis=1)
        first, last = (calcified[row] for row in np.flatnonzero(arcs)[[0, -1]])
        found.append(
            {
                "first": first,
                "last": last,
                "length_mm": region.extent(first, last, region.samples),
                "max_arc_deg": float(arcs.max()),
                "max_arc_frame": calcified[arcs.argmax()],
            }
        )
    return sorted(found, key=lambda deposit: deposit["first"])


def _wrapped_labels(marked: np.ndarray) -> np.ndarray:
    """Labels of the connected parts of an image whose last column touches its first."""
    labels, _ = ndimage.label(marked)
    for row in np.flatnonzero(marked[:, 0] & marked[:, -1]):
        if labels[row, 0] != labels[row, -1]:
            labels[labels == labels[row, -1]] = labels[row, 0]
    return labels
