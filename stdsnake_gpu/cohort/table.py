"""`cohort.csv`: a row for each case."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..io.spreadsheet import as_text
from ..structures import plain_name
from .case import CaseOutcome

COHORT = "cohort.csv"
_FIRST = ("id", "status", "version", "backend")


def cohort_bytes(outcomes: Iterable[CaseOutcome]) -> bytes:
    """A column that no case has a value for is left out."""
    rows = [_row(outcome) for outcome in outcomes]
    text = io.StringIO()
    writer = csv.DictWriter(text, _in_order(list(dict.fromkeys(column for row in rows for column in row))))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _in_order(columns: list[str]) -> list[str]:
    """As they first appear, but with a number's interval and caveat right beside it."""
    places = {column: place for place, column in enumerate(columns)}
    return sorted(
        columns, key=lambda column: places.get(re.sub("_(low|high|caveat)$", "", column), places[column])
    )


def _row(outcome: CaseOutcome) -> dict[str, Any]:
    row = {column: as_text(getattr(outcome, column)) for column in _FIRST}
    for column, value in _figures(outcome.summary) if outcome.summary else ():
        column = as_text(column)
        while column in row:  # a structure may be named "plaque"
            column = f"derived_{column}"
        if value is not None:
            row[column] = as_text(value) if isinstance(value, str) else value
    return row


def _figures(summary: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    yield "kind", summary["kind"]
    yield "doubtful_stretches", len(summary["review"]["doubtful"])
    yield "frames_to_review", len(summary["review"].get("frames", ()))
    yield "suggested_frame", summary["review"]["suggested_frame"]
    yield "heart_rate_per_min", (summary["gating"] or {}).get("heart_rate_per_min")
    landmarks = (f"{mark['name']} at {mark['frame']}" for mark in summary.get("landmarks", ()))
    yield "landmarks", "; ".join(landmarks) or None
    yield "notes", " ".join(summary["notes"]) or None
    yield from _flat("", summary["whole"])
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
        elif key == "reference_frames":
            yield prefix + key, " and ".join(map(str, value)) or None
        elif isinstance(value, dict):
            yield from _flat(f"{prefix}{key}_", value)
        else:
            yield prefix + key, len(value) if isinstance(value, list) else value
