"""Batched Fisher discriminants beside NumPy: 60 frames, 16 patches, two problems, 40 features."""

import numpy as np
import pytest

from stdsnake_gpu import backend

FEATURES, RIDGE = 40, 0.1
pytestmark = pytest.mark.benchmark(
    group="solves: 1,920 discriminants of 40 features", warmup=True, warmup_iterations=3
)


@pytest.fixture(scope="module")
def moments():
    features = (
        np.random.default_rng(0).normal(size=(60, FEATURES, 21, 128)) + np.linspace(0, 1, 21)[:, None] ** 2
    )
    return backend.class_moments(
        backend.asarray(features), backend.asarray(np.full((60, 128), 10)), 9, 0, 0.3
    )


def test_stdsnake(benchmark, finished, moments):
    benchmark(lambda: finished(backend.solve_fisher(moments, RIDGE)))


def test_numpy(benchmark, moments):
    """NumPy is timed on the solves alone, from scatter matrices made beforehand."""
    rows, columns = np.tril_indices(FEATURES + 1)
    square = np.zeros((3, 60, 16, FEATURES + 1, FEATURES + 1), np.float32)
    square[..., rows, columns] = square[..., columns, rows] = backend.to_numpy(moments).transpose(1, 0, 3, 2)
    border, inside, outside = square
    classes = np.array([[border, inside], [inside + outside, outside]])
    classes /= classes[..., -1:, -1:].copy()
    means = classes[..., :-1, -1:]
    scatter = (classes[..., :-1, :-1] - means * means.swapaxes(-1, -2)).sum(axis=0)
    scatter += RIDGE / FEATURES * np.trace(scatter, axis1=-2, axis2=-1)[..., None, None] * np.eye(FEATURES)
    apart = means[0] - means[1]

    directions = benchmark(np.linalg.solve, scatter, apart)
    expected = (2 * directions / (directions * apart).sum(axis=-2, keepdims=True))[..., 0].transpose(
        1, 0, 3, 2
    )
    np.testing.assert_allclose(
        backend.to_numpy(backend.solve_fisher(moments, RIDGE))[:, :, :-1], expected, atol=1e-3
    )
