"""One JPEG frame to samples, by the quickest decoder that takes it."""

import re
from importlib.util import find_spec
from io import BytesIO

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

# libjpeg only warns of these, and fills in the picture. Its other warnings are scanners' harmless habits.
_DAMAGE = r"(?i)premature end|bad \w+ code|instead of RST|\d{3,} extraneous"
_HAS_SIMPLEJPEG = bool(find_spec("simplejpeg"))


def lossy_luminance(data: bytes, shape: tuple[int, int]) -> np.ndarray:
    """Only the Y channel is decoded. simplejpeg reports the damage that Pillow passes over."""
    if _HAS_SIMPLEJPEG:
        from simplejpeg import decode_jpeg  # type: ignore[import-untyped]

        try:
            return decode_jpeg(data, "GRAY", buffer=np.empty(shape, np.uint8))[..., 0]
        except ValueError as error:
            if re.search(_DAMAGE, str(error)):
                raise
    return eight_bit_luminance(data, shape)


def eight_bit_luminance(data: bytes, shape: tuple[int, int]) -> np.ndarray:
    with JpegImageFile(BytesIO(data)) as image:
        if image.size != shape[::-1]:
            raise ValueError(f"it is {image.width} × {image.height} pixels, unlike the header")
        image.draft("L", None)
        return np.asarray(image if image.mode == "L" else image.convert("L"))


def deep_samples(data: bytes, colour: bool) -> np.ndarray:
    """For what Pillow does not take: over 8 bits, or lossless colour."""
    from imagecodecs import jpeg8_decode

    if b"\xff\xd9" not in data[-10:]:
        raise ValueError("its JPEG data has no end")
    space = "RGB" if colour else "GRAYSCALE"  # the same in and out, so nothing is converted
    return jpeg8_decode(data, colorspace=space, outcolorspace=space)
