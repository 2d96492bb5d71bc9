"""A folder of images, one frame each."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from ...errors import InputError
from ...sequence import MAX_FRAMES, LazyFrames, Sequence, check_shape
from .failures import quietly, reading
from .file_order import check_order, name_parts
from .jpeg import lossy_luminance

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "GIF", "WEBP")
_DEEP_MODES = {"I;16": "uint16", "I;16L": "uint16", "I;16B": "uint16", "I": "int32", "F": "float32"}


def read_folder(folder: Path, pictures: list[Path]) -> Sequence:
    """Read every header now, so that a bad file is named at once, and the pixels on demand."""
    files = sorted(pictures, key=name_parts)
    if len(files) > MAX_FRAMES:
        raise InputError(f"The folder {folder} holds {len(files):,} images; the limit is {MAX_FRAMES:,}.")
    with quietly:
        size, pixel = _header(files[0])
        check_shape((len(files), *size[::-1]))
        for file in files[1:]:
            if (other := _header(file)) != (size, pixel):
                raise InputError(
                    f"Frames differ in size or depth: {files[0].name} is {_describe(size, pixel)}, "
                    f"but {file.name} is {_describe(*other)}."
                )
    notes = check_order(files)
    shape = len(files), size[1], size[0]
    return Sequence(LazyFrames(lambda frame: _decode(files[frame], frame, size), shape, pixel), notes=notes)


def _header(file: Path) -> tuple[tuple[int, int], str]:
    with reading(f"The image {file.name}"), Image.open(file, formats=_FORMATS) as image:
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise ValueError("it holds several frames. Give a TIFF stack itself as the input.")
        if image.mode not in _DEEP_MODES and any(re.search(";16[BLN]", str(tile[3])) for tile in image.tile):
            raise ValueError("it is 16-bit colour, which would lose its low bits. Save it as 16-bit grey.")
        return image.size, _DEEP_MODES.get(image.mode, "uint8")


def _describe(size: tuple[int, int], pixel: str) -> str:
    return f"{size[0]} × {size[1]} pixels of {pixel}"


def _decode(file: Path, frame: int, size: tuple[int, int]) -> np.ndarray:
    with reading(f"The image {file.name} (frame {frame})"), Image.open(file, formats=_FORMATS) as image:
        if image.size != size:
            raise ValueError("it has changed since the folder was opened.")
        if image.format in ("JPEG", "MPO") and image.mode != "CMYK":
            return lossy_luminance(file.read_bytes(), size[::-1])
        return np.asarray(image if image.mode == "L" or image.mode in _DEEP_MODES else image.convert("L"))
