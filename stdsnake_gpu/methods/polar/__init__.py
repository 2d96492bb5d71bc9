"""The polar tracker, for pullbacks.

It learns each border once, from all its tracings, and scores every frame along rays from the
catheter. Frames stream through in chunks, and only their costs are kept. Evidence is then pooled
along the pullback, and each frame takes its best closed path. No frame waits for another.
"""

import math
from dataclasses import replace

import numpy as np

from ...backends.layout import Array
from ...engine.job import Catheter, Job, Keys, Outcome, Track, thinned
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
from .scoring import learn, score

WORST_FIT = 0.06  # of a tracing's radius: a shape that the rays miss by more needs a ribbon
SCORING_SHARE = 0.8  # of the progress; finding the paths is the rest


def track(job: Job) -> Outcome:
    """Track the structures that surround the catheter; a ribbon follows any other, such as a side branch."""
    vessel = _vessel(job.seeds)
    catheter = _catheter_for_part(job, job.whole, vessel) if job.whole else _catheter(job, vessel)
    if catheter is None:
        return ribbon.track(job)
    around = {name: keys for name, keys in job.seeds.items() if _fits_rays(keys, catheter)}
    pair = nested_pair(job.seeds)
    if pair and not around.keys() >= set(pair):  # one method must keep the two nested
        around = {name: keys for name, keys in around.items() if name not in pair}
    tracks = _track_around(replace(job, seeds=around), catheter) if around else {}
    if others := {name: keys for name, keys in job.seeds.items() if name not in around}:
        tracks |= ribbon.track(replace(job, seeds=others)).tracks
    return Outcome(tracks, catheter)


def _catheter(job: Job, vessel: str) -> Catheter | None:
    """As stated, or as found. A centre alone takes the radius of a catheter that is found there."""
    stated, keys = job.catheter, job.seeds[vessel]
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


def _catheter_for_part(job: Job, whole: Job, vessel: str) -> Catheter | None:
    """The whole pullback's catheter, which gives way to the part's tracings; None for a side branch."""
    known, keys = job.catheter, job.seeds[vessel]
    if known and surrounds(keys, known):
        return known._replace(radius=min(known.radius, room_around(known, keys)))
    if known and not _surrounding(whole.seeds[vessel], known):
        return None
    return find_catheter(job.source, keys)


def _surrounding(keys: Keys, catheter: Catheter) -> Keys:
    return {frame: points for frame, points in keys.items() if surrounds({frame: points}, catheter)}


def _vessel(seeds: dict[str, Keys]) -> str:
    """The structure that holds the catheter: the lumen if one is named, or else the largest."""
    named = [name for name in seeds if plain_name(name) == "lumen"]
    return max(named or seeds, key=lambda name: max(map(polygons.area, seeds[name].values())))


def _fits_rays(keys: Keys, catheter: Catheter) -> bool:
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


def _track_around(job: Job, catheter: Catheter) -> dict[str, Track]:
    count, pair, teacher = job.source.count, nested_pair(job.seeds), _teacher(job, catheter)
    fan = Fan(teacher.source, teacher.seeds, catheter)
    wanted = [name for name, keys in job.seeds.items() if len(keys) < count]
    networks = learn(teacher.source, fan, {name: teacher.seeds[name] for name in wanted})
    costs, coarse = score(
        job.source, fan, networks, lambda done: job.done(SCORING_SHARE * done * len(wanted))
    )
    traced = {name: fan.radii(keys.values()) for name, keys in job.seeds.items()}
    lumen, eem = pair or (None, None)
    radii, tracks = dict(traced), {}  # radii are (n_frames, N_RAYS), in steps
    for name in sorted(job.seeds, key=lambda name: name == lumen):  # last, since it is found from the EEM
        keys = list(job.seeds[name])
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
            low[list(job.seeds[lumen])] = traced[lumen]
        guides[keys] = traced[name][:, None]  # pinned: both bounds on the tracing
        radii[name], tracks[name] = _border(fan, costs.pop(name), coarse, guides, keys)
        job.done((1 - SCORING_SHARE) * count)
    nest(tracks, job.seeds, {frame for keys in job.seeds.values() for frame in keys})
    return tracks


def _teacher(job: Job, catheter: Catheter) -> Job:
    """What to learn from: for a part of a pullback, the whole one's tracings that surround the catheter."""
    if not job.whole:
        return job
    seeds = {name: _surrounding(job.whole.seeds[name], catheter) for name in job.seeds}
    return replace(job.whole, seeds=seeds) if all(seeds.values()) else job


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
