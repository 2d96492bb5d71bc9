"""Closed uniform cubic B-splines: control points (n, 2) of x and y, with knot p at the parameter p."""

from functools import lru_cache

import numpy as np

from . import polygons

NEIGHBOURS = np.arange(-2, 3)  # the control points that shape the curve within half a segment of a knot
_FIT_SAMPLES = 8  # for each segment
# The integrals of B' × B' and of B'' × B'', for basis functions 0, 1, 2 and 3 knots apart.
_TENSION = np.array([2 / 3, -1 / 8, -1 / 5, -1 / 120])
_BENDING = np.array([8 / 3, -3 / 2, 0, 1 / 6])


def basis(offsets: np.ndarray) -> np.ndarray:
    """The weight of a control point at these parameters from its knot."""
    distance = np.abs(offsets)
    return (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6


def basis_slope(offsets: np.ndarray) -> np.ndarray:
    distance = np.abs(offsets)
    return np.sign(offsets) * (2 * np.maximum(1 - distance, 0) ** 2 - np.maximum(2 - distance, 0) ** 2 / 2)


def on_patches(control: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Apply weights (m, 5) of the NEIGHBOURS at every knot. Returns (n × m, 2), patch by patch."""
    around = control.take(np.arange(len(control))[:, None] + NEIGHBOURS, axis=0, mode="wrap")
    return (weights @ around).reshape(-1, 2)


def outline(control: np.ndarray, count: int) -> np.ndarray:
    """`count` points of the curve at even parameters, from knot 0 on."""
    neighbours, weights = _outline_weights(len(control), count)
    return (weights @ control.take(neighbours, axis=0))[:, 0]


@lru_cache(maxsize=256)
def _outline_weights(n: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    places = np.arange(count)[:, None] * (n / count)
    neighbours = places.round().astype(int) + NEIGHBOURS
    return neighbours % n, basis(places - neighbours)[:, None]


def fitted_to(polygon: np.ndarray, n: int) -> np.ndarray:
    """The n control points whose curve is nearest to a polygon, by least squares at even arc length."""
    spectrum = np.fft.fft(polygons.resample(polygon, n * _FIT_SAMPLES), axis=0) * _fit_gains(n)
    return np.fft.ifft(spectrum.reshape(_FIT_SAMPLES, n, 2).sum(axis=0), axis=0).real


@lru_cache(maxsize=256)
def _fit_gains(n: int) -> np.ndarray:
    """The normal equations are circulant, so each frequency is solved alone."""
    response = np.fft.fft(basis(np.fft.fftfreq(n * _FIT_SAMPLES) * n)).real.reshape(_FIT_SAMPLES, n)
    return (response / np.square(response).sum(axis=0)).reshape(-1, 1)


@lru_cache(maxsize=256)
def step_inverse(n: int, alpha: float, beta: float) -> np.ndarray:
    """The first row of the circulant (A + I)⁻¹, for the energy ∫ alpha |C'|² + beta |C''|² = ½ VᵀAV."""
    band = 2 * (alpha * _TENSION + beta * _BENDING) * [1, 2, 2, 2]
    eigenvalues = np.cos(2 * np.pi / n * np.outer(np.arange(n), np.arange(len(band)))) @ band
    return np.fft.ifft(1 / (eigenvalues + 1)).real


def gaps(control: np.ndarray) -> np.ndarray:
    """The distance from each control point to the next."""
    return np.hypot(*(np.concatenate([control[1:], control[:1]]) - control).T)


def between_knots(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Values (n, k) at the knots, spread to any parameters by the hat functions 1 − |u − p|."""
    before = np.floor(places).astype(int)
    low, high = values.take(before, axis=0, mode="wrap"), values.take(before + 1, axis=0, mode="wrap")
    return low + (places - before)[:, None] * (high - low)
