"""Supervised learning of a contour's patches (section 2 and appendix A)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from ...backends import Backend
from ...backends.snakes import SAMPLES
from ...curves import bspline
from ..b_snake import PATCH_BASIS, PATCH_PLACES, Scene
from ..one_image import checked_outline, one_frame
from .model import FILTERS, SETTINGS, Model, Settings, on_planes, steered

OFFSETS_PX = np.array([0, -2, 2, -4, 4, -7, 7, -14, 14])  # of the training samples, along the normals
NEAREST = slice(1, 3)  # the offsets at which the steepness is measured
ROUNDING = 1e-5  # features that differ by less than this share of the largest are taken for equal
# Samples in one matrix product. A larger product, like NumPy's eigensolver, wakes OpenBLAS's own
# threads, which then spin on the cores that the fronts need.
BLOCK = 160
_PATCH_SLOPES = bspline.basis_slope(PATCH_PLACES[:, None] - bspline.NEIGHBOURS)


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
    samples = scene.sample(scene.planes, training_points(control).reshape(-1, 2)).astype(float)
    mean = samples.mean(axis=1)
    samples -= mean[:, None]
    blocks = (samples[:, first : first + BLOCK] for first in range(0, samples.shape[1], BLOCK))
    covariance = steered(steered(np.sum([block @ block.T for block in blocks], axis=0)).T) / samples.shape[1]
    by_patch = samples.reshape(len(mean), len(OFFSETS_PX), count, SAMPLES)
    differences, mean = steered(by_patch[:, 0].mean(axis=2).T), steered(mean)
    vectors = discriminants(
        covariance, differences, settings.components, settings.ridge, ROUNDING * abs(mean).max()
    )
    centres = (vectors * (mean + differences)).reshape(count, n_scales, -1).sum(axis=2)
    vectors, centres = regularised(vectors, centres, settings.zeta)

    nearest = by_patch[:, NEAREST].reshape(n_scales, len(FILTERS), -1, count, SAMPLES)
    scores = np.einsum("psf,sfopj->ojps", on_planes(vectors).reshape(count, n_scales, -1), nearest)
    scores += (vectors * mean).reshape(count, n_scales, -1).sum(axis=2) - centres
    from_coarse = scores.reshape(-1, n_scales) @ np.tri(n_scales) / OFFSETS_PX[NEAREST.start]
    return Model(settings, control, vectors, centres, np.square(from_coarse).mean(axis=0))


def training_points(control: np.ndarray) -> np.ndarray:
    """The samples of every patch, at each of OFFSETS_PX: (n_offsets, n × SAMPLES, 2)."""
    tangents = bspline.on_patches(control, _PATCH_SLOPES)
    normals = tangents[:, ::-1] * [1, -1] / np.maximum(np.hypot(*tangents.T), 1e-12)[:, None]
    return bspline.on_patches(control, PATCH_BASIS) + OFFSETS_PX[:, None, None] * normals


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
    variances, axes, _ = lapack.dsyev(covariance)  # see BLOCK
    kept = variances > max(least**2, ROUNDING**2 * variances[-1])
    kept[:-components] = False
    axes, variances = axes[:, kept], variances[kept] + ridge * variances.mean()
    projected = differences @ axes
    vectors = projected / variances @ axes.T
    distinct = np.linalg.norm(projected, axis=1, keepdims=True) > least
    return vectors / np.where(distinct, np.linalg.norm(vectors, axis=1, keepdims=True), np.inf)


def regularised(
    vectors: np.ndarray, centres: np.ndarray, zeta: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Equation 3 on unit vectors (n, d) and their centres (n, k), with ζ from equation 4 if it is None."""
    patches = np.arange(len(vectors))
    before, after = patches - 1, (patches + 1) % len(patches)
    cosines = (vectors * vectors[before]).sum(axis=1, keepdims=True)
    own = np.maximum(cosines, cosines[after]).clip(0, 1) if zeta is None else zeta
    vectors, centres = (own * x + (1 - own) / 2 * (x[before] + x[after]) for x in (vectors, centres))
    return vectors, centres
