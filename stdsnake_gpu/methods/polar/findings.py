"""From what the network says in each sector to arcs: calcium, attenuating plaque, lipid and struts."""

from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ...backends import Backend
from ...backends.layout import Array
from ...engine.job import Arcs, Finding
from ...geometry.arcs import Arc, Spokes, arcs_of
from .fan import Fan
from .interpretation import Interpretation
from .pooling import by_ray, pooled_probabilities, pooling_frames, smoothed
from .settings import POOLING
from .stents import overlapped_frames

DEPTH_RAYS = 1.5  # σ over which a border's depth is averaged, or the thinnest cap would be its noisiest ray


class Rule(NamedTuple):
    """How a finding becomes arcs."""

    borders: tuple[str, ...]  # of the network, that give an arc's radii and its back
    least_deg: float = 15  # a narrower arc is not counted
    voting_share: float = POOLING.voting_share  # of the pooled frames, which have a say


RULES: dict[Finding, Rule] = {
    "calcium": Rule(("calcium", "calcium's back")),
    "attenuation": Rule(("lumen",), least_deg=30),  # as in studies of it
    "lipid": Rule(("cap",), voting_share=0.5),  # a pool is long, and OCT outruns the heartbeat
    "outer wall": Rule(("eem",)),
    "strut": Rule(("stent",), least_deg=0, voting_share=0),
}


def find_arcs(backend: Backend, read: Interpretation, fan: Fan, n_frames: int) -> Arcs:
    """Each finding that the model can tell, on every frame that was read."""
    arcs: Arcs = {} if read.hidden is None else {"shadow": arcs_of(read.hidden)}
    if read.is_stented is None or "lumen" not in read.borders:
        return arcs
    borders, lumen = {"lumen": read.borders["lumen"]} | read.other_borders, read.borders["lumen"].radii

    def radii_px(name: str, probabilities: Array, voting_share: float) -> np.ndarray:
        """A border means something only where its finding is, so its depth is averaged over those rays."""
        squares, sigmas = probabilities * probabilities, (voting_share * pooling_frames(n_frames), DEPTH_RAYS)
        weights = squares * squares + 1e-9
        depths = smoothed(backend, weights * (borders[name].radii - lumen), *sigmas)
        return backend.to_numpy(fan.step_px * (lumen + depths / smoothed(backend, weights, *sigmas)))

    for finding, probabilities in _probabilities(
        backend, read, read.is_stented, fan.grid.n_rays, n_frames
    ).items():
        names, least_deg, voting_share = RULES[finding]
        is_marked = backend.to_numpy(probabilities > 0.5) & read.is_vessel[:, None]
        arcs[finding] = found = arcs_of(is_marked, least_deg)
        if any(found):
            radii = [radii_px(name, probabilities, voting_share) for name in names if name in borders]
            arcs[finding] = _with_radii(found, radii)
    arcs["stent"] = _all_round(read.is_stented)
    if "strut" in arcs:
        n_struts = np.array(list(map(len, arcs["strut"])))
        arcs["overlap"] = _all_round(overlapped_frames(n_struts, read.is_stented, n_frames))
    return arcs


def _probabilities(
    backend: Backend, read: Interpretation, is_stented: np.ndarray, n_rays: int, n_frames: int
) -> dict[Finding, Array]:
    """On each frame and ray."""
    logits = read.findings | ({"outer wall": -read.findings["hidden"]} if "eem" in read.other_borders else {})
    found: dict[Finding, Array] = {
        finding: pooled_probabilities(backend, logits[finding], n_rays, n_frames, rule.voting_share)
        for finding, rule in RULES.items()
        if finding in logits and finding != "strut"
    }
    if "attenuation" in found:  # calcium's shadow is not counted twice
        found["attenuation"] = found["attenuation"] * (found["calcium"] <= 0.5)
    if logits["strut"].shape[1] == n_rays:  # wider sectors cannot tell one strut from the next
        found["strut"] = by_ray(logits["strut"], n_rays, backend.xp) * backend.asarray(is_stented[:, None])
    return found


def _all_round(holds: np.ndarray) -> list[list[Arc]]:
    return arcs_of(holds[:, None])


def _with_radii(arcs: list[list[Arc]], borders: list[np.ndarray]) -> list[list[Arc]]:
    """Each frame's arcs, with the radii of one or two borders (n_frames, n_rays) along them."""
    flat, n_rays = list(chain.from_iterable(arcs)), borders[0].shape[1]
    spokes = Spokes(flat)
    frames = np.repeat(np.arange(len(arcs)), list(map(len, arcs)))[spokes.arc_of]
    before, share = np.divmod(spokes.degrees * (n_rays / 360), 1)
    rays = (before.astype(int) + np.arange(2)[:, None]) % n_rays
    values = [(radii[frames, rays] * [1 - share, share]).sum(axis=0).round(1).tolist() for radii in borders]
    parts = list(map(slice, spokes.firsts.tolist(), [*spokes.firsts[1:].tolist(), None]))
    starts, widths, *_ = zip(*flat, strict=True)
    placed = map(Arc, starts, widths, *([tuple(of_border[part]) for part in parts] for of_border in values))
    return [list(islice(placed, len(of_frame))) if of_frame else of_frame for of_frame in arcs]
