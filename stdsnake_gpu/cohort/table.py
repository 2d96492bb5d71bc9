"""A cohort's tables, with a row for each case and for each pair, and the report that is made from them."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..core.errors import FileInUseError
from ..core.file_system import PATIENCE_S
from ..core.structures import plain_name
from ..io.atomic import write_together
from ..io.spreadsheet import table_bytes
from ..kinds.pullback.most_diseased import MOST_DISEASED
from ..matching.change import STENTED, VISITS
from ..report.cohort import cohort_report
from ..store.signature import Signature
from .case import CaseOutcome
from .pairs import PairOutcome
from .visits import PATIENT, VISIT, Labels, visit_pairs

COHORT, PAIRS, COHORT_REPORT = "cohort.csv", "pairs.csv", "cohort.html"
FAILURES = "failures.private.txt"  # a reason may hold a path
COHORT_FILES = COHORT, PAIRS, COHORT_REPORT
RESERVED = "status", "version", "backend", "baseline_id", "follow_up_id", "baseline_visit", "follow_up_visit"
_WRITING_SHARE = 0.02  # of the time, at most, goes on the tables


class Tables:
    """What is known of each case and pair so far. `labels` has every case's id, in the manifest's order."""

    def __init__(self, out: Path, labels: Mapping[str, Labels]) -> None:
        self.out, self.labels = out, labels
        self.cases = {name: CaseOutcome(id=name, status="pending") for name in labels}
        self.pairs = {ids: PairOutcome(ids=ids, status="pending") for ids in visit_pairs(labels)}
        self._due = 0.0

    def write(self, unless_same: bool = False) -> None:
        """With `unless_same`, nothing is written if the folder has these very tables."""
        began = time.monotonic()
        columns = dict.fromkeys(column for cells in self.labels.values() for column in cells)
        named = [column for column in columns if column not in (PATIENT, VISIT)]
        cases = [case_row(case, self.labels[name]) for name, case in self.cases.items()]
        pairs = [_pair_row(pair, self.labels, named) for pair in self.pairs.values()]
        files = {name: rows_bytes(rows) for name, rows in ((COHORT, cases), (PAIRS, pairs)) if rows}
        if unless_same and all(_holds(self.out / name, table) for name, table in files.items()):
            return
        files[COHORT_REPORT] = cohort_report(cases, pairs, named)
        reasons = [(case.id, case.messages[0]) for case in self.cases.values() if case.status == "failed"]
        reasons += [(f"{ids.baseline} to {ids.follow_up}", pair.reason) for ids, pair in self.pairs.items()]
        if text := "".join(f"{name}: {reason}\n" for name, reason in reasons if reason):
            files[FAILURES] = text.encode(errors="replace")
        earlier = [FAILURES, PAIRS] if _is_pair_table(self.out / PAIRS) else [FAILURES]
        write_together(self.out, files, outdated=[name for name in earlier if name not in files])
        self._due = began + (time.monotonic() - began) / _WRITING_SHARE

    def write_if_due(self) -> None:
        """A table that someone is looking at in a spreadsheet waits, and must not stop the cases."""
        if time.monotonic() >= self._due:
            try:
                self.write()
            except FileInUseError:
                self._due = time.monotonic() + PATIENCE_S / _WRITING_SHARE


def rows_bytes(rows: list[dict[str, Any]]) -> bytes:
    """Columns stand as they first appear, but with a number's interval and caveat right beside it."""
    columns = dict.fromkeys(column for row in rows for column in row)
    places = {column: place for place, column in enumerate(columns)}
    order = sorted(places, key=lambda name: places.get(re.sub("_(low|high|caveat)$", "", name), places[name]))
    return table_bytes([dict.fromkeys(order, "") | rows[0], *rows[1:]])


def case_row(outcome: CaseOutcome, labels: Labels | None = None) -> dict[str, Any]:
    first = {
        "id": outcome.id,
        "status": outcome.status,
        "version": outcome.version,
        "backend": outcome.backend,
    }
    figures = [*_figures(outcome), ("model", outcome.model or None)] if outcome.summary else []
    return _joined({**first, **(labels or {})}, figures)


def _pair_row(outcome: PairOutcome, labels: Mapping[str, Labels], named: list[str]) -> dict[str, Any]:
    """A named column, such as the arm, has the visits' one value, or both if they differ."""
    visits = [labels[case] if case else {} for case in outcome.ids]
    row = {PATIENT: visits[0][PATIENT]}
    for column in named:
        row[column] = " / ".join(dict.fromkeys(cells[column] for cells in visits if cells.get(column)))
    for side, case, cells in zip(VISITS, outcome.ids, visits, strict=True):
        row |= {f"{side}_visit": cells.get(VISIT, ""), f"{side}_id": case or ""}
    figures = [*_signed_by(outcome.done), *_pair_figures(outcome.summary)] if outcome.summary else []
    return _joined(row | {"status": outcome.status}, figures)


def _signed_by(signature: Signature | None) -> Iterator[tuple[str, Any]]:
    yield "done_by", signature.reader if signature else ""
    yield "done_at", signature.time if signature else ""


def _holds(path: Path, table: bytes) -> bool:
    return path.is_file() and path.read_bytes() == table


def _is_pair_table(path: Path) -> bool:
    """Whether an earlier run wrote the file, and not the user."""
    return path.is_file() and b",follow_up_visit,follow_up_id,status" in path.read_bytes().partition(b"\n")[0]


def _joined(row: dict[str, Any], figures: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    for column, value in figures:
        while column in row:  # a structure may be named "plaque"
            column = f"derived_{column}"
        if value is not None:
            row[column] = value
    return row


def _pair_figures(summary: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    found = [(f"{key}_", summary[key]) for key in (STENTED, MOST_DISEASED) if summary.get(key)]
    named = [(f"segment_{plain_name(part['name'])}_", part) for part in summary["segments"]]
    for prefix, part in ("", summary), *found, *named:
        caveats = part.get("caveat", {})  # a pair of release 0.3.0 has none
        for key, change in part["change"].items():
            yield from ((f"{prefix}{visit}_{key}", part[visit][key]) for visit in VISITS)
            yield f"{prefix}change_{key}", change
            yield from _flat(f"{prefix}change_{key}_", part["interval"].get(key, {}))
            yield f"{prefix}change_{key}_caveat", caveats.get(key)
        yield from _flat(prefix, part["common_segment"])
        yield f"{prefix}length_mm_caveat", caveats.get("length_mm")
    yield "similarity", summary["similarity"]
    yield "notes", " ".join(summary["notes"]) or None


def _figures(outcome: CaseOutcome) -> Iterator[tuple[str, Any]]:
    summary = outcome.summary
    yield "kind", summary["kind"]
    yield from _signed_by(outcome.done)
    yield "doubtful_stretches", len(summary["review"]["doubtful"])
    yield "frames_to_review", len(summary["review"].get("frames", ()))
    yield "suggested_frame", summary["review"]["suggested_frame"]
    yield "heart_rate_per_min", (summary["gating"] or {}).get("heart_rate_per_min")
    landmarks = (f"{mark['name']} at {mark['frame']}" for mark in summary.get("landmarks", ()))
    yield "landmarks", "; ".join(landmarks) or None
    yield "notes", " ".join(summary["notes"]) or None
    yield from _flat("", summary["whole"])
    for name, curve in summary.get("heart", {}).get("volume_curves_ml", {}).items():
        yield from ((f"{plain_name(name)}_phase_{phase}_volume_ml", ml) for phase, ml in enumerate(curve))
    for segment in summary["segments"]:
        figures = {key: value for key, value in segment.items() if key != "name"}
        yield from _flat(f"segment_{plain_name(segment['name'])}_", figures)


def _flat(prefix: str, figures: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Keys joined by underscores. Structures stand under their names, and a list is counted."""
    for key, value in figures.items():
        if key == "structures":
            for name, structure in value.items():
                yield from _flat(f"{prefix}{plain_name(name)}_", structure or {})
        elif key == "caveat":
            yield from ((f"{prefix}{number}_caveat", text) for number, text in value.items())
        elif key == "interval":
            yield from _flat(prefix, value)
        elif key == "criteria":
            yield from _criteria(prefix, value)
        elif key == "items":  # of a calcium score, whose points say as much
            continue
        elif key == "reference_frames":
            yield prefix + key, " and ".join(map(str, value)) or None
        elif isinstance(value, dict):
            yield from _flat(f"{prefix}{key}_", value)
        else:
            yield prefix + key, len(value) if isinstance(value, list) else value


def _criteria(prefix: str, criteria: list[dict[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Whether each was met; an empty cell if it could not be judged. Its numbers are among the stent's."""
    for criterion in criteria:
        name = re.sub(r"\W+", "_", plain_name(criterion["name"]))
        yield f"{prefix}{name}_met", criterion["met"]
