"""VTP for flow studies: a pullback's lumen as a smooth closed surface with labels, and its centreline."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial import KDTree

from ..core.errors import InputError
from ..geometry import polygons, tubes
from ..geometry.centreline import Centreline
from ..io.vtp import write_polydata
from ..kinds import KINDS
from ..kinds.pullback.shadows import hidden_points
from ..measure import with_findings
from ..measure.mesh import runs
from ..quantities.per_frame import valid_frames
from ..results import Record
from .flow_placement import Placement, placement
from .task import ExportTask

TOLD_GAP_MM = 2.0  # two slow heartbeats; a longer stretch with no frame is worth a remark
NO_FRAME = -1


class Sections(NamedTuple):
    """From proximal to distal."""

    rings: np.ndarray  # (n, m), as in `tubes`
    depths: np.ndarray  # (n,) in mm from the most proximal one
    frames: np.ndarray  # (n,)
    plaque_mm: np.ndarray  # (n, m); NaN where no EEM was seen


def check(task: ExportTask) -> None:
    result = task.result
    if not KINDS[result.kind].has_catheter or not result.contours.get(result.structure_with("lumen") or ""):
        raise InputError("A surface for flow needs the lumen of a pullback.", hint="Use --to stl.")
    if not result.calibration.pixel_mm or KINDS[result.kind].positions(with_findings(result)) is None:
        needed = "A surface for flow needs the pixel size and the frames' positions."
        raise InputError(
            " ".join([needed, *(result.calibration.withheld or ())]),
            hint="Track again with --pixel-mm, and with --fps and --pullback-mm-s, or --frame-mm.",
        )


def write(task: ExportTask) -> None:
    check(task)
    result, options = with_findings(task.result), task.flow
    measured, depths = _measured_sections(result)
    sections = _smoothed(measured)
    _tell_of_sections(task, measured, sections)
    if options.centreline:
        radii = np.sqrt(tubes.areas_of(sections.rings) / np.pi)
        line, start, turn, space = placement(task, depths, sections.depths, radii)
    else:
        line, start, turn, space = Placement(
            Centreline.through(np.outer([0, sections.depths[-1]], [0, 0, 1]))
        )
    centres, axes = line.planes(start + sections.depths)
    sections, centres, axes = _extended(sections, centres, axes, options.extension)
    rings = sections.rings * np.exp(1j * turn)
    wall = centres[:, None] + np.stack([rings.real, rings.imag], axis=2) @ axes[:, :2]
    if (crossing := tubes.first_crossing(wall, centres, axes[:, 2])) is not None:
        frame = sections.frames[crossing]
        raise InputError(
            f"Sections would cross {'in an extension' if frame == NO_FRAME else f'at frame {frame}'}, "
            f"{start + sections.depths[crossing]:.1f} mm along the centreline, which bends more tightly "
            "there than the lumen is wide, or comes back on itself.",
            hint="Check the branch and the landmark, smooth the centreline, or measure a shorter --range.",
        )

    vertices, (faces, labels) = wall.reshape(-1, 3), tubes.faces_of(rings)
    frames = sections.frames.astype(np.int32)
    on_wall = {"frame": frames.repeat(rings.shape[1]), "plaque_thickness_mm": sections.plaque_mm.ravel()}
    write_polydata(
        task.folder / "lumen.vtp",
        vertices,
        on_wall,
        faces,
        {"CellEntityIds": labels.astype("i4")},
        space=space,
    )
    on_line = {
        "frame": frames,
        "equivalent_radius_mm": np.sqrt(tubes.areas_of(rings) / np.pi),
        "MaximumInscribedSphereRadius": KDTree(vertices).query(centres)[0],
    }
    write_polydata(task.folder / "centreline.vtp", centres, on_line, space=space)


def _measured_sections(result: Record) -> tuple[Sections, np.ndarray]:
    """Those of the frames that the report's surface has, and the depth of every frame."""
    kind, scale = KINDS[result.kind], np.array(result.calibration.pixel_mm)
    lumen, eem = result.structure_with("lumen") or "", result.structure_with("eem")
    positions = np.array(kind.positions(result))
    depths = positions if result.calibration.pushed_forward else -positions
    frames = np.array([frame for run in runs(result, lumen, positions) for frame in run], int)
    frames = frames[np.unique(depths[frames], return_index=True)[1]]
    if len(frames) < 2:
        raise InputError("A surface for flow needs a lumen that is measured at two or more places.")
    outlines = [result.contours[lumen][frame] * scale for frame in frames]
    rings = tubes.as_rings(outlines)
    plaque_mm, with_eem = np.full(rings.shape, np.nan), {*valid_frames(result, kind, eem)} if eem else set()
    for row, frame in enumerate(frames.tolist()):
        if eem and frame in with_eem:
            points = np.stack([rings[row].real, rings[row].imag], 1) + polygons.centroid(outlines[row])
            seen = ~hidden_points(result, frame, points / scale)
            plaque_mm[row, seen] = polygons.distances_to(result.contours[eem][frame] * scale, points)[seen]
    depths = depths - depths[frames[0]]
    return Sections(rings, depths[frames], frames, plaque_mm), depths


def _smoothed(measured: Sections) -> Sections:
    rings, depths = tubes.evenly(measured.rings, measured.depths)
    nearest = np.rint(np.interp(depths, measured.depths, np.arange(len(measured.depths)))).astype(int)
    plaque_mm = make_interp_spline(measured.depths, measured.plaque_mm, k=1, check_finite=False)(depths)
    plaque_mm[np.abs(depths - measured.depths[nearest]) > TOLD_GAP_MM / 2] = np.nan
    for ring, frame in zip(rings, measured.frames[nearest].tolist(), strict=True):
        if polygons.self_crossing(np.stack([ring.real, ring.imag], 1)) is not None:
            raise InputError(f"The lumen folds over itself beside frame {frame}. Correct or exclude it.")
    return Sections(rings, depths, measured.frames[nearest], plaque_mm)


def _tell_of_sections(task: ExportTask, measured: Sections, smoothed: Sections) -> None:
    least, smoothed_least = (tubes.areas_of(sections.rings).min() for sections in (measured, smoothed))
    task.tell(
        f"The surface is {measured.depths[-1]:.1f} mm long, from {len(measured.frames)} frames. "
        f"Its narrowest section is {smoothed_least:.2f} mm², and was {least:.2f} mm² before smoothing."
    )
    gaps = np.diff(measured.depths)
    if gaps.max() > TOLD_GAP_MM:
        first, last = sorted(measured.frames[gaps.argmax() : gaps.argmax() + 2].tolist())
        task.tell(f"It is interpolated over {gaps.max():.1f} mm, between frames {first} and {last}.")


def _extended(
    sections: Sections, centres: np.ndarray, axes: np.ndarray, diameters: float
) -> tuple[Sections, np.ndarray, np.ndarray]:
    if not diameters:
        return sections, centres, axes

    def beyond(end: int, sign: int) -> list[np.ndarray]:
        rings, distances = (part[::sign] for part in tubes.extension(sections.rings[end], diameters))
        steps, count = sign * distances, len(rings)
        return [
            rings, sections.depths[end] + steps, np.full(count, NO_FRAME), np.full(rings.shape, np.nan),
            centres[end] + steps[:, None] * axes[end, 2], axes[[end] * count],
        ]  # fmt: skip

    *parts, centres, axes = map(
        np.concatenate, zip(beyond(0, -1), [*sections, centres, axes], beyond(-1, 1), strict=True)
    )
    return Sections(*parts), centres, axes
