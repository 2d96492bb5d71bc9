"""Closed uniform cubic B-splines: control points (n, 2) of x and y, with knot p at the parameter p."""

from functools import cache, lru_cache

import numpy as np

from ..backends.snakes import FIT_SAMPLES
from . import polygons

NEIGHBOURS = np.arange(-2, 3)  # the control points that shape the curve within half a segment of a knot
_FIT_REACH = 24  # segments; points that are farther away weigh under a millionth in a fitted control point
# The integrals of B' × B' and of B'' × B'', for basis functions 0, 1, 2 and 3 knots apart.
TENSION = np.array([2 / 3, -1 / 8, -1 / 5, -1 / 120])
BENDING = np.array([8 / 3, -3 / 2, 0, 1 / 6])


def basis(offsets: np.ndarray) -> np.ndarray:
    """The weight of a control point at these parameters from its knot."""
    distance = np.abs(offsets)
    return (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6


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
    spectrum = np.fft.fft(polygons.resample(polygon, n * FIT_SAMPLES), axis=0) * _fit_gains(n)
    return np.fft.ifft(spectrum.reshape(FIT_SAMPLES, n, 2).sum(axis=0), axis=0).real


@lru_cache(maxsize=256)
def _fit_gains(n: int) -> np.ndarray:
    """The normal equations are circulant, so each frequency is solved alone."""
    response = np.fft.fft(basis(np.fft.fftfreq(n * FIT_SAMPLES) * n)).real.reshape(FIT_SAMPLES, n)
    return (response / np.square(response).sum(axis=0)).reshape(-1, 1)


@cache
def fitting_taps() -> np.ndarray:
    """`fitted_to` as a filter: the weights, in a control point, of the resampled points round its knot."""
    taps, reach = np.fft.ifft(_fit_gains(4 * _FIT_REACH)[:, 0]).real * FIT_SAMPLES, _FIT_REACH * FIT_SAMPLES
    return taps[np.arange(-reach, reach + 1)]


def between_knots(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Values (n, k) at the knots, spread to any parameters by the hat functions 1 − |u − p|."""
    before = np.floor(places).astype(int)
    low, high = values.take(before, axis=0, mode="wrap"), values.take(before + 1, axis=0, mode="wrap")
    return low + (places - before)[:, None] * (high - low)
