"""Label maps: NIfTI, NRRD and 3D Slicer segmentations, and plain stacks in TIFF, `.npy` or pictures."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ...core.calibration import Calibration
from ...core.errors import InputError
from ...core.sequence import MAX_SIDE_PX
from ..images import open_voxels, read_images
from ..images.formats import format_of
from ..images.voxels import Grid, Voxels
from .label_slices import Label, LabelSlice, Mask, outlined
from .placing import Planes
from .target import Target
from .tracing_file import TracingFile

NAMES_KEY = "stdsnake_labels"  # in a NIfTI comment, for which the format has no field
MAX_SLICES = 1_000_000
MAX_RESLICED_BYTES = 4 << 30
_ROUNDING = 1e-3  # in voxels

Placed = Iterator[tuple[int | None, LabelSlice]]


def read_volume(
    path: Path, target: Target | None, structures: Iterable[str], name: str | None
) -> TracingFile:
    """A NIfTI or NRRD file. If it has one label and no names, that label gets `name`."""
    voxels, notes = open_voxels(path), list[str]()
    slices, times = voxels.axes["slice"], _times(voxels)
    if max(voxels.height, voxels.width) > MAX_SIDE_PX or math.prod(voxels.axes.values()) > MAX_SLICES:
        raise InputError(f"A mask may have {MAX_SLICES:,} slices in all, of {MAX_SIDE_PX} pixels a side.")
    if target and _is_bare(voxels, target):
        notes.append("The mask was saved without its place in the patient, so it is taken in stored order.")
        voxels = replace(voxels, grid=Grid())
    if target and target.calibration.geometry and voxels.grid.affine is not None:
        voxels = replace(voxels, grid=replace(voxels.grid, affine=_agreed_affine(voxels.grid, target)))
        placed = _through_geometry(voxels, target, notes)
    else:
        if (
            slices > 1
            and times > 1
            and not (target and (target.slices or target.loop_slice in range(slices)))
        ):
            raise InputError("It has both slices and times, so it needs the input that it was drawn on.")
        target, placed = target or _grid_of_mask(voxels), _in_stored_order(voxels, target)
    found = outlined(Mask(placed, _names(path, voxels.header), name), target, structures)
    return replace(found, calibration=_stated(voxels, target), notes=(*notes, *found.notes), grid=target)


def read_stack(path: Path, target: Target | None, structures: Iterable[str], name: str | None) -> TracingFile:
    """A stack that has no place in the patient, so that its slices are the input's frames in order."""
    pixels = _picture(path) if format_of(path) == "picture" else read_images(path, None).frames
    if target and target.slices and len(pixels.shape) == 4:
        _check_slices(pixels.shape[1], target)
    pixels = pixels.reshape(-1, *pixels.shape[-2:])  # a heart's frames count through the slices of each phase
    count = len(pixels)
    frames: list[int | None] = [None] if count == 1 else list(range(count))
    if target and target.slices:
        frames = [*_heart_frames(target, count, *pixels.shape[1:])]
    elif target:
        target.check_size(count if count > 1 else None, *pixels.shape[1:])
        if count > 1 and _from_imagej(path):
            frames = np.argsort(target.stack_positions()).tolist()
    placed = ((frame, LabelSlice(pixels[place])) for place, frame in enumerate(frames))
    return outlined(Mask(placed, {}, name), target, structures)


def _check_slices(count: int, target: Target) -> None:
    if count != target.slices:
        raise InputError(
            f"It has {count} slices, but the input has {target.slices}. An array's phases must come first."
        )


def _heart_frames(target: Target, count: int, height: int, width: int) -> range:
    """Those of a mask with every slice of one phase, or of all phases."""
    target.check_size(None if count == target.slices else count, height, width)
    first = target.first_frame(0, 1) if count == target.slices else 0
    return range(first, first + count)


def _picture(path: Path) -> np.ndarray:
    from PIL import Image

    with Image.open(path) as image:
        if image.format == "JPEG":
            raise InputError("It is a JPEG picture. A mask must be stored without loss, as in PNG.")
        return np.asarray(image.convert("L") if len(image.getbands()) > 1 else image)[None]


def _from_imagej(path: Path) -> bool:
    if format_of(path) != "tiff":
        return False
    from tifffile import TiffFile

    with TiffFile(path) as tiff:
        return tiff.is_imagej


def _names(path: Path, header: Any) -> dict[Label, str]:
    if not isinstance(header, dict):
        from nibabel.openers import ImageOpener

        with ImageOpener(path) as file:
            extensions = type(header).from_fileobj(file, check=False).extensions
        ours = (extension.content for extension in extensions if NAMES_KEY.encode() in extension.content)
        return {
            (0, int(value)): str(name) for text in ours for value, name in json.loads(text)[NAMES_KEY].items()
        }
    names = {}
    for key, name in header.items():
        if match := re.fullmatch(r"(Segment(\d+)_)Name", key):
            # Before Slicer 4.11, each segment was a separate layer, with the value 1.
            label = (
                int(header.get(f"{match[1]}Layer") or match[2]),
                int(header.get(f"{match[1]}LabelValue", 1)),
            )
            names[label] = name.replace("\\\\", "\\")
    return names


def _times(voxels: Voxels) -> int:
    return voxels.axes.get("time", 1)


def _layers(voxels: Voxels) -> range:
    return range(voxels.axes.get("channel", 1))


def _is_bare(voxels: Voxels, target: Target) -> bool:
    """Whether a mask of the input's shape has the grid that programs give an array, and lies elsewhere."""
    affine, grid, slices = voxels.grid.affine, target.calibration.geometry, voxels.axes["slice"]
    if affine is None or not grid or not np.array_equal(np.abs(affine), np.eye(4)):
        return False
    if (voxels.height, voxels.width) != target.shape[1:] or slices * _times(voxels) not in (
        1,
        target.slices,
        target.shape[0],
    ):
        return False
    middle = (np.array([voxels.width, voxels.height, slices]) - 1) / 2
    in_plane = middle[:2] * (target.calibration.pixel_mm or 1) @ [grid.x_axis, grid.y_axis]
    return not np.allclose(
        affine[:3, :3] @ middle, np.mean(grid.origins[:slices], axis=0) + in_plane, atol=0.01
    )


def _agreed_affine(grid: Grid, target: Target) -> np.ndarray:
    """Where a mask lies, although programs disagree on where a NIfTI file with two affines does.

    A mask whose voxels coincide with the input's under one reading of each was made under that reading.
    """
    assert grid.affine is not None
    candidates = [
        np.linalg.pinv(of_input) @ of_mask
        for of_input in target.affines
        for of_mask in (grid.affine, *grid.other_affines)
    ]
    same = [matrix for matrix in candidates if np.allclose(matrix, np.eye(4), atol=_ROUNDING)]
    aligned = [matrix for matrix in candidates if np.allclose(matrix, np.rint(matrix), atol=_ROUNDING)]
    return next((target.affines[0] @ matrix for matrix in same + aligned), grid.affine)


def _grid_of_mask(voxels: Voxels) -> Target:
    times = _times(voxels)
    axis, slices = ("time", np.zeros(times)) if times > 1 else ("slice", np.arange(voxels.axes["slice"]))
    return Target((len(slices), voxels.height, voxels.width), voxels.grid.calibration(axis, slices), None, ())


def _stated(voxels: Voxels, target: Target) -> Calibration:
    """The mask's sizes, if its pixels are the frames'. Programs write 1 for a size that they do not know."""
    grid = _grid_of_mask(voxels)
    is_usable = grid.shape == target.shape and grid.calibration.pixel_mm != (1, 1)
    return grid.calibration if is_usable else Calibration()


def _in_stored_order(voxels: Voxels, target: Target | None) -> Placed:
    if target and target.slices:
        _check_slices(voxels.axes["slice"], target)
        frames = _heart_frames(target, target.slices * _times(voxels), voxels.height, voxels.width)
        for layer, time in np.ndindex(len(_layers(voxels)), _times(voxels)):
            planes = voxels.frames("slice", {"channel": layer, "time": time})
            yield from (
                (frames[time * target.slices + z], LabelSlice(planes[z], layer)) for z in range(target.slices)
            )
        return
    axis = "time" if _times(voxels) > 1 else "slice"
    count = voxels.axes[axis]
    if target:
        target.check_size(count if count > 1 else None, voxels.height, voxels.width)
    held = target.loop_slice if target and voxels.axes["slice"] > 1 else None
    for layer in _layers(voxels):
        pixels = voxels.frames(axis, {"channel": layer, "slice": held or 0})
        yield from (
            (frame if count > 1 else None, LabelSlice(pixels[frame], layer)) for frame in range(count)
        )


def _through_geometry(voxels: Voxels, target: Target, notes: list[str]) -> Placed:
    planes, affine, times = Planes(target.calibration), np.array(voxels.grid.affine), _times(voxels)
    steps, sizes = affine[:3, :3].T, np.array([voxels.width, voxels.height, voxels.axes["slice"]])
    across = int(np.abs(steps @ planes.normal / np.linalg.norm(steps, axis=1)).argmax())
    within = [axis for axis in range(3) if axis != across]
    if not planes.is_parallel(steps[within], sizes[within][::-1].tolist()):
        raise InputError("Its slices are at an angle to the input's. Resample it on the input's grid.")
    if planes.is_cine and times not in (1, target.shape[0]):
        raise InputError(f"It has {times} times, but the input has {target.shape[0]} frames.")
    # ITK-SNAP and SimpleITK stack the files of a loop as if they were slices, by InstanceNumber.
    stacked = planes.is_cine and times == 1 and across == 2 and sizes[2] == target.shape[0]
    if stacked and target.dicom != () and planes.frames_at(affine[:3, 3]):
        notes.append("The mask has a slice for each phase, so its slices are taken as the phases.")
        to_pixels = planes.to_pixels(0, affine[:3, 3], steps[within])
        for layer, (frame, place) in product(_layers(voxels), enumerate(target.stack_positions())):
            yield frame, LabelSlice(voxels.frames("slice", {"channel": layer})[place], layer, to_pixels)
        return
    met, astray, used_times = False, set(), set()
    for layer, time in np.ndindex(len(_layers(voxels)), times):
        pixels = _sliced(voxels, across, {"channel": layer, "time": time})
        for place in range(sizes[across]):
            origin = affine[:3, 3] + place * steps[across]
            frames = planes.frames_at(origin, abs(steps[across] @ planes.normal))
            if not frames:
                astray |= {place} if not planes.is_cine and pixels[place].any() else set()
                continue
            met, frame = True, frames[time if planes.is_cine else 0]
            part = LabelSlice(pixels[place], layer, planes.to_pixels(frame, origin, steps[within]))
            if target.slices:
                yield target.first_frame(time, times) + frame, part
                continue
            used_times |= {time} if part.labels else set()
            if len(used_times) > 1 and not planes.is_cine:
                raise InputError("It has labels at several times, but the input is one stack. Save one time.")
            yield None if planes.is_cine and times == 1 else frame, part
    if not met:
        raise InputError("None of its slices lies on a frame of the input. Was it drawn on another series?")
    if astray:
        notes.append(
            f"{len(astray)} labelled slices of the mask lie between or beyond the frames, and are not used."
        )


def _sliced(voxels: Voxels, across: int, held: dict[str, int]) -> np.ndarray:
    """The slices across one of the axes x, y and slice, each with the faster of the other two along a row."""
    pixels = voxels.frames("slice", held)
    if across == 2:
        return pixels  # type: ignore[return-value]
    if np.prod(pixels.shape, dtype=float) * pixels.dtype.itemsize > MAX_RESLICED_BYTES:
        raise InputError(
            f"It is stored in other planes than the input, and is over {MAX_RESLICED_BYTES >> 30} GB."
        )
    return np.moveaxis(pixels[:], 2 - across, 0)
