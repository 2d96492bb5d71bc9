"""For methods that march: a *front* leaves each tracing in each direction, and two that meet are blended."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..backends import Backend
from ..geometry import polygons
from .job import Keys, Track

TORN_STEPS, TORN_RADII = (
    1.5,
    0.25,
)  # a loop is torn by a jump over its biggest step, and its radius, times these


class Front(NamedTuple):
    key: int  # the traced frame that it leaves
    way: int  # +1 or -1
    length: int  # frames that it visits


def fronts(keys: Iterable[int], count: int, *, loop: bool = False) -> list[Front]:
    """Longest first, so that those still marching are always the first of a batch.

    In a `loop`, the first frame follows the last, and frames are counted modulo `count`.
    """
    traced = list(keys)
    stops = [traced[-1] - count, *traced, traced[0] + count] if loop else [-1, *traced, count]
    found = [
        Front(key, way, abs(stops[place + way] - key) - 1)
        for place, key in enumerate(stops[1:-1], start=1)
        for way in (1, -1)
    ]
    return sorted((front for front in found if front.length), key=lambda front: -front.length)


def open_if_torn(keys: Keys, found: np.ndarray, travelled: np.ndarray) -> None:
    """Drop what fronts found after crossing from a loop's one end to the other, if the two ends lie apart.

    The ends of a noisy or fast sequence can look alike though they are not. The arrays are those of `blend`.
    """
    first, last = min(keys), max(keys)
    frames = np.arange(travelled.shape[1])
    contours = found[(frames < first).astype(int), frames].transpose(
        0, 2, 1
    )  # from fronts that did not cross
    contours[list(keys)] = [polygons.resample(points, found.shape[3]) for points in keys.values()]
    poses = np.column_stack([contours.mean(axis=1), np.sqrt(polygons.areas(contours) / np.pi)])
    jumps = np.linalg.norm(poses - np.roll(poses, 1, axis=0), axis=1)
    if jumps[0] > max(TORN_STEPS * jumps[1:].max(), TORN_RADII * poses[first, 2]):
        travelled[0, :first] = travelled[1, last + 1 :] = 0


def blend(
    backend: Backend, found: np.ndarray, confidence: np.ndarray, travelled: np.ndarray,
    frame_shape: tuple[int, int],
) -> Track:  # fmt: skip
    """One contour for each frame, nearer to that of the front that has travelled less.

    In each array, row 0 is what the forward fronts brought and row 1 the backward.

    found       (2, n_frames, 2, n_points): x, then y, evenly spaced; ROW_MULTIPLE divides n_points
    confidence  (2, n_frames)
    travelled   (2, n_frames): frames from the tracing, or 0 where no front came
    """
    forward, backward = travelled
    share = np.where(forward * backward, forward / np.maximum(forward + backward, 1), forward == 0)
    frames, nearer = np.arange(len(share)), (share >= 0.5).astype(int)
    contours = found[nearer, frames]
    if (met := np.flatnonzero(forward * backward)).size:
        near = contours[met]
        far = _aligned(found[1 - nearer[met], met], near)
        shift = np.repeat(np.minimum(share, 1 - share)[met, None], found.shape[3], axis=1)
        rays = backend.asarray(np.concatenate([near, far - near], axis=1))
        contours[met] = backend.to_numpy(backend.advance(rays, backend.asarray(shift), 1.0, frame_shape))[
            :, :2
        ]
    blended = (1 - share) * confidence[0] + share * confidence[1]
    return Track(contours.transpose(0, 2, 1).astype(float, order="C"), blended)


def _aligned(contours: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Renumber the points of each contour (n, 2, n_points) so that they lie nearest to the target's."""
    count = contours.shape[2]
    spectra = np.fft.rfft(contours.astype(float)) * np.fft.rfft(targets.astype(float)).conj()
    turns = np.fft.irfft(spectra.sum(axis=1), count).argmax(axis=1)
    return np.take_along_axis(contours, (turns[:, None, None] + np.arange(count)) % count, axis=2)
