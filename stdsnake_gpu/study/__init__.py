"""From files to files: a run of tracking, and the folder that holds its result."""

from .folder import PRIVATE, REPORT, RESULT, SUMMARY, TABLE, open_result, write_report, write_result
from .run import Options, Study

__all__ = [
    "PRIVATE", "REPORT", "RESULT", "SUMMARY", "TABLE", "Options", "Study", "open_result", "write_report",
    "write_result",
]  # fmt: skip
