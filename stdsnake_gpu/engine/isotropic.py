"""Frames with square pixels, made from frames whose pixels are not. The methods see only the former."""

from typing import Any

import numpy as np

from ..sequence import MAX_SIDE_PX, LazyFrames

TOLERANCE = 0.02  # pixels this near to square are left alone


class IsotropicResampling:
    """Stretches the axis with the longer pixels, so that no detail is lost."""

    def __init__(self, pixel_mm: tuple[float, float] | None, frame_shape: tuple[int, int]) -> None:
        sides, sizes = np.array(pixel_mm or (1, 1)), np.array(frame_shape[::-1])
        wanted = np.where(sides > (1 + TOLERANCE) * sides.min(), sides / sides.min(), 1)
        self._sizes = np.minimum(np.rint(sizes * wanted), MAX_SIDE_PX).astype(int)
        self._scale = self._sizes / sizes  # along x, then y
        self._needed = bool((self._scale != 1).any())

    def to_square(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) * self._scale - 0.5 if self._needed else points

    def to_original(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) / self._scale - 0.5 if self._needed else points

    def frames(self, frames: Any) -> Any:
        if not self._needed:
            return frames
        axis = int(self._scale.argmax())
        places = (np.arange(self._sizes[axis]) + 0.5) / self._scale[axis] - 0.5
        places = places.clip(0, frames.shape[2 - axis] - 1)
        low, high = np.floor(places).astype(int), np.ceil(places).astype(int)
        share = np.expand_dims(places - low, axis).astype(np.float32)

        def stretched(number: int) -> np.ndarray:
            frame = frames[number]
            frame = np.asarray(
                frame.get() if hasattr(frame, "__cuda_array_interface__") else frame, np.float32
            )
            return frame.take(low, 1 - axis) * (1 - share) + frame.take(high, 1 - axis) * share

        return LazyFrames(stretched, (len(frames), int(self._sizes[1]), int(self._sizes[0])), np.float32)
