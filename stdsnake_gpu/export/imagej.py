"""A set of ROIs for ImageJ's ROI Manager."""

import zipfile

from roifile import ROI_TYPE, ImagejRoi

from ..io.tracings.imagej import CORNER
from ..io.tracings.target import Target
from .job import Job


def write(job: Job) -> None:
    result, colours = job.result, job.colours
    # Only slices with a place in the patient can be in another order than ImageJ's.
    places = Target.of(job.images() if job.may_be_placed else result).stack_positions()
    with zipfile.ZipFile(job.folder / "RoiSet.zip", "w") as archive:
        for name, stem in job.stems.items():
            for frame, points in sorted(result.contours[name].items(), key=lambda entry: places[entry[0]]):
                ending = f"-{places[frame] + 1:04}"
                roi = ImagejRoi.frompoints(points + CORNER, name=name + ending, position=places[frame])
                roi.roitype, roi.stroke_color = ROI_TYPE.POLYGON, bytes([255, *colours[name]])
                archive.writestr(f"{stem}{ending}.roi", roi.tobytes())
