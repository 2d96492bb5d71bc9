"""The rays that leave the catheter."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...engine.job import Catheter
from ...engine.rays import angles_of, frame_outline
from ...geometry import polygons
from ...models.architecture import Grid


class Fan(NamedTuple):
    """A network's grid, laid on a frame. A border on its rays is its *radii*, in steps."""

    catheter: Catheter
    reach_px: float
    grid: Grid = Grid()

    @property
    def step_px(self) -> float:
        return self.reach_px / self.grid.n_steps

    @property
    def directions(self) -> np.ndarray:
        """(n_rays, 2) of x and y."""
        return np.exp(1j * angles_of(self.grid.n_rays))[:, None].view(float)

    @property
    def pose(self) -> np.ndarray:
        """For `Network.sample`."""
        return np.array([[[self.reach_px, 0, self.catheter.x], [0, self.reach_px, self.catheter.y]]])

    def radii(self, outlines: Iterable[np.ndarray], n_rays: int | None = None) -> np.ndarray:
        """Where each ray last crosses each of the outlines, which surround the catheter."""
        centre, angles = self.catheter.centre, angles_of(n_rays or self.grid.n_rays)
        lengths = [polygons.ray_lengths(outline, centre, angles)[1] for outline in outlines]
        return np.reshape(lengths, (-1, len(angles))) / self.step_px

    def frame_edge(self, frame_shape: tuple[int, int]) -> np.ndarray:
        """Where each ray leaves the frame."""
        corners, directions = frame_outline(frame_shape)[::2] - self.catheter.centre, self.directions
        sides = np.where(directions > 0, corners[1], corners[0])
        return (np.abs(sides) / np.maximum(np.abs(directions), 1e-300)).min(axis=1) / self.step_px

    def outlines(self, radii: np.ndarray) -> np.ndarray:
        """(n, n_rays, 2) of x and y, from radii (n, n_rays)."""
        points = radii * (self.step_px * self.directions.view(complex)[:, 0]) + complex(*self.catheter.centre)
        return points[..., None].view(float)
