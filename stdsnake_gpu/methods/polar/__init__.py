"""The polar tracker, for pullbacks.

It learns each border once, from all its tracings, and scores every frame along rays from the
catheter. Frames stream through in chunks, and only their costs are kept. Evidence is then pooled
along the pullback, and each frame takes its best closed path. No frame waits for another.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...backends.layout import Array
from ...engine.job import Catheter, Job, Outcome, Tracings, Track, thinned
from ...engine.nesting import GAP_PX, nest, nested_pair, plain_name
from ...engine.rays import angles_of, outline_at
from ...errors import InputError
from ...geometry import polygons
from .. import ribbon
from .bridging import bridged
from .catheter import find_catheter, room_around, surrounds
from .doubt import blank_frames, judged
from .fan import N_RAYS, Fan
from .odds import odds_round
from .paths import balanced, between, find_paths, within
from .scoring import score, train_networks

WORST_FIT = 0.06  # of a tracing's radius: a shape that the rays miss by more needs a ribbon
SCORING_SHARE = 0.8  # of the progress; finding the paths is the rest


class Learnt(NamedTuple):
    """The catheter, and a network for each structure that surrounds it and has untraced frames."""

    catheter: Catheter | None
    fan: Fan | None
    networks: dict[str, Array]


def learn(job: Job) -> Learnt:
    if job.catheter_is_stated or not (known := job.catheter):
        return _learn(job, _catheter(job, _vessel(job.tracings)))
    around = {
        name: {frame: points for frame, points in keys.items() if surrounds({frame: points}, known)}
        for name, keys in job.tracings.items()
    }
    return _learn(replace(job, tracings={name: keys for name, keys in around.items() if keys}), known)


def track(job: Job, learnt: Learnt) -> Outcome:
    """Track the structures that surround the catheter; a ribbon follows any other, such as a side branch."""
    learnt = _still_valid(job, learnt)
    around = _around(job, learnt.catheter)
    tracks = _track_around(replace(job, tracings=around), learnt) if around else {}
    if others := {name: keys for name, keys in job.tracings.items() if name not in around}:
        job = replace(job, tracings=others)
        tracks |= ribbon.track(job, ribbon.learn(job)).tracks
    return Outcome(tracks, learnt.catheter)


def _learn(job: Job, catheter: Catheter | None) -> Learnt:
    if catheter is None or not (around := _around(job, catheter)):
        return Learnt(catheter, None, {})
    fan = Fan(job.source, around, catheter)
    wanted = {name: keys for name, keys in around.items() if len(keys) < job.source.count}
    return Learnt(catheter, fan, train_networks(job.source, fan, wanted))


def _still_valid(job: Job, learnt: Learnt) -> Learnt:
    """What was learnt, unless a correction has added a tracing that its catheter or its rays do not suit."""
    catheter, fan, keys = learnt.catheter, learnt.fan, job.tracings[_vessel(job.tracings)]
    if catheter is None:
        return learnt
    if not surrounds(keys, catheter):
        is_branch = _vessel(job.tracings) not in learnt.networks
        return Learnt(None, None, {}) if is_branch else _learn(job, find_catheter(job.source, keys))
    catheter = catheter._replace(radius=min(catheter.radius, room_around(catheter, keys)))
    suits = catheter == learnt.catheter and all(
        len(keys) == job.source.count or (fan and name in learnt.networks and fan.reaches(keys))
        for name, keys in _around(job, catheter).items()
    )
    return learnt if suits and fan else _learn(job, catheter)


def _around(job: Job, catheter: Catheter | None) -> dict[str, Tracings]:
    """The structures that rays from the catheter can draw."""
    around = {name: keys for name, keys in job.tracings.items() if catheter and _fits_rays(keys, catheter)}
    pair = nested_pair(job.tracings)
    if pair and not around.keys() >= set(pair):  # one method must keep the two nested
        return {name: keys for name, keys in around.items() if name not in pair}
    return around


def _catheter(job: Job, vessel: str) -> Catheter | None:
    """As stated, or as found. A centre alone takes the radius of a catheter that is found there."""
    stated, keys = job.catheter, job.tracings[vessel]
    if stated is None:
        return find_catheter(job.source, keys)
    if not surrounds(keys, stated):
        raise InputError(
            f"The catheter at ({stated.x:g}, {stated.y:g}) is not inside every tracing of {vessel!r}. "
            "State its centre as x, y in pixels, where x is the column."
        )
    if stated.radius > room_around(stated, keys):
        raise InputError(
            f"A catheter with a radius of {stated.radius:g} pixels is wider than a tracing of {vessel!r}. "
            "State the radius, not the diameter."
        )
    found = None if stated.radius else find_catheter(job.source, keys)
    if found and math.dist(stated.centre, found.centre) < found.radius / 4:
        return stated._replace(radius=min(found.radius, room_around(stated, keys)))
    return stated


def _vessel(seeds: dict[str, Tracings]) -> str:
    """The structure that holds the catheter: the lumen if one is named, or else the largest."""
    named = [name for name in seeds if plain_name(name) == "lumen"]
    return max(named or seeds, key=lambda name: max(map(polygons.area, seeds[name].values())))


def _fits_rays(keys: Tracings, catheter: Catheter) -> bool:
    """Whether a smooth radius on each ray from the catheter can draw the structure's typical tracing."""
    if not surrounds(keys, catheter):
        return False
    centre, angles, misses = catheter.centre, angles_of(N_RAYS), []
    for frame in thinned(keys, 5):
        tracing = keys[frame]
        radii = polygons.ray_lengths(tracing, centre, angles)[1]
        smooth = (np.roll(radii, 1) + radii + np.roll(radii, -1)) / 3
        drawn = outline_at(centre, smooth)
        misses.append(polygons.mean_distance(drawn, tracing) / math.sqrt(polygons.area(tracing) / math.pi))
    return bool(np.median(misses) < WORST_FIT)


def _track_around(job: Job, learnt: Learnt) -> dict[str, Track]:
    count, pair, fan = job.source.count, nested_pair(job.tracings), learnt.fan
    assert fan is not None
    wanted = [name for name, keys in job.tracings.items() if len(keys) < count]
    networks = {name: learnt.networks[name] for name in wanted}
    costs, coarse = score(
        job.source, fan, networks, lambda done: job.done(SCORING_SHARE * done * len(wanted))
    )
    traced = {name: fan.radii(keys.values()) for name, keys in job.tracings.items()}
    lumen, eem = pair or (None, None)
    radii, tracks = dict(traced), {}  # radii are (n_frames, N_RAYS), in steps
    for name in sorted(job.tracings, key=lambda name: name == lumen):  # last, since it is found from the EEM
        keys = list(job.tracings[name])
        if name not in wanted:  # traced throughout
            tracks[name] = Track(fan.outlines(traced[name]), np.ones(count), {})
            continue
        guides = np.empty((count, 3, N_RAYS), np.float32)
        prior, low, high = guides.transpose(1, 0, 2)
        prior[:], low[:], high[:] = between(keys, traced[name], count), fan.disc_steps, fan.edge_steps
        if eem and name == lumen:
            prior += radii[eem] - between(
                keys, radii[eem][keys], count
            )  # the wall keeps its traced thickness
            high[:] = np.maximum(radii[eem] - GAP_PX / fan.step_px, radii[eem] / 2)
        elif lumen and name == eem:
            low[list(job.tracings[lumen])] = traced[lumen]
        guides[keys] = traced[name][:, None]  # pinned: both bounds on the tracing
        radii[name], tracks[name] = _border(fan, costs.pop(name), coarse, guides, keys)
        job.done((1 - SCORING_SHARE) * count)
    nest(tracks, job.tracings, {frame for keys in job.tracings.values() for frame in keys})
    return tracks


def _border(
    fan: Fan, costs: Array, coarse: Array, guides: np.ndarray, keys: list[int]
) -> tuple[np.ndarray, Track]:
    """One structure's radii and track, from its costs and the guides that `Backend.aggregate` takes."""
    blank = blank_frames(fan, coarse, keys)
    costs[np.flatnonzero(blank)] = 0  # their neighbours decide
    paths = find_paths(fan.backend, costs, guides, keys)
    odds = odds_round(fan.backend, costs, paths, guides)
    radii = within(balanced(fan.backend, paths, odds.lean), guides)
    radii = within(bridged(radii, odds.risk), guides)
    return radii, Track(fan.outlines(radii), *judged(fan, odds.risk, coarse, paths, keys, blank))
