"""A closed surface for each structure, in a file that names its space and unit."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from trimesh import Trimesh

from ..errors import InputError
from ..measure.mesh import surface
from ..measure.per_frame import valid_frames
from ..sequence import is_pullback
from .job import Job


def meshes(job: Job, suffix: str) -> Iterator[tuple[Path, Trimesh, bytes]]:
    """Each mesh with its file and a line for its header. 3D Slicer reads `SPACE=LPS` there."""
    unit, result = None, job.result
    typed = result.decisions.calibration
    if job.may_be_placed and (typed.pixel_mm or typed.frame_mm) and not is_pullback(result.settings.kind):
        source = job.images().calibration
        if source.geometry:
            result = replace(result, calibration=source)
            job.tell(
                "The surface lies on the input's grid, as masks do. Typed sizes serve only for measuring."
            )
    for name, stem in job.stems.items():
        if not valid_frames(job.result, name):
            job.tell(f"Every contour of {name!r} is excluded, so it has no surface.")
            continue
        vertices, faces, space, unit = surface(result, name)
        remark = f"stdsnake SPACE={space} UNIT={unit}".encode()
        yield job.folder / f"{stem}{suffix}", Trimesh(vertices, faces, process=False), remark
    if not unit:
        raise InputError("Every contour is excluded, so there is no surface.")
    if unit != "mm":
        job.tell(
            "The pixel size or the frames' positions are unknown, so x and y are in pixels and z in frames."
        )
