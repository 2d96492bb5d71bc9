"""Many studies at once: a manifest of cases in, a folder for each, tables and a report out."""

from .case import Case, CaseOutcome
from .manifest import Row, read_manifest
from .pairs import PairOutcome
from .run import run_cohort
from .table import COHORT, COHORT_FILES, COHORT_REPORT, FAILURES, PAIRS

__all__ = [
    "COHORT", "COHORT_FILES", "COHORT_REPORT", "FAILURES", "PAIRS", "Case", "CaseOutcome", "PairOutcome",
    "Row", "read_manifest", "run_cohort",
]  # fmt: skip
