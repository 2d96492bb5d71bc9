"""A network on a device: frames in, readings out. Trackers know nothing else of it."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from ..backends import Backend
from ..backends.layout import Array
from .architecture import DEPTH, HEADS, SAMPLES, Architecture, Weights, depth_of, neighbours, sample_points
from .quantisation import Ranges, integer_network


class Reading(NamedTuple):
    """What a network says of some frames."""

    borders: Array  # (b, 2, n_borders or more, n_rays): the mean step of each border, and its spread
    findings: Array  # (b, n_sectors, n_findings), as logits


class Network:
    """With `ranges`, it reads in 8-bit integers. With `is_negative`, it reads an inverted grey scale."""

    def __init__(
        self, backend: Backend, architecture: Architecture, weights: Weights, ranges: Ranges | None = None, *,
        is_negative: bool = False,
    ) -> None:  # fmt: skip
        self.backend, self.architecture, self.is_negative = backend, architecture, is_negative
        self.grid, self.ranges = architecture.grid, ranges
        self.frame_bytes = 4 * architecture.n_activations  # the most that one frame takes on the device
        self._given_weights, self._points = weights, backend.read_only(sample_points(self.grid))
        self._integers = integer_network(architecture, weights, ranges).on(backend) if ranges else None
        if not ranges:  # now, so that what they take is not counted as free when chunks are sized
            _ = self.weights, self._neighbours, self._depths

    @cached_property
    def weights(self) -> dict[str, Array]:
        """In floats, on the device. They are its own, so training may change them."""
        return {
            name: self.backend.asarray(self._given_weights[name]) for name, *_ in self.architecture.layers
        }

    @cached_property
    def _neighbours(self) -> dict[str, Array]:
        layers = self.architecture.layers
        return {one.name: self.backend.asarray(neighbours(self.grid, one), np.int32) for one in layers}

    @cached_property
    def _depths(self) -> dict[str, Array]:
        layers = (layer for layer in self.architecture.layers if layer.skip == DEPTH)
        return {layer.name: self.backend.asarray(depth_of(self.grid, layer)) for layer in layers}

    def sample(self, frames: Array, index: Array, poses: Array, out: Array = None) -> tuple[Array, Array]:
        """The samples of each frame, and its contrast. A pose maps the unit disc onto a frame."""
        samples, contrast = self.backend.sample_frames(frames, index, poses, self._points, out)
        if self.is_negative:
            samples *= -1
        if self.grid.standardises_gamma:
            self.backend.standardise_gamma(samples)
        return samples, contrast

    def read(self, *samples: Array) -> Reading:
        """Takes the samples of the frames, then of their neighbours. A frame stands in for any it lacks."""
        if not self._integers:
            return self._reading(self.activations(self.inputs(samples)))
        count, frames = len(samples[0]), [k if k < len(samples) else 0 for k in range(self.grid.n_frames)]
        rows = self.backend.asarray(np.arange(count)[:, None] + count * np.array(frames), np.int32)
        return self.read_rows(self.backend.xp.concatenate(samples) if samples[1:] else samples[0], rows)

    def read_rows(self, samples: Array, rows: Array) -> Reading:
        """The same with no copy: int32 `rows` (b, grid.n_frames) name each frame's and its neighbours'."""
        if not self._integers:
            return self.read(*(samples.take(rows[:, frame], axis=0) for frame in range(rows.shape[1])))
        heads = (name for name, *_ in self.architecture.layers if name in HEADS)
        return self._reading(
            dict(zip(heads, self.backend.run_network(samples, rows, self._integers), strict=True))
        )

    def _reading(self, found: dict[str, Array]) -> Reading:
        return Reading(self.borders_in(found), self.by_sector(found["findings"]))

    def borders_in(self, found: dict[str, Array]) -> Array:
        """A reading's borders, from what the layers gave."""
        scores = found["borders"].reshape(len(found["borders"]), self.grid.n_rows, self.grid.n_rays, -1)
        return self.backend.locate_borders(scores)

    def inputs(self, samples: Sequence[Array]) -> Array:
        """(b, n_cells, n_in): the channels that the grid names, side by side in each cell."""
        samples = [*samples, *[samples[0]] * (self.grid.n_frames - len(samples))]
        channels = [
            reduce(add, (samples[frame] for frame in frames)) * np.float32(1 / len(frames))
            if len(frames) > 1
            else samples[frames[0]]
            for frames in self.grid.channels
        ]
        cells = [channel.reshape(len(channel), self.grid.n_cells(0), -1) for channel in channels]
        return cells[0] if len(cells) == 1 else self.backend.xp.concatenate(cells, axis=2)

    def activations(self, inputs: Array) -> dict[str, Array]:
        """What every layer gives, in floats."""
        found = {SAMPLES: inputs}
        for name, source, _, _, n_in, n_out, skip in self.architecture.layers:
            cells = found[source].reshape(len(inputs), -1, n_in)
            added = (
                self._depths[name] if skip == DEPTH else skip and found[skip].reshape(len(cells), -1, n_out)
            )
            found[name] = self.backend.convolve(
                cells, self._neighbours[name], self.weights[name], added, rectify=name not in HEADS
            )
        return found

    def by_sector(self, findings: Array) -> Array:
        """The findings' head, averaged along each sector."""
        by_row = findings.reshape(len(findings), -1, self.architecture.n_sectors, findings.shape[-1])
        return by_row.mean(axis=1)[..., : len(self.architecture.findings)]


def sigmoid(logits: Array, xp: Any = np) -> Array:
    """A finding's probability. Written with tanh, it cannot overflow."""
    return 0.5 + 0.5 * xp.tanh(logits / 2)
