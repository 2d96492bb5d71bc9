"""Outlines and frames whose truth is plain geometry."""

import numpy as np


def circle(x, y, radius, count=64):
    angles = np.arange(count) * 2 * np.pi / count
    return np.stack([x + radius * np.cos(angles), y + radius * np.sin(angles)], axis=1)


def discs(circles, shape=(72, 96), noise=6):
    """A frame for each (x, y, radius): a disc of 160 on 60. Not square, to show a swap of x and y."""
    y, x = np.mgrid[: shape[0], : shape[1]]
    clean = [60 + 100 * np.clip(r - np.hypot(x - cx, y - cy) + 0.5, 0, 1) for cx, cy, r in circles]
    return (clean + np.random.default_rng(0).normal(0, noise, (len(clean), *shape))).astype(np.float32)


def off_circle(points, x, y, radius):
    """The mean distance of points from a circle."""
    return np.abs(np.hypot(points[:, 0] - x, points[:, 1] - y) - radius).mean()


def assert_same_contours(one, other):
    assert one.keys() == other.keys()
    for name, contours in one.items():
        assert contours.keys() == other[name].keys()
        for frame, points in contours.items():
            np.testing.assert_array_equal(points, other[name][frame])
