"""The result of tracking, changes to it, and the merge of two. `study.store` keeps one in a folder."""

from .decisions import Analysis, Decisions, Ends, Exclusion, Frames, Landmark, Reference, Sampling, Segment
from .result import Gating, Replaced, Result, Settings, Source, Tracing, Work

__all__ = [
    "Analysis", "Decisions", "Ends", "Exclusion", "Frames", "Gating", "Landmark", "Reference", "Replaced",
    "Result", "Sampling", "Segment", "Settings", "Source", "Tracing", "Work",
]  # fmt: skip
