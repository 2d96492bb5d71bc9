"""Finds a structure that has moved as a whole, further than a search along its border can reach."""

import math

import numpy as np

from ..geometry import polygons
from .brightness import Brightness
from .frame_source import FrameSource
from .rays import grid_rays, sampled

SIDE, RADIUS_CELLS = 64, 8  # of the window that is searched, and of the structure in it
PATCH_CELLS = 10  # the radius of the patch that is looked for, which leaves a reach of 2.7 radii
LEAST_JUMP_CELLS = 4
BLUR_CELLS = 1.0  # so that a structure still matches when its size has changed a little
LEAST_MATCH, MARGIN = 0.75, 0.35  # a correlation, and how much better it must be than the alternatives


def jump_between(
    source: FrameSource, brightness: Brightness, contour: np.ndarray, before: int, after: int
) -> np.ndarray | None:
    """How far (x, y) the patch round a contour on the frame `before` has jumped, or None if it has not.

    The new place must match much better than the old one, and than it did before, when it was a neighbour's.
    """
    middle = contour.mean(axis=0)
    cell_px = max(math.sqrt(polygons.area(contour) / math.pi) / RADIUS_CELLS, 0.25)
    rays = source.backend.asarray(grid_rays(middle - cell_px * (SIDE // 2), np.full(2, cell_px), SIDE))
    frames, samples = np.array([before, after]), min(math.ceil(cell_px), 2)
    grey = sampled(source, frames, rays, range(SIDE), (samples, samples), brightness.tones(frames)).astype(
        float
    )
    blur = np.exp(-0.5 * (np.subtract.outer(range(SIDE), range(SIDE)) / BLUR_CELLS) ** 2)
    blur /= blur.sum(axis=1, keepdims=True)
    grey = blur @ (grey - grey[0].mean()) @ blur.T
    distances = np.hypot(*(np.mgrid[:SIDE, :SIDE] - SIDE // 2))
    disc = distances <= PATCH_CELLS
    patch = (grey[0] - grey[0][disc].mean()) * disc

    # Normalised cross-correlation with both frames, for the patch's middle on each cell.
    spectra = np.fft.rfft2(np.concatenate([grey, grey**2, np.fft.ifftshift([patch, disc], axes=(1, 2))]))
    products, sums, squares = np.fft.irfft2(
        [spectra[:2] * spectra[4].conj(), spectra[:2] * spectra[5].conj(), spectra[2:4] * spectra[5].conj()]
    )
    energy = np.square(patch).sum()
    spreads = np.maximum(squares - sums**2 / disc.sum(), energy / 10)  # what is far fainter is no match
    earlier, match = products / np.maximum(np.sqrt(spreads * energy), 1e-300)
    far = (distances >= LEAST_JUMP_CELLS) & (distances < SIDE // 2 - PATCH_CELLS)
    row, column = np.unravel_index(np.where(far, match, -1).argmax(), match.shape)
    rival = max(match[SIDE // 2, SIDE // 2], earlier[row, column])
    if match[row, column] < max(LEAST_MATCH, rival + MARGIN):
        return None
    return cell_px * (np.array([column, row]) - SIDE // 2)
