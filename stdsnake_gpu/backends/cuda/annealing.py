"""The launch shape of each kernel of the adaptive spline."""

from ..layout import Array
from .loader import F32, I32, THREADS, WARP, Launcher, parts


class Launchers:
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def edge_features(self, planes: Array, index: Array, edges: Array, features: Array) -> None:
        side = planes.shape[2]
        self._launch(
            "edge_features", (len(features), parts(side**2, THREADS)), (THREADS,),
            [(planes, F32), (index, I32), (edges, F32), (features, F32)],
            side,
        )  # fmt: skip

    def image_energy(
        self, features: Array, gradient: float, distance: float, faint: float, strong: float, maps: Array
    ) -> None:
        side = maps.shape[1]
        self._launch(
            "image_energy", (len(maps), parts(side**2, THREADS)), (THREADS,),
            [(features, F32), (maps, F32)],
            side, *map(float, (gradient, distance, faint, strong)),
        )  # fmt: skip

    def anneal(
        self, maps: Array, counts: Array, index: Array, fences: Array, streams: Array, basis: Array,
        stiffness: Array, sweeps: int, heat: float, reach: float, step: float, steps: int, energies: Array,
        moved: Array,
    ) -> None:  # fmt: skip
        count, most, _ = moved.shape
        self._launch(
            "anneal", (count,), (WARP,),
            [(maps, F32), (counts, I32), (index, I32), (fences, F32), (streams, I32), (basis, F32),
             (stiffness, F32), (energies, F32), (moved, F32)],
            maps.shape[1], most, sweeps, float(heat), float(reach), float(step), steps,
            shared_bytes=4 * 2 * most,
        )  # fmt: skip
