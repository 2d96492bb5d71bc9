"""The polar tracker, for pullbacks.

It learns each border once, from all its tracings, and scores every frame along rays from the
catheter. Frames stream through in chunks, and only their costs are kept. Evidence is then pooled
along the pullback, and each frame takes its best closed path. No frame waits for another.
"""

import math
from dataclasses import replace

import numpy as np

from ...curves import polygons
from ...errors import InputError
from .. import ribbon
from ..job import Catheter, Job, Keys, Outcome, Track, thinned
from ..nesting import GAP_PX, nest, nested_pair, plain_name
from ..rays import angles_of, outline_at
from .catheter import find_catheter, room_around, surrounds
from .doubt import blank_frames, judged
from .fan import N_RAYS, Fan
from .odds import odds_round
from .paths import balanced, between, find_paths
from .scoring import learn, score

WORST_FIT = 0.06  # of a tracing's radius: a shape that the rays miss by more needs a ribbon
SCORING_SHARE = 0.8  # of the progress; finding the paths is the rest


def track(job: Job) -> Outcome:
    """Track the structures that surround the catheter; a ribbon follows any other, such as a side branch."""
    vessel = _vessel(job.seeds)
    catheter = _catheter(job, job.seeds[vessel])
    if catheter is None:
        return ribbon.track(job)
    if not surrounds(job.seeds[vessel], catheter):
        raise InputError(
            f"The catheter at ({catheter.x:g}, {catheter.y:g}) is not inside every tracing of {vessel!r}. "
            "State its centre as x, y in pixels, where x is the column."
        )
    if catheter.radius > room_around(catheter, job.seeds[vessel]):
        raise InputError(
            f"A catheter with a radius of {catheter.radius:g} pixels is wider than a tracing of {vessel!r}. "
            "State the radius, not the diameter."
        )
    around = {name: keys for name, keys in job.seeds.items() if _fits_rays(keys, catheter)}
    pair = nested_pair(job.seeds)
    if pair and not around.keys() >= set(pair):  # one method must keep the two nested
        around = {name: keys for name, keys in around.items() if name not in pair}
    tracks = _track_around(replace(job, seeds=around), catheter) if around else {}
    if others := {name: keys for name, keys in job.seeds.items() if name not in around}:
        tracks |= ribbon.track(replace(job, seeds=others)).tracks
    return Outcome(tracks, catheter)


def _catheter(job: Job, keys: Keys) -> Catheter | None:
    """As stated, or as found. A centre alone takes the radius of a catheter that is found there."""
    stated = job.catheter
    if stated and (stated.radius or job.whole):
        return stated
    found = find_catheter(job.feed, keys)
    if stated and found and math.dist(stated.centre, found.centre) < found.radius / 4:
        return stated._replace(radius=found.radius)
    return stated or found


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
    """Radii are (n_frames, N_RAYS), in steps."""
    whole, count, pair = job.whole or job, job.feed.count, nested_pair(job.seeds)
    taught = (
        job.seeds
        if whole is job
        else {
            name: {frame: points for frame, points in keys.items() if surrounds({frame: points}, catheter)}
            for name, keys in whole.seeds.items()
            if name in job.seeds
        }
    )
    fan = Fan(whole.feed, taught, catheter)
    networks = learn(
        whole.feed, fan, {name: taught[name] for name, keys in job.seeds.items() if len(keys) < count}
    )
    costs, coarse = score(
        job.feed, fan, networks, lambda frames: job.done(SCORING_SHARE * frames * len(networks))
    )
    traced = {name: fan.radii(keys.values()) for name, keys in job.seeds.items()}
    radii, tracks = {}, {}
    for name in sorted(job.seeds, key=lambda name: bool(pair and name == pair[0])):  # the lumen last
        keys = list(job.seeds[name])
        if name not in networks:  # traced throughout
            radii[name], tracks[name] = traced[name], Track(fan.outlines(traced[name]), np.ones(count), {})
            continue
        guides = np.empty((count, 3, N_RAYS), np.float32)
        prior, low, high = guides.transpose(1, 0, 2)
        prior[:], low[:], high[:] = between(keys, traced[name], count), fan.disc_steps, fan.edge_steps
        if pair and name == pair[0]:
            eem = radii[pair[1]]
            prior += eem - between(keys, eem[keys], count)  # the wall keeps its traced thickness
            high[:] = np.maximum(eem - GAP_PX / fan.step_px, eem / 2)
        elif pair and name == pair[1]:
            low[list(job.seeds[pair[0]])] = traced[pair[0]]
        guides[keys] = traced[name][:, None]  # pinned: both bounds on the tracing
        blank = blank_frames(fan, coarse, keys)
        costs[name][np.flatnonzero(blank)] = 0  # their neighbours decide
        paths = find_paths(fan.backend, costs[name], guides, keys)
        odds = odds_round(fan.backend, costs.pop(name), paths, guides)
        radii[name] = balanced(fan.backend, paths, odds.lean, guides)
        verdict = judged(fan, odds.risk, coarse, paths, keys, blank)
        tracks[name] = Track(fan.outlines(radii[name]), *verdict)
        job.done((1 - SCORING_SHARE) * count)
    nest(tracks, job.seeds, {frame for keys in job.seeds.values() for frame in keys})
    return tracks
