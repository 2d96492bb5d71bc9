"""learn(): makes a model from the cases that a lab has traced or corrected."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from . import backends
from .engine.job import spread_out
from .errors import InputError
from .geometry.shape import outline_of
from .models.examples import Example
from .models.model import BUILT_IN, KINDS, STRUCTURES, Model, ModelLike, resolve
from .quality.flags import NO_BORDER, OFF_BY_ONE
from .results import Result, Tracing, Work
from .runner import Progress, Runner
from .seeds import check_seeds
from .sequence import Sequence
from .tracking import as_sequence

MOST_A_CASE, MOST_FRAMES = 48, 2000  # that are kept in memory; each case keeps its fair share


def learn(
    cases: Iterable[Any], *, kind: str | None = None, start: ModelLike = BUILT_IN, progress: Progress = None
) -> Model:
    """Learn what the borders of a lab's pullbacks look like.

    Only contours that a person traced, imported or accepted are learnt from, and none that is
    excluded. Cases are read one at a time, and at most 2,000 of their frames are kept.

    Parameters
    ----------
    cases : iterable
        Each is a Result from `track` or `correct`, the folder of a stored result, or a pair of
        frames and tracings as `track` takes them. A case may be a single frame. The structures
        with the roles "lumen" and "eem" are learnt.
    kind : str, optional
        "ivus" or "oct". By default, it is the kind of the first result, or else "ivus".
    start : Model, "built-in" or the path of a model's file
        The model from which training starts.
    progress : callable, optional
        Called with the share of the training that is done, from 0 to 1.

    Returns
    -------
    Model
        Give it to `track` as `model`. It holds weights, and no pixel, path or name. With two or more
        cases, ``.held_out_error_px`` is the error on those that were at first left out.
    """
    from .models.finetuning import finetuned

    if isinstance(cases, Result | str | os.PathLike):
        cases = [cases]
    examples: list[list[Example]] = []
    first_model = None
    for number, case in enumerate(cases, 1):
        try:
            work, images = _opened(case)
            kind = kind or (work.kind if isinstance(work, Result) else images.kind or KINDS[0])
            first_model = first_model or resolve(start, kind)
            if isinstance(work, Result) and work.kind != kind:
                raise InputError(f"It is of the kind {work.kind}, but the model is for {kind}.")
            found = _examples(work, images, first_model)
        except InputError as error:
            label = f" ({case})" if isinstance(case, str | os.PathLike) else ""
            raise InputError(f"Case {number}{label} cannot be learnt from. {error}") from None
        examples += [found] * bool(found)
        _keep_fair_shares(examples)
    if not (first_model and examples):
        raise InputError("There is nothing to learn from: no lumen or EEM was traced, imported or accepted.")
    return finetuned(first_model, examples, progress)


def _opened(case: Any) -> tuple[Work, Sequence]:
    if isinstance(case, str | os.PathLike):
        from .study import open_result

        result, images = open_result(Path(case))
        case = replace(result, images=images)
    if isinstance(case, Result):
        if case.images is None:
            raise InputError("A loaded result has no frames. Give its folder instead.")
        return case, replace(case.images, calibration=case.calibration)
    if not (isinstance(case, tuple | list) and len(case) == 2):
        raise InputError(
            f"A case must be a result, its folder, or (frames, tracings); got a {type(case).__name__}."
        )
    frames, tracings = case
    images = as_sequence(frames[None] if getattr(frames, "ndim", 3) == 2 else frames)
    if isinstance(tracings, Work):
        return (
            _opened(replace(tracings, images=images)) if isinstance(tracings, Result) else (tracings, images)
        )
    return Work.of(check_seeds(tracings, images.frames.shape, clicks=False)), images


def _examples(work: Work, images: Sequence, model: Model) -> list[Example]:
    from .methods.polar.cases import examples_of_case

    trusted: dict[str, dict[int, Tracing]] = {}
    for role in STRUCTURES:
        name = work.structure_with(role) or ""
        excluded = [run.numbers for run in work.decisions.exclusions if run.structure == name]
        flags = work.flags.get(name, {}) if isinstance(work, Result) else {}
        trusted[role] = {
            frame: tracing
            for frame, tracing in work.tracings.get(name, {}).items()
            if flags.get(frame) not in (NO_BORDER, OFF_BY_ONE) and not any(frame in run for run in excluded)
        }
    if not (
        frames := set(spread_out({frame for traced in trusted.values() for frame in traced}, MOST_A_CASE))
    ):
        return []
    tracings = {
        role: {frame: outline_of(traced[frame].to_shape()) for frame in frames & traced.keys()}
        for role, traced in trusted.items()
        if frames & traced.keys()
    }
    pixel_mm, catheter = images.calibration.pixel_mm, work.decisions.catheter
    runner = Runner(backends.backend, images.frames, pixel_mm, model.kind, "polar", catheter, 0, model)
    return examples_of_case(runner.job(tracings, range(images.frames.shape[0])))


def _keep_fair_shares(examples: list[list[Example]]) -> None:
    """Thin the largest cases. Once each has one frame, the earliest give way."""
    while sum(map(len, examples)) > MOST_FRAMES:
        largest = int(np.argmax(list(map(len, examples))))
        if len(examples[largest]) == 1:
            del examples[0]
        else:
            examples[largest] = examples[largest][::2]
