"""One case of a cohort: what it still needs, and doing that so that its folder is never half-written."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ..calibration import Calibration
from ..errors import InputError
from ..io.atomic import write_together
from ..io.json_files import parsed, read_result, result_bytes
from ..measure import measure
from ..notes import notes_on
from ..report import report_bytes
from ..results.result import Result, Work
from ..study import REPORT, RESULT, SUMMARY, TABLE, Options, Study, open_result
from ..study.folder import result_files
from ..study.locking import turn_at
from ..study.run import is_result
from .ledger import FILES, LEDGER, NOTES, Ledger, Stamp, Way, recipe_of, result_stamp
from .merging import is_corrected, merged

DRAFTS = ".drafts"
_ATTEMPTS = 3


@dataclass(frozen=True)
class Case:
    input_path: Path
    seeds_path: Path
    folder: Path  # its name is the case's id
    options: Options


@dataclass(frozen=True, kw_only=True)
class Outcome:
    id: str
    status: Literal["ok", "failed", "pending"]
    tracked: bool = False  # in this run
    version: str = ""
    backend: str = ""
    summary: dict[str, Any] = field(default_factory=dict)
    messages: tuple[str, ...] = ()  # why it failed, or warnings; they may hold paths


class _Overtaken(InputError):
    """The editor, or another run, saved the case meanwhile."""


def failed(name: str, error: BaseException) -> Outcome:
    reason = str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
    return Outcome(id=name, status="failed", messages=(reason,))


def finished(case: Case) -> Outcome | None:
    """The outcome of a case that needs nothing."""
    with suppress(InputError, OSError):
        ledger = Ledger.of(case.folder)
        if ledger and _is_written(case.folder, ledger) and ledger.recipe == _recipe(case):
            return _outcome(case.folder, ledger)
    return None


def run_case(case: Case, again: bool = False) -> Outcome:
    """Do what the case needs; with `again`, track it anyway. No failure of the case is raised."""
    try:
        for _ in range(_ATTEMPTS - 1):
            with suppress(_Overtaken):
                return _attempt(case, again)
        return _attempt(case, again)
    except Exception as error:  # whatever it is, the other cases go on
        return failed(case.folder.name, error)


def _attempt(case: Case, again: bool) -> Outcome:
    if not again and (outcome := finished(case)):
        return outcome
    stamp, ledger, recipe = result_stamp(case.folder), Ledger.of(case.folder), _recipe(case)
    with _draft(case.folder) as draft:
        if stamp and ledger and ledger.recipe == recipe and not again:
            return _measure(case, ledger, draft, stamp)
        return _track(case, ledger, recipe, draft, stamp)


def _measure(case: Case, ledger: Ledger, draft: Path, stamp: Stamp) -> Outcome:
    """Bring the tables and the report in line with a corrected result, which stays as it is."""
    result, sequence = open_result(case.folder, case.input_path)
    measured = measure(result)
    files = result_files(result, measured, case.input_path, case.options.series)
    del files[RESULT]
    files[REPORT] = report_bytes(result, sequence, measured)
    ledger = ledger.model_copy(update={"result": stamp, "version": result.version, "backend": result.backend})
    write_together(draft, files | ledger.as_file())
    _publish(draft, case.folder, stamp, [*files, LEDGER])
    return _outcome(case.folder, ledger)


def _track(case: Case, earlier: Ledger | None, recipe: str, draft: Path, stamp: Stamp | None) -> Outcome:
    study = Study(case.input_path, case.seeds_path, draft, case.options)
    given, way = study.work, (study.kind, study.method)
    if own_seeds := is_result(case.seeds_path, case.folder):  # its decisions include the last manifest's
        given = given.model_copy(update={"decisions": study.stated})
    before = earlier.given if earlier else Work()
    if case.folder.resolve() in (case.input_path.resolve(), case.seeds_path.resolve().parent):
        Study(case.input_path, case.seeds_path, case.folder, case.options)  # refuses to overwrite either
    if stamp:
        stored = read_result(case.folder / RESULT)
        chosen = (stored.settings.kind, stored.settings.method) if earlier and earlier.way == way else way
        if own_seeds or chosen != way or is_corrected(before, stored):
            study = _with_corrections(study, merged(before, given, stored), stored, chosen, case.folder)
    result = study.track()
    notes = list(notes_on(study, result, study.save(result)))
    ledger = Ledger(
        recipe=recipe,
        given=given,
        way=way,
        result=result_stamp(draft),
        version=result.version,
        backend=result.backend,
    )
    write_together(draft, {NOTES: "\n".join([*notes, ""]).encode(errors="replace")} | ledger.as_file())
    _publish(draft, case.folder, stamp, list(FILES))
    warnings = tuple(note for note in notes if note.startswith("Warning"))
    return _outcome(case.folder, ledger, tracked=True, messages=warnings)


def _with_corrections(fresh: Study, work: Work, stored: Result, way: Way, folder: Path) -> Study:
    """The same study, with the corrections among its seeds."""
    if stored.source != fresh.source:
        raise InputError(
            f"{folder / RESULT} holds corrections that were made on another input ({stored.source}), "
            "so it is left as it is. Move the folder away to start afresh."
        )
    untyped = Calibration() if fresh.work.decisions.calibration.pixel_mm else fresh.calibration
    seeds = stored.model_copy(update=dict(work) | {"calibration": untyped})
    write_together(fresh.out, {"seeds.json": result_bytes(seeds)})
    options = Options(
        series=fresh.series, kind=way[0], method=way[1], frames=fresh.options.frames,
        random_seed=fresh.random_seed,
    )  # fmt: skip
    study = Study(fresh.input_path, fresh.out / "seeds.json", fresh.out, options)
    (fresh.out / "seeds.json").unlink()
    return study


@contextmanager
def _draft(folder: Path) -> Iterator[Path]:
    """A place to write that nobody reads. The drafts that a killed run left of this case are removed."""
    drafts = folder.parent / DRAFTS
    for stale in drafts.glob("*"):
        if stale.stem == folder.name:
            _discard(stale)
    draft = drafts / f"{folder.name}.{uuid.uuid4().hex}"
    try:
        yield draft
    finally:
        _discard(draft)


def _discard(draft: Path) -> None:
    """It is renamed first, so that a worker that still has it cannot publish what is left."""
    with suppress(OSError):
        shutil.rmtree(draft.rename(draft.with_suffix(f".{uuid.uuid4().hex}")))


def _publish(draft: Path, folder: Path, stamp: Stamp | None, names: list[str]) -> None:
    """A new case appears in one step. In an older one, each file is replaced and all others are kept."""
    with turn_at(folder) if folder.exists() else nullcontext():
        if result_stamp(folder) != stamp or not all((draft / name).exists() for name in names):
            raise _Overtaken(f"{folder} kept changing during this run, so it was not overwritten.")
        if folder.exists():
            for name in names:
                (draft / name).replace(folder / name)
        else:
            draft.rename(folder)


def _recipe(case: Case) -> str:
    return recipe_of(case.input_path, case.seeds_path, case.options, case.folder)


def _is_written(folder: Path, ledger: Ledger) -> bool:
    present = all((folder / name).is_file() for name in (RESULT, TABLE, SUMMARY, REPORT))
    return present and ledger.result == result_stamp(folder)


def _outcome(folder: Path, ledger: Ledger, **more: Any) -> Outcome:
    summary = parsed(folder / SUMMARY)
    return Outcome(
        id=folder.name, status="ok", version=ledger.version, backend=ledger.backend, summary=summary, **more
    )
