"""What is chosen where nobody has said: a sequence's kind, its method and its model."""

import os
from dataclasses import replace
from typing import Any

from .. import backends
from ..backends import Backend
from ..core.errors import InputError
from ..core.sequence import KindName, Sequence
from ..kinds import KINDS
from ..methods import CLICK_METHOD, EXTERNAL, METHODS
from ..methods.runner import Progress, Runner
from ..models.model import BUILT_IN, Model, ModelLike, built_in, edition_with, names_built_in, resolve
from ..models.predictions import Predictions
from ..models.segmenter import OnnxSegmenter, Segmenter, is_onnx, predict
from ..results import Record, Work
from ..results.changes import with_model_used, without_model
from ..results.record import ModelUsed
from .prediction_checks import check_orientation
from .request import Options, Request

PULLBACK_FRAMES = 100  # an export with more frames than this is likelier a pullback than a stack


def choose_kind(request: Request, work: Work, backend: Backend | None) -> KindName:
    options, earlier = request.options, request.earlier
    if request.predictions:  # their names tell as much as those of seeds
        work = replace(work, tracings={name: {} for name in request.predictions.shapes} | work.tracings)
    inherited = earlier.kind if earlier and not isinstance(options.model, Model) else None
    return (
        options.kind or inherited or likely_kind(request.images, work, options.method, options.model, backend)
    )


def choose_method(request: Request, kind: KindName) -> str:
    earlier, given = request.earlier, request.given
    if request.predictions:
        if (asked := request.options.method) not in (None, EXTERNAL):
            raise InputError(f"Another segmenter gives the contours, so the method cannot be {asked}.")
        return EXTERNAL
    inherited = earlier.method if earlier and earlier.kind == kind else None
    if earlier and earlier.method == EXTERNAL:  # predictions serve any kind, until a model is named
        inherited = None if request.options.model else EXTERNAL
    clicked = CLICK_METHOD if given.clicks and not given.tracings else None
    return request.options.method or inherited or clicked or KINDS[kind].method


def choose_model(result: Record, model: ModelLike | None, edition: int | None = None) -> Record:
    """The result, set to be tracked with the model that was asked for.

    If none was, it keeps the one that it has. One that has none takes the built-in model,
    which finds untraced structures only if nothing is traced. Unless it is named, the edition is the
    result's own, or else `edition`, or else the newest.
    """
    is_seeded, kind = bool(result.tracings or result.clicks), result.kind
    if not needs_no_tracing(result):
        if model is not None:
            raise InputError(
                f"A model serves a pullback and the polar method, or a heart, "
                f"but this is {kind} by {result.method}."
            )
        return without_model(result)
    chosen = resolve(
        (model_of(result) or BUILT_IN) if model is None else model, kind, edition_of(result) or edition
    )
    roles: Any = chosen.structures
    if model is None and (is_seeded or result.modelled):
        roles = result.settings.model.structures if result.settings.model else ()
    if _has_found_stent(result):
        roles = tuple(dict.fromkeys([*roles, "stent"]))
    is_built_in = edition_with(chosen.hash, kind) is not None
    used = ModelUsed(hash=chosen.hash, built_in=is_built_in, structures=roles)
    result = with_model_used(result, used)
    unnamed: dict[str, dict] = {role: {} for role in roles if not result.structure_with(role)}
    if taken := sorted(unnamed.keys() & result.decisions.roles.keys()):
        raise InputError(
            f"The model finds the {taken[0]} under that name, so {taken[0]!r} cannot have another role."
        )
    return replace(
        result, model=None if is_built_in else chosen, predictions=None, contours=unnamed | result.contours
    )


def _has_found_stent(result: Record) -> bool:
    """Whether an earlier run found a stent, or a reader has placed one and left its contours to the model."""
    name, decisions = result.structure_with("stent") or "stent", result.decisions
    is_placed = name in decisions.ends or any(
        marked.finding == "stent" and marked.arcs for marked in decisions.marked_arcs
    )
    return name in result.modelled or (is_placed and name not in result.work.structures)


def model_of(result: Record) -> Model | None:
    """The model that a result was tracked with, if any was."""
    if not (used := result.settings.model) or used.external:
        return result.model
    edition = edition_of(result)
    if not (model := built_in(result.kind, edition) if edition else result.model):
        raise InputError(
            f"The result was tracked with the model {used.hash[:12]}, whose file is not with it.",
            hint="Track again, and name that model or another.", setting="model",
        )  # fmt: skip
    return model


def edition_of(result: Record) -> int | None:
    """Of the built-in model that tracked a result, if one did."""
    used = result.settings.model
    return edition_with(used.hash, result.kind) if used and used.built_in else None


def needs_no_tracing(result: Record) -> bool:
    """Whether the kind and the method let a model find the structures."""
    kind = KINDS[result.kind]
    is_served = kind.has_model and (kind.has_phases or METHODS[result.method].takes_model)
    return is_served or result.method == EXTERNAL


def with_model_loaded(
    options: Options, model: ModelLike | Segmenter | None, images: Sequence, stored: Record | None = None,
    progress: Progress = None,
) -> Options:  # fmt: skip
    """With the model read from its file. Another segmenter is run, unless `stored` has what it gives."""
    if is_onnx(model):
        model = OnnxSegmenter(model)
        if stored and stored.predictions and stored.predictions.hash == model.hash:
            return replace(options, model=None, predictions=stored.predictions)
    if callable(model):
        options = replace(options, model=None, predictions=predict(model, images.frames, progress))
    if isinstance(options.predictions, Predictions):
        check_orientation(options.predictions, images)
        return options
    is_file = isinstance(model, str | os.PathLike) and not names_built_in(model)
    return replace(options, model=Model.load(model) if is_file else model)  # type: ignore[arg-type]


def hash_of(path: str) -> str:
    """Of the model in a file, ours or ONNX."""
    return OnnxSegmenter(path).hash if is_onnx(path) else Model.load(path).hash


def likely_kind(
    images: Sequence, work: Work, method: str | None = None, model: ModelLike | None = None,
    backend: Backend | None = None,
) -> KindName:  # fmt: skip
    """What a sequence is, where nobody has said: by the model, the header, the frames or what was stated."""
    if known := model.kind if isinstance(model, Model) else images.kind:
        return known
    (count, height, width), decisions = images.frames.shape, work.decisions
    calibration = decisions.calibration.overriding(images.calibration)
    may_be_a_pullback = not (images.calibration.geometry or work.clicks or work.structure_with("endo"))
    if may_be_a_pullback and (recognised := _recognised_kind(images, backend or backends.backend)):
        return recognised
    has_catheter = (
        decisions.catheter or calibration.pullback_mm_s or (method and METHODS[method].uses_catheter)
    )
    if model or has_catheter or work.structure_with("lumen") or work.structure_with("eem"):
        return "ivus"
    like_a_pullback = images.frames.dtype == "uint8" and height == width and count > PULLBACK_FRAMES
    if like_a_pullback and may_be_a_pullback and not work.structures:
        return "ivus"
    return "cine" if (calibration.fps or calibration.playback_fps) and not calibration.frame_mm else "volume"


def _recognised_kind(images: Sequence, backend: Backend) -> KindName | None:
    """The kind of pullback whose built-in model knows these frames, if one does."""
    from ..methods.polar.placement import kind_of_pullback

    runner = Runner(images.frames, images.calibration, KINDS["ivus"], "polar", backend)
    return kind_of_pullback(runner.job({}, range(len(images.frames))).source)
