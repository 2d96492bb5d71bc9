"""The B-spline snake that pardo2003 and kass1988 share. They differ only in the external energy."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from ..backends import Backend
from ..backends.layout import ROW_MULTIPLE, Array
from ..backends.snakes import MAX_CONTROL_POINTS, SAMPLES, Motion
from ..errors import InputError
from ..features import bounding_box, gaussian_bank
from ..geometry import bspline, polygons

PATCH_PLACES = (np.arange(SAMPLES) + 0.5) / SAMPLES - 0.5  # a patch is the half segment to each side
PATCH_BASIS = bspline.basis(PATCH_PLACES[:, None] - bspline.NEIGHBOURS)
MIN_CONTROL_POINTS = 6
PLAIN_COUNT = 20  # control points of the contour for which alpha and beta are stated
MAX_FITS = 12  # on one image, each after new control points or a new box
MARGIN_SIGMAS, MIN_MARGIN_PX = 3, 24  # of the box round the control points
MAX_BOX_SIDE_PX = 2560  # of a square with the same area; its 40 planes take 1 GB
OUTLINE_SPACING_PX, MIN_OUTLINE_POINTS, MAX_OUTLINE_POINTS = 3, 128, 512


@dataclass(frozen=True, kw_only=True)
class Snake:
    """The curve, its internal energy and its descent."""

    sigmas: tuple[float, ...] = (1.0, 2.0, 4.0, 8.0)  # in pixels, rising; they join from the last
    spacing_px: float = 5.0  # between control points
    alpha: float = 0.0  # tension, which shortens the curve
    beta: float = 0.01  # bending, which rounds it
    image_weight: float = 0.3  # the external energy one pixel off a typical border
    max_force_px: float = 1.0  # on a control point, in one step
    rest_px: float = 0.1  # a control point rests if it moves less in six steps
    max_steps: int = 60  # in each stage
    subdivide: bool = True  # add a control point where the spacing has doubled, and fit again

    def __post_init__(self) -> None:
        if not self.sigmas or list(self.sigmas) != sorted(set(self.sigmas)):
            raise InputError(f"sigmas must be one or more rising scales, got {self.sigmas}.")
        if not isinstance(self.max_steps, int) or self.max_steps < 1:
            raise InputError(f"max_steps must be a whole number from 1, got {self.max_steps}.")
        for name in "spacing_px", "image_weight", "max_force_px":
            if not 0 < getattr(self, name) < math.inf:
                raise InputError(f"{name} must be positive and finite, got {getattr(self, name)}.")
        for name in "alpha", "beta", "rest_px":
            if not 0 <= getattr(self, name) < math.inf:
                raise InputError(f"{name} must be finite and not negative, got {getattr(self, name)}.")

    def control_points(self, polygon: np.ndarray) -> np.ndarray:
        count = round(polygons.perimeter(polygon) / self.spacing_px)
        return bspline.fitted_to(polygon, min(max(count, MIN_CONTROL_POINTS), MAX_CONTROL_POINTS))

    def step_inverse(self, count: int) -> np.ndarray:
        """The weights grow with the count, so that a circle of any size is pulled inwards equally."""
        size = count / PLAIN_COUNT
        return bspline.step_inverse(count, self.alpha * size, self.beta * size**3)


class Scene:
    """The bank's planes of one frame (1, height, width), on a box that follows the snake."""

    def __init__(self, backend: Backend, frame: Array, sigmas: tuple[float, ...]) -> None:
        self.backend, self._frame, self._sigmas = backend, frame, sigmas
        self.shape: tuple[int, int] = frame.shape[1:]
        self._margin = max(MARGIN_SIGMAS * sigmas[-1], MIN_MARGIN_PX)
        self._served = np.array([[math.inf], [-math.inf]])  # the least and the greatest (x, y)

    def covers(self, control: np.ndarray) -> bool:
        """Whether half the margin is left round these control points."""
        return bool(((self._served[0] <= control) & (control <= self._served[1])).all())

    def cover(self, control: np.ndarray) -> None:
        """Make `planes` (n_planes, height, width) and their `origin` (x, y) serve these control points."""
        if not self.covers(control):
            extent = np.array([control.min(axis=0), control.max(axis=0)])
            self._served = extent + np.array([[-0.5], [0.5]]) * self._margin
            box = bounding_box(extent.clip(0, self.shape[::-1]), self._margin, self.shape)
            if box.height * box.width > MAX_BOX_SIDE_PX**2:
                raise InputError(
                    f"A snake filters the box round its contour, here {box.width} × {box.height} pixels, and "
                    f"the limit is the area of {MAX_BOX_SIDE_PX}². Use the ribbon method, or smaller frames."
                )
            bank = gaussian_bank(self._frame, self._sigmas, box=box, backend=self.backend)
            self.planes = bank.reshape(-1, box.height, box.width)
            self.origin = np.array([box.left, box.top])

    def sample(self, planes: Array, points: np.ndarray) -> np.ndarray:
        """Planes on the box, at points (m, 2) of the frame: (n_planes, m), in host memory."""
        backend = self.backend
        return backend.to_numpy(backend.interpolate(planes, backend.asarray(points - self.origin)))


class Energy(NamedTuple):
    """One stage's external energy: (vectors[j] · planes − centres[j])² at sample j of the curve."""

    planes: Array
    vectors: np.ndarray
    centres: np.ndarray


# The stages, from coarse to fine, for samples at these shares of the way round the starting curve.
Stages: TypeAlias = Callable[[Scene, np.ndarray], Iterable[Energy]]


class Fit(NamedTuple):
    """Where a snake came to rest."""

    contour: np.ndarray  # (m, 2) of x, y: evenly spaced, inside the frame and with any loop cut out
    control_points: np.ndarray  # (n, 2), as the descent left them


def outline_points(perimeter_px: float) -> int:
    """How many points a contour of this length is given."""
    wanted = math.ceil(perimeter_px / OUTLINE_SPACING_PX / ROW_MULTIPLE) * ROW_MULTIPLE
    return min(max(wanted, MIN_OUTLINE_POINTS), MAX_OUTLINE_POINTS)


def deform(
    scene: Scene, start: np.ndarray, control: np.ndarray, stages: Stages, snake: Snake,
    prior: tuple[float, float] = (1.0, 0.0),
) -> Fit:  # fmt: skip
    """Relax through every stage, and again while control points are added or the box is left.

    `start` is the outline of `control`, and stays if the snake collapses. `prior` is the diameter
    ratio that is wanted, and its weight for each control point.
    """
    backend, shares = scene.backend, np.arange(len(control)) / len(control)
    longest, basis = 2 * max(bspline.gaps(control).mean(), snake.spacing_px), backend.asarray(PATCH_BASIS)
    for _ in range(MAX_FITS):
        scene.cover(control)
        count = len(control)
        motion = Motion(snake.max_steps, snake.max_force_px, snake.rest_px, prior[0], prior[1] * count)
        inverse, moving = backend.asarray(snake.step_inverse(count)), backend.asarray(control - scene.origin)
        for planes, vectors, centres in stages(scene, _sample_shares(shares)):
            classifiers = backend.asarray(vectors), backend.asarray(centres)
            moving = backend.relax(planes, *classifiers, moving, basis, inverse, motion)
        control = backend.to_numpy(moving) + scene.origin
        wide = np.flatnonzero(bspline.gaps(control) > longest)[: MAX_CONTROL_POINTS - count]
        if snake.subdivide and len(wide):
            control = np.insert(control, wide + 1, bspline.between_knots(control, wide + 0.5), axis=0)
            shares = np.insert(shares, wide + 1, (shares + np.append(shares[1:], 1))[wide] / 2)
        elif scene.covers(control):
            break
    return Fit(_tidied(scene, start, bspline.outline(control, len(start))), control)


def _sample_shares(shares: np.ndarray) -> np.ndarray:
    places = (np.arange(1, len(shares) + 1)[:, None] + PATCH_PLACES).ravel()
    return np.interp(places, np.arange(len(shares) + 2), np.concatenate([shares[-1:] - 1, shares, [1]]))


def _tidied(scene: Scene, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    backend = scene.backend
    rays = backend.asarray(np.concatenate([start.T, (end - start).T])[None])
    moved = backend.advance(rays, backend.asarray(np.ones((1, len(start)))), 1.0, scene.shape)
    contour = backend.to_numpy(moved)[0, :2].T.astype(float)
    spokes = (contour - contour.mean(axis=0)) @ np.array([1, 1j])
    star_shaped = ((spokes[1:] * spokes[:-1].conj()).imag > 0).all()  # most are, and need no slow test
    # `advance` works in float32, and can miss a loop as thin as a hair.
    return contour if star_shaped or polygons.self_crossing(contour) is None else start
