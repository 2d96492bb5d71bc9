"""PCA and Fisher's discriminants of a snake's patches, with a feature in each SIMD lane.

The eigenvectors come from Householder's reduction and the implicit QR algorithm, which on one core take
fewer operations than the CUDA twin's Jacobi rotations, kernels/solve_patches.cu. LAPACK would cost an
import of SciPy, and wake threads that spin on the cores that other fronts need.
"""

import numpy as np
from numba import types

from ..snakes import LEAST_VARIANCE, ROUNDING, SAMPLES
from .jit import FLOAT, INT, helper, kernel, reads, scratch, writes
from .simd import LANES, full, load, store

NEGLIGIBLE = 1e-9  # an entry beside the diagonal, as a share of the trace
ROWS = 4  # of the covariance, that are summed together


@helper
def _combine(weights: np.ndarray, rows: np.ndarray, first: int, stop: int, total: np.ndarray) -> None:
    """The weighted sum of some rows."""
    for j in range(0, len(total), LANES):
        part = full(0, LANES)
        for i in range(first, stop):
            part += load(rows, (i, j), LANES) * weights[i]
        store(total, j, part)


@helper
def _subtract_outer(rows: np.ndarray, first: int, stop: int, down: np.ndarray, along: np.ndarray) -> None:
    for j in range(0, len(along), LANES):
        part = load(along, j, LANES)
        for i in range(first, stop):
            store(rows, (i, j), load(rows, (i, j), LANES) - part * down[i])


@helper
def _dot(one: np.ndarray, other: np.ndarray, first: int, stop: int) -> float:
    total = 0.0
    for i in range(first, stop):
        total += np.float64(one[np.uintp(i)]) * other[np.uintp(i)]
    return total


@helper
def _scatter(samples: np.ndarray, n: int, matrix: np.ndarray) -> None:
    """The sum of the outer products of samples with n features each."""
    for i in range(0, n, ROWS):
        for j in range(0, i + 1, LANES):
            a = b = c = d = full(0, LANES)
            for s in range(len(samples)):
                part = load(samples, (s, j), LANES)
                a, b = a + part * samples[s, i], b + part * samples[s, i + 1]
                c, d = c + part * samples[s, i + 2], d + part * samples[s, i + 3]
            for row, sums in enumerate((a, b, c, d)):
                store(matrix, (i + row, j), sums)
    for i in range(n):
        for j in range(i):
            matrix[j, i] = matrix[i, j]


@helper
def _tridiagonalise(matrix: np.ndarray, n: int, axes: np.ndarray, v: np.ndarray, w: np.ndarray) -> None:
    """Reflect a symmetric matrix, and the rows of `axes` with it. Read entries (k, k) and (k, k + 1)."""
    for k in range(n - 2):
        length = np.sqrt(_dot(matrix[k], matrix[k], k + 1, n))
        if length < 1e-20:
            continue
        entry = -np.copysign(length, matrix[k, k + 1])
        scale = 1 / np.sqrt(length * (length + abs(matrix[k, k + 1])))  # the reflection is I − v vᵀ
        for i in range(len(v)):
            v[i] = matrix[k, i] * scale if i > k else 0
        v[k + 1] -= entry * scale
        matrix[k, k + 1] = entry
        _combine(v, matrix, k + 1, n, w)
        half = np.float32(_dot(v, w, k + 1, n) / 2)
        for i in range(len(w)):
            w[i] -= half * v[i]
        _subtract_outer(matrix, k + 1, n, v, w)
        _subtract_outer(matrix, k + 1, n, w, v)
        _combine(v, axes, k + 1, n, w)
        _subtract_outer(axes, k + 1, n, v, w)


@helper
def _diagonalise(diagonal: np.ndarray, beside: np.ndarray, axes: np.ndarray, negligible: float) -> None:
    """QR steps with Wilkinson's shift on a tridiagonal matrix. The rows of `axes` turn with it."""
    last = len(diagonal) - 1
    for _ in range(30 * len(diagonal)):
        while last > 0 and abs(beside[last - 1]) <= negligible:
            last -= 1
        if last == 0:
            return
        first = last - 1
        while first > 0 and abs(beside[first - 1]) > negligible:
            first -= 1
        half, square = (diagonal[last - 1] - diagonal[last]) / 2, beside[last - 1] ** 2
        shift = diagonal[last] - square / (half + np.copysign(np.sqrt(half * half + square), half))
        x, bulge = diagonal[first] - shift, beside[first]
        for k in range(first, last):
            radius = np.sqrt(x * x + bulge * bulge)
            cos, sin = x / radius, bulge / radius
            if k > first:
                beside[k - 1] = radius
            a, b, e = diagonal[k], diagonal[k + 1], beside[k]
            diagonal[k] = cos * cos * a + 2 * cos * sin * e + sin * sin * b
            diagonal[k + 1] = a + b - diagonal[k]
            x = beside[k] = cos * sin * (b - a) + (cos * cos - sin * sin) * e
            if k + 1 < last:
                bulge = sin * beside[k + 1]
                beside[k + 1] *= cos
            for j in range(0, axes.shape[1], LANES):
                upper, lower = load(axes, (k, j), LANES), load(axes, (k + 1, j), LANES)
                store(axes, (k, j), upper * cos + lower * sin)
                store(axes, (k + 1, j), lower * cos - upper * sin)


@helper
def _centre(samples: np.ndarray, mean: np.ndarray, centred: np.ndarray, differences: np.ndarray) -> float:
    """Samples less their mean, times the root of their weight, and each class's mean less that of all.

    Both are in units of the largest feature, so that no square overflows. Returns the largest mean.
    """
    n, per_patch, n_features = samples.shape
    beside = 1 / (n * (1 + per_patch - SAMPLES))
    for p in range(n):
        for s in range(per_patch):
            weight = beside / SAMPLES if s < SAMPLES else beside
            for i in range(n_features):
                mean[0, i] += weight * samples[p, s, i]
                mean[1, i] = max(mean[1, i], abs(samples[p, s, i]))
    largest = largest_mean = 0.0
    for i in range(n_features):
        largest, largest_mean = max(largest, mean[1, i]), max(largest_mean, abs(mean[0, i]))
    unit = 1 / max(largest, 1e-37)
    for p in range(n):
        for s in range(per_patch):
            gain, row = (
                unit * np.sqrt(beside / SAMPLES if s < SAMPLES else beside),
                centred[p * per_patch + s],
            )
            for i in range(n_features):
                row[i] = (samples[p, s, i] - mean[0, i]) * gain
        for s in range(SAMPLES):
            for i in range(n_features):
                differences[p, i] += (samples[p, s, i] - mean[0, i]) * (unit / SAMPLES)
    return largest_mean * unit


@kernel(reads(4), reads(1, types.int32), INT, FLOAT, writes(3))
def solve_patches(
    start: int, stop: int, samples: np.ndarray, counts: np.ndarray, components: int, ridge: float,
    vectors: np.ndarray,
) -> None:  # fmt: skip
    per_patch, n = samples.shape[2:]
    pitch = n + -n % LANES
    for item in range(start, stop):
        count = counts[item]
        memory = scratch((count * (per_patch + 1) + 3 * pitch + 2) * pitch)
        memory[:] = 0
        rows = memory.reshape(-1, pitch)
        matrix, axes, columns, v, w = (
            rows[:pitch],
            rows[pitch : 2 * pitch],
            rows[2 * pitch : 3 * pitch],
            rows[-1],
            rows[-2],
        )
        differences, centred = rows[3 * pitch : 3 * pitch + count], rows[3 * pitch + count : -2]
        least = (ROUNDING * _centre(samples[item, :count], np.zeros((2, n)), centred, differences)) ** 2
        _scatter(centred, n, matrix)

        variances, beside, trace = np.empty(n), np.empty(n), 0.0
        for i in range(n):
            axes[i, i] = 1
            trace += matrix[i, i]
        if not 0 < trace < np.inf:
            continue
        _tridiagonalise(matrix, n, axes, v, w)
        for i in range(n):
            variances[i], beside[i] = matrix[i, i], matrix[i, min(i + 1, n - 1)]
        _diagonalise(variances, beside, axes, NEGLIGIBLE * trace)

        floor, kept = max(least, LEAST_VARIANCE * variances.max()), 0
        for _ in range(min(components, n)):
            k = variances.argmax()
            if variances[k] <= floor:
                break
            for i in range(n):  # the matrix now holds the kept axes, each over its variance
                columns[i, kept], matrix[kept, i] = (
                    axes[k, i],
                    axes[k, i] * (trace / (variances[k] + ridge * trace / n)),
                )
            variances[k], kept = -np.inf, kept + 1
        for p in range(count):
            _combine(differences[p], columns, 0, n, v)
            if _dot(v, v, 0, kept) > least:
                _combine(v, matrix, 0, kept, w)
                scale = np.float32(1 / np.sqrt(_dot(w, w, 0, n)))
                for i in range(n):
                    vectors[item, p, i] = w[i] * scale
