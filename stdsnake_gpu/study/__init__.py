"""From files to files: a run of tracking, edits to its result, and the folder that holds it."""

from .editing import ConflictError, Editing
from .folder import LOG, PRIVATE, REPORT, RESULT, SUMMARY, TABLE, open_result, write_report, write_result
from .run import Options, Study

__all__ = [
    "LOG", "PRIVATE", "REPORT", "RESULT", "SUMMARY", "TABLE", "ConflictError", "Editing", "Options", "Study",
    "open_result", "write_report", "write_result",
]  # fmt: skip
