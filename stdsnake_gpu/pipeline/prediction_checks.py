"""Refuses another segmenter's predictions where they would give believable numbers of the wrong thing."""

from collections.abc import Callable, Mapping

import numpy as np

from ..core.errors import InputError
from ..core.sequence import Sequence
from ..core.structures import nested_pair
from ..engine.job import thinned
from ..geometry import masks
from ..geometry.shape import Shape
from ..kinds import KINDS
from ..models.predictions import Predictions
from ..quality.orientation import better_arrangement
from ..results import Record

SAMPLED_FRAMES = 15  # most of which must show a fault, so that a segmenter's slips refuse nothing
NO_WALL = 0.99  # of the outer border's area; even a healthy artery's lumen takes under 0.95


def check_orientation(predictions: Predictions, images: Sequence) -> None:
    if way := better_arrangement(predictions.shapes, images.frames, images.slices_per_phase):
        raise InputError(
            f"The predictions do not fit the frames as they are, but would {way}.",
            hint="Their axes must be the input's: the frame, then y, then x. nibabel gives the reverse.",
        )


def check_labels(result: Record, shapes: Mapping[str, Mapping[int, Shape]]) -> None:
    """Data sets number their labels differently. `shapes` go by the result's names."""
    kind = KINDS[result.kind]
    if not (pair := nested_pair(shapes, result.decisions.roles, kind.nested)):
        return
    inner, outer = pair
    if not (frames := shapes[inner].keys() & shapes[outer].keys()):
        return
    sampled = [(shapes[inner][f], shapes[outer][f]) for f in thinned(frames, SAMPLED_FRAMES)]

    def mostly(has_fault: Callable[[Shape, Shape, tuple[int, int]], bool]) -> bool:
        return sum(has_fault(*both, result.frames_shape[1:]) for both in sampled) > len(sampled) / 2

    hint = "Check which label or channel has which name."
    if mostly(_has_no_wall):
        raise InputError(
            f"In the predictions, {inner!r} covers all of {outer!r}, so there is no wall.", hint=hint
        )
    if kind.has_phases and mostly(_rings_another):
        raise InputError(f"In the predictions, {outer!r} rings a cavity that is not {inner!r}.", hint=hint)


def _has_no_wall(inner: Shape, outer: Shape, size: tuple[int, int]) -> bool:
    within_inner, within_outer = masks.fill_stack({0: inner.outline, 1: outer.outline}, (2, *size))
    return bool((within_inner & within_outer).sum() > NO_WALL * within_outer.sum())


def _rings_another(inner: Shape, outer: Shape, size: tuple[int, int]) -> bool:
    cavity, wall, whole = masks.fill_stack({0: inner.outline, 1: outer, 2: outer.outline}, (3, *size))
    return bool((whole & ~wall & ~cavity).sum() > cavity.sum() / 2)


def check_dense(result: Record, shapes: Mapping[str, Mapping[int, Shape]]) -> None:
    """A vessel's volume is summed from frame to frame, and end-systole is sought among all phases."""
    if slices := result.settings.slices:
        phases = {frame // slices for by_frame in shapes.values() for frame in by_frame}
        if len(phases) < (count := result.source.frames // slices) / 2:
            raise InputError(
                f"The predictions are on only {len(phases)} of {count} phases, and are needed on all.",
                hint="Give them as --seeds, and the other phases will be tracked.",
            )
    name = result.structure_with("lumen") or result.structure_with("eem")
    frames = np.array(sorted(shapes.get(name or "", ())))
    if KINDS[result.kind].has_catheter and len(frames) > 1 and (step := np.median(np.diff(frames))) > 1:
        raise InputError(
            f"The predictions have {name!r} on only one frame in {step:.0f}, and are needed on all.",
            hint="Give them as --seeds, and the frames between will be tracked.",
        )
