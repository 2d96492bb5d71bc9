"""A set of ROIs for ImageJ's ROI Manager."""

import zipfile

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from ..geometry.shape import Shape
from ..io.tracings.imagej import CORNER
from ..io.tracings.target import Target
from .task import ExportTask

_MOVE_TO, _LINE_TO, _CLOSE = 0, 1, 4


def write(task: ExportTask) -> None:
    result, colours = task.result, task.colours
    # Only slices with a place in the patient can be in another order than ImageJ's.
    places = Target.of(task.images() if task.may_be_placed else result).stack_positions()
    with zipfile.ZipFile(task.folder / "RoiSet.zip", "w") as archive:
        for name, stem in task.stems.items():
            for frame, shape in sorted(task.shapes[name].items(), key=lambda entry: places[entry[0]]):
                ending = f"-{places[frame] + 1:04}"
                roi = _roi(shape.transformed(lambda ring: ring + CORNER))
                roi.name, roi.position = name + ending, places[frame] + 1
                roi.stroke_color = bytes([255, *colours[name]])
                archive.writestr(f"{stem}{ending}.roi", roi.tobytes())


def _roi(shape: Shape) -> ImagejRoi:
    """A polygon, or for several rings a composite, which ImageJ stores as a Java path in a rectangle."""
    if shape.is_simple:
        roi = ImagejRoi.frompoints(shape.outline, name="")
        roi.roitype = ROI_TYPE.POLYGON
        return roi
    path: list[float] = []
    for ring in shape.oriented_rings:
        steps = np.column_stack([np.full(len(ring), _LINE_TO), ring])
        path += [_MOVE_TO, *steps.ravel()[1:].tolist(), _CLOSE]
    (left, top), (right, bottom) = np.floor(shape.bounds[0]).tolist(), np.ceil(shape.bounds[1]).tolist()
    return ImagejRoi(
        roitype=ROI_TYPE.RECT, left=int(left), top=int(top), right=int(right), bottom=int(bottom),
        multi_coordinates=np.array(path, np.float32), shape_roi_size=len(path),
    )  # fmt: skip
