"""Files in and out: a module for each format, imported when it is needed."""

import os
from pathlib import Path

from ..errors import InputError
from ..sequence import Sequence


def read(path: str | os.PathLike[str], *, series: str | None = None) -> Sequence:
    """Open a folder of images, one frame each, in the order of the numbers in their names.

    `.frames` is array-like (n, height, width) and decodes on demand. Colour becomes luminance.
    """
    from .image_folder import read_folder

    path = Path(path)
    if not path.exists():
        raise InputError(f"The input {path} does not exist.")
    if not path.is_dir():
        raise InputError(f"The input {path} is a file, but must be a folder of images, one for each frame.")
    return read_folder(path)
