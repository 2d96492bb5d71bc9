"""From a polar map to the picture that a scanner exports, with its marks and its compression."""

import io
from functools import lru_cache

import numpy as np
from scipy import sparse

from ..scan_conversion import scan_conversion
from .chance import BEAMS, DEPTHS, Chance


def picture(
    chance: Chance, grey: np.ndarray, size_px: int, pixel_mm: float, catheter_mm: float
) -> np.ndarray:
    """A square uint8 frame, whose middle is the catheter and whose half width is the map's depth."""
    from PIL import Image, ImageDraw

    floor = chance.happens(0.3) * chance.fixed(0, 0.15)
    grey = floor + (1 - floor) * np.clip(grey, 0, 1)
    rim, rim_grey = chance.fixed(0.86, 0.97), chance.fixed(0, 0.9)
    if chance.happens(0.2):  # a coloured ring, as near-infrared spectroscopy draws
        grey[:, int(rim * DEPTHS) :] = rim_grey
    conversion, outside = _centred_conversion(size_px)
    frame = conversion @ grey.ravel() + outside * (chance.happens(0.25) * chance.fixed(0, 0.25))
    image = Image.fromarray((255 * frame + 0.5).astype(np.uint8).reshape(size_px, size_px))

    pen, middle, ink = ImageDraw.Draw(image), (size_px - 1) / 2, int(chance.fixed(120, 256))
    ticks, dot = chance.happens(0.55), chance.fixed(0.001, 0.006) * size_px
    for distance in np.arange(1, 8) / pixel_mm if ticks else ():
        for x, y in middle + distance * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]):
            pen.rectangle((x - dot, y - dot, x + dot, y + dot), ink)
    way = middle * np.exp(1j * chance.fixed(0, 6.28))
    if chance.happens(0.15):  # where the longitudinal view is cut
        pen.line((middle - way.real, middle - way.imag, middle + way.real, middle + way.imag), ink)
    left, top = chance.fixed(0, 0.5) * size_px, chance.fixed(0.88, 0.95) * size_px
    if chance.happens(0.3):
        pen.rectangle((left, top, left + 0.35 * size_px, top + 0.04 * size_px), ink // 3)
        pen.text((left, top), "Frame 0123  10:42", ink)
    if chance.happens(0.15):  # the mark by which the operator checks the calibration
        low, high = middle - catheter_mm / pixel_mm, middle + catheter_mm / pixel_mm
        for start in range(0, 360, 90):
            pen.arc((low, low, high, high), start, start + 40, ink)
    if chance.happens(0.5):
        image.save(file := io.BytesIO(), "JPEG", quality=int(chance.fixed(45, 95)))
        return np.array(Image.open(file))
    return np.array(image)


@lru_cache(8)
def _centred_conversion(size_px: int) -> tuple[sparse.csr_array, np.ndarray]:
    """The scan conversion of a map that fills the frame, and 1 on the pixels outside the map."""
    y, x = np.mgrid[:size_px, :size_px].reshape(2, -1) - (size_px - 1) / 2
    depth = np.hypot(x, y) * (2 * DEPTHS / size_px)
    conversion, outside = scan_conversion(depth, np.arctan2(y, x), BEAMS, DEPTHS)
    return conversion, outside.astype(np.float32)
