"""Streams a pullback through the network, and keeps the little that it says of each frame."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...backends.layout import Array
from ...core.arrays import runs_of
from ...engine.frame_source import FrameSource
from ...models.network import Network, Reading
from .fan import Fan
from .settings import READING

NEIGHBOURS = 0, -1, 1  # the frames that go into a reading, as far as a grid takes them
BLOCK_CHUNKS = 32  # that are sampled before any is read, since a frame needs its neighbours' samples
MOST_BLOCK_FRAMES = 1024
SIGNATURE_STRIDE = 127  # between the samples that are kept, to tell whether a frame repeats the one before
# Further views of a frame, as a zoom and whether it is mirrored. The network errs a little otherwise in each.
VIEWS = (0.93, True), (1.07, True), (0.96, False)


class Readings(NamedTuple):
    borders: Array  # (n_frames, 2, n_borders, n_rays), on the device: each border's mean and spread, in steps
    findings: dict[str, Array]  # each (n_frames, n_sectors), on the device, as logits
    mean_logits: dict[str, np.ndarray]  # each (n_frames,): of a finding, over its sectors
    contrast: np.ndarray  # (n_frames,): the spread of the grey values
    change: np.ndarray  # (n_frames − 1,): from one frame to the next, as a share of that spread
    least_spread: np.ndarray  # (n_frames,): the mean spread of the structure that it is surest of
    reach: np.ndarray  # (n_frames,): of the rays that read the frame, in the fan's steps


def fetch_with_neighbours(source: FrameSource, net: Network, numbers: np.ndarray) -> tuple[Array, Array]:
    """As `FrameSource.fetch`, but the places are (n, len(numbers)): the frames', then their neighbours'."""
    wanted, places = np.unique(_with_neighbours(net, numbers, source.count), return_inverse=True)
    frames, index = source.fetch(wanted)
    return frames, index[source.backend.asarray(places.reshape(-1, len(numbers)), np.int32)]


def read_some(
    source: FrameSource, fan: Fan, net: Network, frames: Array, index: Array
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """`Network.read` on what `fetch_with_neighbours` gives, in host memory."""
    backend, pose = source.backend, source.backend.asarray(fan.pose)

    def read(chunk: slice) -> Reading:
        return net.read(*(net.sample(frames, places[chunk], pose)[0] for places in index))

    parts = backend.map(read, source.chunks(index.shape[1], net.frame_bytes))
    borders, findings = (backend.to_numpy(backend.xp.concatenate(part)) for part in zip(*parts, strict=True))
    return borders, _by_name(net, findings.transpose(2, 0, 1))


def read_frames(
    source: FrameSource, fan: Fan, net: Network, n_borders: int, n_structures: int,
    done: Callable[[int], None] = lambda count: None, *, n_frames: int | None = None,
) -> Readings:  # fmt: skip
    """Border 0 is the catheter, and the structures follow. `done` is told of each chunk's number of frames.

    A frame whose vessel nears the rays' ends is read again with longer rays, so that no frame's reading
    depends on what else the pullback holds. `n_frames` is its length, if the source is only a part.
    """
    backend, structures = source.backend, slice(1, 1 + n_structures)
    views = VIEWS if (n_frames or source.count) <= READING.few_frames else ()
    if views:
        source.hold()
    reader = _Reader(source, fan, net, n_borders)
    reader.read(range(source.count), 1.0, views, done)
    change = backend.xp.abs(reader.signatures[1:] - reader.signatures[:-1]).mean(axis=1)
    contrast, reach = backend.to_numpy(reader.contrast).copy(), np.full(source.count, float(fan.grid.n_steps))

    for zoom in READING.widening ** np.arange(1, 1 + READING.most_widenings):
        length = reach.max()
        has_room = fan.frame_edge(source.frame_shape) > length
        is_far = (reader.borders[:, 0, structures] > READING.cramped_share * length) & backend.asarray(
            has_room, bool
        )
        is_cramped = backend.to_numpy(is_far.sum(axis=2).max(axis=1)) >= READING.cramped_rays
        if not is_cramped.any():
            break
        for first, stop in runs_of(is_cramped):
            reader.read(range(first, stop), zoom, views, lambda _: done(0))
        reach[is_cramped] = zoom * fan.grid.n_steps

    least_spread = backend.to_numpy(reader.borders[:, 1, structures].mean(axis=2).min(axis=1))
    return Readings(
        reader.borders, _by_name(net, reader.findings),
        _by_name(net, backend.to_numpy(reader.findings.mean(axis=2))), contrast, backend.to_numpy(change),
        least_spread * fan.grid.n_steps / reach, reach,
    )  # fmt: skip


class _Reader:
    """Fills arrays on the device, which have a row for each frame of the source."""

    def __init__(self, source: FrameSource, fan: Fan, net: Network, n_borders: int) -> None:
        self.source, self.fan, self.net, self.backend = source, fan, net, source.backend
        shapes = (
            (source.count, 2, n_borders, net.grid.n_rays),
            (len(net.architecture.findings), source.count, net.architecture.n_sectors),
            (source.count,),
            (source.count, len(range(0, net.grid.n_samples, SIGNATURE_STRIDE))),
        )
        block_chunks = min(BLOCK_CHUNKS, -(-MOST_BLOCK_FRAMES // self.backend.chunk_frames), source.count)
        work_bytes, kept_bytes = (
            net.frame_bytes + 4 * net.grid.n_samples * block_chunks,
            4 * sum(map(math.prod, shapes)) // source.count,
        )
        self.chunk_frames = source.chunks(source.count, work_bytes, kept_bytes)[0].stop
        self.block_frames = block_chunks * self.chunk_frames
        self.borders, self.findings, self.contrast, self.signatures = (
            self.backend.xp.empty(shape, np.float32) for shape in shapes
        )

    def read(
        self, frames: range, zoom: float, views: tuple[tuple[float, bool], ...], done: Callable[[int], None]
    ) -> None:
        """With rays of `zoom` times the fan's length. The borders are the mean of this view and `views`."""
        part, size = slice(frames.start, frames.stop), self.block_frames
        total, n_rays = 0.0, self.net.grid.n_rays
        for view_zoom, is_mirrored in views:
            turning = -1 if is_mirrored else 1
            self._read_block(frames, zoom * view_zoom, turning, lambda _: None)
            rays = self.backend.asarray(turning * np.arange(n_rays) % n_rays, np.int32)
            total = total + self.borders[part].take(rays, axis=3)
        for first in range(0, len(frames), size):
            self._read_block(frames[first : first + size], zoom, 1, done)
        if views:
            self.borders[part] = (self.borders[part] + total) / (1 + len(views))

    def _read_block(self, block: range, zoom: float, turning: int, done: Callable[[int], None]) -> None:
        net, backend = self.net, self.backend
        pose = backend.asarray(self.fan.pose * (zoom, turning * zoom, 1))
        needed = _with_neighbours(net, np.array(block), self.source.count)
        sampled = range(needed.min(), needed.max() + 1)
        samples = backend.xp.empty((len(sampled), net.grid.n_samples), np.float32)
        rows = backend.asarray(needed.T - sampled.start, np.int32)

        def sample(chunk: slice, fetched: tuple[Array, Array]) -> None:
            part = slice(chunk.start - sampled.start, chunk.stop - sampled.start)
            _, self.contrast[chunk] = net.sample(*fetched, pose, samples[part])
            self.signatures[chunk] = samples[part, ::SIGNATURE_STRIDE]

        def read(chunk: slice) -> None:
            part = slice(chunk.start - block.start, chunk.stop - block.start)
            borders, findings = net.read_rows(samples, rows[part])
            self.findings[:, chunk] = findings.transpose(2, 0, 1)
            self.borders[chunk] = borders[:, :, : self.borders.shape[2]] * np.float32(zoom)
            done(len(borders))

        y, reach_px = self.fan.catheter.y, zoom * self.fan.reach_px
        self.source.stream(sample, self._chunks(sampled), (y - reach_px, y + reach_px))
        backend.each(read, self._chunks(block))

    def _chunks(self, frames: range) -> list[slice]:
        size = self.chunk_frames
        return [slice(first, min(first + size, frames.stop)) for first in frames[::size]]


def _with_neighbours(net: Network, numbers: np.ndarray, count: int) -> np.ndarray:
    """(n, len(numbers)). At either end, the one neighbour stands for both."""
    wanted = np.abs(numbers + np.array(NEIGHBOURS[: net.grid.n_frames])[:, None])
    return np.maximum(count - 1 - np.abs(count - 1 - wanted), 0)


def _by_name(net: Network, findings: Array) -> dict[str, Array]:
    return dict(zip(net.architecture.findings, findings, strict=True))
