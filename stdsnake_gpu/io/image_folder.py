"""A folder of images, one frame each."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from ..errors import InputError
from ..sequence import MAX_FRAMES, LazyFrames, check_shape

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm")
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF")
_DEEP_MODES = {"I;16": "uint16", "I;16L": "uint16", "I;16B": "uint16", "I": "int32", "F": "float32"}


def read_folder(folder: Path) -> LazyFrames:
    """Read every header now, so that a bad file is named at once, and the pixels on demand."""
    files = sorted(
        (
            file
            for file in folder.iterdir()
            if file.suffix.lower() in SUFFIXES and not file.name.startswith(".")
        ),
        key=_name_parts,
    )
    if not files:
        raise InputError(f"The folder {folder} holds no images ({', '.join(SUFFIXES)}).")
    if len(files) > MAX_FRAMES:
        raise InputError(f"The folder {folder} holds {len(files):,} images; the limit is {MAX_FRAMES:,}.")
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        size, pixel = _header(files[0])
        check_shape((len(files), *size[::-1]))
        for file in files[1:]:
            if (other := _header(file)) != (size, pixel):
                raise InputError(
                    f"Frames differ in size or depth: {files[0].name} is {_describe(size, pixel)}, "
                    f"but {file.name} is {_describe(*other)}."
                )
    _refuse_unclear_order(files)
    return LazyFrames(lambda frame: _decode(files[frame], frame, size), (len(files), size[1], size[0]), pixel)


def _name_parts(file: Path) -> list[str | int]:
    """Text and numbers in turn, so that frame9 comes before frame10."""
    return [
        int(part) if place % 2 else part
        for place, part in enumerate(re.split(r"(\d+)", file.stem.casefold()))
    ]


def _refuse_unclear_order(files: list[Path]) -> None:
    """A stray picture among numbered frames would shift every frame after it from its tracing."""
    names = [_name_parts(file) for file in files]
    for (one, name), (other, next_name) in pairwise(zip(files, names, strict=True)):
        if name == next_name:
            raise InputError(f"{one.name} and {other.name} have the same place in the sequence. Remove one.")
    patterns = [tuple(name[::2]) for name in names]
    usual, count = Counter(patterns).most_common(1)[0]
    if 1 < count < len(files):
        stray = next(file for file, pattern in zip(files, patterns, strict=True) if pattern != usual)
        raise InputError(
            f"{stray.name} is not named like {files[patterns.index(usual)].name} and the other frames, "
            "so its place in the sequence is unclear. Move it out of the folder, or rename it."
        )


@contextmanager
def _opened(file: Path, label: str) -> Iterator[Image.Image]:
    try:
        with Image.open(file, formats=_FORMATS) as image:
            yield image
    except UnidentifiedImageError:
        raise InputError(f"{label} cannot be read: it is damaged, or not an image.") from None
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file
        raise InputError(f"{label} cannot be read: {error}") from None


def _header(file: Path) -> tuple[tuple[int, int], str]:
    with _opened(file, f"The image {file.name}") as image:
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise ValueError("it holds several frames, and a folder takes one in each file.")
        return image.size, _DEEP_MODES.get(image.mode, "uint8")


def _describe(size: tuple[int, int], pixel: str) -> str:
    return f"{size[0]} × {size[1]} pixels of {pixel}"


def _decode(file: Path, frame: int, size: tuple[int, int]) -> np.ndarray:
    with _opened(file, f"The image {file.name} (frame {frame})") as image:
        if image.size != size:
            raise ValueError("it has changed since the folder was opened.")
        image.draft("L", size)  # a JPEG then gives its luminance without a trip through RGB
        return np.asarray(image if image.mode == "L" or image.mode in _DEEP_MODES else image.convert("L"))
