"""The surface of a structure: its outlines, stacked, joined and capped."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from ..calibration import Geometry
from ..errors import InputError
from ..geometry import polygons
from .per_frame import valid_frames

if TYPE_CHECKING:
    from ..results.result import Result

RING_POINTS = 128
SAME_PLACE_MM = 1e-6


class Mesh(NamedTuple):
    """Watertight, with faces that run anticlockwise seen from outside."""

    vertices: np.ndarray  # (n, 3)
    faces: np.ndarray  # (m, 3) of places in `vertices`
    space: Literal["LPS", "image"]  # the patient's axes, or x, y and the position along the sequence
    unit: Literal["mm", "px"]  # px, with z in frames, unless the pixel size and the positions are known


def surface(result: "Result", structure: str, frames: Collection[int] | None = None) -> Mesh:
    """A structure's closed surface, through all its contours or those on `frames`.

    It bridges excluded frames, and is in several pieces where frames between have no contour.
    """
    if result.settings.kind == "cine":
        raise InputError("A cine loop shows one slice over time, so it has no surface. Export its masks.")
    calibration = result.calibration
    positions, scale = calibration.positions(result.source.frames), calibration.pixel_mm
    calibrated = positions is not None and scale is not None
    if positions is None or scale is None:
        positions, scale = np.arange(result.source.frames, dtype=float), (1.0, 1.0)
    grid = calibration.geometry if calibrated else None
    axes, origins = _planes(grid, positions)
    normal = np.cross(*axes)

    vertices, faces, offset = [], [], 0
    for run in runs(result, structure, positions, frames):
        flat = rings([result.contours[structure][frame] for frame in run], RING_POINTS) * scale
        places = origins[run]
        if len(run) == 1:  # a slab as thick as the slice
            step = abs(np.gradient(positions)[run[0]]) if len(positions) > 1 else calibration.frame_mm
            flat, places = flat[[0, 0]], places + np.outer([-0.5, 0.5], normal) * (step or 1.0)
        closed = np.vstack(
            [polygons.triangulate(flat[0])[:, ::-1], wall(len(flat), RING_POINTS),
             polygons.triangulate(flat[-1]) + (len(flat) - 1) * RING_POINTS]
        )  # fmt: skip
        faces.append((closed if (places[-1] - places[0]) @ normal > 0 else closed[:, ::-1]) + offset)
        vertices.append((flat @ axes + places[:, None]).reshape(-1, 3))
        offset += len(vertices[-1])
    if not vertices:
        raise InputError(f"{structure!r} has no contour that is not excluded, so it has no surface.")
    return Mesh(
        np.vstack(vertices), np.vstack(faces), "LPS" if grid else "image", "mm" if calibrated else "px"
    )


def _planes(grid: Geometry | None, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The directions (2, 3) of x and y, and each frame's origin. A tilted gantry shears the stack."""
    if grid:
        return np.array([grid.x_axis, grid.y_axis]), np.array(grid.origins)
    return np.eye(3)[:2], positions[:, None] * [0, 0, 1]


def runs(
    result: "Result", structure: str, positions: np.ndarray, frames: Collection[int] | None = None
) -> list[np.ndarray]:
    """The valid frames of each unbroken stretch of a structure, one for each position."""
    present, valid = np.array(sorted(result.contours[structure]), int), valid_frames(result, structure)
    wanted = valid if frames is None else sorted({*frames}.intersection(valid))
    found = []
    for run in np.split(present, np.flatnonzero(np.diff(present) > 1) + 1):
        run = run[np.isin(run, wanted)]
        if len(run):
            found.append(run[np.abs(np.diff(positions[run], prepend=np.inf)) > SAME_PLACE_MM])
    return found


def rings(contours: list[np.ndarray], count: int) -> np.ndarray:
    """Outlines as (n, count, 2), with positive area, and each turned to start beside the one before."""
    even = np.array([_ring(points, count) for points in contours])
    spectra = np.fft.fft(even @ np.array([1, 1j]))
    shifts = np.fft.ifft(spectra[1:] * spectra[:-1].conj()).real.argmax(axis=1)
    starts = np.concatenate([[0], shifts.cumsum()])
    return even[np.arange(len(even))[:, None], (starts[:, None] + np.arange(count)) % count]


def _ring(points: np.ndarray, count: int) -> np.ndarray:
    """`count` points at about equal arc length. An outline with no more than that keeps every corner."""
    points = polygons.without_repeats(points if polygons.signed_area(points) > 0 else points[::-1])
    if not 1 < len(points) <= count:
        return polygons.resample(points, count)
    closed = np.concatenate([points, points[:1]]) @ np.array([1, 1j])
    along = np.concatenate([[0], np.abs(np.diff(closed)).cumsum()])
    corners = np.arange(len(closed)) + np.rint(along / along[-1] * (count - len(points)))
    return np.interp(np.arange(count), corners, closed)[:, None].view(float)


def wall(n_rings: int, count: int) -> np.ndarray:
    """The triangles between consecutive rings, in their order."""
    here = np.arange((n_rings - 1) * count).reshape(-1, count)
    beside = np.roll(here, -1, axis=1)
    return np.stack([here, beside, beside + count, here, beside + count, here + count], axis=2).reshape(-1, 3)


def wall_areas(result: "Result", structure: str, frames: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The area in mm² of the surface from each of these frames to the next."""
    flat = rings([result.contours[structure][frame] for frame in frames], RING_POINTS)
    axes, origins = _planes(result.calibration.geometry, positions)
    vertices = (flat * result.calibration.pixel_mm @ axes + origins[frames, None]).reshape(-1, 3)
    a, b, c = vertices[wall(len(frames), RING_POINTS).T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).reshape(-1, 2 * RING_POINTS).sum(axis=1) / 2
