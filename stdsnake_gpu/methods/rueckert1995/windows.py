"""Square windows on frames, resampled so that every object is about as many cells across."""

from typing import NamedTuple

import numpy as np

from ...backends import Backend
from ...backends.layout import Array
from ...engine.rays import RAW_TONE
from ...features import DERIVATIVES, Stage, Window, make_filters
from ...geometry import quintic
from .settings import Settings

MOST_SAMPLES = 6  # averaged along each side of a cell
FAINTEST = 1e-6  # of the spread of grey in a window; a smaller slope is rounding


class WindowGrid(NamedTuple):
    side: int  # in cells
    sigma: float  # of the Gaussian derivatives, in cells

    @property
    def margin(self) -> float:
        """Control points keep this far from the window's edge, where the filters wrap round."""
        return 3 * self.sigma


class Windows:
    """One window for each of centres (n, 2), on its frame of `index`, with cells `cell_px` (n,) wide."""

    def __init__(
        self,
        backend: Backend,
        frames: Array,
        index: Array,
        centres: np.ndarray,
        cell_px: np.ndarray,
        grid: WindowGrid,
    ) -> None:
        self.backend, self.cell_px, self.grid = backend, cell_px, grid
        self.origins = (np.round(centres / cell_px[:, None]) - grid.side // 2) * cell_px[:, None]
        self.last_pixel = np.array(frames.shape[:0:-1]) - 1.0
        self.frame_corners = self.to_cells(np.array([[0, 0], self.last_pixel]))
        self.bounds = self.frame_corners.clip(grid.margin, grid.side - 1 - grid.margin).reshape(-1, 4)
        grey = self._resampled(frames, index)
        # Truncated second derivatives respond to a constant, so the middle's grey becomes 0.
        self.grey = grey - grey[:, grid.side // 2, grid.side // 2, None, None]
        self.spreads = backend.to_numpy(backend.xp.abs(self.grey).max(axis=(1, 2))).astype(float)
        filters = make_filters(backend, (Stage(grid.sigma, grid.sigma, DERIVATIVES[:6], truncate=5),))
        self.planes = backend.filter_bank(self.grey[:, None], filters, Window(0, 0, grid.side, grid.side))

    def _resampled(self, frames: Array, index: Array) -> Array:
        backend, side = self.backend, self.grid.side
        combs = np.zeros((len(index), 4, side))  # a ray down each column
        combs[:, :2] = self.origins[:, :, None]
        combs[:, 0] += self.cell_px[:, None] * np.arange(side)
        combs[:, 3] = self.cell_px[:, None]
        grey, tone = backend.xp.empty((len(index), side, side), np.float32), backend.asarray(RAW_TONE)
        samples = np.round(self.cell_px / 1.2).clip(1, MOST_SAMPLES).astype(int)
        for count in set(samples.tolist()):
            alike = np.flatnonzero(samples == count)
            strips = backend.unroll(
                frames, index[alike], backend.asarray(combs[alike]), tone, range(side), (count, count)
            )
            grey[alike] = strips[:, 0]
        # A comb does not close as a fan does, which misplaces the samples of its outer rays.
        grey[..., 0], grey[..., -1] = grey[..., 1], grey[..., -2]
        return grey

    def to_cells(self, points: np.ndarray) -> np.ndarray:
        """Pixels (m, 2), or (n, m, 2), in the cells of each window."""
        return (points - self.origins[:, None]) / self.cell_px[:, None, None]

    def to_pixels(self, which: int | np.ndarray, points: np.ndarray) -> np.ndarray:
        """Cells (m, 2) of one window, or (b, m, 2) of each of several, in pixels."""
        return self.origins[which, None] + points * self.cell_px[which, None, None]

    def profiles(
        self, which: np.ndarray, starts: np.ndarray, strides: np.ndarray, steps: range, *, smooth: bool = True
    ) -> np.ndarray:
        """Grey values (b, len(steps), n_rays) in windows `which`, along rays (b, n_rays, 2) in cells."""
        side = self.grid.side
        images, index = (
            (self.planes.reshape(-1, side, side), which * self.planes.shape[1])
            if smooth
            else (self.grey, which)
        )
        return along_rays(self.backend, images, self.backend.asarray(index, np.int32), starts, strides, steps)

    def image_energy(
        self,
        which: np.ndarray,
        anchors: np.ndarray,
        polarities: np.ndarray,
        profiles: np.ndarray,
        settings: Settings,
    ) -> Array:
        """Maps of equation 12. The typical edge is the median of the outward profiles' steepest slopes."""
        steepest = falls(profiles[:, :-1] - profiles[:, 1:], polarities).max(axis=1)
        typical = np.maximum(np.median(steepest, axis=1), 0.01 * steepest.max(axis=1))
        seen = typical > FAINTEST * self.spreads[which]
        levels = np.where(seen, self.grid.sigma * typical, np.inf)  # without an edge, the map is flat
        put = self.backend.asarray
        edges = put(np.column_stack([anchors, polarities, levels]))
        features = self.backend.edge_features(self.planes, put(which, np.int32), edges)
        return self.backend.image_energy(
            features, settings.gradient, settings.distance, settings.faint_edge**2, settings.strong_edge**2
        )


def along_rays(
    backend: Backend, images: Array, index: Array, starts: np.ndarray, strides: np.ndarray, steps: range
) -> np.ndarray:
    """Values (b, len(steps), n_rays) of the images that `index` names, along rays (b, n_rays, 2)."""
    rays = backend.asarray(np.concatenate(np.broadcast_arrays(starts, strides), axis=2).transpose(0, 2, 1))
    strips = backend.unroll(images, index, rays, backend.asarray(RAW_TONE), steps, (1, 1))
    return backend.to_numpy(strips)[:, 0].astype(float)


def normals_of(outlines: np.ndarray) -> np.ndarray:
    """The outward normals of outlines (b, m, 2) with positive signed area."""
    return quintic.normals(np.roll(outlines, -1, axis=1) - np.roll(outlines, 1, axis=1))


def falls(differences: np.ndarray, polarities: np.ndarray) -> np.ndarray:
    """Differences (b, ...) of inner less outer grey, positive where they have each item's polarity."""
    signs = polarities.reshape(-1, *[1] * (differences.ndim - 1))
    return np.where(signs, signs * differences, abs(differences))
