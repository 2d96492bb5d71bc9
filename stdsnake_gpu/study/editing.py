"""A result that is open for editing: each edit is saved at once, logged, and can be undone."""

import threading
from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ..api.corrections import snap
from ..api.result import as_result
from ..api.tracking import track
from ..core.errors import ConflictError, InputError
from ..core.sequence import LazyFrames, Sequence
from ..engine.job import Learnt, spread_out
from ..io.json_files import result_bytes
from ..kinds import KINDS
from ..measure import Measurements, measure
from ..methods.runner import Progress
from ..models.model import ModelLike, resolve
from ..models.predictions import Predictions
from ..pipeline import Options, make_plan
from ..pipeline.choices import edition_of, needs_no_tracing
from ..pipeline.corrections import TRAINING_FRAMES
from ..pipeline.extent import frames_to_correct, pinned_reach
from ..pipeline.relearning import has_readings, learn_for_corrections
from ..report import report_bytes
from ..results import Record
from ..results.changes import without_model
from ..store.audit_log import Author, Entry, entries_of
from ..store.commits import reopen
from ..store.folder import REPORT, SUMMARY
from ..store.saving import derived_files
from ..store.signature import Signature
from .case import Study
from .edits import Edit, Trace, Track
from .retracking import Context, plan_again

UNDO_STEPS = 200
RETRACK = "retrack"  # the action, in the log, of the tracking that follows an edit
DECODED_BYTES = 256 << 20  # of frames, kept since corrections come back to the same span


@dataclass(eq=False)
class Revision:
    """The result at one moment, as `record`."""

    number: int
    record: Record
    _latest: Measurements | None = None  # of this result or an earlier one

    @cached_property
    def measured(self) -> Measurements | None:
        self._latest = measure(self.record, self._latest) if any(self.record.contours.values()) else None
        return self._latest

    def __post_init__(self) -> None:
        self.record = as_result(self.record)

    def next(self, result: Record) -> "Revision":
        return Revision(self.number + 1, result, self._latest)


class Step(NamedTuple):
    edit: Edit
    result: Record  # what undoing or redoing the edit leads to


class _Preview(NamedTuple):
    """An edit that is worked out, and not saved yet."""

    edit: Edit
    before: Revision
    after: Revision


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
        self._store.author = Author("editor", reader)
        self.undone: list[Step] = []
        self.done: deque[Step] = deque(maxlen=UNDO_STEPS)
        self.taken_up = 0  # the last revision that this editor did not make
        self._lock = threading.RLock()
        self.now = Revision(0, study.request.stored or without_model(make_plan(study.request).start))
        self._asked_model = study.request.predictions or study.request.options.model
        self._model = self._asked_model or self.now.record.model
        self._learning = threading.Lock()
        self._stand_in: _StandIn | None = None
        self._preview: _Preview | None = None
        if self._asked_model:
            plan_again(
                self.now.record, self.context(), self._asked_model
            )  # refuses one that cannot serve this sequence

    def first_tracking(self) -> Track | None:
        """The edit that a case opens with if a model serves it: if it is empty, or another was asked for."""
        record, asked = self.now.record, self._asked_model
        if isinstance(asked, Predictions):
            is_in_use = record.predictions and record.predictions.hash == asked.hash
            return None if is_in_use else Track(new_model=True)
        if not needs_no_tracing(record):
            return None
        in_use = record.settings.model if record.modelled else None
        if asked and not (in_use and in_use.hash == resolve(asked, record.kind, edition_of(record)).hash):
            return Track(new_model=True)
        return None if record.structures or record.settings.model else Track()

    def preview(self, edit: Edit) -> Revision | None:
        """What a quick correction leads to, to be shown while `apply` saves it. None for any other edit.

        A tracing is quick if it only pins what a model has already read. This changes nothing.
        """
        with self._lock:
            before, context = self.now, self.context()
            if not (isinstance(edit, Trace) and pinned_reach(before.record, edit.structure)):
                return None
            if not has_readings(self._with_stand_in(before.record), self.sequence.frames):
                return None
            self._store.refuse_if_signed()
            after = before.next(edit.followed(before.record, edit.stated(before.record, context), context))
            self._preview = _Preview(edit, before, after)
            return after

    def apply(self, edit: Edit, progress: Progress = None, order: str | None = None) -> None:
        """Save what the edit states, then track what follows from it, and save that.

        If the tracking fails, or `progress` raises to stop it, what was stated stays saved. `order` is an id
        for the log, by which a page can learn whether a server that has stopped saved its edit.
        An edit that has just been through `preview` has no tracking left, and is saved in one step.
        """
        with self._lock:
            self._refuse_if_changed()
            self._store.refuse_if_signed()
            before, context = self.now.record, self.context(progress)
            named = {"order": order} if order else {}
            entry = edit.model_dump(exclude_none=True) | named
            may_track = type(edit).followed is not Edit.followed
            try:
                if previewed := self._previewed(edit):
                    self._save(previewed, entry)
                    return
                self._keep(edit.stated(before, context), entry | ({"tracks": True} if may_track else {}))
                followed = edit.followed(before, self.now.record, context)
                self._check_input()
                self._keep(followed, entry if self.now.record is before else {"action": RETRACK} | named)
            finally:
                if self.now.record is not before:
                    self.done.append(Step(edit, before))
                    self.undone.clear()

    def finish(self, edit: Edit, progress: Progress = None, order: str | None = None) -> None:
        """Do the tracking of an edit that an earlier editor saved just before it was killed.

        What the result was before that edit is gone, so only a correction can be finished locally.
        """
        with self._lock:
            self._refuse_if_changed()
            self._store.refuse_if_signed()
            result, tracking = self.now.record, edit if hasattr(edit, "frame") else Track()
            followed = tracking.followed(result, result, self.context(progress))
            self._check_input()
            self._keep(followed, {"action": RETRACK, "order": order})

    def logged_orders(self) -> dict[str, bool]:
        """The id of each order in the log, and whether tracking may have had to follow it and did not."""
        return {entry["order"]: "tracks" in entry for entry in entries_of(self.out) if entry.get("order")}

    def check(self, edit: Edit) -> None:
        """Raise what `apply` would raise before it saves. This changes nothing, and waits for no tracking."""
        self._store.refuse_if_signed()
        edit.stated(self.now.record, self.context())

    def context(self, progress: Progress = None) -> Context:
        return Context(self.sequence, self.reader, progress, self._model, self.learnt_for)

    def learnt_for(self, result: Record, progress: Progress = None) -> Learnt | None:
        """What corrections of a result start from. It is slow only once, so call it before they come."""
        with self._learning:
            earlier = self._with_stand_in(result)
            learnt = learn_for_corrections(earlier, self.sequence.frames, progress)
            if learnt is not earlier.learnt:
                self._stand_in = _StandIn(learnt, result.learnt)
            return learnt

    def sign(self) -> None:
        """Sign the result with its tables and its report. Every writer refuses it until it is reopened.

        Those are written again, since the folder's may hold other numbers than the reader has seen, as they
        do if an earlier version measured them.
        """
        with self._lock:
            self._refuse_if_changed()
            if not (measured := self.now.measured):
                raise InputError("The case has no contours, so it cannot be signed.")
            if not Signature.of(self.out):
                self.write_tables()
                files = derived_files(self.now.record, measured, self.sequence, case_id=self._store.case_id)
                self._check_input()
                self._write(files)
            self._store.sign()

    def reopen(self, reason: str) -> None:
        reopen(self.out, self._store.author, reason)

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
        import filelock  # noqa: F401  (for the first save)

        from .. import phantoms  # brings SciPy, which the other commands do without

        tiny = phantoms.pullback(3, 96)
        seeds = tiny.seeds([1])
        kind = self.now.record.kind
        track(tiny, seeds, kind="cine" if KINDS[kind].has_phases else kind)  # the kernels of its corrections
        snap(tiny, {}, "eem", 1, seeds["eem"][1])
        with self._lock:
            result_bytes(self.now.record, self._store.blocks)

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
                self._save(self.now.next(self.now.record), {"action": "save"})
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

    def _with_stand_in(self, result: Record) -> Record:
        known = self._stand_in
        return replace(result, learnt=known.learnt) if known and known.replaces is result.learnt else result

    def _previewed(self, edit: Edit) -> Revision | None:
        """What `preview` gave for this edit, unless the result or the images have changed since."""
        preview, self._preview = self._preview, None
        is_current = preview and preview.before is self.now and preview.edit == edit
        return preview.after if preview and is_current and not self.study.input_has_changed() else None

    def _check_input(self) -> None:
        if self.study.input_has_changed():
            raise InputError(
                "The images have changed since the editor opened them, so nothing more is tracked or "
                "reported. Your edits are saved. Start the editor again."
            )

    def _write(self, contents: dict[str, bytes]) -> None:
        self._refuse_if_changed()
        self._store.commit(None, contents)

    def _keep(self, result: Record, entry: Entry) -> None:
        if result is not self.now.record:
            self._save(self.now.next(result), entry)

    def _step(self, action: str, steps: deque[Step] | list[Step], back: deque[Step] | list[Step]) -> None:
        with self._lock:
            self._refuse_if_changed()
            if not steps:
                raise InputError(f"There is nothing to {action}.")
            (edit, result), before = steps[-1], self.now.record
            self._save(self.now.next(result), {"action": action, "edit": edit.model_dump(exclude_none=True)})
            steps.pop()
            back.append(Step(edit, before))

    def _save(self, revision: Revision, entry: Entry) -> None:
        try:
            self._store.commit(revision.record, entry=entry)
        except ConflictError:
            self._refuse_if_changed()
            raise
        self.now = revision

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
