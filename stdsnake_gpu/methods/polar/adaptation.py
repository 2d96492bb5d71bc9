"""Fits a model to the analyst's tracings, no further than they call for.

Where the model already agrees with them, it is left alone, so that the choice of traced frames does
not change the answer. Where they all lie to one side of its borders, the borders are offset. Where
it misses them, it is trained on them, for longer the more it misses. Tracings in a shadow, in a stent
or where the model is unusually unsure say little of the rest, so they never have the deciding vote.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...engine.frame_source import FrameSource
from ...engine.job import Tracings, spread_out, thinned
from ...models.architecture import Weights, with_borders
from ...models.examples import LABELLED_RAYS, Batch, Example, Variation, views
from ...models.model import Model
from ...models.network import Network
from ...models.range_finding import widened
from ...models.training import Trainer, falling_rates
from .fan import Fan
from .placement import Placement
from .reading import fetch_with_neighbours, read_some
from .settings import ADAPTATION

BATCH_SIZE = 4
FAMILIAR = 8e-4, Variation(zoom=0.15, shift=0.003, tone=0.4, oval=0.05)  # the rate, and the views
UNFAMILIAR = 2e-3, Variation(zoom=0.6, shift=0.03, tone=0.4, oval=0.1)


class AdaptedNetwork(NamedTuple):
    """A network that tracings have adapted. Its borders are the catheter, the structures, and the rest."""

    net: Network
    structures: tuple[str, ...]
    offsets: np.ndarray  # (len(structures),) in steps, to add to its borders
    is_retrained: bool = False


def adapt(source: FrameSource, placement: Placement, tracings: Mapping[str, Tracings]) -> AdaptedNetwork:
    """A structure may have no tracings if the model has a border of its name."""
    backend, names, (model, net, fan, in_distribution) = source.backend, tuple(tracings), placement
    chosen = {
        name: {frame: traced[frame] for frame in spread_out(traced, ADAPTATION.most_tracings)}
        for name, traced in tracings.items()
    }
    numbers, truth = traced_radii(fan, chosen)
    if not numbers:
        return AdaptedNetwork(
            _scoring(placement, list(map(model.borders.index, names))), names, np.zeros(len(names))
        )
    truth /= np.array([model.scales.get(name, 1) for name in names])[:, None]  # as the network sees them
    is_dense = len({frame for traced in tracings.values() for frame in traced}) >= max(
        2, ADAPTATION.dense_share * source.count
    )
    # Many tracings hold the other frames in place, so among those an odd one may have its say.
    doubts_odd_ones = in_distribution and "hidden" in model.architecture.findings and not is_dense
    usual_frames = thinned(range(source.count), ADAPTATION.usual_frames) if doubts_odd_ones else []
    frames, index = fetch_with_neighbours(source, net, np.array([*numbers, *usual_frames]))
    moments, logits = read_some(source, fan, net, frames, index)
    found, index = moments[: len(numbers), 0], index[:, : len(numbers)]
    if doubts_odd_ones:
        hidden, stent = (logits[finding][: len(numbers)] for finding in ("hidden", "stent"))
        is_hidden = (hidden > 0).mean(axis=1) > ADAPTATION.most_hidden
        is_unusual = _is_unsure(model, *np.split(moments[:, 1], [len(numbers)])) | (stent.mean(axis=1) > 0)
        is_local = np.outer(is_hidden, np.isin(names, "eem"))
        is_local |= np.outer(is_unusual, np.isin(names, model.structures))
        is_traced = ~np.isnan(truth[..., 0])
        is_outvoted = 2 * (is_local & is_traced).sum(axis=0) < is_traced.sum(axis=0)  # in the medians below
        truth[is_local & ~is_outvoted] = np.nan
    traced = truth[..., :: LABELLED_RAYS // found.shape[2]]
    nearest = [_nearest_border(model, name, found, traced[:, column]) for column, name in enumerate(names)]
    net, errors = _scoring(placement, nearest), traced - found[:, nearest]
    misses = np.median(np.abs(errors - _offsets(errors)[:, None]), axis=2)
    usual = np.array([np.median(known) if len(known := miss[~np.isnan(miss)]) else 0.0 for miss in misses.T])
    excess = usual.max() - (ADAPTATION.tolerated_if_dense if is_dense else ADAPTATION.tolerated_miss)
    n_updates = min(round(ADAPTATION.updates_per_step * excess), ADAPTATION.most_updates)
    if is_retrained := n_updates > 0 or not in_distribution:
        truth[misses > ADAPTATION.odd_miss * np.maximum(usual, ADAPTATION.tolerated_miss)] = np.nan
        examples = examples_of(backend.to_numpy(frames.take(index, axis=0)).swapaxes(0, 1), fan, truth)
        plan = (
            (n_updates, *FAMILIAR)
            if in_distribution
            else (max(n_updates, 0) + ADAPTATION.unfamiliar_updates, *UNFAMILIAR)
        )
        trainer = Trainer(model.architecture, _weights_for(model, nearest), is_negative=net.is_negative)
        weights = trained_on(trainer, examples, *plan)
        # Training has changed its activations.
        ranges = model.ranges and widened(model.ranges, trainer.net, examples, plan[-1])
        net = Network(backend, model.architecture, weights, ranges, is_negative=net.is_negative)
        errors = traced - read_some(source, fan, net, frames, index)[0][:, 0, 1 : 1 + len(names)]
    return AdaptedNetwork(net, names, _offsets(errors), is_retrained)


def _weights_for(model: Model, rows: list[int]) -> Weights:
    """That score the catheter, these of the model's borders, and then its other borders."""
    return with_borders(model.weights, [0, *rows, *map(model.borders.index, model.other_borders)])


def _scoring(placement: Placement, rows: list[int]) -> Network:
    """The network with `_weights_for` these rows. Mostly that is the model's own."""
    model, net = placement.model, placement.net
    if rows == list(model.whole_rows):
        return net
    weights = _weights_for(model, rows)
    return Network(net.backend, model.architecture, weights, model.ranges, is_negative=net.is_negative)


def _is_unsure(model: Model, spreads: np.ndarray, of_usual_frames: np.ndarray) -> np.ndarray:
    """Whether the model is unusually unsure of any structure, on each frame whose `spreads` it gave."""
    rows = list(map(model.borders.index, model.structures))
    usual = np.median(of_usual_frames[:, rows].mean(axis=2), axis=0)
    return (spreads[:, rows].mean(axis=2) > ADAPTATION.unusual_spread * usual).any(axis=1)


def traced_radii(fan: Fan, tracings: Mapping[str, Tracings]) -> tuple[list[int], np.ndarray]:
    """The traced frames, and radii (n_frames, n_structures, LABELLED_RAYS) that are NaN where untraced."""
    numbers = sorted({frame for traced in tracings.values() for frame in traced})
    radii = np.full((len(numbers), len(tracings), LABELLED_RAYS), np.nan, np.float32)
    for column, traced in enumerate(tracings.values()):
        radii[np.searchsorted(numbers, list(traced)), column] = fan.radii(traced.values(), LABELLED_RAYS)
    return numbers, radii


def examples_of(frames: np.ndarray, fan: Fan, radii: np.ndarray) -> list[Example]:
    """From frames with their neighbours (n, m, height, width) in host memory, and their `traced_radii`."""
    edge = np.full((1, LABELLED_RAYS), fan.catheter.radius or np.nan)
    return [
        Example(
            np.ascontiguousarray(frame),
            fan.catheter[:2],
            fan.reach_px,
            np.vstack([edge, traced * fan.step_px]),
        )
        for frame, traced in zip(frames, radii, strict=True)
    ]


def _nearest_border(model: Model, name: str, found: np.ndarray, traced: np.ndarray) -> int:
    """The model's border of that name, or else the one nearest to the tracings."""
    if name in model.borders[1:]:
        return model.borders.index(name)
    rows = model.whole_rows
    return rows[np.nanmean(np.abs(found[:, rows] - traced[:, None]), axis=(0, 2)).argmin()]


def _offsets(errors: np.ndarray) -> np.ndarray:
    """Each structure's usual error, as far as its rays agree on it, as they do on a convention."""
    offsets = np.zeros(errors.shape[1])
    for column in range(len(offsets)):
        if (known := errors[:, column][~np.isnan(errors[:, column])]).size:
            usual = float(np.median(known))
            scatter = float(np.median(np.abs(known - usual)))
            # The usual error, times a share that rises steeply from 0 to 1 as it outgrows its scatter.
            offsets[column] = usual**7 / (usual**6 + (1.3 * scatter) ** 6 + 1e-18)
    return offsets


def trained_on(
    trainer: Trainer, examples: list[Example], n_updates: int, rate: float, variation: Variation
) -> Weights:
    random = np.random.default_rng(0)
    order = iter(np.resize(random.permutation(len(examples)), (n_updates, BATCH_SIZE)))

    def draw() -> Batch:
        return views(trainer.net, [examples[number] for number in next(order)], variation, random)

    list(trainer.updates(draw, falling_rates(rate, n_updates)))
    return trainer.net.weights
