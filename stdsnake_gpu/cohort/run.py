"""Runs the cases that need it, and keeps the cohort's table up to date."""

import os
import time
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..io.atomic import remove_abandoned_drafts, write_together
from .case import Case, CaseOutcome, failed, finished, run_case
from .table import COHORT, cohort_bytes

if TYPE_CHECKING:
    from distributed import Client

FAILURES = "failures.private.txt"  # a reason may hold a path
_WRITING_SHARE = 0.02  # of the time, at most, goes on the table


def run_cohort(
    cases: dict[str, Case | InputError],
    out: Path,
    *,
    scheduler: str | None = None,
    again: bool = False,
    report: Callable[[CaseOutcome], None] = lambda outcome: None,
) -> list[CaseOutcome]:
    """Bring every case up to date, and call `report` as each ends. An error stands for a bad row."""
    outcomes = {name: CaseOutcome(id=name, status="pending") for name in cases}
    for name, case in cases.items():
        known = failed(name, case) if isinstance(case, InputError) else None if again else finished(case)
        if known:
            outcomes[name] = known
            report(known)
    waiting = [
        case for name, case in cases.items() if isinstance(case, Case) and outcomes[name].status != "ok"
    ]
    due = _write(out, outcomes)
    try:
        with closing(_on_cluster(waiting, scheduler, again)) as arriving:
            for outcome in arriving:
                outcomes[outcome.id] = outcome
                if time.monotonic() >= due:
                    due = _write(out, outcomes)
                report(outcome)
    finally:
        _write(out, outcomes)
    remove_abandoned_drafts(out, of_subfolders=True)
    return list(outcomes.values())


def _write(out: Path, outcomes: dict[str, CaseOutcome]) -> float:
    """Returns the time from which it is worth writing again."""
    began = time.monotonic()
    reasons = "".join(
        f"{case.id}: {case.messages[0]}\n" for case in outcomes.values() if case.status == "failed"
    )
    failures = {FAILURES: reasons.encode(errors="replace")} if reasons else {}
    write_together(out, {COHORT: cohort_bytes(outcomes.values())} | failures)
    if not failures:
        (out / FAILURES).unlink(missing_ok=True)
    return began + (time.monotonic() - began) / _WRITING_SHARE


def _on_cluster(cases: list[Case], scheduler: str | None, again: bool) -> Generator[CaseOutcome, None, None]:
    if not cases:
        return
    from .cluster import connected

    with connected(scheduler, len(cases)) as client:
        # Dask blames a worker's death on the cases that waited there too, so each is tried again alone.
        suspects = yield from _side_by_side(client, cases, again)
        for case in suspects:
            if (yield from _side_by_side(client, [case], again)):
                reason = "Every worker that took it died. It may need more memory than a worker has."
                yield failed(case.folder.name, InputError(reason))


def _side_by_side(
    client: "Client", cases: list[Case], again: bool
) -> Generator[CaseOutcome, None, list[Case]]:
    """Yields outcomes as they come, and returns the cases that Dask gave up on."""
    from distributed import KilledWorker, as_completed

    futures = dict(zip(client.map(_on_worker, cases, again=again, pure=False), cases, strict=True))
    suspects = []
    for future in as_completed(futures, loop=client.loop):
        try:
            yield future.result()
        except KilledWorker:
            suspects.append(futures[future])
        except CancelledError:
            raise InputError(
                "The scheduler is gone. Run the command again to do the cases that are left."
            ) from None
        except Exception as error:  # such as a worker without this package
            yield failed(futures[future].folder.name, error)
        future.release()  # or Dask would run it again when its worker dies
    return suspects


def _on_worker(case: Case, again: bool) -> CaseOutcome:
    """A worker runs as many cases at once as it has threads, so each takes one unless told otherwise."""
    os.environ.setdefault("NUMBA_NUM_THREADS", "1")
    return run_case(case, again)
