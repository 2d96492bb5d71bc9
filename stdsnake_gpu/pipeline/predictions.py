"""Makes a result's tracked contours from another segmenter's predictions."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import to_numpy
from ..core.errors import InputError
from ..core.sequence import damaged_frames
from ..core.structures import VESSEL, default_role, nested_pair, plain_name
from ..engine.job import BorderTrack
from ..engine.nesting import nest
from ..geometry import masks, polygons
from ..geometry.shape import Shape
from ..kinds import KINDS
from ..methods.runner import Segmentation
from ..models.predictions import Predictions
from ..quality import flags
from ..quality.predictions import flag_in_heart, flag_in_stack, flag_of
from ..results import Record
from ..results.changes import with_decisions, with_model_used, with_tracked
from ..results.record import ModelUsed
from .prediction_checks import check_dense, check_labels

VESSEL_POINTS = 128  # on a pullback's contour, in place of one for each pixel; it costs 0.04 % of the area
STRAY_SHARE = 0.05  # of an area; as much may be left out of a border, or lie outside its wall, unflagged


def with_predictions(result: Record, predictions: Predictions) -> Record:
    """The result, set to take its contours from these. A traced structure joins its namesake among them."""
    kind, used = KINDS[result.kind], result.settings.model
    if not any(predictions.shapes.values()):
        names = ", ".join(map(repr, predictions.shapes)) or "any structure"
        raise InputError(f"The model finds nothing of {names} on any frame.", setting="model")
    is_new = not (used and used.external and predictions is result.predictions)
    if is_new or not used:
        kept = used.names if used else {}
        named = {name: kept.get(name) or _namesake(result, name) for name in predictions.shapes}
        used = ModelUsed(hash=predictions.hash, built_in=False, external=predictions.source, names=named)
    result = with_model_used(result, used)
    unnamed: dict[str, dict] = {name: {} for name in result.modelled}
    result = replace(result, model=None, predictions=predictions, contours=unnamed | result.contours)
    result = with_decisions(result, roles=kind.roles_in(result))
    if kind.roles and not any(map(result.structure_with, (*kind.roles, *kind.nested))):
        raise InputError(
            f"The predictions have no {' or '.join(map(repr, kind.roles))}, which the kind {kind.name} "
            f"needs. They have: {', '.join(map(repr, predictions.shapes))}.",
            hint=f"Name a mask's label as in --structure 1={kind.roles[0]}, or give an output its role as in "
            f"--role NAME:{kind.roles[0]}.",
        )
    if is_new:
        shapes = {name: predictions.shapes[given] for given, name in used.names.items()}
        check_labels(result, shapes)
        check_dense(result, shapes)
    return result


def _namesake(result: Record, name: str) -> str:
    spelling = {plain_name(known): known for known in result.structures}
    role = default_role(name)
    return spelling.get(plain_name(name)) or (role and result.structure_with(role)) or name


def predictions_of(result: Record) -> Predictions:
    if not result.predictions:
        raise InputError(
            "The method external takes its contours from another segmenter, whose predictions are not here.",
            hint="Track again, and give --model FILE.onnx or --predictions FILE.", setting="model",
        )  # fmt: skip
    return result.predictions


def predicted(result: Record, frames: Any, wanted: Mapping[str, Container[int]]) -> Record:
    """With the predictions, inspected, as each of these structures' contours on its frames."""
    kind, used, predictions = KINDS[result.kind], result.settings.model, predictions_of(result)
    names = used.names if used else {}
    shapes = {name: predictions.shapes[given] for given, name in names.items()}
    pair = nested_pair([*shapes, *result.tracings], result.decisions.roles, kind.nested)
    borders = {name for name in shapes if kind.has_catheter and result.role(name)} | {*(pair or ())}
    inner = {pair[1]: shapes.get(pair[0], {})} if pair else {}
    tissues = [of for name, of in shapes.items() if name not in borders and not result.role(name)]
    numbers = [f for f in range(result.source.frames) if any(f in of for of in wanted.values())]
    unusable, size = _unusable_frames(result, frames, numbers), result.frames_shape[1:]
    found = Segmentation()
    for given, name in names.items():
        contours, other_rings = found.contours.setdefault(name, {}), found.other_rings.setdefault(name, {})
        confidence, flagged = found.confidence.setdefault(name, {}), found.flags.setdefault(name, {})
        traced = result.tracings.get(name, {})
        for frame in shapes[name].keys() & numbers - traced.keys():
            shape, fault = shapes[name][frame], None
            if name in borders:
                in_wall = [of[frame] for of in tissues if frame in of]
                shape, fault = _as_border(shape, inner.get(name, {}).get(frame), in_wall, size)
            ring = shape.outline
            contours[frame] = polygons.resample(ring, VESSEL_POINTS) if kind.has_catheter else ring.copy()
            if not shape.is_simple:
                other_rings[frame] = shape.rings[1:]
            confidence[frame] = predictions.confidence[given][frame]
            if why := unusable.get(frame) or fault or _doubt(result, name, shapes[name], frame):
                flagged[frame], confidence[frame] = why, confidence[frame] * flags.CONFIDENCE[why]
        for frame in traced.keys() & numbers:
            contours[frame], confidence[frame] = np.array(traced[frame]), 1.0
    if pair:
        _nest_in_tracings(found, result, pair)
    return with_tracked(result, vars(found), wanted)


def _unusable_frames(result: Record, frames: Any, numbers: list[int]) -> dict[int, str]:
    """A segmenter may draw on a frame that shows nothing."""
    blank = {f: flags.BLANK for f in numbers if not np.ptp(to_numpy(frames[f : f + 1]).astype(np.float32))}
    damaged = damaged_frames(frames)
    if damaged and not KINDS[result.kind].has_catheter:
        raise InputError(damaged[min(damaged)])
    return blank | dict.fromkeys(damaged, flags.DAMAGED)


def _doubt(result: Record, name: str, shapes: Mapping[int, Shape], frame: int) -> str | None:
    count, size = result.source.frames, result.frames_shape[1:]
    if result.settings.slices:
        return flag_in_heart(shapes, frame, result.settings.slices, count, size)
    if KINDS[result.kind].is_solid:
        return flag_in_stack(shapes, frame, count, size)
    return flag_of(shapes, frame, range(count), size, tapers=result.role(name) == "stent")


def _as_border(
    shape: Shape, inner: Shape | None, tissues: list[Shape], size: tuple[int, int]
) -> tuple[Shape, str | None]:
    """One ring, and any fault. A label map holds only the wall of an outer border, which may be broken.

    Other `tissues`, such as calcium or a scar, may have taken parts of that wall.
    """
    fault = None
    if inner and (tissues or not polygons.encloses(shape.outline, inner.outline)):
        from scipy.ndimage import binary_closing

        from ..geometry.walls import with_inlays

        parts = [shape, Shape.of(inner.outline), *tissues]
        wall, cavity, *others = masks.fill_stack(dict(enumerate(parts)), (len(parts), *size))
        if STRAY_SHARE < (wall & cavity).sum() / max(cavity.sum(), 1) < 1 - STRAY_SHARE:
            fault = flags.CROSSED
        whole = with_inlays(wall | cavity, cavity, others)
        if (whole & ~wall).any():  # between two softmax classes, a line of pixels may belong to neither
            shape = masks.trace(whole | binary_closing(whole)) or shape
    left_out = sum(polygons.area(piece[0]) for piece in shape.pieces[1:])
    if left_out > STRAY_SHARE * polygons.area(shape.outline):
        fault = flags.PIECES
    return Shape.of(shape.outline), fault


def _nest_in_tracings(found: Segmentation, result: Record, pair: tuple[str, str]) -> None:
    """Where one of the two borders is traced, the other gives way to it."""
    for traced, other in pair, pair[::-1]:
        tracings, contours = result.tracings.get(traced, {}), found.contours.get(other, {})
        for frame in tracings.keys() & contours.keys() - result.tracings.get(other, {}).keys():
            rings = {traced: {frame: np.array(tracings[frame])}, other: {frame: contours[frame]}}
            named: dict[str, Any] = dict(zip(VESSEL, pair, strict=True))
            nest(
                {role: BorderTrack(rings[name], np.empty(0)) for role, name in named.items()},  # type: ignore[arg-type]
                {role: rings[name] if name == traced else {} for role, name in named.items()},
                [frame],
            )
