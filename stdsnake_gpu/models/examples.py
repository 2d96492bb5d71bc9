"""Frames with known borders, and the ever-changing views of them that a network is trained on."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..backends import Backend
from ..backends.layout import Array
from ..core.errors import InputError
from ..core.threads import map_in_threads
from .network import Network

LABELLED_RAYS = 192


class Example(NamedTuple):
    """Lengths are in the frame's pixels. NaN marks what is not known, and teaches nothing."""

    frames: Array  # (n, height, width), of a type in PIXEL_TYPES: the frame, and then any neighbours
    centre: tuple[float, float]  # where the rays start
    reach_px: float  # of the rays, as tracking would cast them
    radii: np.ndarray  # (n_borders, n), on n even rays from +x towards +y
    findings: np.ndarray | None = None  # (n_findings, n), from 0 to 1, likewise
    pixel_px: int = 1  # how many pixels of the user's frame one of these spans
    is_of_new_scanner: bool = False  # the model that is to learn from it does not know such frames


class Variation(NamedTuple):
    """How far a view may differ from its example. It is also turned at random, and may be mirrored."""

    zoom: float  # the most that the logarithm of the reach changes
    shift: float  # the usual miss of the centre, as a share of the reach
    tone: float  # the most that the grey scale is bent
    oval: float = 0.0  # the most that the frame is stretched along one axis, as a share


class Batch(NamedTuple):
    """The truth is small, and stays in host memory."""

    inputs: Array  # for `Network.activations`, on the device
    steps: np.ndarray  # (b, n_borders, n_rays): where the borders are
    findings: np.ndarray  # (b, n_sectors, n_findings)


class _Pose(NamedTuple):
    """A point z of the unit disc lies at direct z + mirrored conj(z) + shift from the centre, in reaches."""

    direct: complex
    mirrored: complex
    shift: complex

    @classmethod
    def drawn(cls, variation: Variation, random: np.random.Generator) -> "_Pose":
        zoom, oval, turn, axis = random.uniform(-1, 1, 4) * (variation.zoom, variation.oval, np.pi, np.pi)
        main, stretch = np.exp(zoom + 1j * turn), oval * np.exp(zoom + 1j * axis)
        shift = complex(*random.standard_t(2, 2).clip(-12, 12)) * variation.shift * np.exp(zoom)
        return cls(main, stretch, shift) if random.random() < 0.5 else cls(stretch, main, shift)

    def times(self, factor: complex) -> "_Pose":
        """With its unit disc turned and scaled."""
        return _Pose(self.direct * factor, self.mirrored * factor.conjugate(), self.shift)


def on_device(backend: Backend, examples: Sequence[Example]) -> list[Example]:
    """With their frames where a network of that back end can view them. Shared frames go there once."""
    keys = [(example.frames.ctypes.data, example.frames.shape) for example in examples]
    distinct = {key: example.frames for key, example in zip(keys, examples, strict=True)}
    if (size := sum(frames.nbytes for frames in distinct.values())) > backend.free_bytes:
        raise InputError(
            f"The frames to learn from need {size / 1e6:,.1f} MB more, and {backend.device} has "
            f"{backend.free_bytes / 1e6:,.1f} MB free. Close other programs that use the card, "
            "or set STDSNAKE_BACKEND=cpu."
        )
    moved = {key: backend.read_only(frames, frames.dtype) for key, frames in distinct.items()}
    return [example._replace(frames=moved[key]) for key, example in zip(keys, examples, strict=True)]


def drawn(
    backend: Backend, simulate: Callable[[int], Sequence[Example]], seeds: Iterable[int]
) -> list[Example]:
    """The examples of each seed in turn, on the device. The host's cores simulate them."""
    return on_device(backend, [example for of_seed in map_in_threads(simulate, seeds) for example in of_seed])


def joined(backend: Backend, batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    inputs, steps, findings = zip(*batches, strict=True)
    return Batch(backend.xp.concatenate(inputs), np.concatenate(steps), np.concatenate(findings))


def views(
    net: Network, examples: Sequence[Example], variation: Variation, random: np.random.Generator
) -> Batch:
    """One random view of each example. Their frames must be on the network's device."""
    poses = [_Pose.drawn(variation, random) for _ in examples]
    return _batch(net, examples, poses, _tones(len(poses), variation.tone, random))


def twin_views(
    net: Network, twins: Sequence[tuple[Example, Example]], variation: Variation, random: np.random.Generator
) -> tuple[Batch, np.ndarray]:
    """Views of scenes that were each rendered twice: a scene's first rendering, and then its second.

    Also returns each scene's turn: ray j of its second view is ray j + turn of its first.
    """
    poses = [_Pose.drawn(variation, random) for _ in twins]
    turns = random.integers(net.grid.n_rays, size=len(twins))
    zooms = random.uniform(-1, 1, len(twins)) * variation.zoom / 2
    factors = np.exp(zooms + 2j * np.pi * turns / net.grid.n_rays)
    poses = [each for pose, factor in zip(poses, factors, strict=True) for each in (pose, pose.times(factor))]
    examples = [example for pair in twins for example in pair]
    return _batch(net, examples, poses, _tones(len(poses), variation.tone, random)), turns


def on_the_fan(net: Network, examples: Sequence[Example]) -> Batch:
    """The examples as tracking would see them."""
    return _batch(net, examples, [_Pose(1, 0, 0)] * len(examples))


def _batch(
    net: Network, examples: Sequence[Example], poses: list[_Pose], tones: np.ndarray | None = None
) -> Batch:
    reaches, centres = (
        [[example.reach_px] for example in examples],
        [complex(*one.centre) for one in examples],
    )
    direct, mirrored, shift = (np.array(poses, complex) * reaches).T
    along_x, along_y = direct + mirrored, 1j * (direct - mirrored)
    affine = np.stack([along_x, along_y, shift + centres], axis=1)
    samples = _samples(net, examples, np.stack([affine.real, affine.imag], axis=1))
    if tones is not None:
        _tone(net.backend, samples, tones)
    inputs = net.backend.xp.ascontiguousarray(net.inputs(list(samples.transpose(1, 0, 2))))
    angles = np.arange(net.grid.n_rays) * (2 * np.pi / net.grid.n_rays)
    rays = np.outer(along_x, np.cos(angles)) + np.outer(along_y, np.sin(angles))
    return Batch(inputs, _steps(net, examples, rays[:, None], shift), _findings(net, examples, rays[:, None]))


def _samples(net: Network, examples: Sequence[Example], poses: np.ndarray) -> Array:
    """(b, grid.n_frames, grid.n_samples). A frame stands in for any neighbour that it lacks."""
    xp, n_frames, on_card = net.backend.xp, net.grid.n_frames, net.backend.asarray(poses)
    samples = xp.empty((len(examples), n_frames, net.grid.n_samples), np.float32)
    index = xp.arange(n_frames, dtype=np.int32)
    for item, example in enumerate(examples):
        count = min(len(example.frames), n_frames)
        net.sample(example.frames, index[:count], on_card[item : item + 1], samples[item, :count])
        if count < n_frames:
            samples[item, count:] = samples[item, 0]
    return samples


def _steps(net: Network, examples: Sequence[Example], rays: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Where rays (b, 1, n_rays) from each shifted centre meet the borders."""
    traced, directions = np.stack([example.radii for example in examples]), rays / np.abs(rays)
    radii = _on_rays(traced, directions)
    for _ in range(2):
        ends = shifts[:, None, None] + np.nan_to_num(radii) * directions
        radii = radii + _on_rays(traced, ends) - np.abs(ends)
    return (radii * (net.grid.n_steps / np.abs(rays))).astype(np.float32)


def _findings(net: Network, examples: Sequence[Example], rays: np.ndarray) -> np.ndarray:
    n_findings, n_sectors = len(net.architecture.findings), net.architecture.n_sectors
    findings = np.full((len(examples), n_sectors, n_findings), np.nan, np.float32)
    if known := [item for item, example in enumerate(examples) if example.findings is not None]:
        by_ray = _on_rays(np.array([examples[item].findings for item in known]), rays[known])
        findings[known] = by_ray.reshape(len(known), n_findings, n_sectors, -1).mean(axis=3).swapaxes(1, 2)
    return findings


def _on_rays(values: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Values (b, n_rows, n) on even rays, interpolated in directions (b, n_rows or 1, n_rays)."""
    count, n_rows, n_even = values.shape
    place = np.angle(directions) * (n_even / (2 * np.pi))
    before, starts = np.floor(place).astype(int), n_even * np.arange(count * n_rows).reshape(count, n_rows, 1)
    low, high = values.take(starts + before % n_even), values.take(starts + (before + 1) % n_even)
    return low + (high - low) * (place - before)


def _tones(count: int, tone: float, random: np.random.Generator) -> np.ndarray | None:
    """For each view, factors on its darkest and brightest samples, which now and then cut, and its bend."""
    if not tone:
        return None
    dark_cut, bright_cut, bend = tone * random.uniform((-0.5, -0.5, -1), (0.3, 0.3, 1), (count, 3)).T
    return np.array([1 - 0.6 * np.maximum(dark_cut, 0), 1 - np.maximum(bright_cut, 0), bend])


def _tone(backend: Backend, samples: Array, tones: np.ndarray) -> None:
    """Put each view's samples under another grey scale, and standardise them again."""
    xp, (darkest, brightest, bend) = backend.xp, backend.asarray(tones[..., None, None])
    low = samples.min(axis=(1, 2), keepdims=True) * darkest
    high = samples.max(axis=(1, 2), keepdims=True) * brightest
    samples -= low
    samples *= 1 / (high - low + 1e-6)
    xp.clip(samples, 0, 1, out=samples)
    spare = samples * -bend
    spare += 1 + bend
    samples *= spare  # which adds bend × grey × (1 − grey)
    samples -= samples.mean(axis=2, keepdims=True)
    samples *= 1 / (xp.sqrt(xp.square(samples, out=spare).mean(axis=2, keepdims=True)) + 1e-6)
