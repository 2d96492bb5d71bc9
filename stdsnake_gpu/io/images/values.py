"""From stored values to grey ones."""

import numpy as np
from PIL import Image

_LUMA = np.array([0.299, 0.587, 0.114])  # as in JPEG, so that all encodings agree


def luminance(rgb: np.ndarray) -> np.ndarray:
    """(height, width, 3 or 4) to (height, width) of the same type."""
    if rgb.dtype == np.uint8:
        return np.asarray(Image.fromarray(rgb[..., :3]).convert("L"))
    grey = rgb[..., :3] @ _LUMA
    return (grey if rgb.dtype.kind == "f" else grey.round()).astype(rgb.dtype)


def palette_greys(colours: np.ndarray) -> np.ndarray:
    """The uint8 grey of each of a palette's colours (n, 3). 16-bit entries may hold 8-bit values."""
    return luminance((colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)[None])[0]


def scaled_type(stored: np.dtype, slope: float, intercept: float, bits: int | None = None) -> np.dtype:
    """A small type that holds slope × value + intercept for every value of `bits` bits."""
    if (slope, intercept) == (1, 0):
        return stored.newbyteorder("=")
    if stored.kind in "iu" and slope.is_integer() and intercept.is_integer():
        reach = 2 ** ((bits or 8 * stored.itemsize) - (stored.kind == "i")) * abs(slope) + abs(intercept)
        if reach < 2**31:
            return np.dtype(np.int16 if reach < 2**15 else np.int32)
    return np.dtype(np.float32)


def scaled(values: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    return values if (slope, intercept) == (1, 0) else values * np.float64(slope) + intercept
