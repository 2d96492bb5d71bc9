"""From the network's readings of single frames to what the model makes of a stretch of pullback."""

from typing import NamedTuple

import numpy as np

from ...backends import Backend
from ...backends.layout import Array
from ...core.errors import InputError
from ...engine.job import Job
from ...models.model import Model, built_in, edition_with
from ...quality import flags
from .adaptation import AdaptedNetwork
from .bridging import bridged
from .placement import Placement, unfamiliar
from .pooling import Border, pooled, pooled_probabilities, steadied
from .reading import Readings, read_frames
from .recognition import change_of_scale, keeps_losing_the_vessel, recognise, with_flags
from .settings import RECOGNITION
from .stents import stented_frames


class Interpretation(NamedTuple):
    """Before any tracing pins it. Arrays have a row for each frame of the span."""

    span: range
    borders: dict[str, Border]  # of the structures, pooled along the pullback
    flags: dict[int, str]
    reach: np.ndarray  # of each frame's rays, in steps
    hidden: np.ndarray | None  # whether the EEM is on each ray; None if the model cannot tell
    findings: dict[str, Array]  # the logit of each in each sector, on each frame alone; on the device
    other_borders: dict[str, Border]  # that only some frames and rays have, likewise
    is_vessel: np.ndarray
    is_stented: np.ndarray | None  # None if no model can tell


class _Opinion(NamedTuple):
    """What one model says. Its borders are the catheter, the structures, and then the others."""

    readings: Readings
    structures: tuple[str, ...]
    others: tuple[str, ...]

    def border(self, name: str) -> Border:
        row = 1 + (*self.structures, *self.others).index(name)
        return Border(self.readings.borders[:, 0, row], self.readings.borders[:, 1, row])


def interpret(job: Job, placement: Placement, adapted: AdaptedNetwork, n_frames: int) -> Interpretation:
    """`n_frames` is the length of the whole pullback, of which the job may be a part."""
    source, backend, model, fan = job.source, job.source.backend, placement.model, placement.fan
    net, structures, offsets, is_retrained = adapted
    readings = read_frames(
        source, fan, net, 1 + len(structures) + len(model.other_borders), len(structures),
        lambda count: job.done(count * len(job.tracings)), n_frames=n_frames,
    )  # fmt: skip
    own = judged = _Opinion(readings, structures, model.other_borders)
    if placement.in_distribution and (judge := _before_training(model, is_retrained)):
        opinion = _opinion_of(judge, job, placement)
        if judge is model or _knows(backend, opinion, slice(None)):
            judged = opinion
    lumen = None
    if "lumen" in judged.structures:
        lumen = backend.to_numpy(judged.border("lumen").radii.mean(axis=1))
    reasons = recognise(backend, judged.readings, lumen, trust_network=placement.in_distribution)
    if is_confused := keeps_losing_the_vessel(reasons, source.count):
        reasons = recognise(backend, judged.readings, lumen, trust_network=False)
    is_vessel = ~with_flags(reasons, flags.NOT_VESSEL, source.count)
    may_refuse = job.catheter_is_stated  # a correction is never refused
    rests_on_model = may_refuse and not any(job.tracings.values())
    if rests_on_model and (
        is_confused or np.median(readings.least_spread[is_vessel]) > RECOGNITION.most_usual_spread
    ):
        raise unfamiliar(model)
    if may_refuse and placement.in_distribution and fan.catheter.radius:
        _check_one_scale(job, backend.to_numpy(judged.readings.borders[:, 0, :2].mean(axis=2)), is_vessel)

    borders, hidden = {}, None
    for name, offset in zip(structures, offsets.tolist(), strict=True):
        means, spreads = own.border(name)
        borders[name] = pooled(
            backend, (means + offset) * model.scales.get(name, 1), spreads, is_vessel, n_frames
        )
        if fan.grid.n_frames > 1:  # its frames follow each other closely
            borders[name] = steadied(backend, borders[name], is_vessel, n_frames)
    findings = judged.readings.findings if placement.in_distribution and not is_confused else {}
    if "hidden" in findings and "eem" in borders:
        probabilities = pooled_probabilities(backend, findings["hidden"], fan.grid.n_rays, n_frames)
        borders["eem"] = bridged(
            backend, borders["eem"], borders.get("lumen"), probabilities, is_vessel, n_frames
        )
        hidden = backend.to_numpy(probabilities > 0.5)
        if rests_on_model:
            _check_vessel_fits(backend, borders["eem"], fan.frame_edge(source.frame_shape), is_vessel)
    if findings and "stent" not in findings and is_vessel.any():  # the newest built-in model knows them
        opinion = _opinion_of(built_in(model.kind), job, placement)
        if _knows(backend, opinion, is_vessel):
            judged, findings = opinion, opinion.readings.findings
    is_stented = None
    if "stent" in findings:
        is_stented = stented_frames(judged.readings.mean_logits["stent"], is_vessel, n_frames)
    other_borders = {name: judged.border(name) for name in judged.others}
    return Interpretation(
        source.span, borders, reasons, readings.reach, hidden, findings, other_borders, is_vessel, is_stented
    )


def _before_training(model: Model, is_retrained: bool) -> Model | None:
    """The model that judges the frames, if another: training on a few borders blurs all else that one knew.

    A follow-up's model was trained on its baseline's tracings, and both visits must have one judge.
    """
    if edition := edition_with(model.baseline_hash, model.kind):
        first = built_in(model.kind, edition)
        layer = first.architecture.layers[0].name
        if not np.array_equal(model.weights[layer], first.weights[layer]):
            return first
    return model if is_retrained else None


def _opinion_of(model: Model, job: Job, placement: Placement) -> _Opinion:
    """A further reading of the same frames, on rays of the same length."""
    net = model.network(job.source.backend, is_negative=placement.net.is_negative)
    fan, n_structures = placement.fan._replace(grid=net.grid), len(model.whole_rows)
    readings = read_frames(job.source, fan, net, len(model.borders), n_structures, lambda _: job.done(0))
    return _Opinion(readings, model.borders[1 : 1 + n_structures], model.other_borders)


def _knows(backend: Backend, opinion: _Opinion, frames: np.ndarray | slice) -> bool:
    return bool(np.median(backend.to_numpy(opinion.readings.findings["foreign"])[frames]) < 0)


def _check_vessel_fits(backend: Backend, eem: Border, frame_edge: np.ndarray, is_vessel: np.ndarray) -> None:
    """The network takes a frame's edge for a shadow, and with no wall to go by it misplaces the lumen too."""
    cut_off = backend.to_numpy((eem.radii > backend.asarray(frame_edge - 1)).mean(axis=1))[is_vessel]
    if len(cut_off) and np.median(cut_off) > RECOGNITION.most_cut_off:
        raise InputError(
            "The frames are cropped too tightly: their edge cuts off the vessel's wall on most of them.",
            hint="Export the whole field of view, or trace a frame.",
        )


def _check_one_scale(job: Job, radii: np.ndarray, is_vessel: np.ndarray) -> None:
    if change := change_of_scale(radii[is_vessel]):
        frame, ratio = job.source.span[np.flatnonzero(is_vessel)[change[0]]], change[1]
        raise InputError(
            f"The depth or zoom of the picture changes near frame {frame}: from there on, the catheter and "
            f"the vessel are {100 * ratio:.0f} % of their size before. One pixel size cannot fit both parts.",
            hint="Track each depth into a folder of its own, with its own pixel size.", setting="frames",
        )  # fmt: skip
