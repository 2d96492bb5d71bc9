"""Settles which model reads a pullback, where its rays lie, and which structures they can draw."""

import math
from collections.abc import Mapping
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.sequence import KindName
from ...core.structures import nested_pair
from ...engine.frame_source import FrameSource
from ...engine.job import Catheter, Job, Tracings, spread_out, thinned
from ...engine.rays import angles_of, outline_at
from ...geometry import polygons
from ...models.discriminant import median, row_medians
from ...models.model import EDITIONS, KINDS, Model, built_in, edition_with
from ...models.network import Network
from .fan import Fan
from .settings import SURVEY
from .survey import CatheterLocator, Hint, Survey

FITTED_RAYS = 64


class Placement(NamedTuple):
    model: Model
    net: Network  # the model's. It knows whether the frames show echoes dark on light
    fan: Fan
    in_distribution: bool  # whether the model knows frames like these


def place(job: Job) -> Placement | None:
    """None if no point lies inside all tracings of the vessel, so that no rays can draw them."""
    name = vessel_of(job.tracings)
    vessel, stated = job.tracings.get(name, {}), job.catheter
    if stated and job.catheter_is_stated:
        _check_stated(stated, name, vessel)
    elif stated and not (stated.radius and surrounds(vessel, stated)):
        stated = None

    @cache
    def middle() -> np.ndarray | None:
        return polygons.deepest_point(list(vessel.values())) if vessel else None

    first = job.model or built_in(job.kind if job.kind in KINDS else KINDS[0])
    # Tracings carry the tracker even if the kind was given wrongly, so the other built-in model is tried too.
    edition = edition_with(first.hash, first.kind) if all(job.tracings.values()) else None
    others = (
        built_in(kind, min(edition, EDITIONS[kind])) for kind in KINDS if edition and kind != first.kind
    )
    locator, suitable = CatheterLocator(job.source, vessel), []
    for model in chain([first], others):
        survey, net = _surveyed(locator, model, stated if job.catheter_is_stated else None, middle)
        # An earlier run's catheter is sought afresh first, which gives that run's rays again.
        if stated and not job.catheter_is_stated and survey.fan.catheter[:2] != stated[:2]:
            survey, net = _surveyed(locator, model, stated, middle)
        catheter = survey.fan.catheter
        if survey.in_distribution and surrounds(vessel, catheter):
            if stated and stated.radius:
                if job.catheter_is_stated and not vessel:
                    _check_radius(stated, catheter)
                catheter = stated
            fan = _fitted(survey.fan._replace(catheter=catheter), job.tracings, name)
            suitable.append((survey.spread, Placement(model, net, fan, True)))
            if survey.doubt < SURVEY.clear_doubt and survey.spread < SURVEY.clear_spread:
                break
    if suitable:
        return min(suitable, key=lambda found: found[0])[1]
    if not vessel:
        raise unfamiliar(first, stated if job.catheter_is_stated else None)
    if stated:
        catheter = stated
    elif (point := middle()) is not None:
        catheter = Catheter(*point.tolist())
    else:
        return None
    fan = Fan(catheter, 1.0, first.architecture.grid)
    mean_px = max(_traced_px(fan, traced).mean() for traced in [vessel, *_around(job.tracings, fan).values()])
    fan = _fitted(fan._replace(reach_px=SURVEY.reach_in_mean_radii * mean_px), job.tracings, name)
    return Placement(first, first.network(job.source.backend), fan, False)


def kind_of_pullback(source: FrameSource) -> KindName | None:
    """The kind whose built-in model is surest that it knows the frames, if any does."""
    locator, logits = CatheterLocator(source), {}
    for kind in KINDS:
        logits[kind] = _surveyed(locator, built_in(kind), None, lambda: None)[0].foreign_logit
        if logits[kind] < SURVEY.sure_kind_logit:
            break
    return min(logits, key=logits.__getitem__) if min(logits.values()) < math.inf else None


def _surveyed(
    locator: CatheterLocator, model: Model, stated: Catheter | None, hint: Hint
) -> tuple[Survey, Network]:
    """The survey, and the network that made it. That takes the frames for negatives if it is surer so."""
    net = model.network(locator.backend)
    survey = locator.survey(net, model, stated, hint)
    if locator.is_mostly_light(survey.fan):
        of_negatives = model.network(locator.backend, is_negative=True)
        if (inverted := locator.survey(of_negatives, model, stated, hint)).spread < survey.spread:
            return inverted, of_negatives
    return survey, net


def unfamiliar(model: Model, stated: Catheter | None = None) -> InputError:
    others = " or ".join(kind for kind in KINDS if kind != model.kind)
    where = f" with its catheter at ({stated.x:g}, {stated.y:g})" if stated else ""
    return InputError(
        f"The model does not recognise these frames as an {model.kind.upper()} pullback{where}, "
        "so it gives no contours. Trace each border on a frame, and track again.",
        hint=f"If the frames are of another kind, such as {others}, state that kind.", setting="seeds",
    )  # fmt: skip


def drawn_by_rays(tracings: Mapping[str, Tracings], catheter: Catheter) -> dict[str, Tracings]:
    """The structures that a smooth radius on each ray from the catheter can draw."""
    drawn = {name: traced for name, traced in tracings.items() if _fits_rays(traced, catheter)}
    pair = nested_pair(tracings)
    if pair and not drawn.keys() >= set(pair):  # one method must keep the two nested, if it can
        return {name: traced for name, traced in drawn.items() if name not in pair or not traced}
    return drawn


def vessel_of(tracings: Mapping[str, Tracings]) -> str:
    """The traced structure that holds the catheter: the lumen, or else the largest; "" if none may."""
    traced = {name: outlines for name, outlines in tracings.items() if outlines}
    if "lumen" in traced:
        return "lumen"
    if len(traced) < len(tracings):  # the model finds the vessel, and a traced structure may lie beside it
        return "eem" if "eem" in traced else ""
    return max(traced, key=lambda name: max(map(polygons.area, traced[name].values())), default="")


def surrounds(tracings: Tracings, catheter: Catheter) -> bool:
    """Whether the catheter's centre is inside every tracing."""
    return all(polygons.contains(tracing, catheter.centre[None])[0] for tracing in tracings.values())


def _around(tracings: Mapping[str, Tracings], fan: Fan) -> dict[str, Tracings]:
    return {name: traced for name, traced in tracings.items() if traced and surrounds(traced, fan.catheter)}


def _traced_px(fan: Fan, tracings: Tracings) -> np.ndarray:
    return (
        fan.radii(tracings[frame] for frame in spread_out(tracings, SURVEY.measured_tracings)) * fan.step_px
    )


def _fitted(fan: Fan, tracings: Mapping[str, Tracings], vessel: str) -> Fan:
    """With rays that reach past every tracing, and a catheter that does not cover most of the `vessel`'s."""
    traced_px = {name: _traced_px(fan, traced) for name, traced in _around(tracings, fan).items()}
    widest_px = max((radii.max() for radii in traced_px.values()), default=0)
    room = _room(traced_px[vessel]) if vessel in traced_px else math.inf
    catheter = fan.catheter._replace(radius=min(fan.catheter.radius, room))
    return Fan(catheter, max(fan.reach_px, SURVEY.least_reach * float(widest_px)), fan.grid)


def _room(radii_px: np.ndarray) -> float:
    """For a catheter, within tracings that have these radii."""
    return float(row_medians(radii_px).min(initial=np.inf))


def _check_stated(catheter: Catheter, name: str, vessel: Tracings) -> None:
    if not surrounds(vessel, catheter):
        raise InputError(
            f"The catheter at ({catheter.x:g}, {catheter.y:g}) is not inside every tracing of {name!r}. "
            "State its centre as x, y in pixels, where x is the column."
        )
    if catheter.radius > _room(_traced_px(Fan(catheter, 1.0), vessel)):
        raise InputError(
            f"A catheter with a radius of {catheter.radius:g} pixels is wider than a tracing of {name!r}. "
            "State the radius, not the diameter."
        )


def _check_radius(stated: Catheter, seen: Catheter) -> None:
    """The lumen is kept outside the catheter, so too wide a one would widen every lesion."""
    if seen.radius and stated.radius > SURVEY.widest_catheter * seen.radius:
        raise InputError(
            f"The catheter's radius is stated as {stated.radius:g} pixels, but the frames show "
            f"{seen.radius:.0f}. State the radius, not the diameter, or state the centre alone."
        )


def _fits_rays(tracings: Tracings, catheter: Catheter) -> bool:
    if not tracings or not surrounds(tracings, catheter):
        return not tracings
    centre, angles, misses = catheter.centre, angles_of(FITTED_RAYS), []
    for frame in thinned(tracings, 3):
        tracing = tracings[frame]
        radii = polygons.ray_lengths(tracing, centre, angles)[1]
        drawn = outline_at(centre, (np.roll(radii, 1) + radii + np.roll(radii, -1)) / 3)
        misses.append(polygons.mean_distance(drawn, tracing) / math.sqrt(polygons.area(tracing) / math.pi))
    return median(np.array(misses)) < SURVEY.worst_fit
