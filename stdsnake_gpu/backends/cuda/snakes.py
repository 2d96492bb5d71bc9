"""The launch shapes of the B-spline snakes. The header of each `.cu` file says what it expects."""

from ..layout import Array
from ..snakes import SAMPLES, Motion
from .loader import Launcher
from .shapes import F32, THREADS, parts, whole_warps


class Launchers:
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def interpolate(self, planes: Array, points: Array, values: Array) -> None:
        self._launch(
            "interpolate", (parts(len(points), THREADS), len(planes)), (THREADS,),
            [(planes, F32), (points, F32), (values, F32)],
            *planes.shape[1:], len(points),
        )  # fmt: skip

    def relax(
        self, planes: Array, vectors: Array, centres: Array, control: Array, basis: Array, inverse: Array,
        motion: Motion, relaxed: Array,
    ) -> None:  # fmt: skip
        n = len(control)
        self._launch(
            "relax", (1,), (min(whole_warps(n * SAMPLES), THREADS),),
            [(array, F32) for array in (planes, vectors, centres, control, basis, inverse, relaxed)],
            *planes.shape, n, motion.max_steps, *map(float, motion[1:]),
            shared_bytes=4 * n * (7 + 2 * SAMPLES),
        )  # fmt: skip
