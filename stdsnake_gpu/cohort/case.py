"""One case of a cohort: what it still needs, and doing that."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ..core.errors import ConflictError, InputError
from ..io.json_files import parsed
from ..measure import Measurements, measure
from ..models.model import BUILT_IN, edition_named
from ..pipeline import make_plan
from ..pipeline.choices import needs_no_tracing
from ..results import Record, Work
from ..results.merging import merge
from ..store.audit_log import Author
from ..store.folder import DERIVED, Stamp, Store
from ..store.saving import derived_files
from ..store.signature import Signature
from ..study import RESULT, SUMMARY, Options, Study, open_result
from ..study.case import is_result_in
from ..study.follow_up import plan_follow_up
from ..study.inputs import input_stamp
from ..study.notes import notes_on
from .ledger import FROM_BASELINE, NOTES, Ledger, digest_of

_ATTEMPTS = 3  # at a case that the editor, or another run, saves meanwhile


@dataclass(frozen=True)
class Case:
    input_path: Path
    seeds_path: Path | None
    folder: Path  # its name is the case's id
    options: Options
    baseline: Path | None = (
        None  # the folder of the result that a follow-up without seeds inherits its model from
    )
    editions: dict[str, int] = field(
        default_factory=dict
    )  # of the built-in model, that its cohort has by kind


@dataclass(frozen=True, kw_only=True)
class CaseOutcome:
    id: str
    status: Literal["ok", "failed", "pending"]
    tracked: bool = False  # in this run
    version: str = ""
    backend: str = ""
    model: str = ""
    summary: dict[str, Any] = field(default_factory=dict)
    done: Signature | None = None  # if a reader has signed it
    messages: tuple[str, ...] = ()  # why it failed, or warnings; they may hold paths


def reason_of(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"


def failed(name: str, error: BaseException) -> CaseOutcome:
    return CaseOutcome(id=name, status="failed", messages=(reason_of(error),))


def finished(case: Case) -> CaseOutcome | None:
    """The outcome of a case that needs nothing."""
    with suppress(InputError, OSError):
        ledger = Ledger.of(case.folder)
        if ledger and _is_written(case.folder, ledger) and _is_unchanged(case, ledger):
            return _outcome(case.folder, ledger)
    return None


def run_case(case: Case, again: bool = False) -> CaseOutcome:
    """Do what the case needs; with `again`, track it anyway. No failure of the case is raised."""
    try:
        for _ in range(_ATTEMPTS - 1):
            with suppress(ConflictError):
                return _attempt(case, again)
        return _attempt(case, again)
    except Exception as error:  # whatever it is, the other cases go on
        return failed(case.folder.name, error)


def _attempt(case: Case, again: bool) -> CaseOutcome:
    if again and (signature := Signature.of(case.folder)):
        note = f"It is signed by {signature.reader}, so it was not tracked again."
        return replace(_attempt(case, again=False), messages=(note,))
    if not again and (outcome := finished(case)):
        return outcome
    ledger = Ledger.of(case.folder)
    if not again and ledger and Stamp.of(case.folder) and _is_unchanged(case, ledger):
        return _measure(case, ledger)
    if ledger and (signature := Signature.of(case.folder)) and Stamp.of(case.folder):
        raise InputError(f"Its input, seeds or options have changed. {signature.refusal(case.folder)}")
    return _track(case, ledger)


def _measure(case: Case, ledger: Ledger) -> CaseOutcome:
    """Bring the tables and the report in line with a corrected result, which stays as it is."""
    store = Store(case.folder, case.input_path, case.options.series)
    result, sequence = open_result(case.folder, case.input_path)
    ledger = replace(
        ledger, result=_size_and_time(store.stamp), version=result.version, backend=result.backend
    )
    files = derived_files(result, measure(result), sequence, case_id=case.folder.name)
    if Signature.of(case.folder):  # the signed numbers stand, even if this version would give others
        files = {name: contents for name, contents in files.items() if not (case.folder / name).exists()}
    store.commit(None, files, last_files=lambda _: ledger.as_file())
    return _outcome(case.folder, ledger)


def _track(case: Case, earlier: Ledger | None) -> CaseOutcome:
    digest = _digest(case)
    study = Study(case.input_path, case.seeds_path, case.folder, case.options, afresh=True)
    study.store.case_id, study.store.author = case.folder.name, Author("batch", case.options.reader)
    request = replace(study.request, editions=_editions(case, earlier))
    plan = make_plan(request)  # as if the folder were empty
    given, tracker = plan.start.work, (plan.start.kind, plan.start.method)
    # If the seeds are the case's result, their decisions include those of the last manifest.
    if case.seeds_path and is_result_in(case.seeds_path, case.folder):
        given = replace(given, decisions=plan.stated)
    if stored := study.store.read():
        given_before = earlier.given if earlier else Work()
        kept = (stored.kind, stored.method) if earlier and earlier.kind_and_method == tracker else tracker
        if stored.source != study.source and (kept != tracker or _is_corrected(stored, given_before)):
            raise InputError(
                f"{case.folder / RESULT} holds corrections that were made on another input "
                f"({stored.source}), so it is left as it is. Move the folder away to start afresh."
            )
        model = request.options.model
        has_model = not request.predictions and (not stored.predictions or needs_no_tracing(plan.start))
        if stored.modelled and stored.tracings and has_model and not case.seeds_path:
            # The model must go on finding the borders that no correction has touched.
            model = stored.model if _has_baselines_model(stored) else model or BUILT_IN
        # The manifest's decisions are in the merged work now, where a correction may outrank them.
        options = Options(model=model, frames=case.options.frames, random_seed=case.options.random_seed)
        options = replace(options, predictions=request.predictions)
        if kept != tracker or case.options.kind or case.options.method or not case.baseline:
            options = replace(options, kind=kept[0], method=kept[1])
        request = replace(request, options=options, given=merge(stored, given, given_before))
        plan = make_plan(request)
    if (baseline := _baseline_stamp(case)) and case.baseline:
        earlier_visit, images = open_result(case.baseline)
        plan = plan_follow_up(request, replace(earlier_visit, images=images))
    result = study.track(plan=plan)
    used = result.settings.model
    label = FROM_BASELINE if _has_baselines_model(result) else used.hash[:12] if used else ""
    label = "masks" if used and used.external == "masks" else label  # each case's have their own hash
    notes: list[str] = []
    ledger = Ledger(
        digest=digest, companions=study.input_stamp if study.has_companions else None, given=given,
        kind_and_method=tracker,
        result=None, version=result.version, backend=result.backend, model=label, baseline=baseline,
    )  # fmt: skip

    def last_files(measured: Measurements, stamp: Stamp | None) -> dict[str, bytes]:
        notes.extend(notes_on(study, result, measured))
        text = "\n".join([*notes, ""]).encode(errors="replace")
        return {NOTES: text} | replace(ledger, result=_size_and_time(stamp)).as_file()

    study.save(result, last_files)
    warnings = tuple(note for note in notes if note.startswith("Warning"))
    return _outcome(case.folder, ledger, tracked=True, messages=warnings)


def _has_baselines_model(result: Record) -> bool:
    return bool(result.model and result.model.scales)


def _is_corrected(stored: Record, given_before: Work) -> bool:
    return vars(stored.work) != vars(given_before)


def _digest(case: Case) -> str:
    return digest_of(case.input_path, case.seeds_path, case.options, case.folder)


def _editions(case: Case, ledger: Ledger | None) -> dict[str, int]:
    """A case keeps its edition of the built-in model, and a new one takes its cohort's."""
    return case.editions | (ledger.editions if ledger else {})


def _is_unchanged(case: Case, ledger: Ledger) -> bool:
    """Whether the case's options, seeds, input and baseline are as they were when it was tracked.

    A follow-up that a reader has signed no longer follows its baseline's model, or the review would be lost.
    """
    if ledger.companions and ledger.companions != input_stamp(case.input_path, True, case.folder):
        return False
    has_its_baseline = ledger.baseline == _baseline_stamp(case) or bool(Signature.of(case.folder))
    models, edition = [case.options.model], edition_named(case.options.model)
    if edition and edition == _editions(case, ledger).get(ledger.kind_and_method[0]):
        models += [None, BUILT_IN]  # to name the edition that it has changes nothing
    alike = (replace(case, options=replace(case.options, model=model)) for model in models)
    return has_its_baseline and ledger.digest in map(_digest, alike)


def _baseline_stamp(case: Case) -> tuple[int, int] | None:
    return _size_and_time(Stamp.of(case.baseline)) if case.baseline else None


def _is_written(folder: Path, ledger: Ledger) -> bool:
    present = all((folder / name).is_file() for name in (RESULT, *DERIVED))
    return present and ledger.result == _size_and_time(Stamp.of(folder))


def _size_and_time(stamp: Stamp | None) -> tuple[int, int] | None:
    return (stamp.size, stamp.modified_ns) if stamp else None


def _outcome(folder: Path, ledger: Ledger, **more: Any) -> CaseOutcome:
    summary = parsed(folder / SUMMARY)
    return CaseOutcome(
        id=folder.name,
        status="ok",
        version=ledger.version,
        backend=ledger.backend,
        model=ledger.model,
        summary=summary,
        done=Signature.valid_in(folder),
        **more,
    )
