"""The rays that leave the catheter."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...engine.job import Catheter
from ...engine.rays import angles_of, frame_outline
from ...geometry import polygons
from ...models.unet import N_RAYS, N_STEPS

WAYS = np.stack([np.cos(angles_of(N_RAYS)), np.sin(angles_of(N_RAYS))], axis=1)


class Fan(NamedTuple):
    """N_RAYS rays of N_STEPS steps. A border on them is its *radii*, in steps."""

    catheter: Catheter
    reach_px: float

    @property
    def step_px(self) -> float:
        return self.reach_px / N_STEPS

    @property
    def pose(self) -> np.ndarray:
        """For `UNet.sample`."""
        return np.array([[[self.reach_px, 0, self.catheter.x], [0, self.reach_px, self.catheter.y]]])

    def radii(self, outlines: Iterable[np.ndarray], n_rays: int = N_RAYS) -> np.ndarray:
        """Where each ray last crosses each of the outlines, which surround the catheter."""
        centre, angles = self.catheter.centre, angles_of(n_rays)
        lengths = [polygons.ray_lengths(outline, centre, angles)[1] for outline in outlines]
        return np.reshape(lengths, (-1, n_rays)) / self.step_px

    def frame_edge(self, frame_shape: tuple[int, int]) -> np.ndarray:
        return self.radii([frame_outline(frame_shape)])[0]

    def outlines(self, radii: np.ndarray) -> np.ndarray:
        """(n, N_RAYS, 2) of x and y, from radii (n, N_RAYS)."""
        points = radii * (self.step_px * WAYS.view(complex)[:, 0]) + complex(*self.catheter.centre)
        return points[..., None].view(float)
