"""Turns the contours that a person answers for into examples to train on."""

import numpy as np

from ..backends import Backend
from ..core.errors import InputError
from ..core.sequence import Sequence
from ..core.structures import HEART, label
from ..engine.job import Finding, Tracings, spread_out
from ..geometry.arcs import Arc
from ..geometry.shape import outline_of
from ..kinds import KINDS
from ..methods.runner import Runner
from ..models.examples import Example
from ..models.model import STRUCTURES, Model
from ..quality.flags import NO_BORDER, OFF_BY_ONE
from ..results import Record, Work

MOST_PER_CASE, MOST_FRAMES = (
    48,
    1200,
)  # that are kept in memory, with their neighbours; each case keeps its fair share
DISAGREEING_RATIO = (
    1.15  # of radii; readers differ by less, and at a burden of 25 % an EEM is this much wider
)
DISAGREEING_SPREADS = 5  # median deviations between the cases, for where the model is a poor yardstick


def trusted_tracings(work: Work) -> dict[str, Tracings]:
    """By role, the outlines that a person answers for, on at most MOST_PER_CASE frames."""
    trusted = {}
    for role in (*STRUCTURES, "stent", *HEART):
        name = work.structure_with(role) or ""
        excluded = [run.numbers for run in work.decisions.exclusions if run.structure == name]
        flags = work.flags.get(name, {}) if isinstance(work, Record) else {}
        trusted[role] = {
            frame: tracing
            for frame, tracing in work.tracings.get(name, {}).items()
            if flags.get(frame) not in (NO_BORDER, OFF_BY_ONE) and not any(frame in run for run in excluded)
        }
    frames = set(spread_out({frame for traced in trusted.values() for frame in traced}, MOST_PER_CASE))
    return {
        role: {frame: outline_of(traced[frame].to_shape()) for frame in frames & traced.keys()}
        for role, traced in trusted.items()
        if frames & traced.keys()
    }


def marked_arcs(work: Work) -> dict[Finding, dict[int, list[Arc]]]:
    """Each finding's arcs on the frames where a reader has changed them, of at most MOST_PER_CASE frames."""
    if not isinstance(work, Record):
        return {}
    frames: dict[Finding, set[int]] = {}
    for marked in work.decisions.marked_arcs:
        # A reader may drop the structure to be rid of it, and mark one strut among many that were not sought.
        is_dropped = (
            marked.finding == "stent" and not marked.arcs and len(marked.numbers) == work.source.frames
        )
        if not is_dropped and (marked.finding != "strut" or "strut" in work.arcs):
            frames.setdefault(marked.finding, set()).update(marked.numbers[: work.source.frames])
    chosen = set(spread_out(set().union(*frames.values()), MOST_PER_CASE))
    return {finding: work.arcs_of(finding, chosen & of_finding) for finding, of_finding in frames.items()}


def case_examples(
    work: Work, tracings: dict[str, Tracings], images: Sequence, model: Model, backend: Backend
) -> list[Example]:
    from ..methods.polar.cases import examples_of_case

    kind, calibration = (
        (work.kind, work.calibration) if isinstance(work, Record) else (images.kind, images.calibration)
    )
    if kind != model.kind and (isinstance(work, Record) or (kind and KINDS[kind].has_model)):
        raise InputError(f"It is of the kind {kind}, but the model is for {model.kind}.")
    if model.kind == "heart":
        from ..kinds.heart.learning import examples_of_heart

        KINDS[model.kind].check_images(images)
        runner = Runner(
            images.frames, calibration, KINDS[model.kind], KINDS[model.kind].method, backend, model=model
        )
        job = runner.job(_of_roles(tracings, HEART), range(len(images.frames)))
        return examples_of_heart(job, work, images.slices_per_phase or 1)
    catheter, marks = work.decisions.catheter, marked_arcs(work)
    tracings = _of_roles(tracings, (*STRUCTURES, "stent")) if tracings else {}
    runner = Runner(
        images.frames, calibration, KINDS[model.kind], "polar", backend, catheter=catheter, model=model
    )
    return examples_of_case(runner.job(tracings, range(images.frames.shape[0])), marks)


def _of_roles(tracings: dict[str, Tracings], roles: tuple[str, ...]) -> dict[str, Tracings]:
    if not (chosen := {role: tracings[role] for role in roles if role in tracings}):
        raise InputError(f"It has no tracing of {' or '.join(roles)}.")
    return chosen


def keep_fair_shares(examples: dict[int, list[Example]]) -> None:
    """Thin the largest cases. Once each has one frame, the earliest give way."""
    while sum(map(len, examples.values())) > MOST_FRAMES:
        largest = max(examples, key=lambda case: len(examples[case]))
        if len(examples[largest]) == 1:
            del examples[min(examples)]
        else:
            examples[largest] = examples[largest][::2]


def disagreements(examples: dict[int, list[Example]], model: Model) -> dict[int, str]:
    """The cases whose tracings are of another border than the other cases', each with the reason.

    The model is the yardstick by which different vessels are compared, and it has a vote of its own. A lab's
    convention moves all of its cases alike, and a hard lesion only a part of a border, so neither counts.
    """
    from ..models.finetuning import traced_over_found

    if not KINDS[model.kind].has_catheter:
        return {}
    ratios, found = {case: traced_over_found(model, frames) for case, frames in examples.items()}, {}
    for role in STRUCTURES:
        known = {case: of_case[role] for case, of_case in ratios.items() if role in of_case}
        if len(known) < 2:
            continue
        logs = np.log([*known.values(), 1])
        apart = logs - np.median(logs)
        widest = max(np.log(DISAGREEING_RATIO), DISAGREEING_SPREADS * np.median(np.abs(apart)))
        for case, log in zip(known, apart, strict=False):
            if abs(log) > widest:
                found[case] = (
                    f"Its {label(role)} is traced {100 * abs(np.expm1(log)):.0f} % "
                    f"{'wider' if log > 0 else 'narrower'} than the other cases would trace it. "
                    "Is it another border? If it is right, learn from it alone, starting from their model."
                )
    return found
