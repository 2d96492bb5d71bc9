"""Describes each cross-section by what stays the same between visits: its borders and the tissue round them.

Everything is seen from the lumen's centroid, because the catheter lies elsewhere at each visit. Sizes are
logarithms and grey values are ranks, so neither the pixel size nor the gain matters.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from ..geometry.batch import Outlines, RadialView

RAYS, SECTORS = 192, 64
HARMONICS = 9  # of each channel round the vessel, counting the mean
SAMPLES_PER_RING = 5
PLAQUE_RINGS = 0.1, 0.5, 0.9  # their edges, as shares of the wall's thickness
TISSUE_RINGS = 0.0, 0.15, 0.35, 0.6, 0.9  # their edges beyond the outer border, in its mean radii
WIRE_SECTORS = 7  # a shadow that is narrower than this is taken for the guide wire's


def signatures(
    borders: Sequence[Sequence[np.ndarray]], images: Iterable[np.ndarray], pixel_size: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """The signatures (n, channels, HARMONICS) of n cross-sections, and their centres (n, 2) in pixels.

    `borders` holds the n outlines of the lumen and then, if there is one, those of the EEM. A signature is
    the Fourier series of each channel over the angle, so that turning a section only shifts its phases.
    """
    outlines = [Outlines(contours, pixel_size) for contours in borders]
    centres, angles = outlines[0].centroid, np.arange(RAYS) * (2 * np.pi / RAYS)
    radii = []
    for border in outlines:
        reach = RadialView(border, centres).ray_lengths_at(angles)
        radii.append(np.where(reach > 0, reach, np.sqrt(border.area / np.pi + 1e-12)[:, None]))
    inner, outer = radii[0][:, None], radii[-1][:, None]
    shape = [np.log(outer)]
    rings = [outer + outer.mean(axis=2, keepdims=True) * _ring_samples(TISSUE_RINGS)]
    if len(borders) > 1:
        shape.append(1 - inner / outer)
        rings.append(inner + (outer - inner) * _ring_samples(PLAQUE_RINGS))
    points = centres[:, None, None] + np.concatenate(rings, axis=1) * np.exp(1j * angles)
    grey = np.array([grey_at(*section, pixel_size) for section in zip(images, points, strict=True)])
    grey = _ranks(grey).reshape(len(grey), -1, SAMPLES_PER_RING, RAYS).mean(axis=2)
    channels = np.concatenate([_by_sector(np.concatenate(shape, axis=1)), _without_wire(_by_sector(grey))], 1)
    series = np.fft.rfft(channels, norm="forward")[..., :HARMONICS]
    return series, np.column_stack([centres.real, centres.imag]) / pixel_size


def _ring_samples(edges: tuple[float, ...]) -> np.ndarray:
    places = (np.arange((len(edges) - 1) * SAMPLES_PER_RING) + 0.5) / SAMPLES_PER_RING
    return np.interp(places, np.arange(len(edges)), edges)[:, None]


def grey_at(image: np.ndarray, points: np.ndarray, pixel_size: tuple[float, float]) -> np.ndarray:
    """The nearest pixel to each point x + iy, given in the unit of the pixel size."""
    columns = np.rint(points.real / pixel_size[0]).clip(0, image.shape[1] - 1).astype(int)
    rows = np.rint(points.imag / pixel_size[1]).clip(0, image.shape[0] - 1).astype(int)
    return np.nan_to_num(image[rows, columns].astype(np.float32))


def _ranks(grey: np.ndarray) -> np.ndarray:
    """The share of the visit's samples that are darker than each."""
    shares = np.linspace(0, 1, 33)
    levels, first = np.unique(np.quantile(grey.ravel()[::7], shares), return_index=True)
    return np.interp(grey, levels, shares[first])


def _by_sector(values: np.ndarray) -> np.ndarray:
    return values.reshape(*values.shape[:-1], SECTORS, -1).mean(axis=-1)


def _without_wire(rings: np.ndarray) -> np.ndarray:
    """Closes narrow shadows. The wire lies elsewhere at each visit, so it would mislead the turn."""
    for extreme in np.max, np.min:
        shifts = range(-(WIRE_SECTORS // 2), WIRE_SECTORS // 2 + 1)
        rings = extreme([np.roll(rings, shift, axis=-1) for shift in shifts], axis=0)
    return rings
