"""Supervised learning of a contour's patches (section 2 and appendix A)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from ...backends import Backend
from ...backends.snakes import SAMPLES
from ...engine.one_image import checked_outline, one_frame
from ...geometry import bspline
from ..b_snake import PATCH_BASIS, Scene
from .model import FILTERS, SETTINGS, Model, Settings, on_planes, steered

OFFSETS_PX = -2, 2, -4, 4, -7, 7, -14, 14  # of the samples beside a patch, along the normal at its knot
NEAREST = slice(SAMPLES, SAMPLES + 2)  # the samples at which the steepness is measured
ROUNDING = 1e-5  # features that differ by less than this share of the largest are taken for equal
# Samples in one matrix product. A larger product, like NumPy's eigensolver, wakes OpenBLAS's own
# threads, which then spin on the cores that the fronts need.
BLOCK = 160
_BASIS = np.concatenate([PATCH_BASIS, [bspline.basis(bspline.NEIGHBOURS)] * len(OFFSETS_PX)])
_SLOPE = bspline.basis_slope(-bspline.NEIGHBOURS)[None]
_OUTWARD = np.outer([0] * SAMPLES + [*OFFSETS_PX], [1, -1])
# A patch weighs as much as each sample beside it.
_WEIGHTS = np.array([1 / SAMPLES] * SAMPLES + [1] * len(OFFSETS_PX)) / (1 + len(OFFSETS_PX))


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
    control = settings.control_points(checked_outline(contour, frame))
    return learn_on(Scene(backend, frame, settings.sigmas), control, settings)


def learn_on(scene: Scene, control: np.ndarray, settings: Settings) -> Model:
    """The samples stay in the bank's own planes. Only their moments are steered, which is far less work."""
    scene.cover(control)
    count, n_scales = len(control), len(settings.sigmas)
    samples = scene.sample(scene.planes, training_points(control)).astype(float)
    by_patch = samples.reshape(len(samples), count, -1)
    mean = (by_patch @ _WEIGHTS).sum(axis=1) / count
    samples -= mean[:, None]
    differences = by_patch[..., :SAMPLES].sum(axis=2).T / SAMPLES
    moments = _scatter((by_patch * np.sqrt(_WEIGHTS / count)).reshape(samples.shape))
    covariance, least = steered(steered(moments).T), ROUNDING * abs(mean).max()
    vectors = discriminants(covariance, steered(differences), settings.components, settings.ridge, least)
    centres = (vectors * steered(mean + differences)).reshape(count, n_scales, -1).sum(axis=2)
    vectors, centres = regularised(vectors, centres, settings.zeta)

    nearest = (by_patch[..., NEAREST].transpose(1, 0, 2) + mean[:, None]).reshape(
        count, n_scales, len(FILTERS), -1
    )
    scores = (on_planes(vectors).reshape(count, n_scales, 1, -1) @ nearest)[:, :, 0] - centres[..., None]
    from_coarse = scores[:, ::-1].cumsum(axis=1)[:, ::-1] / OFFSETS_PX[1]
    return Model(settings, control, vectors, centres, np.square(from_coarse).mean(axis=(0, 2)))


def training_points(control: np.ndarray) -> np.ndarray:
    """Points (m, 2), patch by patch: its own samples, and then those beside it."""
    tangents = bspline.on_patches(control, _SLOPE)
    normals = tangents[:, ::-1] / np.maximum(np.hypot(*tangents.T), 1e-12)[:, None]
    return bspline.on_patches(control, _BASIS) + (normals[:, None] * _OUTWARD).reshape(-1, 2)


def _scatter(samples: np.ndarray) -> np.ndarray:
    blocks = (samples[:, first : first + BLOCK] for first in range(0, samples.shape[1], BLOCK))
    return np.sum([block @ block.T for block in blocks], axis=0)


def discriminants(
    covariance: np.ndarray, differences: np.ndarray, components: int, ridge: float, least: float
) -> np.ndarray:
    """Equation A.1 as unit vectors (n, d), for n classes, each against all the other samples.

    `covariance` is that of all samples, and `differences` are the classes' means less the mean of all.
    Features that differ by `least` or less count as equal, and a class like that gets a zero vector.

    With two classes, S_wc is the total scatter less a multiple of δ δᵀ, where δ is the difference of
    their means. By Sherman and Morrison, S_wc⁻¹ δ then points the same way as S_T⁻¹ δ. PCA makes S_T
    diagonal, so one eigendecomposition solves every patch.
    """
    variances, axes, _ = lapack.dsyev(covariance)  # in rising order; see BLOCK
    first = max(
        variances.searchsorted(max(least**2, ROUNDING**2 * variances[-1]), "right"), len(axes) - components
    )
    axes, variances = axes[:, first:], variances[first:] + ridge * variances.sum() / len(axes)
    projected = differences @ axes
    vectors = projected / variances @ axes.T
    return vectors / np.sqrt(np.where(dots(projected, projected) > least**2, dots(vectors, vectors), np.inf))


def dots(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of vectors (n, d), pair by pair: (n, 1)."""
    return (one[:, None] @ other[..., None])[:, 0]


def regularised(
    vectors: np.ndarray, centres: np.ndarray, zeta: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Equation 3 on unit vectors (n, d) and their centres (n, k), with ζ from equation 4 if it is None."""
    both, size = np.concatenate([vectors, centres], axis=1), vectors.shape[1]
    ring = np.concatenate([both[-1:], both, both[:1]])
    cosines = dots(ring[:-1, :size], ring[1:, :size])
    own = np.maximum(cosines[:-1], cosines[1:]).clip(0, 1) if zeta is None else zeta
    both = own * both + (1 - own) / 2 * (ring[:-2] + ring[2:])
    return both[:, :size], both[:, size:]
