"""Streams a pullback through the network, and keeps the little that it says of each frame."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...backends.layout import Array
from ...engine.frame_source import FrameSource
from ...models.unet import ACTIVATION_BYTES, FINDINGS, N_RAYS, N_SECTORS, UNet, sample_points
from .fan import Fan

SIGNATURE_STRIDE = 127  # between the samples that are kept, to tell whether a frame repeats the one before


class Readings(NamedTuple):
    moments: Array  # (n_frames, 2, n_structures, N_RAYS), on the device: each border's mean and spread
    findings: np.ndarray  # (n_frames, N_SECTORS, FINDINGS), as log odds
    least_spread: np.ndarray  # (n_frames,): the mean spread of the structure that it is surest of
    contrast: np.ndarray  # (n_frames,): the spread of the grey values
    change: np.ndarray  # (n_frames − 1,): from one frame to the next, as a share of that spread


def read_some(
    source: FrameSource, fan: Fan, net: UNet, fetched: tuple[Array, Array]
) -> tuple[np.ndarray, ...]:
    """`UNet.read` on frames that the source has fetched, in host memory."""
    backend, (frames, index) = source.backend, fetched
    pose = backend.asarray(fan.pose)
    parts = [
        net.read(net.sample(frames, index[chunk], pose)[0])
        for chunk in source.chunks(len(index), ACTIVATION_BYTES)
    ]
    return tuple(backend.to_numpy(backend.xp.concatenate(part)) for part in zip(*parts, strict=True))


def read_frames(
    source: FrameSource, fan: Fan, net: UNet, n_structures: int, done: Callable[[int], None]
) -> Readings:
    """`done` is told of each chunk's number of frames."""
    backend, count = source.backend, source.count
    shapes = (
        (2, n_structures, N_RAYS),
        (N_SECTORS, len(FINDINGS)),
        (),
        sample_points()[0, ::SIGNATURE_STRIDE].shape,
    )
    chunks = source.chunks(count, ACTIVATION_BYTES, 4 * int(sum(map(np.prod, shapes))))
    moments, findings, contrast, signatures = (
        backend.xp.empty((count, *shape), np.float32) for shape in shapes
    )
    pose = backend.asarray(fan.pose)

    def read_chunk(chunk: slice, frames: tuple[Array, Array]) -> None:
        samples, contrast[chunk] = net.sample(*frames, pose)
        borders, findings[chunk] = net.read(samples)
        moments[chunk], signatures[chunk] = (
            borders[:, :, 1 : 1 + n_structures],
            samples[:, ::SIGNATURE_STRIDE],
        )
        done(len(samples))

    source.stream(read_chunk, chunks)
    change = backend.xp.abs(signatures[1:] - signatures[:-1]).mean(axis=1)
    least_spread = moments[:, 1].mean(axis=2).min(axis=1)
    return Readings(moments, *map(backend.to_numpy, (findings, least_spread, contrast, change)))
