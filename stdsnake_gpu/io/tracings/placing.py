"""Finds the frame that a slice of a mask lies on, from where both are in the patient."""

import numpy as np

from ...calibration import Calibration

SAME_PLANE = 0.25  # of the distance between slices
SAME_POSITION_MM = 0.01
LONE_SLICE_MM = 2.0  # stands for that distance where there is one position


class Planes:
    """The planes of an input's frames, in LPS."""

    def __init__(self, calibration: Calibration) -> None:
        assert calibration.geometry
        grid, pixel_mm = calibration.geometry, calibration.pixel_mm or (1.0, 1.0)
        self.origins, self.normal = np.array(grid.origins), np.cross(grid.x_axis, grid.y_axis)
        self._to_pixels = np.linalg.pinv(np.array([grid.x_axis, grid.y_axis]) * np.c_[list(pixel_mm)])
        self._heights = self.origins @ self.normal
        gaps = np.diff(np.sort(self._heights))
        self.step = min(gaps[gaps > SAME_POSITION_MM], default=LONE_SLICE_MM)
        self.is_cine = len(gaps) > 0 and gaps.max() <= SAME_POSITION_MM

    def is_parallel(self, steps: np.ndarray, shape: tuple[int, ...]) -> bool:
        """Whether a slice (rows, columns) with these steps (2, 3), across and down, stays in one plane."""
        return bool(np.abs(steps @ self.normal) @ shape[::-1] <= SAME_PLANE * self.step)

    def frames_at(self, origin: np.ndarray, step: float = np.inf) -> list[int]:
        """The frames in the plane of a point, for a mask whose own slices are `step` apart."""
        distances = np.abs(self._heights - origin @ self.normal)
        return np.flatnonzero(distances <= SAME_PLANE * min(self.step, step)).tolist()

    def to_pixels(self, frame: int, origin: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The matrix (3, 2) that takes a slice's (column, row, 1) to a frame's (x, y)."""
        matrix = np.vstack([steps, origin - self.origins[frame]]) @ self._to_pixels
        # Headers round their numbers. Where the grids are the same, that must not move a point.
        near = np.abs(matrix - np.rint(matrix)) < [[1e-4], [1e-4], [1e-2]]
        return np.where(near, np.rint(matrix), matrix)
