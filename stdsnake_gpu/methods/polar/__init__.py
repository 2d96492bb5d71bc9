"""The polar tracker, for pullbacks.

A model finds each border along rays from the catheter, on every frame alone, so no frame waits for
another. What it says is then pooled along the pullback. It needs no tracings; any that are given
adapt the model and pin the contours near them.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ...backends.layout import Array
from ...core.structures import nested_pair
from ...engine.job import Arcs, BorderTrack, Job, Outcome, Tracings
from ...engine.nesting import GAP_PX, nest
from ...quality import flags
from .. import ribbon
from .adaptation import AdaptedNetwork, adapt
from .findings import find_arcs
from .interpretation import Interpretation, interpret
from .placement import Placement, drawn_by_rays, place, surrounds, unfamiliar, vessel_of
from .pooling import Border, by_ray, pinned, reach_of_a_tracing
from .settings import CONFIDENCE
from .stents import seen_gaps, stent_border


@dataclass(eq=False)
class PreparedModel:
    """The adapted model. It keeps what it last made of the frames, so that a correction reads none again."""

    placement: Placement
    adapted: AdaptedNetwork
    n_frames: int
    tracings: dict[str, Tracings] = field(repr=False)  # that it was adapted to
    last_read: Interpretation | None = field(default=None, repr=False)
    last_arcs: Arcs = field(default_factory=dict, repr=False)


def learn(job: Job) -> PreparedModel | None:
    """None if rays can draw none of the structures."""
    placement = place(job)
    if placement is None or not (drawn := drawn_by_rays(job.tracings, placement.fan.catheter)):
        return None
    if not placement.in_distribution and not all(drawn.values()):
        raise unfamiliar(placement.model)
    adapted = adapt(job.source, placement, _adapting(drawn, placement))
    return PreparedModel(placement, adapted, job.source.count, drawn)


def track(job: Job, learnt: PreparedModel | None) -> Outcome:
    """Track the structures that surround the catheter; a ribbon follows any other, such as a side branch."""
    drawn = _drawn(job, learnt)
    if learnt and not _still_suits(job, learnt, drawn):
        learnt = learn(replace(job, catheter_is_stated=False))
        drawn = _drawn(job, learnt)
    tracks = _track_on_rays(replace(job, tracings=drawn), learnt) if learnt and drawn else {}
    arcs = _arcs_within(job.source.span, learnt) if learnt and drawn else {}
    if others := {name: traced for name, traced in job.tracings.items() if name not in drawn}:
        job = replace(job, tracings=others)
        tracks |= ribbon.track(job, ribbon.learn(job)).tracks
    return Outcome(tracks, learnt.placement.fan.catheter if learnt else None, arcs)


def _adapting(drawn: dict[str, Tracings], placement: Placement) -> dict[str, Tracings]:
    """A stent is placed from the lumen, if the model can find that. Only some frames have one to learn."""
    if "stent" not in drawn or not placement.in_distribution:
        return drawn
    return {name: traced for name, traced in drawn.items() if name != "stent"} | {
        "lumen": drawn.get("lumen", {})
    }


def _arcs_within(span: range, learnt: PreparedModel) -> Arcs:
    first = span.start - learnt.last_read.span.start if learnt.last_read else 0
    return {finding: arcs[first : first + len(span)] for finding, arcs in learnt.last_arcs.items()}


def _drawn(job: Job, learnt: PreparedModel | None) -> dict[str, Tracings]:
    if not learnt:
        return {}
    is_unchanged = job.tracings.keys() == learnt.tracings.keys() and all(
        traced.keys() == learnt.tracings[name].keys()
        and all(np.array_equal(outline, learnt.tracings[name][frame]) for frame, outline in traced.items())
        for name, traced in job.tracings.items()
    )
    return job.tracings if is_unchanged else drawn_by_rays(job.tracings, learnt.placement.fan.catheter)


def _still_suits(job: Job, learnt: PreparedModel, drawn: dict[str, Tracings]) -> bool:
    """False if a correction has brought a tracing of the vessel that the rays cannot draw."""
    catheter, vessel = learnt.placement.fan.catheter, vessel_of(job.tracings)
    if vessel in learnt.adapted.structures and not surrounds(job.tracings[vessel], catheter):
        return False
    return _adapting(drawn, learnt.placement).keys() <= set(learnt.adapted.structures)


def _track_on_rays(job: Job, learnt: PreparedModel) -> dict[str, BorderTrack]:
    backend, span, read = job.source.backend, job.source.span, learnt.last_read
    if not read or span.start < read.span.start or span.stop > read.span.stop:
        read = learnt.last_read = interpret(job, learnt.placement, learnt.adapted, learnt.n_frames)
        learnt.last_arcs = find_arcs(backend, read, learnt.placement.fan, learnt.n_frames)
    fan, part = learnt.placement.fan, slice(span.start - read.span.start, span.stop - read.span.start)
    reasons = {
        frame - part.start: why for frame, why in read.flags.items() if part.start <= frame < part.stop
    }

    borders, confirmed = {}, dict.fromkeys(job.tracings, frozenset[int]())
    for name in filter(read.borders.__contains__, job.tracings):
        border, traced = Border(*(values[part] for values in read.borders[name])), job.tracings[name]
        if traced:
            frames, traced_radii = np.array(list(traced)), fan.radii(traced.values())
            if not learnt.adapted.is_retrained:
                misses = np.abs(backend.to_numpy(border.radii[frames]) - traced_radii).mean(axis=1)
                confirmed[name] = frozenset(frames[misses < CONFIDENCE.confirming_miss].tolist())
            border = pinned(backend, border, frames, traced_radii, reach_of_a_tracing(learnt.n_frames))
        borders[name] = border
    radii = _bounded(job, learnt, {name: border.radii for name, border in borders.items()})
    is_seen = np.zeros(len(span), bool) if read.is_stented is None else read.is_stented[part]
    stent_flags: dict[int, str] = {}
    if "stent" not in borders and ("stent" in job.tracings or ("lumen" in borders and is_seen.any())):
        lumen = borders.get("lumen") or Border(*(values[part] for values in read.borders["lumen"]))
        lumen = lumen._replace(radii=radii.get("lumen", lumen.radii))
        borders["stent"], stent_flags = _stent(job, learnt, read, part, lumen, is_seen)
        radii |= _bounded(job, learnt, {"stent": borders["stent"].radii}, radii.get("eem"))
        confirmed["stent"] = frozenset(np.flatnonzero(is_seen).tolist())

    tracks, edge = {}, backend.asarray(fan.frame_edge(job.source.frame_shape) - 0.5)
    farthest = backend.xp.minimum(edge, backend.asarray(read.reach[part, None] - 3.5))
    for name, border in borders.items():
        error = CONFIDENCE.error_per_spread * backend.to_numpy(border.spread.mean(axis=1)).astype(float)
        confidence = 1 / (1 + (error / CONFIDENCE.half_confidence) ** 2)
        n_beyond = backend.to_numpy((radii[name] > farthest).sum(axis=1))
        leaves = flags.by_frame({flags.LEAVES: n_beyond > CONFIDENCE.leaving_share * fan.grid.n_rays})
        contours, flagged = fan.outlines(backend.to_numpy(radii[name])), leaves | reasons
        if name in ("lumen", "stent") and learnt.placement.model.kind == "ivus":  # in front of any shadow
            flagged = {frame: why for frame, why in flagged.items() if why != flags.SHADOW}
        flagged = stent_flags | flagged if name == "stent" else flagged
        tracks[name] = BorderTrack(
            contours, confidence, flagged, error * fan.step_px, confirmed=confirmed[name]
        )
    nest(tracks, job.tracings, _traced_alone(job.tracings))
    return tracks


def _stent(
    job: Job, learnt: PreparedModel, read: Interpretation, part: slice, lumen: Border, is_seen: np.ndarray
) -> tuple[Border, dict[int, str]]:
    """The stent on every frame of the job, as if each had one, and its own flags."""
    backend, traced, gaps = job.source.backend, job.tracings.get("stent", {}), None
    if is_seen.any():
        raw = Border(*(values[part] for values in read.other_borders["stent"]))
        struts = by_ray(backend.to_numpy(read.findings["strut"][part]), raw.radii.shape[1])
        struts[~(is_seen & read.is_vessel[part])] = 0
        gaps = seen_gaps(backend, raw, struts, lumen.radii, learnt.n_frames)
    known, radii = np.array(list(traced), int), learnt.placement.fan.radii(traced.values())
    stent = stent_border(backend, lumen, gaps, is_seen, known, radii, learnt.n_frames)
    off_wall = backend.to_numpy((lumen.radii - stent.radii).max(axis=1) / stent.radii.mean(axis=1))
    return stent, flags.by_frame(
        {flags.MALAPPOSED: off_wall > CONFIDENCE.off_wall_share, flags.NO_STRUTS: ~is_seen}
    )


def _bounded(
    job: Job, learnt: PreparedModel, radii: dict[str, Array], outer: Array | None = None
) -> dict[str, Array]:
    """Each border outside the catheter and inside the frame or `outer`, and the lumen inside the EEM."""
    backend, fan, xp = job.source.backend, learnt.placement.fan, job.source.backend.xp
    least, edge = (
        max(fan.catheter.radius / fan.step_px, 0.5),
        backend.asarray(fan.frame_edge(job.source.frame_shape)),
    )
    edge = edge if outer is None else outer
    radii = {name: xp.minimum(xp.maximum(values, least), edge) for name, values in radii.items()}
    if pair := nested_pair(radii):
        lumen, eem = (radii[name] for name in pair)
        radii[pair[0]] = xp.minimum(lumen, xp.maximum(eem - GAP_PX / fan.step_px, eem / 2))
    return radii


def _traced_alone(tracings: dict[str, Tracings]) -> set[int]:
    """The frames on which one of the lumen and the EEM is traced, whose outline lies between the rays too."""
    pair = nested_pair(tracings)
    return tracings[pair[0]].keys() ^ tracings[pair[1]].keys() if pair else set()
