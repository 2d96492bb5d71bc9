"""The launch shapes of the B-spline snakes. The header of each `.cu` file says what it expects."""

from ..layout import Array
from ..snakes import FIT_SAMPLES, SAMPLES, TAPS, Motion
from .loader import F32, F64, I32, SHARED_BYTES, THREADS, Launcher, parts


class Launchers:
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def fit_splines(self, rays: Array, taps: Array, spacing_px: float, points: Array, counts: Array) -> None:
        count, most, _ = points.shape
        self._launch(
            "fit_splines", (count,), (THREADS,),
            [(rays, F32), (taps, F32), (points, F32), (counts, I32)],
            rays.shape[2], len(taps), most, float(spacing_px),
            shared_bytes=4 * 2 * FIT_SAMPLES * most,
        )  # fmt: skip

    def relax(
        self, planes: Array, corners: Array, mixing: Array, points: Array, counts: Array, table: Array,
        steepness: Array, patch_counts: Array, priors: Array, stiffness: Array, rays: Array, motion: Motion,
        relaxed: Array, relaxed_counts: Array, moves: Array,
    ) -> None:  # fmt: skip
        count, most, _ = points.shape
        cache = self._launch.scratch((count, table.shape[2] + TAPS * TAPS + 1, most * SAMPLES), F32)
        self._launch(
            "relax", (count,), (THREADS,),
            [(planes, F32), (corners, I32), (mixing, F32), (points, F32), (counts, I32), (table, F32),
             (steepness, F64), (patch_counts, I32), (priors, F32), (stiffness, F64), (rays, F32),
             (cache, F32), (relaxed, F32), (relaxed_counts, I32), (moves, F32)],
            *planes.shape[1:], len(mixing), most, table.shape[1], rays.shape[2], *map(int, motion[:3]),
            *map(float, motion[3:]),
            shared_bytes=4 * most * (9 + 2 * SAMPLES),
        )  # fmt: skip

    def sample_patches(
        self, planes: Array, corners: Array, mixing: Array, points: Array, counts: Array, stencil: Array,
        samples: Array,
    ) -> None:  # fmt: skip
        count, most, per_patch, n_features = samples.shape
        self._launch(
            "sample_patches", (count, parts(most * per_patch, THREADS), n_features), (THREADS,),
            [(planes, F32), (corners, I32), (mixing, F32), (points, F32), (counts, I32), (stencil, F32),
             (samples, F32)],
            *planes.shape[2:], len(mixing), most, per_patch,
        )  # fmt: skip

    def solve_patches(
        self, samples: Array, counts: Array, components: int, ridge: float, vectors: Array
    ) -> None:
        count, most, per_patch, n = samples.shape
        floats = 2 * n * n + 4 * n + 1
        in_shared = 4 * floats <= SHARED_BYTES
        work = self._launch.scratch((count, 1 if in_shared else floats), F32)
        self._launch(
            "solve_patches", (count,), (THREADS,),
            [(samples, F32), (counts, I32), (work, F32), (vectors, F32)],
            most, per_patch, n, min(components, n), float(ridge), int(in_shared),
            shared_bytes=4 * floats * in_shared,
        )  # fmt: skip

    def regularise(
        self, vectors: Array, samples: Array, counts: Array, zeta: float, near_px: float, table: Array,
        steepness: Array,
    ) -> None:  # fmt: skip
        (count, n_scales), most = steepness.shape, vectors.shape[1]
        self._launch(
            "regularise", (count,), (THREADS,),
            [(vectors, F32), (samples, F32), (counts, I32), (table, F32), (steepness, F64)],
            *samples.shape[1:], n_scales, float(zeta), float(near_px),
            shared_bytes=4 * most * 2 * n_scales,
        )  # fmt: skip

    def remember(
        self, learnt: Array, learnt_steepness: Array, counts: Array, guide: Array, guide_counts: Array,
        traced: Array, traced_steepness: Array, traced_counts: Array, memory: float, table: Array,
        steepness: Array, similarity: Array,
    ) -> None:  # fmt: skip
        count, most, columns = table.shape
        self._launch(
            "remember", (count,), (THREADS,),
            [(learnt, F32), (learnt_steepness, F64), (counts, I32), (guide, F32), (guide_counts, I32),
             (traced, F32), (traced_steepness, F64), (traced_counts, I32), (table, F32), (steepness, F64),
             (similarity, F32)],
            most, columns, steepness.shape[1], float(memory),
            shared_bytes=4 * most,
        )  # fmt: skip
