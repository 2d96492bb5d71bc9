"""NIfTI label maps: one, or more where structures overlap. The lumen is painted over the EEM."""

import io
import json

import nibabel
import numpy as np

from ..engine.nesting import nested_pair
from ..io.tracings.label_maps import NAMES_KEY
from .grid import Grid, grid_of
from .job import Job
from .labels import layers_of, painted, values_of, write_gzip

MAX_NIFTI1_SIDE = 32767


def write(job: Job) -> None:
    grid, values, legend = grid_of(job), values_of(job), {}
    for number, layer in enumerate(layers_of(job, nested_pair(values)), 1):
        name = "labels.nii.gz" if number == 1 else f"labels_{number}.nii.gz"
        legend[name] = {values[structure]: structure for structure in sorted(layer, key=values.__getitem__)}
        planes = (painted(job, frame, [layer]) for frame in grid.frames)
        write_gzip(job.folder / name, b"", _header(job, grid, legend[name]), planes)
    (job.folder / "labels.json").write_text(json.dumps(legend, ensure_ascii=False, indent=2) + "\n", "utf-8")


def _header(job: Job, grid: Grid, names: dict[int, str]) -> bytes:
    shape = *job.shape[::-1], grid.planes, *([grid.times] if grid.times else [])
    header = nibabel.Nifti1Header() if max(shape) <= MAX_NIFTI1_SIDE else nibabel.Nifti2Header()
    header.set_data_dtype(np.uint8)
    header.set_data_shape(shape)
    in_ras, code = np.diag([-1, -1, 1, 1]) @ grid.affine, "scanner" if grid.in_patient else "aligned"
    header.set_qform(in_ras, code)
    header.set_sform(in_ras, code)
    header["pixdim"][4] = grid.step_s or 1
    header.set_xyzt_units("mm" if grid.in_mm else "unknown", "sec" if grid.step_s else "unknown")
    header.set_intent("label")
    header.extensions.append(
        nibabel.nifti1.Nifti1Extension("comment", json.dumps({NAMES_KEY: names}).encode())
    )
    header.write_to(buffer := io.BytesIO())
    return buffer.getvalue()
