"""A 3D Slicer segmentation, with names, and with layers where structures overlap."""

import numpy as np
from nrrd import format_optional_matrix, format_vector

from ..errors import InputError
from .grid import grid_of
from .job import Job
from .labels import layers_of, painted, values_of, write_gzip


def write(job: Job) -> None:
    grid, layers, values = grid_of(job), layers_of(job), values_of(job)
    height, width = job.shape
    sizes, no_direction = (width, height, grid.planes), np.full(3, np.nan)
    axes = [(size, "domain", step) for size, step in zip(sizes, grid.affine[:3, :3].T, strict=True)]
    if grid.times:
        if len(layers) > 1:
            raise InputError(
                "An NRRD file has room for time or for overlapping structures, but not both. Use --to nifti."
            )
        axes.append((grid.times, "list", no_direction))
    elif len(layers) > 1:
        axes.insert(0, (len(layers), "list", no_direction))
    # pynrrd would need the whole volume in memory, and writes no name outside ASCII.
    lines = [
        "NRRD0004",
        "type: unsigned char",
        f"dimension: {len(axes)}",
        "space: left-posterior-superior",
        f"sizes: {' '.join(str(axis[0]) for axis in axes)}",
        f"space directions: {format_optional_matrix(np.array([axis[2] for axis in axes]))}",
        f"kinds: {' '.join(axis[1] for axis in axes)}",
        "encoding: gzip",
        f"space origin: {format_vector(grid.affine[:3, 3])}",
        "Segmentation_ContainedRepresentationNames:=Binary labelmap|",
        "Segmentation_MasterRepresentation:=Binary labelmap",
        "Segmentation_ReferenceImageExtentOffset:=0 0 0",
    ]
    lines += ["axis 3 index type:=time"] * bool(grid.times)
    for number, (name, colour) in enumerate(job.colours.items()):
        fields = {
            "ID": f"Segment_{values[name]}",
            "Name": name.replace("\\", "\\\\").replace("\n", "\\n"),
            "LabelValue": values[name],
            "Layer": next(place for place, layer in enumerate(layers) if name in layer),
            "Color": " ".join(f"{part / 255:.3f}" for part in colour),
            "Extent": " ".join(f"0 {size - 1}" for size in sizes),
        }
        lines += [f"Segment{number}_{field}:={value}" for field, value in fields.items()]
    planes = (painted(job, frame, layers) for frame in grid.frames)
    write_gzip(job.folder / "labels.seg.nrrd", "\n".join([*lines, "", ""]).encode(), b"", planes)
