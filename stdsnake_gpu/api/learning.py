"""learn(): makes a model from the cases that a lab has traced or corrected."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from .. import backends
from ..backends import Backend
from ..core.errors import InputError
from ..core.sequence import KindName, Sequence
from ..core.threads import without_blas_threads
from ..kinds import KINDS
from ..kinds.heart.naming import numbered_seeds
from ..methods.runner import Progress
from ..models.examples import Example
from ..models.model import BUILT_IN, Model, ModelLike, names_built_in, resolve
from ..pipeline.choices import likely_kind
from ..pipeline.learning import case_examples, disagreements, keep_fair_shares, marked_arcs, trusted_tracings
from ..pipeline.request import as_sequence
from ..pipeline.seeds import check_seeds
from ..results import Record, Work
from .result import Result, load


def learn(
    cases: Iterable[Any], *, kind: str | None = None, start: ModelLike = BUILT_IN, progress: Progress = None,
    on_error: Callable[[Any, InputError], None] | None = None, backend: Backend | None = None,
) -> Model:  # fmt: skip
    """Learn what the borders of a lab's pullbacks, or of its hearts, look like.

    Only contours that a person traced, imported or accepted are learnt from, and none that is
    excluded. So are the arcs, struts and stents that a reader has corrected.
    Cases are read one at a time, and at most 1,200 of their frames are kept.

    Parameters
    ----------
    cases : iterable
        Each is a Result from `track`, `correct` or `load`, the folder of a stored result, or a pair of
        frames and tracings as `track` takes them. A case may be a single frame. The structures
        with the roles "lumen" and "eem" are learnt, or a heart's "endo", "epi" and "rv".
    kind : str, optional
        "ivus", "oct" or "heart". By default, that of `start`, or else of the first case that has tracings.
    start : Model, "built-in", an edition such as "built-in-1", or the path of a model's file
        The model from which training starts.
    progress : callable, optional
        Called with the share of the training that is done, from 0 to 1.
    on_error : callable, optional
        Called with a case that cannot be used and its InputError, and the case is then left out.
        By default, the error is raised. A case whose tracings disagree with the others' shows only once all
        are read, so it is given by its folder, or else by its number from 1.
    backend : Backend, optional
        Where the network is trained. By default, `stdsnake_gpu.backend`.

    Returns
    -------
    Model
        Give it to `track` as `model`. It holds weights, and no pixel, path or name. With two or more
        cases, ``.held_out_error_px`` is the error on those that were at first left out.
    """
    from ..models import finetuning, heart_training

    backend = backend or backends.backend
    if isinstance(cases, Record | str | os.PathLike):
        cases = [cases]
    if not names_built_in(start):
        start = start if isinstance(start, Model) else Model.load(start)
        kind = kind or start.kind
    model = resolve(start, kind) if kind else None
    examples: dict[int, list[Example]] = {}
    folders: dict[int, Any] = {}

    def refuse(number: int, case: Any, reason: InputError | str) -> None:
        label = f"Case {number} ({folders[number]})" if folders[number] else f"Case {number}"
        refusal = InputError(f"{label} cannot be learnt from. {reason}")
        if not on_error:
            raise refusal from None
        on_error(case, refusal)

    for number, case in enumerate(cases, 1):
        folders[number] = case if isinstance(case, str | os.PathLike) else getattr(case, "folder", None)
        try:
            work, images = _opened(case)
            if (tracings := trusted_tracings(work)) or marked_arcs(work):
                images = (images or _frames_of(work)).numbered()
                suited = model or resolve(start, _kind_of(work, images))
                examples[number] = case_examples(work, tracings, images, suited, backend)
                model = suited
        except InputError as error:
            refuse(number, case, error)
        keep_fair_shares(examples)
    for number, reason in (disagreements(examples, model) if model else {}).items():
        refuse(number, folders[number] or number, reason)
        del examples[number]
    if not (model and examples):
        raise InputError(
            "There is nothing to learn from: no lumen, EEM or ventricle was traced, imported or accepted."
        )
    finetuned = heart_training.finetuned if model.kind == "heart" else finetuning.finetuned
    with without_blas_threads(backend.concurrency):
        return finetuned(model, list(examples.values()), progress, backend)


def _opened(case: Any) -> tuple[Work, Sequence | None]:
    """A case's tracings, and its frames unless they are still on the disk."""
    if isinstance(case, str | os.PathLike):
        case = load(case)
    if isinstance(case, Record):
        return case.numbered(), case.images
    if not (isinstance(case, tuple | list) and len(case) == 2):
        raise InputError(
            f"A case must be a result, its folder, or (frames, tracings); got a {type(case).__name__}."
        )
    frames, tracings = case
    n_axes = len(getattr(frames.frames if isinstance(frames, Sequence) else frames, "shape", ()))
    is_heart = n_axes == 4
    images = as_sequence(frames[None] if n_axes == 2 else frames, kind="heart" if is_heart else None)
    if isinstance(tracings, Record):
        tracings = tracings.numbered()
        tracings.check_frames(images.frames)
    if isinstance(tracings, Work):
        return tracings, images
    seeds = numbered_seeds(tracings, images.frames.shape, images.slices_per_phase)
    work = Work.of(check_seeds(seeds, images.frames.shape, clicks=False, slices=images.slices_per_phase))
    roles = KINDS["heart"].roles_in(work) if is_heart else {}
    return replace(work, decisions=replace(work.decisions, roles=roles)), images


def _frames_of(loaded: Work) -> Sequence:
    from ..store.saving import input_of

    hint = "Track the input into the result's folder from where it now is, or give `learn` (frames, result)."
    if not isinstance(loaded, Result) or not loaded.folder:
        raise InputError("The result has no frames.", hint="Give (frames, result).")
    try:
        return input_of(loaded, loaded.folder)
    except InputError as error:
        raise InputError(error.problem, hint=hint) from None


def _kind_of(work: Work, images: Sequence) -> KindName:
    kind = work.kind if isinstance(work, Record) else likely_kind(images, work)
    if not KINDS[kind].has_model:
        raise InputError(f"It is of the kind {kind}, but models are for pullbacks and hearts.")
    return kind
