"""A 3D Slicer segmentation, with names, and with layers where structures overlap."""

import numpy as np
from nrrd import format_optional_matrix, format_vector

from .grid import LabelGrid, grid_of
from .labels import layers_of, painted, values_of, write_gzip
from .task import ExportTask


def check(task: ExportTask) -> None:
    grid_of(task)


def write(task: ExportTask) -> None:
    """A loop's fourth axis is time, so there each layer needs a file."""
    grid, layers = grid_of(task), layers_of(task)
    for number, held in enumerate([[layer] for layer in layers] if grid.times else [layers], 1):
        _write(task, grid, held, "labels.seg.nrrd" if number == 1 else f"labels_{number}.seg.nrrd")


def _write(task: ExportTask, grid: LabelGrid, layers: list[list[str]], file_name: str) -> None:
    (height, width), values, colours = task.frame_size, values_of(task), task.colours
    layer_of = {name: place for name in values for place, layer in enumerate(layers) if name in layer}
    sizes, no_direction = (width, height, grid.planes), np.full(3, np.nan)
    axes = [(size, "domain", step) for size, step in zip(sizes, grid.affine[:3, :3].T, strict=True)]
    if grid.times:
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
    for number, name in enumerate(layer_of):
        fields = {
            "ID": f"Segment_{values[name]}",
            "Name": name.replace("\\", "\\\\").replace("\n", "\\n"),
            "LabelValue": values[name],
            "Layer": layer_of[name],
            "Color": " ".join(f"{part / 255:.3f}" for part in colours[name]),
            "Extent": " ".join(f"0 {size - 1}" for size in sizes),
        }
        lines += [f"Segment{number}_{field}:={value}" for field, value in fields.items()]
    planes = (painted(task, frame, layers, task.frame_size) for frame in grid.frames)
    write_gzip(task.folder / file_name, "\n".join([*lines, "", ""]).encode(), b"", planes)
