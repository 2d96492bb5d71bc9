"""The external energy of a model, and the snake that descends it (section 3)."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...backends import Backend
from ...engine.one_image import checked_outline, one_frame
from ...errors import InputError
from ...features import gaussian_bank
from ...geometry import bspline, polygons
from ..b_snake import Energy, Fit, Scene, deform, outline_points
from .model import FILTERS, Model, on_planes
from .prior import RatioPrior


def fit(
    model: Model, image: Any, start: ArrayLike, *, prior: RatioPrior | None = None,
    backend: Backend | None = None,
) -> Fit:  # fmt: skip
    """Deform a curve until each of its patches lies on the border that it has learnt.

    Parameters
    ----------
    image : array of shape (height, width)
    start : array of shape (m, 2)
        Any closed curve, as (x, y) in pixels. The patches are laid along it so that each lies, seen
        from its centre, as nearly as may be where it was learnt.
    prior : RatioPrior, optional
        Draws the ratio of the diameters towards its mean.
    """
    backend, frame = one_frame(image, backend)
    polygon = checked_outline(start, frame)
    count = outline_points(polygons.perimeter(polygon))
    outline, learnt = polygons.resample(polygon, count), bspline.outline(model.control_points, count)
    outline = np.roll(outline, -max(range(count), key=lambda k: np.vdot(np.roll(outline, -k, 0), learnt)), 0)
    scene = Scene(backend, frame, model.settings.sigmas)
    return fit_on(scene, model, outline, model.settings.control_points(outline), prior)


def fit_on(
    scene: Scene, model: Model, start: np.ndarray, control: np.ndarray, prior: RatioPrior | None
) -> Fit:
    wanted = (prior.mean, model.settings.prior_weight / prior.variance) if prior else (1.0, 0.0)
    return deform(scene, start, control, partial(_stages, model), model.settings, wanted)


def _stages(model: Model, scene: Scene, shares: np.ndarray) -> Iterator[Energy]:
    """Equation 5 on the coarsest scale, and then with each finer one as well."""
    vectors, centres = model.at(shares)
    vectors, from_coarse = on_planes(vectors), centres[:, ::-1].cumsum(axis=1)[:, ::-1]
    for scale, steepness in reversed(list(enumerate(model.steepness.tolist()))):
        if steepness:
            gain, first = (model.settings.image_weight / steepness) ** 0.5, scale * len(FILTERS)
            yield Energy(scene.planes[first:], gain * vectors[:, first:], gain * from_coarse[:, scale])


def distance_maps(
    model: Model, image: Any, *, patches: Iterable[int] | None = None, sigmas: Iterable[float] | None = None,
    backend: Backend | None = None,
) -> np.ndarray:  # fmt: skip
    """How unlike each patch every pixel is: the distance of equation 2.

    Parameters
    ----------
    patches : iterable of int, optional
        By default, all of them.
    sigmas : iterable of float, optional
        Use only these of the model's scales, and set the other weights to zero.

    Returns
    -------
    float32 array of shape (n_patches, height, width), in host memory
    """
    backend, frame = one_frame(image, backend)
    scales, every = model.settings.sigmas, range(len(model.vectors))
    wanted, used = list(every if patches is None else patches), list(scales if sigmas is None else sigmas)
    if not wanted or not all(isinstance(patch, int | np.integer) and patch in every for patch in wanted):
        raise InputError(f"patches must be whole numbers from 0 to {every[-1]}, got {wanted}.")
    if not used or not set(used) <= set(scales):
        raise InputError(f"sigmas must be some of the model's scales {scales}, got {used}.")
    counted = np.isin(scales, used)
    vectors = on_planes(model.vectors[wanted] * counted.repeat(len(FILTERS)))
    planes = gaussian_bank(frame, scales, backend=backend).reshape(vectors.shape[1], -1)
    scores = backend.xp.matmul(backend.asarray(vectors), planes)
    scores -= backend.asarray(model.centres[wanted] @ counted)[:, None]
    scores *= scores
    return backend.to_numpy(scores).reshape(len(wanted), *frame.shape[1:])
