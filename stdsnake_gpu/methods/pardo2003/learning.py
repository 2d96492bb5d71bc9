"""Supervised learning of a contour's patches (section 2 and appendix A)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...backends import Backend
from ...backends.layout import Array
from ...backends.snakes import PATCH_PLACES, Classifiers, Curves, Scene
from ...engine.one_image import checked_outline, one_frame
from ..b_snake import ActiveContour
from .model import SETTINGS, STEERING, Model, Settings

OFFSETS_PX = -2, 2, -4, 4, -7, 7, -14, 14  # of the samples beside a patch, along the normal at its knot
STENCIL = [(place, 0) for place in PATCH_PLACES] + [(0, offset) for offset in OFFSETS_PX]


class DiscriminantSnake(ActiveContour):
    """Its features are the steered filters of equation 1, and each patch learns a discriminant on them."""

    join_scales = True
    reach_px = max(OFFSETS_PX) + 3  # the cubic reads two pixels further, and a spline overshoots a little

    def __init__(self, backend: Backend, settings: Settings, frame_shape: tuple[int, int]) -> None:
        super().__init__(backend, settings, frame_shape)
        self.settings = settings
        self._steering, self._stencil = backend.asarray(STEERING), backend.asarray(STENCIL)

    def scene(self, planes: Array, corners: Array, rays: Array) -> Scene:
        return Scene(planes, corners, self._steering)

    def learn(self, scene: Scene, curves: Curves) -> Classifiers:
        """Equation A.1 for every patch of every snake in one solve, and then equations 3 and 4."""
        backend, settings = self.backend, self.settings
        samples = backend.sample_patches(scene, curves, self._stencil)
        vectors = backend.solve_patches(samples, curves.counts, settings.components, settings.ridge)
        return backend.regularise(
            vectors, samples, curves.counts, len(settings.sigmas), settings.zeta, OFFSETS_PX[1]
        )

    def carry_on(
        self, scene: Scene, curves: Curves, guide: Classifiers, traced: Classifiers
    ) -> tuple[Classifiers, Array]:
        """Learn again where the fit ended (section 4.1.3)."""
        return self.backend.remember(self.learn(scene, curves), guide, traced, self.settings.memory)


def learn(
    image: Any, contour: ArrayLike, *, settings: Settings = SETTINGS, backend: Backend | None = None
) -> Model:
    """Learn what each patch of a traced border looks like.

    Parameters
    ----------
    image : array of shape (height, width)
        Grey values in any unit. Images that the model is fitted to must share it.
    contour : array of shape (m, 2)
        The closed border, as (x, y) in pixels. It may run either way; patch 0 is at its leftmost point.
    """
    backend, frame = one_frame(image, backend)
    snake = DiscriminantSnake(backend, settings, frame.shape[1:])
    scene, curves, _ = snake.on_image(frame, checked_outline(contour, frame), snake.least_slack_px)
    table, steepness, count = (backend.to_numpy(part)[0] for part in snake.learn(scene, curves))
    vectors, centres = np.hsplit(table[:count].astype(float), [scene.planes.shape[1]])
    return Model(
        settings, backend.to_numpy(curves.points)[0, :count].astype(float), vectors, centres, steepness
    )
