"""Simulated annealing and ICM, with a sample of the curve in each SIMD lane. CUDA twin: kernels/anneal.cu."""

import math
from typing import Any, TypeAlias

import numpy as np
from numba import types

from ..annealing import (
    ANCHOR_CLEARANCE,
    ICM_SWEEPS,
    MOVED_SAMPLES,
    NEIGHBOURS,
    SEGMENT_SAMPLES,
    SHORTEST_SIDE,
)
from .bilinear import bilinear
from .jit import FLOAT, INT, Lanes, helper, kernel, reads, writes
from .simd import full, load, sqrt, store, take_lanes

MIDDLE = NEIGHBOURS // 2
# What a point's moves depend on: x, y and their derivatives at the samples; its normal; the internal pull.
Site: TypeAlias = Any


@helper
def _hash(value: int) -> int:
    value = ((value ^ (value >> 16)) * 0x21F0AAAD) & 0xFFFFFFFF
    value = ((value ^ (value >> 15)) * 0x735A2D97) & 0xFFFFFFFF
    return value ^ (value >> 15)


@helper
def _wrapped(place: int, count: int) -> np.uintp:
    return np.uintp(place + count if place < 0 else place - count if place >= count else place)


@helper
def _sum(lanes: Lanes, spare: np.ndarray) -> float:
    half = take_lanes(lanes, 0, 16) + take_lanes(lanes, 16, 16)
    quarter = take_lanes(half, 0, 8) + take_lanes(half, 8, 8)
    store(spare, 0, take_lanes(quarter, 0, 4) + take_lanes(quarter, 4, 4))
    return (spare[0] + spare[2]) + (spare[1] + spare[3])


@helper
def _site(points: np.ndarray, i: int, basis: np.ndarray, stiffness: np.ndarray) -> Site:
    x, y = full(points[i, 0], MOVED_SAMPLES), full(points[i, 1], MOVED_SAMPLES)
    dx = dy = full(0, MOVED_SAMPLES)
    pull_x = pull_y = np.float32(0)
    for j in range(NEIGHBOURS):
        other = _wrapped(i + j - MIDDLE, len(points))
        off_x, off_y = points[other, 0] - points[i, 0], points[other, 1] - points[i, 1]
        place, slope = load(basis, (0, j, 0), MOVED_SAMPLES), load(basis, (1, j, 0), MOVED_SAMPLES)
        x, y, dx, dy = x + place * off_x, y + place * off_y, dx + slope * off_x, dy + slope * off_y
        pull_x, pull_y = pull_x + stiffness[j] * off_x, pull_y + stiffness[j] * off_y
    before, after = _wrapped(i - 1, len(points)), _wrapped(i + 1, len(points))
    nx, ny = points[after, 1] - points[before, 1], points[before, 0] - points[after, 0]
    length = max(math.sqrt(nx * nx + ny * ny), np.float32(1e-6))
    return x, y, dx, dy, nx / length, ny / length, pull_x, pull_y


@helper
def _energy(
    maps: np.ndarray, which: int, site: Site, move: float, basis: np.ndarray, stiffness: np.ndarray,
    spare: np.ndarray,
) -> float:  # fmt: skip
    """The image energy of a point's four segments after a move, plus the change in internal energy."""
    x, y, dx, dy, nx, ny, pull_x, pull_y = site
    place, slope = load(basis, (0, MIDDLE, 0), MOVED_SAMPLES), load(basis, (1, MIDDLE, 0), MOVED_SAMPLES)
    dx, dy = dx + slope * (move * nx), dy + slope * (move * ny)
    under = bilinear(maps, which, x + place * (move * nx), y + place * (move * ny))
    image = _sum(under * sqrt(dx * dx + dy * dy), spare) / np.float32(SEGMENT_SAMPLES)
    return image + move * (np.float32(2) * (nx * pull_x + ny * pull_y) + move * stiffness[MIDDLE])


@helper
def _faces(ax: float, ay: float, bx: float, by: float) -> bool:
    """Whether the origin is clear on the inner side of the line from a to b."""
    cross = ax * by - ay * bx
    return cross > 0 and cross * cross > ANCHOR_CLEARANCE**2 * ((bx - ax) ** 2 + (by - ay) ** 2)


@helper
def _allowed(points: np.ndarray, i: int, x: float, y: float, fence: np.ndarray, anchored: bool) -> bool:
    if not (fence[2] <= x <= fence[4] and fence[3] <= y <= fence[5]):
        return False
    old_x, old_y, x, y = points[i, 0] - fence[0], points[i, 1] - fence[1], x - fence[0], y - fence[1]
    for way in (-1, 1):
        other, mirror = _wrapped(i + way, len(points)), np.float32(way)
        next_x, next_y = points[other, 0] - fence[0], points[other, 1] - fence[1]
        side = (next_x - x) ** 2 + (next_y - y) ** 2
        if side < SHORTEST_SIDE**2 and side < (next_x - old_x) ** 2 + (next_y - old_y) ** 2:
            return False
        faced = anchored and _faces(old_x, mirror * old_y, next_x, mirror * next_y)
        if faced and not _faces(x, mirror * y, next_x, mirror * next_y):
            return False
    return True


@kernel(
    reads(3), reads(1, types.int32), reads(1, types.int32), reads(2), reads(1, types.int32), reads(3),
    reads(1), INT, FLOAT, FLOAT, FLOAT, INT, writes(1), writes(3),
)  # fmt: skip
def anneal(
    start: int, stop: int, maps: np.ndarray, counts: np.ndarray, index: np.ndarray, fences: np.ndarray,
    streams: np.ndarray, basis: np.ndarray, stiffness: np.ndarray, sweeps: int, heat: float, reach: float,
    first_step: float, steps: int, energies: np.ndarray, moved: np.ndarray,
) -> None:  # fmt: skip
    spare, still = np.empty(4, np.float32), np.float32(0)
    for item in range(start, stop):
        count, which, fence = counts[item], index[item], fences[item]
        points, key = moved[item, :count], _hash(streams[item] & 0xFFFFFFFF)
        for sweep in range(sweeps):
            temperature = heat / math.log(2 + sweep)
            for i in range(count):
                bits = _hash(key ^ _hash(sweep * count + i))
                u = np.float32(((bits >> 16) + 0.5) / 32768 - 1)
                move, site = reach * u * abs(u), _site(points, i, basis, stiffness)
                x, y = points[i, 0] + move * site[4], points[i, 1] + move * site[5]
                if _allowed(points, i, x, y, fence, True):
                    rise = _energy(maps, which, site, move, basis, stiffness, spare)
                    rise -= _energy(maps, which, site, still, basis, stiffness, spare)
                    if rise < -temperature * math.log(np.float32(((bits & 0xFFFF) + 0.5) / 65536)):
                        points[i, 0], points[i, 1] = x, y

        for level in range(steps):
            step = first_step / 4**level
            for _ in range(ICM_SWEEPS):
                at_rest = True
                for i in range(count):
                    site = _site(points, i, basis, stiffness)
                    best, least = still, _energy(maps, which, site, still, basis, stiffness, spare)
                    for multiple in (1, -1, 2, -2):
                        move = np.float32(multiple * step)
                        energy = _energy(maps, which, site, move, basis, stiffness, spare)
                        x, y = points[i, 0] + move * site[4], points[i, 1] + move * site[5]
                        if energy < least and _allowed(points, i, x, y, fence, False):
                            best, least, at_rest = move, energy, False
                    points[i, 0] += best * site[4]
                    points[i, 1] += best * site[5]
                if at_rest:
                    break

        total = 0.0
        for i in range(count):  # each segment is met from four points
            site = _site(points, i, basis, stiffness)
            total += _energy(maps, which, site, still, basis, stiffness, spare) / 4
            total += (points[i, 0] - fence[0]) * site[6] + (points[i, 1] - fence[1]) * site[7]
        energies[item] = total
