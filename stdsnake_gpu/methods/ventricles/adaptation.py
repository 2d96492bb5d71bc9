"""Fits the model of hearts to the analyst's tracings, no further than they call for.

Where they all lie to one side of its borders, the borders are offset. Where it still misses them, as
it does those that leave out the papillary muscles, it is trained on them.
"""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from ...engine.frame_source import FrameSource
from ...engine.job import Tracings, spread_out
from ...geometry import polygons
from ...models.examples import Example, Variation
from ...models.hearts import BORDERS, ENDO, EPI, REACH, RIGHT_INNER, example_of, radii_of
from ...models.model import Model
from ...models.network import Network
from ...models.range_finding import widened
from ...models.training import Trainer
from ..polar.adaptation import trained_on
from .locating import Axis, Located
from .reading import read

Outlines: TypeAlias = Mapping[str, np.ndarray]  # of one image, by role

MOST_IMAGES = 24  # that are adapted to
LEAST_IMAGES = 2  # one tracing is a correction of its own image, and shows no convention
TOLERATED_MISS = 0.06  # of the left ventricle's borders, in its outer radii; two readers differ by less
N_UPDATES = 60
RATE = 8e-4
VARIATION = Variation(zoom=0.15, shift=0.005, tone=0.4, oval=0.05)


def outlines_by_frame(tracings: Mapping[str, Tracings]) -> dict[int, Outlines]:
    frames = sorted({frame for traced in tracings.values() for frame in traced})
    return {f: {role: traced[f] for role, traced in tracings.items() if f in traced} for f in frames}


def middle_of(outlines: Outlines, axis: Axis, frame: int) -> complex:
    """Of the left ventricle on one image: as it is traced, or else on the axis."""
    left = outlines.get("endo", outlines.get("epi"))
    return axis.centres[frame % len(axis.centres)] if left is None else complex(*polygons.centroid(left))


def examples_of(
    source: FrameSource, axis: Axis, shown: Mapping[int, Mapping[str, np.ndarray | None]]
) -> list[Example]:
    """One for each image. An outline of None says that it lacks that ventricle, and no entry says nothing."""
    frames, index = source.fetch(np.array(list(shown)))
    examples, reach_px = [], REACH * axis.radius_px
    for image, (frame, given) in zip(
        source.backend.to_numpy(frames.take(index, axis=0)), shown.items(), strict=True
    ):
        outlines = {role: ring for role, ring in given.items() if ring is not None}
        has_left, has_right = (role in outlines if role in given else None for role in ("endo", "rv"))
        centre = middle_of(outlines, axis, frame)
        examples.append(example_of(image, outlines, centre, reach_px, has_left=has_left, has_right=has_right))
    return examples


def adapt(
    source: FrameSource, model: Model, located: Located, traced: Mapping[int, Outlines]
) -> tuple[Network, np.ndarray]:
    """The network to read with, and the pixels to add to each of its borders."""
    backend, (axis, _, is_negative) = source.backend, located
    net = model.network(backend, is_negative=is_negative)
    chosen = {frame: traced[frame] for frame in spread_out(traced, MOST_IMAGES)}
    if len(chosen) < LEAST_IMAGES:
        return net, np.zeros(len(BORDERS))
    centres = [middle_of(outlines, axis, frame) for frame, outlines in chosen.items()]
    truth = np.array(
        [radii_of(*of_image, net.grid.n_rays) for of_image in zip(chosen.values(), centres, strict=True)]
    )

    def errors_of(net: Network) -> np.ndarray:
        return truth - read(source, net, np.array(list(chosen)), np.array(centres), axis.radius_px).radii

    errors = errors_of(net)
    misses = np.abs(errors - _offsets(errors, truth)[:, None])[:, [ENDO, EPI]].mean(axis=2)
    misses = np.fmax(*misses.T)
    if np.isfinite(misses).any() and np.nanmedian(misses) > TOLERATED_MISS * axis.radius_px:
        trainer, examples = (
            Trainer(model.architecture, model.weights, is_negative=is_negative),
            examples_of(source, axis, chosen),
        )
        weights = trained_on(trainer, examples, N_UPDATES, RATE, VARIATION)
        ranges = model.ranges and widened(model.ranges, trainer.net, examples, VARIATION)
        net = Network(backend, model.architecture, weights, ranges, is_negative=is_negative)
        errors = errors_of(net)
    offsets = _offsets(errors, truth)
    if np.isnan(errors[:, RIGHT_INNER]).all():  # the right cavity begins where the wall ends
        offsets[RIGHT_INNER] = offsets[EPI]
    return net, offsets


def _offsets(errors: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Each border's mean error, as far as the images agree on it. Both arrays are (images, BORDERS, rays).

    An image weighs as much as an offset would add to its area, so that an apex cannot move the volume.
    """
    offsets = np.zeros(len(BORDERS))
    for row in range(len(BORDERS)):
        if (is_traced := np.isfinite(errors[:, row]).any(axis=1)).sum() >= LEAST_IMAGES:
            means, weights = (
                np.nanmean(errors[is_traced, row], axis=1),
                np.nansum(radii[is_traced, row], axis=1),
            )
            mean = np.average(means, weights=weights)
            variance = np.average((means - mean) ** 2, weights=weights) / (len(means) - 1)
            offsets[row] = mean**3 / (mean**2 + variance + 1e-12)
    return offsets
