"""From discriminants to a snake's classifiers. CUDA twins: kernels/regularise.cu and kernels/remember.cu."""

import numpy as np
from numba import types

from ..snakes import SAMPLES
from .jit import FLOAT, clip, helper, kernel, reads, writes
from .splines import between_patches

COUNTS, STEEPNESS = reads(1, types.int32), reads(2, types.float64)


@helper
def _dot(one: np.ndarray, other: np.ndarray, first: int, count: int) -> np.float32:
    total = np.float32(0)
    for i in range(count):
        total += one[np.uintp(first + i)] * other[np.uintp(first + i)]
    return total


@kernel(reads(3), reads(4), COUNTS, FLOAT, FLOAT, writes(3), writes(2, types.float64))
def regularise(
    start: int, stop: int, vectors: np.ndarray, samples: np.ndarray, counts: np.ndarray, zeta: float,
    near_px: float, table: np.ndarray, steepness: np.ndarray,
) -> None:  # fmt: skip
    n_features, n_scales = vectors.shape[2], steepness.shape[1]
    group = n_features // n_scales
    for item in range(start, stop):
        n = counts[item]
        plain, cosines = np.zeros((n, n_features + n_scales), np.float32), np.empty(n, np.float32)
        for p in range(n):
            vector = vectors[item, p]
            for i in range(n_features):
                plain[p, i] = vector[i]
            cosines[p] = _dot(vector, vectors[item, (p + 1) % n], 0, n_features)
            for scale in range(n_scales):
                for s in range(SAMPLES):
                    plain[p, n_features + scale] += (
                        _dot(vector, samples[item, p, s], scale * group, group) / SAMPLES
                    )
        steepness[item] = 0
        for p in range(n):
            kept = clip(max(cosines[p - 1], cosines[p]), 0, 1) if zeta < 0 else zeta
            row, before, after = table[item, p], plain[p - 1], plain[p + 1 - n]
            for i in range(len(row)):
                row[i] = kept * plain[p, i] + (1 - kept) / 2 * (before[i] + after[i])
            for s in range(SAMPLES, SAMPLES + 2):
                score = 0.0
                for scale in range(n_scales - 1, -1, -1):
                    score += _dot(row, samples[item, p, s], scale * group, group) - row[n_features + scale]
                    steepness[item, scale] += (score / near_px) ** 2 / (2 * n)


@kernel(
    reads(3), STEEPNESS, COUNTS, reads(3), COUNTS, reads(3), STEEPNESS, COUNTS, FLOAT, writes(3),
    writes(2, types.float64), writes(1),
)  # fmt: skip
def remember(
    start: int, stop: int, learnt: np.ndarray, learnt_steepness: np.ndarray, counts: np.ndarray,
    guide: np.ndarray, guide_counts: np.ndarray, traced: np.ndarray, traced_steepness: np.ndarray,
    traced_counts: np.ndarray, memory: float, table: np.ndarray, steepness: np.ndarray,
    similarity: np.ndarray,
) -> None:  # fmt: skip
    n_scales, old = steepness.shape[1], np.empty(table.shape[2], np.float32)
    n_features = len(old) - n_scales
    for item in range(start, stop):
        n, total = counts[item], 0.0
        for p in range(n):
            new = learnt[item, p]
            between_patches(guide[item], guide_counts[item], p / n, old)
            lengths = _dot(new, new, 0, n_features) * _dot(old, old, 0, n_features)
            total += max(_dot(new, old, 0, n_features), 0) ** 2 / max(lengths, 1e-24)
            between_patches(traced[item], traced_counts[item], p / n, old)
            for i in range(len(old)):
                table[item, p, i] = new[i] + memory * (old[i] - new[i])
        similarity[item] = min(total / n, 1)
        for scale in range(n_scales):
            latest = learnt_steepness[item, scale]
            steepness[item, scale] = latest + memory * (traced_steepness[item, scale] - latest)
