"""Pairs of images in the manner of the figures of Pardo 2003: one to learn on, and one to fit."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..geometry import polygons
from .organs import stack

SHAPE = (128, 160)
_ANGLES = np.linspace(0, 2 * np.pi, 128, endpoint=False)


class Experiment(NamedTuple):
    """Images are (height, width), and curves (m, 2) of x and y."""

    training: np.ndarray
    traced: np.ndarray  # the border on the training image
    image: np.ndarray
    start: np.ndarray
    truth: np.ndarray


def _ellipse(x: float, y: float, radius_x: float, radius_y: float) -> np.ndarray:
    return np.stack([x + radius_x * np.cos(_ANGLES), y + radius_y * np.sin(_ANGLES)], axis=1)


def _painted(background: float, *shapes: tuple[np.ndarray, float]) -> np.ndarray:
    """Each polygon in its grey, with an edge one pixel wide."""
    image = np.full(SHAPE, background, float)
    pixels = np.indices(SHAPE)[::-1].reshape(2, -1).T
    for polygon, grey in shapes:
        cover = polygons.contains(polygon, pixels).reshape(SHAPE).astype(float)
        edge = ndimage.morphological_gradient(cover, 3) > 0
        cover[edge] = 0.5 + (2 * cover[edge] - 1) * polygons.distances_to(polygon, pixels[edge.ravel()])
        image += (grey - image) * cover.clip(0, 1)
    return image


def two_circles() -> Experiment:
    """Figure 2: a grey circle beside a black one, whose edge is stronger. The start cuts through both."""
    grey, black = _ellipse(56, 52, 24, 24), _ellipse(104, 76, 18, 18)
    image = _painted(255, (grey, 130), (black, 0))
    return Experiment(image, grey, image, _ellipse(67, 58, 28, 28), grey)


def rectangle() -> Experiment:
    """Figure 8: the classifier changes sharply at the corners."""
    corners = np.array([[45.0, 40], [115, 40], [115, 88], [45, 88]])
    image = _painted(0, (corners, 255))
    return Experiment(image, corners, image, _ellipse(80, 64, 42, 30), corners)


def concavity(depth_px: float = 40, width_px: float = 12) -> Experiment:
    """Figures 9 and 10: an ellipse with a bay in the shape of a bell. The start is the plain ellipse."""
    start = _ellipse(80, 64, 40, 36)
    outline = start.copy()
    outline[:, 1] += depth_px * np.exp(-(((start[:, 0] - 80) / width_px) ** 2)) * (-np.sin(_ANGLES)).clip(0)
    image = _painted(0, (outline, 255))
    return Experiment(image, outline, image, start, outline)


def two_bones(seed: int = 0) -> Experiment:
    """Figures 7 and 12: another slice of a noisy CT stack, with the start between two bones."""
    bones = stack(60, 160, seed=seed)
    truth = bones.truth["bone"]
    x, y = polygons.centroid(truth[12])
    return Experiment(bones.frames[0], truth[0], bones.frames[12], _ellipse(x + 16, y, 20, 20), truth[12])


def false_minima(maps: np.ndarray) -> np.ndarray:
    """For each distance map (n, height, width): its basins under a tenth of its median, less the true one."""
    return np.array([ndimage.label(one < np.median(one) / 10)[1] - 1 for one in maps])
