"""Turns a traced case into examples that a model can be trained on."""

import math
from dataclasses import replace
from itertools import chain

import numpy as np

from ...core.errors import InputError
from ...engine.job import Job
from ...geometry.arcs import Arc
from ...models.examples import LABELLED_RAYS, Example
from ...models.model import STRUCTURES
from .adaptation import examples_of, traced_radii
from .placement import drawn_by_rays, place
from .reading import fetch_with_neighbours, read_some
from .teaching import Lessons, Marks, can_learn

KEPT_REACH, MOST_REACH_PX = 1.25, 300  # a frame is cut to what a zoomed view can show, and thinned if large


def examples_of_case(job: Job, marks: Marks) -> list[Example]:
    """One for each traced or marked frame. Its borders are the catheter, STRUCTURES and the rest."""
    job = replace(job, tracings=job.tracings or {"lumen": {}})
    placement = place(job)
    if placement is None or not (drawn := drawn_by_rays(job.tracings, placement.fan.catheter)):
        raise InputError("Its tracings do not surround the catheter, as those of a pullback do.")
    model, fan, backend = placement.model, placement.fan, job.source.backend
    marks = {finding: arcs for finding, arcs in marks.items() if can_learn(model, finding)}
    if "stent" in model.borders and (stents := drawn.get("stent")):
        radii = fan.step_px * fan.radii(stents.values(), LABELLED_RAYS)
        traced = {
            frame: [Arc(0, 360, (*ring, ring[0]))] for frame, ring in zip(stents, radii.tolist(), strict=True)
        }
        marks["stent"] = {**marks.get("stent", {}), **traced}
    traced_frames, traced_steps = traced_radii(fan, {name: drawn.get(name, {}) for name in STRUCTURES})
    if not (numbers := sorted({*traced_frames, *chain.from_iterable(marks.values())})):
        raise InputError(
            "No lumen or EEM is traced, and the model knows none of the findings that are marked."
        )
    steps = np.full((len(numbers), *traced_steps.shape[1:]), np.nan, np.float32)
    steps[np.searchsorted(numbers, traced_frames)] = traced_steps

    net, lessons = placement.net, Lessons.none(model, len(numbers))
    frames, index = fetch_with_neighbours(job.source, net, np.array(numbers))
    is_new = not (net.is_negative or (placement.in_distribution and fan.catheter.radius))
    if is_new:  # it also teaches that such frames are vessel
        for name in "guide", "aorta", "foreign":
            lessons.findings[name][:] = 0
    else:
        borders, logits = read_some(job.source, fan, net, frames, index)
        lessons.keep(model, fan.step_px * borders[:, 0], logits)
    for finding, by_frame in marks.items():
        for frame, arcs in by_frame.items():
            lessons.mark(numbers.index(frame), finding, arcs)

    examples = examples_of(backend.to_numpy(frames.take(index, axis=0)).swapaxes(0, 1), fan, steps)
    examples = [_cut(_taught(example, lessons, row)) for row, example in enumerate(examples)]
    if net.is_negative:
        return [example._replace(frames=_negative(example.frames)) for example in examples]
    return list(map(_of_new_scanner, examples)) if is_new else examples


def _taught(example: Example, lessons: Lessons, row: int) -> Example:
    radii = np.vstack([example.radii, *(values[row] for values in lessons.borders.values())])
    findings = np.array([values[row] for values in lessons.findings.values()], np.float32)
    return example._replace(radii=radii, findings=findings)


def _of_new_scanner(example: Example) -> Example:
    """An unknown catheter is taught as having no width."""
    radii = example.radii.copy()
    radii[0] = np.nan_to_num(radii[0])
    return example._replace(radii=radii, is_of_new_scanner=True)


def _negative(frame: np.ndarray) -> np.ndarray:
    return -frame if frame.dtype.kind == "f" else ~frame


def _cut(example: Example) -> Example:
    stride, centre = math.ceil(example.reach_px / MOST_REACH_PX), np.array(example.centre)
    left, top = np.maximum(centre - KEPT_REACH * example.reach_px, 0).astype(int)
    right, bottom = (centre + KEPT_REACH * example.reach_px + 2).astype(int)
    x, y = (centre - (left, top)) / stride
    frames = example.frames[:, top:bottom:stride, left:right:stride].copy()
    return Example(
        frames, (x, y), example.reach_px / stride, example.radii / stride, example.findings, stride
    )
