"""Which frames have a stent, and where it lies on them."""

import numpy as np

from ...backends import Backend
from ...backends.layout import Array
from ...core.arrays import runs_of
from .pooling import Border, pinned, pooling_frames, reach_of_a_tracing, smoothed
from .settings import RECOGNITION

# Evidence is a frame's logit, as far as a clear one. A slab is `pooling_frames`, or about 0.5 mm.
END_SLABS = 1.5  # of clear evidence that each end of a stent costs, so that a few frames do not split it
LEAST_SLABS = 4.0  # of clear evidence that a stent needs; the shortest that is made fills 16
LEAST_SHARE = 0.15  # of the frames, which is enough if there are too few for that
LEAST_EVIDENCE = 2.0  # even of a single frame
OVERLAP_RATIO = 1.4  # of the usual number of struts; two stents show twice as many, less those in a shadow
# Of the lumen's radius: a gap to the wall that is under the first is a strut's own thickness or scatter, and
# one counts in full from the second. In a stent of 3 mm, they are 0.06 and 0.15 mm.
TOUCHING_SHARES = 0.04, 0.1
STRUT_SLABS, STRUT_RAYS = 0.25, 2.5  # σ over which a strut tells where the stent lies
BETWEEN_STRUTS_WEIGHT = 0.003  # of what the network says on a ray with no strut, which is a guess


def stented_frames(logits: np.ndarray, is_vessel: np.ndarray, n_frames: int) -> np.ndarray:
    """Whether each frame has a stent, from its mean logit.

    A stent is long, so runs of frames are judged by their summed evidence. Frames that show no vessel have
    no say, and are stented only between two that are.
    """
    frames, slab = np.flatnonzero(is_vessel), RECOGNITION.clear_logit * pooling_frames(n_frames)
    evidence = logits[frames].clip(-RECOGNITION.clear_logit, RECOGNITION.clear_logit)
    least = max(min(LEAST_SLABS * slab, LEAST_SHARE * RECOGNITION.clear_logit * len(frames)), LEAST_EVIDENCE)
    is_stented = np.zeros(len(logits), bool)
    if evidence.clip(0).sum() >= least:
        for first, stop in best_runs(evidence, min(END_SLABS * slab, least / 2)):
            if evidence[first:stop].sum() >= least:
                is_stented[frames[first] : frames[stop - 1] + 1] = True
    return is_stented


def overlapped_frames(n_struts: np.ndarray, is_stented: np.ndarray, n_frames: int) -> np.ndarray:
    """Whether each frame lies in a run with far more struts than the stent has to either side of it."""
    is_overlapped, slab = np.zeros(len(n_struts), bool), pooling_frames(n_frames)
    for start, end in runs_of(is_stented):
        counts = np.maximum(n_struts[start:end], 1)
        evidence = np.log(counts / (OVERLAP_RATIO * np.quantile(counts, 1 / 3))).clip(
            max=np.log(2 / OVERLAP_RATIO)
        )
        for first, stop in best_runs(evidence, slab * np.log(2 / OVERLAP_RATIO) / 2):
            sides = counts[:first], counts[stop:]
            if all(
                len(side) >= LEAST_SLABS * slab
                and counts[first:stop].mean() > OVERLAP_RATIO * np.median(side)
                for side in sides
            ):
                is_overlapped[start + first : start + stop] = True
    return is_overlapped


def best_runs(evidence: np.ndarray, end_cost: float) -> np.ndarray:
    """The (first, stop) of the runs that hold the most evidence, less the cost of their ends, by Viterbi."""
    leads = [-np.inf]  # of the best path that is inside a run, over the best that is not
    for value in evidence.tolist():
        leads.append(min(max(leads[-1], -end_cost), end_cost) + value)
    is_inside = [False]
    for lead in leads[:0:-1]:
        is_inside.append(is_inside[-1] if abs(lead) <= end_cost else lead > 0)
    return np.flatnonzero(np.diff(is_inside[::-1], prepend=False)).reshape(-1, 2)


def seen_gaps(backend: Backend, raw: Border, struts: np.ndarray, lumen: Array, n_frames: int) -> Border:
    """From the lumen out to a ring through the struts, whose probability on each ray is given.

    It is 0 where they touch the wall.
    """
    xp, (touching, apart) = backend.xp, TOUCHING_SHARES
    weights = backend.asarray(struts**2 + BETWEEN_STRUTS_WEIGHT * struts.any(axis=1, keepdims=True) + 1e-9)

    def averaged(values: Array) -> Array:
        sigmas = STRUT_SLABS * pooling_frames(n_frames), STRUT_RAYS
        return smoothed(backend, weights * values, *sigmas) / smoothed(backend, weights, *sigmas)

    wall = smoothed(backend, xp.ascontiguousarray(lumen), 0, STRUT_RAYS)  # a stent has none of its dents
    gaps = wall + averaged(raw.radii - wall) - lumen
    shares = xp.abs(smoothed(backend, gaps, 0, STRUT_RAYS)) / lumen.mean(axis=1, keepdims=True)
    return Border(gaps * xp.clip((shares - touching) / (apart - touching), 0, 1), averaged(raw.spread))


def stent_border(
    backend: Backend, lumen: Border, gaps: Border | None, is_seen: np.ndarray, known: np.ndarray,
    traced: np.ndarray, n_frames: int,
) -> Border:  # fmt: skip
    """The stent on every frame, through its tracings on the `known` ones.

    Where the network sees none, it keeps the distance from the lumen that the tracings to either side have.
    """
    xp, seen = backend.xp, backend.asarray(is_seen[:, None], bool)
    border = lumen
    if len(known):
        traced_gaps = traced - backend.to_numpy(lumen.radii[known])
        places = np.interp(np.arange(len(is_seen)), known, np.arange(len(known)))
        before, after = traced_gaps[places.astype(int)], traced_gaps[np.ceil(places).astype(int)]
        between = backend.asarray(before + (after - before) * (places % 1)[:, None])
        border = Border(lumen.radii + between, lumen.spread)
    if gaps:
        radii = xp.where(seen, lumen.radii + gaps.radii, border.radii)
        border = Border(radii, xp.where(seen, gaps.spread, border.spread))
    return pinned(backend, border, known, traced, reach_of_a_tracing(n_frames)) if len(known) else border
