"""A result that is open for editing: each edit is saved at once, logged, and can be undone."""

import os
import threading
from collections import deque
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ..corrections import TRAINING_FRAMES, snap
from ..corrections.extent import frames_to_correct
from ..corrections.relearning import learn_for_corrections
from ..engine.job import spread_out
from ..errors import ConflictError, InputError
from ..io.json_files import result_bytes
from ..measure import Measurements, measure
from ..model_choice import with_model
from ..models.model import ModelLike, resolve
from ..report import report_bytes
from ..results import Result
from ..runner import Learnt, Progress
from ..sequence import LazyFrames, Sequence
from ..tracking import track
from .edits import Edit, Track
from .folder import derived_files
from .retracking import Context, needs_no_tracing
from .run import Options, Study
from .store import LOG, REPORT, SUMMARY

UNDO_STEPS = 200
DECODED_BYTES = 256 << 20  # of frames, kept since corrections come back to the same span


@dataclass(eq=False)
class Revision:
    """The result at one moment, as `record`."""

    number: int
    record: Result
    _latest: Measurements | None = None  # of this result or an earlier one

    @cached_property
    def measured(self) -> Measurements | None:
        self._latest = measure(self.record, self._latest) if any(self.record.contours.values()) else None
        return self._latest

    def next(self, result: Result) -> "Revision":
        return Revision(self.number + 1, result, self._latest)


class Step(NamedTuple):
    edit: Edit
    result: Result  # what undoing or redoing the edit leads to


class _StandIn(NamedTuple):
    """A stored result lacks what was learnt, and a new pixel shape outdates it. Undo may return to either."""

    learnt: Learnt | None
    replaces: Learnt | None


class Editing:
    """Opens an input with the work that `out` holds, if any, and writes nothing until the first edit.

    The default for `out` is named after the input's fingerprint. `model` is as for `track`.
    Any thread may read `now`.
    """

    def __init__(
        self,
        input_path: Path,
        out: Path | None = None,
        *,
        series: str | None = None,
        reader: str | None = None,
        model: ModelLike | None = None,
    ) -> None:
        self.study = study = Study(input_path, None, out, Options(series=series, reader=reader, model=model))
        self.input_path, self.out, self.source, self.reader = input_path, study.out, study.source, reader
        self.sequence, self._store = _remembering(study.sequence), study.store
        self.undone: list[Step] = []
        self.done: deque[Step] = deque(maxlen=UNDO_STEPS)
        self.taken_up = 0  # the last revision that this editor did not make
        self._lock = threading.RLock()
        self.now = Revision(0, study.stored or study.plan())
        self._model = study.model or self.now.record.model
        self._learning = threading.Lock()
        self._stand_in: _StandIn | None = None
        if study.model:
            with_model(self.now.record, study.model)  # refuses one that cannot serve this sequence

    def first_tracking(self) -> Track | None:
        """The edit that a pullback opens with: if nothing is on it yet, or if another model was asked for."""
        record, asked = self.now.record, self.study.model
        if not needs_no_tracing(record):
            return None
        in_use = record.settings.model if record.modelled else None
        if asked and not (in_use and in_use.hash == resolve(asked, record.kind).hash):
            return Track(new_model=True)
        return None if record.structures or record.settings.model else Track()

    def apply(self, edit: Edit, progress: Progress = None) -> None:
        """Save what the edit states, then track what follows from it, and save that.

        If the tracking fails, or `progress` raises to stop it, what was stated stays saved.
        """
        with self._lock:
            self._refuse_if_changed()
            before, context = self.now.record, self.context(progress)
            try:
                self._keep(edit, before, edit.stated(before, context))
                followed = edit.followed(before, self.now.record, context)
                self._check_input()
                self._keep(edit, before, followed)
            finally:
                if self.now.record is not before:
                    self.done.append(Step(edit, before))
                    self.undone.clear()

    def check(self, edit: Edit) -> None:
        """Raise what `apply` would raise before it saves. This changes nothing, and waits for no tracking."""
        edit.stated(self.now.record, self.context())

    def context(self, progress: Progress = None) -> Context:
        return Context(self.sequence, self.reader, progress, self._model, self.learnt_for)

    def learnt_for(self, result: Result, progress: Progress = None) -> Learnt | None:
        """What corrections of a result start from. It is slow only once, so call it before they come."""
        with self._learning:
            known = self._stand_in
            earlier = known.learnt if known and known.replaces is result.learnt else result.learnt
            learnt = learn_for_corrections(replace(result, learnt=earlier), self.sequence.frames, progress)
            if learnt is not earlier:
                self._stand_in = _StandIn(learnt, result.learnt)
            return learnt

    def attach(self, action: str, files: dict[str, bytes]) -> None:
        """Log an act that leaves the result as it is, such as marking it done, and write its files."""
        with self._lock:
            self._refuse_if_changed()
            self._store.commit(None, files, before=partial(self._log, {"action": action}))

    def undo(self) -> None:
        self._step("undo", self.done, self.undone)

    def redo(self) -> None:
        self._step("redo", self.undone, self.done)

    def refresh(self) -> bool:
        """Take up what another program has written to the result, and say whether there was any."""
        with self._lock:
            if not self._store.has_changed():
                return False
            try:
                result = self._store.read(self.source)
            except InputError as error:
                raise ConflictError(f"Another program has replaced the result. {error}") from None
            if result is None:  # it was deleted, and is written again with the next edit or the tables
                return False
            with self._learning:
                self.now, self._stand_in = self.now.next(result), None
            self.taken_up = self.now.number
            self.done.clear()
            self.undone.clear()
            return True

    def warm_up(self) -> None:
        """Do now what would otherwise slow the first edits. A kernel is loaded by its first use."""
        from .. import phantoms  # brings SciPy, which the other commands do without

        tiny = phantoms.pullback(3, 96)
        seeds = tiny.seeds([1])
        kind = self.now.record.kind
        track(tiny, seeds, kind="cine" if kind == "heart" else kind)  # a heart needs the same kernels
        snap(tiny, {}, "eem", 1, seeds["eem"][1])
        with self._lock:
            result_bytes(self.now.record, self._store.texts)

    def frames_round(self, frame: int) -> list[int]:
        """Those that a correction of this frame reads, nearest first, as far as they can be kept decoded."""
        wanted, result = {frame}, self.now.record
        for name, traced in result.tracings.items():
            if not result.expected_error_px.get(name):  # what a model has read is kept instead
                span = frames_to_correct(result, name, frame)
                wanted.update(span, spread_out(traced, TRAINING_FRAMES))
        return sorted(wanted, key=lambda f: abs(f - frame))[: _frames_kept(self.sequence.frames) // 2]

    def write_tables(self) -> None:
        """Saving removes the tables and the report, so that neither is ever out of date."""
        with self._lock:
            if self.now.measured and not self._store.stamp:
                self._save(self.now.record, None)
            if (measured := self.now.measured) and not (self.out / SUMMARY).exists():
                self._write(derived_files(self.now.record, measured))

    def write_report(self) -> Path:
        with self._lock:
            if not self.now.measured:
                raise InputError("There is nothing to report yet. Trace a border first.")
            self.write_tables()
            self.offer_report()
            return self.out / REPORT

    def offer_report(self) -> None:
        """Write the report if it is missing. An edit does not wait for this, and leaves it missing."""
        now = self.now
        if now.measured and not (self.out / REPORT).exists():
            page = report_bytes(now.record, self.sequence, now.measured, case_id=self._store.case_id)
            self._check_input()
            with self._lock:
                if self.now is now:
                    self.write_tables()
                    self._write({REPORT: page})

    def _check_input(self) -> None:
        if self.study.input_has_changed():
            raise InputError(
                "The images have changed since the editor opened them, so nothing more is tracked or "
                "reported. Your edits are saved. Start the editor again."
            )

    def _write(self, contents: dict[str, bytes]) -> None:
        self._refuse_if_changed()
        self._store.commit(None, contents)

    def _keep(self, edit: Edit, before: Result, result: Result) -> None:
        if result is not self.now.record:
            self._save(result, edit.model_dump(exclude_none=True) if self.now.record is before else None)

    def _step(self, action: str, steps: deque[Step] | list[Step], back: deque[Step] | list[Step]) -> None:
        with self._lock:
            self._refuse_if_changed()
            if not steps:
                raise InputError(f"There is nothing to {action}.")
            (edit, result), before = steps[-1], self.now.record
            self._save(result, {"action": action, "edit": edit.model_dump(exclude_none=True)})
            steps.pop()
            back.append(Step(edit, before))

    def _save(self, result: Result, entry: dict[str, Any] | None) -> None:
        try:
            self._store.commit(result, before=partial(self._log, entry) if entry else None)
        except ConflictError:
            self._refuse_if_changed()
            raise
        self.now = self.now.next(result)

    def _log(self, entry: dict[str, Any]) -> None:
        line = {"time": datetime.now(UTC), "reader": self.reader, "action": entry["action"]} | entry
        with (self.out / LOG).open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            if file.read() not in (b"", b"\n"):  # a full disk cut the last line short
                file.write(b"\n")
            file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z))
            file.flush()
            os.fsync(file.fileno())

    def _refuse_if_changed(self) -> None:
        if self.refresh():
            raise ConflictError("Another program has changed the result, and its version is now shown.")


def _frames_kept(frames: Any) -> int:
    return DECODED_BYTES // (frames.shape[1] * frames.shape[2] * frames.dtype.itemsize)


def _remembering(sequence: Sequence) -> Sequence:
    if not isinstance(frames := sequence.frames, LazyFrames):
        return sequence
    decode = lru_cache(_frames_kept(frames))(frames.__getitem__)
    return replace(sequence, frames=LazyFrames(decode, frames.shape, frames.dtype, frames.damaged))
