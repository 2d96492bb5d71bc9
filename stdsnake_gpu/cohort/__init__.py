"""Many studies at once: a manifest of cases in, a folder for each and one table out."""

from .case import Case, CaseOutcome
from .manifest import Row, read_manifest
from .run import FAILURES, run_cohort
from .table import COHORT

__all__ = ["COHORT", "FAILURES", "Case", "CaseOutcome", "Row", "read_manifest", "run_cohort"]
