"""How a vessel's size and place drift from those of its tracings, along a pullback.

A prior strong enough to bridge shadows would also hold a border back where the vessel tapers, or
swings round the catheter, far from any tracing. So the prior is first tried in many *poses* on a
sample of the frames, and one smooth run of poses is chosen for the whole pullback.

A pose adds a + b cos θ + c sin θ to the logarithm of the radius. That is a change of size, and
very nearly what moving a circle does to its distance from a point inside.
"""

from dataclasses import dataclass

import numpy as np

from ...backends import Backend
from ...backends.layout import COST_UNIT, Array
from ...engine.rays import angles_of

SIZES, SHIFTS = np.arange(-6, 7) * 0.12, np.arange(-5, 6) * 0.16  # a; b and c
POSES = np.stack(np.meshgrid(SIZES, SHIFTS, SHIFTS, indexing="ij"))
GRAIN = 0.04  # of the logarithm, in the table of costs
SAMPLES, WIDEST_STRIDE = 32, 8  # a longer pullback is sampled more thinly, up to this many frames apart
LEAST_EVIDENCE = 128  # fewer samples weigh as much as this many, or as all the frames if those are fewer
EVERY_OTHER = slice(None, None, 2)  # rays


@dataclass(frozen=True, kw_only=True)
class Prices:
    slope: float = 0.3  # for each step between a pose and the border that it claims
    size: float = 0.7  # for each sample, times a² ...
    shift: float = 0.4  # ... and b² + c²
    resizing: float = 6.0  # of moving to the next size from one sample to the next
    moving: float = 3.0  # and to the next shift


def factors(backend: Backend, costs: Array, prior: Array, keys: list[int], price: Prices) -> np.ndarray:
    """What to multiply the prior (n_frames, n_rays) by; 1 on the traced frames."""
    count, n_rays = prior.shape
    angles = angles_of(n_rays)
    harmonics = np.stack([angles**0, np.cos(angles), np.sin(angles)])
    sampled = np.union1d(np.arange(0, count, np.clip(count // SAMPLES, 1, WIDEST_STRIDE)), keys)
    is_open = ~np.isin(sampled, keys)
    table = np.empty((len(sampled), *POSES.shape[1:]), np.float32)
    table[:] = np.where(POSES.any(axis=0), np.inf, 0)
    if is_open.any():
        own, radii = (backend.to_numpy(part[sampled[is_open]])[..., EVERY_OTHER] for part in (costs, prior))
        misfit = _misfits(own, radii, harmonics[:, EVERY_OTHER], price.slope)
        misfit += price.size * POSES[0] ** 2 + price.shift * (POSES[1] ** 2 + POSES[2] ** 2)
        table[is_open] = misfit * max(1, min(count, LEAST_EVIDENCE) / len(sampled))
    run = POSES.reshape(3, -1)[:, _cheapest_run(table, (price.resizing, price.moving, price.moving))]
    poses = np.stack([np.interp(np.arange(count), sampled, part) for part in run], axis=1)
    return np.exp((poses[:, :, None] * harmonics).sum(axis=1))


def _misfits(costs: np.ndarray, radii: np.ndarray, harmonics: np.ndarray, slope: float) -> np.ndarray:
    """For each frame and pose, the mean cost of the best border near it."""
    near = np.ascontiguousarray(costs.transpose(1, 2, 0), np.float32) / np.float32(COST_UNIT)
    for steps in near, near[::-1]:
        for step in range(1, len(steps)):
            np.minimum(steps[step], steps[step - 1] + np.float32(slope), out=steps[step])
    grains = np.rint(harmonics.T @ POSES.reshape(3, -1) / GRAIN).astype(int)
    scales = np.exp(np.arange(grains.min(), grains.max() + 1) * GRAIN)[:, None]
    total = np.zeros((grains.shape[1], len(costs)), np.float32)
    for ray, own in enumerate(grains - grains.min()):
        reached = np.minimum(scales * radii[:, ray] + 0.5, len(near) - 1).clip(0).astype(int)
        total += np.take_along_axis(near[:, ray], reached, axis=0)[own]
    return total.T.reshape(-1, *POSES.shape[1:]) / len(grains)


def _cheapest_run(table: np.ndarray, moves: tuple[float, ...]) -> list[int]:
    """A pose for each sample, by Viterbi's algorithm. Each axis moves one place at most, at its cost."""
    totals = table.copy()
    for sample in range(1, len(table)):
        arrival = totals[sample - 1].copy()
        for axis, move in enumerate(moves):
            line = arrival.swapaxes(0, axis)
            moved = line + np.float32(move)
            np.minimum(line[1:], moved[:-1], out=line[1:])
            np.minimum(line[:-1], moved[1:], out=line[:-1])
        totals[sample] += arrival
    places = np.indices(table.shape[1:]).reshape(len(moves), -1)
    offsets = np.indices((3,) * len(moves)).reshape(len(moves), -1) - 1
    changes = np.dot(moves, np.abs(offsets))
    run = [int(totals[-1].argmin())]
    for before in totals[-2::-1]:
        near = np.ravel_multi_index(tuple(places[:, run[-1], None] + offsets), before.shape, mode="clip")
        run.append(int(near[(before.flat[near] + changes).argmin()]))
    return run[::-1]
