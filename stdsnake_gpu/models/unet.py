"""The network that finds borders on the rays from a catheter: a small U-Net.

A frame is sampled on 128 steps along each of 128 rays. A *cell* holds four steps of two rays, so the
finest level has 32 rows of 64 cells, and each of the three levels below has half as many each way.
Rows and rays both wrap round.

Cells are stored so that the four which make one coarser cell lie together. Going down or up a level
is then only a change of shape, and every layer is the one primitive `Backend.convolve`.
"""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from ..backends import Backend
from ..backends.layout import Array
from ..backends.networks import CHANNEL_MULTIPLE, SUBSTEPS

N_ROWS, N_RAYS, N_LEVELS = 32, 64, 4
N_STEPS, SUBRAYS = N_ROWS * SUBSTEPS, 2
N_SECTORS = N_RAYS >> 2
BORDERS_A_GROUP = CHANNEL_MULTIPLE // SUBSTEPS  # the last layer scores borders in whole groups
# What else the network says of each sector of a frame, as log odds.
FINDINGS = SHADOW, BRANCH, GUIDE, AORTA, FOREIGN = range(5)

Weights: TypeAlias = Mapping[str, np.ndarray]  # by layer, as `Backend.convolve` takes them

POINT = ((0, 0),)
ALONG = ((-1, 0), (0, 0), (1, 0))
CROSS = ((-1, 0), (0, -1), (0, 0), (0, 1), (1, 0))
SQUARE = tuple((row, ray) for row in (-1, 0, 1) for ray in (-1, 0, 1))
STRETCHED = tuple((row, 3 * ray) for row, ray in SQUARE)  # reaches the far side of the coarsest level


class Layer(NamedTuple):
    source: str
    level: int  # of the cells that it runs on; its source and its skip are reshaped to them
    taps: tuple[tuple[int, int], ...]  # offsets in rows and rays
    n_in: int
    n_out: int
    skip: str | None = None  # added before the rectifier


LAYERS = {
    "stem": Layer("samples", 0, CROSS, SUBSTEPS * SUBRAYS, 16),
    "down1": Layer("stem", 1, POINT, 64, 32, "depth"),
    "encode1": Layer("down1", 1, CROSS, 32, 32, "down1"),
    "down2": Layer("encode1", 2, POINT, 128, 48),
    "encode2": Layer("down2", 2, SQUARE, 48, 48, "down2"),
    "down3": Layer("encode2", 3, POINT, 192, 64),
    "encode3": Layer("down3", 3, SQUARE, 64, 64, "down3"),
    "across3": Layer("encode3", 3, STRETCHED, 64, 64, "encode3"),
    "decode3": Layer("across3", 3, CROSS, 64, 64, "across3"),
    "up2": Layer("decode3", 3, POINT, 64, 192, "encode2"),
    "decode2": Layer("up2", 2, SQUARE, 48, 48, "up2"),
    "findings": Layer("decode2", 2, POINT, 48, CHANNEL_MULTIPLE),
    "up1": Layer("decode2", 2, POINT, 48, 128, "encode1"),
    "decode1": Layer("up1", 1, CROSS, 32, 32, "up1"),
    "up0": Layer("decode1", 1, POINT, 32, 64, "stem"),
    "decode0": Layer("up0", 0, CROSS, 16, 16, "up0"),
    "borders": Layer("decode0", 0, POINT, 16, CHANNEL_MULTIPLE),  # wider for more than one group
}
HEADS = "findings", "borders"  # are not rectified, and give their cells row by row
ACTIVATION_BYTES = 4 * sum(layer.n_out * N_ROWS * N_RAYS >> 2 * layer.level for layer in LAYERS.values())


class UNet:
    """A network with its weights on a device."""

    def __init__(self, backend: Backend, weights: Weights) -> None:
        self.backend = backend
        self.weights = {name: backend.asarray(weights[name]) for name in LAYERS}
        self._neighbours = {name: backend.asarray(neighbours(name), np.int32) for name in LAYERS}
        self._points, self._depth = backend.asarray(sample_points()), backend.asarray(_depth())

    def sample(self, frames: Array, index: Array, poses: Array) -> tuple[Array, Array]:
        """The network's input and each frame's contrast. A pose maps the unit disc onto a frame."""
        return self.backend.sample_frames(frames, index, poses, self._points)

    def activations(self, samples: Array) -> dict[str, Array]:
        """What every layer gives."""
        found = {"samples": samples, "depth": self._depth}
        for name, layer in LAYERS.items():
            inputs = found[layer.source].reshape(len(samples), -1, layer.n_in)
            skip = layer.skip and found[layer.skip].reshape(-1, inputs.shape[1], layer.n_out)
            found[name] = self.backend.convolve(
                inputs, self._neighbours[name], self.weights[name], skip, rectify=name not in HEADS
            )
        return found

    def read(self, samples: Array) -> tuple[Array, Array]:
        """The borders as `Backend.locate_borders` gives them, and the findings (b, N_SECTORS, FINDINGS)."""
        found = self.activations(samples)
        scores = found["borders"].reshape(len(samples), N_ROWS, N_RAYS, -1)
        return self.backend.locate_borders(scores), by_sector(found["findings"])


def by_sector(findings: Array) -> Array:
    return findings.reshape(len(findings), -1, N_SECTORS, CHANNEL_MULTIPLE).mean(axis=1)[..., : len(FINDINGS)]


def weight_shape(name: str, n_borders: int) -> tuple[int, int]:
    layer = LAYERS[name]
    groups = -(-n_borders // BORDERS_A_GROUP) if name == "borders" else 1
    return len(layer.taps) * layer.n_in + 1, groups * layer.n_out


def with_borders(weights: Weights, chosen: list[int]) -> Weights:
    """The same network, scoring these of its borders in this order. One may be chosen twice."""
    old, new = weights["borders"], np.zeros(weight_shape("borders", len(chosen)), np.float32)
    new[:, : SUBSTEPS * len(chosen)] = old.reshape(len(old), -1, SUBSTEPS)[:, chosen].reshape(len(old), -1)
    return {**weights, "borders": new}


def for_negatives(weights: Weights) -> Weights:
    """The network that reads the negative of a frame as this one reads the frame."""
    stem = weights["stem"]
    return {**weights, "stem": np.concatenate([-stem[:-1], stem[-1:]])}


def random_weights(n_borders: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    """He's initialisation. A layer that adds to another starts small, and so does a head."""
    weights = {}
    for name, layer in LAYERS.items():
        n_rows, n_out = weight_shape(name, n_borders)
        size = 0.4 if layer.skip not in (None, "depth") or name in HEADS else 1.0
        weights[name] = random.normal(0, size * (2 / n_rows) ** 0.5, (n_rows, n_out)).astype(np.float32)
        weights[name][-1] = 0
    return weights


@cache
def neighbours(name: str) -> np.ndarray:
    """A layer's table for `Backend.convolve`. Each tap's column is a permutation of the cells."""
    stored = _stored_order(LAYERS[name].level)
    columns = [np.roll(stored, (-row, -ray), (0, 1)).ravel() for row, ray in LAYERS[name].taps]
    table = np.stack(columns, axis=1).astype(np.int32)
    return table if name in HEADS else table[np.argsort(stored.ravel())]


@cache
def sample_points() -> np.ndarray:
    """(2, n): where the unit disc is sampled. Step s lies at s / N_STEPS, and ray 0 points along +x."""
    rows, rays = np.unravel_index(np.argsort(_stored_order(0).ravel()), (N_ROWS, N_RAYS))
    radii = (SUBSTEPS * rows[:, None, None] + np.arange(SUBSTEPS)[:, None]) / N_STEPS
    angles = (rays[:, None, None] + (np.arange(SUBRAYS) + 0.5) / SUBRAYS - 0.5) * (2 * np.pi / N_RAYS)
    return np.stack([(radii * np.cos(angles)).ravel(), (radii * np.sin(angles)).ravel()]).astype(np.float32)


@cache
def _stored_order(level: int) -> np.ndarray:
    """Where each cell of a level, by row and ray, is stored."""
    n_rows, n_rays = N_ROWS >> level, N_RAYS >> level
    if level == N_LEVELS - 1:
        return np.arange(n_rows * n_rays).reshape(n_rows, n_rays)
    rows, rays = np.indices((n_rows, n_rays))
    return 4 * _stored_order(level + 1)[rows // 2, rays // 2] + 2 * (rows % 2) + rays % 2


@cache
def _depth() -> np.ndarray:
    """Tells two channels of level 1 how far from the catheter each cell is, which no convolution knows."""
    order = _stored_order(1)
    depth = np.zeros((1, order.size, LAYERS["down1"].n_out), np.float32)
    outwards = np.linspace(0, 1, len(order))[:, None]
    depth[0, order, 0], depth[0, order, 1] = 3 * outwards, 3 * (1 - outwards) ** 3
    return depth
