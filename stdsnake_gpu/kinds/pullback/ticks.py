"""The millimetre ticks that a console draws through the catheter, and the size that they imply.

In IVUS they lie on both axes, and in OCT on the line of the longitudinal cut, which may have any angle.
A console for large vessels may draw a tick every 2 or 5 mm, so ticks never set the size. They only check it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.arrays import to_numpy
from ...results import Record

SAMPLED_FRAMES = 8  # ticks outlast the speckle in the darkest of so many
WIDEST_TICK = 0.015  # of the frame's width
OFF_AXIS_PX = 2  # by which a tick may miss the place where it is expected
RING_ANGLE = np.radians(20)  # a catheter's ring is as bright this far from the axis, and a tick is not
LEAST_CONTRAST = 0.15  # of the range of grey
LEAST_TICKS = 2  # on each side of the catheter
LEAST_SHARE = 0.7  # of the marks that must be ticks, and of the ticks that must show
RULER_ANGLES = 360  # over half a turn, so that one is within OFF_AXIS_PX of the line at the picture's edge
RULER_PX = 2  # the line is no wider, and its ticks are
RULER_POINTS = 32  # on each side of the catheter, at which it is looked for
TOLERANCE = 0.03  # of a size; ticks that are drawn on whole pixels give it to about 1 %


def tick_spacing(frames: Any, centre: np.ndarray | None = None) -> tuple[float, float] | None:
    """The pixels from tick to tick along x and y, if there are ticks. `centre` is the catheter's."""
    count, height, width = frames.shape
    centre = np.array([width - 1, height - 1]) / 2 if centre is None else centre
    numbers = np.unique(np.linspace(0, count - 1, SAMPLED_FRAMES + 2)[1:-1].round().astype(int)).tolist()
    sampled = np.array([to_numpy(frames[number]) for number in numbers])
    ranges = np.ptp(sampled[:, ::4, ::4].astype(np.float32), axis=(1, 2))
    if not (ranges > 0).any():
        return None
    shown = sampled[ranges > 0]  # a blank frame has no ticks
    darkest, brightest = shown.min(axis=0) / ranges.max(), shown.max(axis=0) / ranges.max()
    steady = darkest - (brightest - darkest)  # a tick keeps its grey, and a bright echo flickers
    middle = complex(*centre)
    along_x, along_y = (_spacing_along(axis, middle, steady, darkest) for axis in (1, 1j))
    if along_x and along_y:
        return along_x, along_y
    if height != width or not (ruler := _ruler(darkest, middle)):  # one line cannot show a stretched picture
        return None
    from scipy.ndimage import minimum_filter

    steady, darkest = (minimum_filter(image, RULER_PX + 1) for image in (steady, darkest))
    near = middle + ruler * np.linspace(-WIDEST_TICK, WIDEST_TICK, RULER_POINTS) * width
    grey = _grey_at(darkest, near)  # the line's middle has a tick too, and may be a little off the picture's
    step = _spacing_along(ruler, near[grey >= grey.max() - LEAST_CONTRAST].mean(), steady, darkest)
    return (step, step) if step else None


def _spacing_along(axis: complex, centre: complex, steady: np.ndarray, darkest: np.ndarray) -> float | None:
    return _spacing([_marks(steady, darkest, centre, way) for way in (axis, -axis)])


def _ruler(darkest: np.ndarray, centre: complex) -> complex | None:
    """The direction of a thin bright line through the catheter."""
    ways = np.exp(1j * np.pi * np.arange(RULER_ANGLES) / RULER_ANGLES)[:, None]
    along = np.linspace(-0.5, 0.5, 2 * RULER_POINTS) * min(darkest.shape)
    across = np.arange(-2 * OFF_AXIS_PX, 2 * OFF_AXIS_PX + 1)[:, None, None]
    grey = _grey_at(darkest, centre + ways * (along + 1j * across))
    contrast = np.median(grey[OFF_AXIS_PX:-OFF_AXIS_PX].max(axis=0) - grey[[0, -1]].max(axis=0), axis=1)
    is_on_line = contrast > max(contrast.max(), LEAST_CONTRAST) / 2
    doubled = np.sum(ways[is_on_line] ** 2)  # since opposite directions are one line
    return complex(np.sqrt(doubled / abs(doubled))) if doubled else None


def _grey_at(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = (np.floor(part + 0.5).astype(int) for part in (points.real, points.imag))
    return image[y.clip(0, image.shape[0] - 1), x.clip(0, image.shape[1] - 1)]


def _marks(steady: np.ndarray, darkest: np.ndarray, centre: complex, way: complex) -> np.ndarray:
    """The distances of the small bright marks on one arm of an axis."""
    reach = max(round(WIDEST_TICK * steady.shape[1]), OFF_AXIS_PX) + 1
    offsets = np.arange(max(steady.shape) // 2 + reach)[:, None] + 1j * np.arange(
        -OFF_AXIS_PX, OFF_AXIS_PX + 1
    )

    def profile(image: np.ndarray, direction: complex) -> np.ndarray:
        return _grey_at(image, centre + direction * offsets).max(axis=1)

    padded = np.pad(profile(darkest, way), reach, "edge")
    around = [padded[: -2 * reach], padded[2 * reach :], profile(darkest, way * np.exp(1j * RING_ANGLE))]
    is_mark = profile(steady, way) - np.max(around, axis=0) > LEAST_CONTRAST
    starts, stops = np.flatnonzero(np.diff(is_mark, prepend=False, append=False)).reshape(-1, 2).T
    middles = (starts + stops - 1) / 2
    return middles[middles > reach]  # not the mark on the catheter itself


def _spacing(arms: list[np.ndarray]) -> float | None:
    """The step of the even marks on two opposite arms, over which an error in the centre cancels."""
    marks, side = np.concatenate(arms), np.repeat([1, -1], [len(arm) for arm in arms])
    best, found = 0.0, None
    for step in (marks[:, None] / np.arange(1, 9)).ravel():
        if step < 6 * OFF_AXIS_PX:  # any mark lies near some multiple of so small a step
            continue
        numbers = np.rint(marks / step)
        fits = (np.abs(marks - numbers * step) <= OFF_AXIS_PX) & (numbers > 0)
        shown = [np.unique(numbers[fits & (side == sign)]) for sign in (1, -1)]
        if min(map(len, shown)) < LEAST_TICKS:
            continue
        share = sum(map(len, shown)) / max(len(marks), sum(arm[-1] for arm in shown))
        if share >= LEAST_SHARE and share > best:
            best, found = share, float(np.polyfit((side * numbers)[fits], (side * marks)[fits], 1)[0])
    return found and round(found, 2)


def implied_pixel_mm(spacing: tuple[float, float]) -> tuple[float, float]:
    """Pixels count as square unless the ticks clearly say otherwise."""
    x, y = (np.mean(spacing),) * 2 if abs(spacing[0] / spacing[1] - 1) < TOLERANCE else spacing
    return float(f"{1 / x:.3g}"), float(f"{1 / y:.3g}")


def tick_notes(result: Record) -> Iterator[str]:
    if not result.tick_spacing_px:
        return
    x, y = implied_pixel_mm(result.tick_spacing_px)
    implied = f"{x:g}" if x == y else f"{x:g}x{y:g}"
    if not (size := result.calibration.pixel_mm):
        yield f"If the picture's ticks are 1 mm apart, a pixel is {implied} mm. --pixel-mm {implied} says so."
    elif np.abs((apart_mm := np.multiply(size, result.tick_spacing_px)) - 1).max() > TOLERANCE:
        worst = apart_mm[np.abs(apart_mm - 1).argmax()]
        yield (
            f"Warning: the pixel size puts the picture's ticks {worst:.2f} mm apart. If that should be 1 mm, "
            f"a pixel is {implied} mm, and every area is {apart_mm.prod():.2f} times its true size."
        )
