"""A closed surface for each structure, in a file that names its space and unit."""

from collections.abc import Iterator
from pathlib import Path

from trimesh import Trimesh

from ..errors import InputError
from ..measure.mesh import surface
from ..measure.per_frame import valid_frames
from .job import Job


def meshes(job: Job, suffix: str) -> Iterator[tuple[Path, Trimesh, bytes]]:
    """Each mesh with its file and a line for its header. 3D Slicer reads `SPACE=LPS` there."""
    unit = None
    for name, stem in job.stems.items():
        if not valid_frames(job.result, name):
            job.tell(f"Every contour of {name!r} is excluded, so it has no surface.")
            continue
        vertices, faces, space, unit = surface(job.result, name)
        remark = f"stdsnake SPACE={space} UNIT={unit}".encode()
        yield job.folder / f"{stem}{suffix}", Trimesh(vertices, faces, process=False), remark
    if not unit:
        raise InputError("Every contour is excluded, so there is no surface.")
    if unit != "mm":
        job.tell(
            "The pixel size or the frames' positions are unknown, so x and y are in pixels and z in frames."
        )
