"""Frames with known borders, and the ever-changing views of them that a network is trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .unet import FINDINGS, N_RAYS, N_SECTORS, N_STEPS, UNet

LABELLED_RAYS = 192
_ANGLES = np.arange(N_RAYS) * (2 * np.pi / N_RAYS)


class Example(NamedTuple):
    """Lengths are in the frame's pixels. NaN marks what is not known, and teaches nothing."""

    frame: np.ndarray  # (height, width), of a type in PIXEL_TYPES
    centre: tuple[float, float]  # of the catheter
    reach_px: float  # of the rays, as tracking would cast them
    radii: np.ndarray  # (n_borders, LABELLED_RAYS), on even rays from +x towards +y
    findings: np.ndarray | None = None  # (FINDINGS, LABELLED_RAYS), from 0 to 1
    pixel_px: int = 1  # how many pixels of the user's frame one of these spans


class Variation(NamedTuple):
    """How far a view may differ from its example. It is also turned at random, and may be mirrored."""

    zoom: float  # the most that the logarithm of the reach changes
    shift: float  # the usual miss of the centre, as a share of the reach
    tone: float  # the most that the grey scale is bent
    oval: float = 0.0  # the most that the frame is stretched along one axis, as a share


class Batch(NamedTuple):
    samples: np.ndarray  # for `UNet.activations`
    steps: np.ndarray  # (b, n_borders, N_RAYS): where the borders are
    findings: np.ndarray  # (b, N_SECTORS, FINDINGS)


def views(net: UNet, examples: Sequence[Example], variation: Variation, random: np.random.Generator) -> Batch:
    """One random view of each example."""
    samples, steps, findings = zip(
        *(_view(net, example, variation, random) for example in examples), strict=True
    )
    return Batch(_toned(np.concatenate(samples), variation.tone, random), np.stack(steps), np.stack(findings))


def on_the_fan(net: UNet, example: Example) -> tuple[np.ndarray, np.ndarray]:
    """An example's samples as tracking would take them, and the steps (n_borders, N_RAYS) of its borders."""
    (x, y), reach = example.centre, example.reach_px
    poses = np.array([[[reach, 0, x], [0, reach, y]]], np.float32)
    samples, _ = net.sample(example.frame[None], np.zeros(1, np.int32), poses)
    return samples, example.radii[:, :: LABELLED_RAYS // N_RAYS] * (N_STEPS / reach)


def _view(
    net: UNet, example: Example, variation: Variation, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    zoom, oval, turn, axis = random.uniform(-1, 1, 4) * (variation.zoom, variation.oval, np.pi, np.pi)
    reach, mirror = example.reach_px * np.exp(zoom), random.choice((-1, 1))
    shift = complex(*random.standard_t(2, 2).clip(-12, 12)) * variation.shift * reach
    # A point z of the unit disc lies at a z + b conj(z) from the centre.
    a, b = reach * np.exp(1j * turn), reach * oval * np.exp(1j * axis)
    a, b = (a, b) if mirror > 0 else (b, a)
    along_x, along_y, centre = a + b, 1j * (a - b), complex(*example.centre) + shift
    pose = np.array([along_x, along_y, centre])
    poses = np.array([[pose.real, pose.imag]], np.float32)
    samples, _ = net.sample(example.frame[None], np.zeros(1, np.int32), poses)

    rays = along_x * np.cos(_ANGLES) + along_y * np.sin(_ANGLES)
    ways = rays / np.abs(rays)
    radii, ends = _on_rays(example.radii, ways), ways
    for _ in range(2):  # where each ray from the shifted centre meets the border
        ends = shift + np.nan_to_num(radii) * ways
        radii = radii + _on_rays(example.radii, ends) - np.abs(ends)
    findings = np.full((N_SECTORS, len(FINDINGS)), np.nan, np.float32)
    if example.findings is not None:
        findings[:] = _on_rays(example.findings, ways).reshape(len(FINDINGS), N_SECTORS, -1).mean(axis=2).T
    return samples, (radii * (N_STEPS / np.abs(rays))).astype(np.float32), findings


def _on_rays(values: np.ndarray, ways: np.ndarray) -> np.ndarray:
    """Rows of values (n, LABELLED_RAYS), interpolated in directions (N_RAYS,) or (n, N_RAYS)."""
    place = np.angle(ways) * (LABELLED_RAYS / (2 * np.pi))
    before, rows = np.floor(place).astype(int), np.arange(len(values))[:, None]
    low, high = values[rows, before], values[rows, before + 1]  # a negative index wraps round
    return low + (high - low) * (place - before)


def _toned(samples: np.ndarray, tone: float, random: np.random.Generator) -> np.ndarray:
    """Samples under another gamma, and now and then with their darks or their brights cut off."""
    low, high = samples.min(axis=1, keepdims=True), samples.max(axis=1, keepdims=True)
    cuts = np.maximum(random.uniform(-0.5, 0.3, (2, len(samples), 1)), 0).astype(np.float32) * tone
    low, high = low + 0.6 * cuts[0] * -low, high - cuts[1] * high
    grey = np.clip((samples - low) / (high - low + np.float32(1e-6)), 0, 1)
    grey += random.uniform(-tone, tone, low.shape).astype(np.float32) * grey * (1 - grey)
    grey -= grey.mean(axis=1, keepdims=True)
    grey /= np.sqrt(np.square(grey).mean(axis=1, keepdims=True)) + np.float32(1e-6)
    return grey
