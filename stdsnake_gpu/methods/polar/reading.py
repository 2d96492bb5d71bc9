"""Streams a pullback through the network, and keeps the little that it says of each frame."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...backends.layout import Array
from ...engine.frame_source import FrameSource
from ...models.unet import ACTIVATION_BYTES, FINDINGS, N_RAYS, N_SECTORS, UNet, sample_points
from .fan import Fan

SIGNATURE_STRIDE = 127  # between the samples that are kept, to tell whether a frame repeats the one before
# Further views of a frame, as a zoom and whether it is mirrored. The network errs a little otherwise in each.
VIEWS = (0.93, True), (1.07, True), (0.96, False)


class Readings(NamedTuple):
    moments: Array  # (n_frames, 2, n_structures, N_RAYS), on the device: each border's mean and spread
    findings: np.ndarray  # (n_frames, N_SECTORS, FINDINGS), as log odds
    least_spread: np.ndarray  # (n_frames,): the mean spread of the structure that it is surest of
    widest: np.ndarray  # (n_frames,): the farthest step of any structure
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
    source: FrameSource, fan: Fan, net: UNet, n_structures: int, done: Callable[[int], None], *,
    all_views: bool = False,
) -> Readings:  # fmt: skip
    """`done` is told of each chunk's number of frames. With `all_views`, the borders are their mean."""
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
    pose, views = backend.asarray(fan.pose), []
    for zoom, is_mirrored in VIEWS if all_views else ():
        way = -1 if is_mirrored else 1
        rays = backend.asarray(way * np.arange(N_RAYS) % N_RAYS, np.int32)
        views.append((zoom, backend.asarray(fan.pose * (zoom, way * zoom, 1)), rays))

    def read_chunk(chunk: slice, frames: tuple[Array, Array]) -> None:
        samples, contrast[chunk] = net.sample(*frames, pose)
        borders, findings[chunk] = net.read(samples)
        for zoom, other_pose, rays in views:
            borders += zoom * net.read(net.sample(*frames, other_pose)[0])[0].take(rays, axis=3)
        moments[chunk] = borders[:, :, 1 : 1 + n_structures]
        signatures[chunk] = samples[:, ::SIGNATURE_STRIDE]
        done(len(samples))

    source.stream(read_chunk, chunks)
    moments /= 1 + len(views)
    change = backend.xp.abs(signatures[1:] - signatures[:-1]).mean(axis=1)
    least_spread, widest = moments[:, 1].mean(axis=2).min(axis=1), moments[:, 0].max(axis=(1, 2))
    return Readings(moments, *map(backend.to_numpy, (findings, least_spread, widest, contrast, change)))
