"""Learning again what the last run learnt, for a result that no longer holds it."""

from dataclasses import replace
from typing import Any

from ..backends import Backend
from ..engine.job import Learnt
from ..geometry.shape import Contours
from ..methods import METHODS
from ..methods.runner import Progress
from ..results import Record
from ..results.changes import is_tracked, with_model_used
from .extent import adapted_frames, seeds_on
from .tracker import Tracker


def learn_for_corrections(
    result: Record, frames: Any, progress: Progress = None, backend: Backend | None = None
) -> Learnt | None:
    """`result.learnt`, made again if the result has none that serves, as when it has been loaded.

    A model then reads every frame, so that no correction has to.
    """
    if not (read := _read_by_model(result)) or not METHODS[result.method].learns_once:
        return result.learnt
    tracker = Tracker(result, frames, result.catheter, backend)
    learnt = learnt_once(tracker, result, read)
    if learnt is not result.learnt:
        tracker.follow(learnt, _adapting_tracings(result, read), result.frames, progress)
    return learnt


def has_readings(result: Record, frames: Any) -> bool:
    """Whether `result.learnt` holds what a model has read, so that a correction runs no network."""
    if not (result.learnt and (read := _read_by_model(result))):
        return False
    tracker = Tracker(result, frames, result.catheter, None)
    return tracker.runner.can_reuse(result.learnt, map(tracker.alias, read))


def _read_by_model(result: Record) -> list[str]:
    return [name for name in result.structures if result.expected_error_px.get(name)]


def learnt_once(tracker: Tracker, result: Record, names: list[str]) -> Learnt:
    """What the last run learnt, of these structures and the others that were tracked."""
    if result.learnt and tracker.runner.can_reuse(result.learnt, map(tracker.alias, names)):
        return result.learnt
    names = [name for name in result.structures if name in names or is_tracked(result, name)]
    tracings = tracker.by_role(_adapting_tracings(result, names))
    return tracker.runner.learn_for_correction(tracings, result.frames)


def without_adaptation(result: Record, structure: str) -> Record:
    if not (used := result.settings.model):
        return result
    kept = {role: frames for role, frames in used.adapted_to.items() if role != result.role(structure)}
    return replace(with_model_used(result, replace(used, adapted_to=kept)), learnt=None)


def _adapting_tracings(result: Record, names: list[str]) -> Contours:
    """A correction of what a model finds only pins the contours near it, until all are tracked again."""
    return {
        name: seeds_on(
            result, name, adapted_frames(result, name) if name in result.modelled else result.frames
        )
        for name in names
    }
