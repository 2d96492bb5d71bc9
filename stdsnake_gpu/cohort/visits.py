"""Which cases of a cohort are visits of one patient, and which visit is the baseline."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ..errors import InputError

PATIENT, VISIT = "patient", "visit"
BASELINE = re.compile(r"baseline|base|bl|index|pre|before|initial|first|screening")
LATER = re.compile(r"(followup|fu|fup|post|after|final|second|end)\d*")
Labels = Mapping[str, str]  # a case's patient and visit, and its cells in the columns that the user named


class VisitPair(NamedTuple):
    """The ids of two cases. A patient with one visit has no follow-up."""

    baseline: str
    follow_up: str | None


def visit_pairs(cases: Mapping[str, Labels]) -> list[VisitPair]:
    """Each patient's baseline with each later visit, in the order of the patients' first rows."""
    patients: dict[str, dict[str, str]] = defaultdict(dict)  # each one's case ids, by visit
    for case, labels in cases.items():
        patient, visit = labels.get(PATIENT), labels.get(VISIT)
        if not (patient and visit):
            if patient or visit:
                raise InputError(f"The case {case!r} needs both a patient and a visit, or neither.")
        elif (other := patients[patient.casefold()].setdefault(visit.casefold(), case)) != case:
            raise InputError(
                f"The cases {other!r} and {case!r} have the same patient and visit. "
                "If they are two vessels, give each a patient code, such as p01-LAD and p01-RCA."
            )
    pairs = []
    for by_visit in patients.values():
        if not (order := _in_order(list(by_visit))):
            raise InputError(
                f"It does not tell which of the cases {' and '.join(map(repr, by_visit.values()))} is the "
                "baseline. Name that visit baseline, or number the visits."
            )
        baseline, *later = (by_visit[visit] for visit in order)
        pairs += [VisitPair(baseline, follow_up) for follow_up in later] or [VisitPair(baseline, None)]
    return pairs


def _in_order(visits: list[str]) -> list[str]:
    """The baseline first; empty if the names leave it in doubt. The order of the rows never decides."""
    bare = {visit: re.sub(r"[\W_]+|visit", "", visit) for visit in visits}
    named = [visit for visit in visits if BASELINE.fullmatch(bare[visit])]
    not_later = [visit for visit in visits if not LATER.fullmatch(bare[visit])]
    if len(visits) == 1:
        return visits
    if len(first := named or not_later) == 1:
        later = [visit for visit in visits if visit not in first]
        return first + (_by_number(later) or later)
    return _by_number(visits)


def _by_number(visits: list[str]) -> list[str]:
    """Sorts names that differ in one number, such as "week 0" and "week 78"; or letters, or ISO dates."""
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d|[a-z]", visit) for visit in visits):
        return sorted(visits)
    parts = [re.fullmatch(r"(\D*?)\s*((?<![^\s])-)?(\d+(?:[.,]\d+)?)\s*(\D*?)s?", visit) for visit in visits]
    found = [part for part in parts if part]
    numbers = [float(f"{part[2] or ''}{part[3]}".replace(",", ".")) for part in found]
    if len({(part[1], part[4]) for part in found}) != 1 or len(set(numbers)) != len(visits):
        return []
    return [visit for _, visit in sorted(zip(numbers, visits, strict=True))]
