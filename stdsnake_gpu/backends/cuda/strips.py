"""The launch shape of each kernel. The header of its `.cu` file says what it expects."""

from ..layout import ORDERS, PATCHES, ZONES, Array
from .loader import F32, I16, I32, SHARED_BYTES, THREADS, WARP, Launcher, parts, whole_warps


class Launchers:
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def unroll(
        self, frames: Array, index: Array, rays: Array, tone: Array, first: int, along: int, across: int,
        strips: Array,
    ) -> None:  # fmt: skip
        count, _, n_steps, n_rays = strips.shape
        self._launch(
            "unroll", (count, parts(n_steps * n_rays, THREADS)), (THREADS,),
            [(frames, frames.dtype), (index, I32), (rays, F32), (tone, F32), (strips, F32)],
            *frames.shape[1:], len(rays), len(tone), n_steps, n_rays, first, along, across,
            variant=f"_{frames.dtype.name}",
        )  # fmt: skip

    def filter_bank(
        self, images: Array, stages: Array, taps: Array, slots: Array, longest: int, top: int, left: int,
        planes: Array,
    ) -> None:  # fmt: skip
        count, n_planes, height, width = planes.shape
        tile = min(whole_warps(width), THREADS)
        row_bytes = 4 * ORDERS * (tile + 2 * longest)
        rows = min(THREADS // tile, SHARED_BYTES // row_bytes)
        self._launch(
            "filter_bank", (count * parts(height, rows), parts(width, tile), len(stages)), (tile, rows),
            [(images, F32), (stages, I32), (taps, F32), (slots, I32), (planes, F32)],
            *images.shape[1:], taps.shape[3], n_planes, top, left, height, width,
            shared_bytes=rows * row_bytes,
        )  # fmt: skip

    def class_moments(
        self, features: Array, border: Array, depth: int, first: int, whole: float, moments: Array
    ) -> None:
        at_once = THREADS // PATCHES
        self._launch(
            "class_moments", (len(moments), ZONES, parts(moments.shape[2], at_once)), (PATCHES, at_once),
            [(features, F32), (border, F32), (moments, F32)],
            *features.shape[1:], depth, first, float(whole),
        )  # fmt: skip

    def solve_fisher(self, moments: Array, ridge: float, weights: Array) -> None:
        count, problems, size, _ = weights.shape
        self._launch(
            "solve_fisher", (count, problems, PATCHES), (whole_warps(size),),
            [(moments, F32), (weights, F32)],
            size - 1, float(ridge),
            shared_bytes=4 * size * (size + 4),
        )  # fmt: skip

    def border_costs(self, features: Array, weights: Array, region: float, costs: Array) -> None:
        count, n_steps, n_rays = costs.shape
        self._launch(
            "border_costs", (count, n_rays // WARP), (WARP, THREADS // WARP),
            [(features, F32), (weights, F32), (costs, I16)],
            len(weights), *features.shape[1:], float(region),
            shared_bytes=4 * 2 * n_steps * WARP,
        )  # fmt: skip

    def add_mismatch(
        self, costs: Array, strips: Array, traced: Array, last: Array, weights: Array, totals: Array
    ) -> None:
        self._launch(
            "add_mismatch", (parts(costs.size, THREADS),), (THREADS,),
            [(costs, I16), (strips, F32), (traced, F32), (last, F32), (weights, F32), (totals, I16)],
            *costs.shape, strips.shape[2], traced.shape[2],
        )  # fmt: skip

    def closed_path(self, costs: Array, stiffness: float, path: Array) -> None:
        count, n_steps, n_rays = costs.shape
        self._launch(
            "closed_path", (count,), (whole_warps(n_steps),),
            [(costs, I16), (path, F32)],
            n_steps, n_rays, float(stiffness),
            shared_bytes=4 * (2 * n_steps + n_rays) + 2 * WARP * n_steps + 3 * n_rays // 2 * n_steps,
        )  # fmt: skip

    def advance(
        self, rays: Array, shift: Array, taps: Array, step_px: float, height: int, width: int, moved: Array
    ) -> None:
        count, n_rays = shift.shape
        self._launch(
            "advance", (count,), (n_rays,),
            [(rays, F32), (shift, F32), (taps, F32), (moved, F32)],
            len(taps), float(step_px), height, width,
            shared_bytes=4 * (6 * n_rays + 3),
        )  # fmt: skip
