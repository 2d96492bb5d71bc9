"""Where a person should look: doubtful stretches, and the frame to trace next."""

from collections.abc import Collection, Mapping
from itertools import groupby
from typing import NamedTuple

DOUBTFUL = 0.25  # a confidence below this


class Stretch(NamedTuple):
    """A run of frames, with both ends included."""

    first: int
    last: int
    reason: str


def doubtful_stretches(confidence: Mapping[int, float], flags: Mapping[int, str]) -> list[Stretch]:
    """The runs of one structure's frames that are flagged, or have little confidence."""
    reasons = {frame: "low confidence" for frame, value in confidence.items() if value < DOUBTFUL} | {**flags}
    runs = groupby(enumerate(sorted(reasons)), lambda pair: (pair[1] - pair[0], reasons[pair[1]]))
    frames = [([frame for _, frame in run], reason) for (_, reason), run in runs]
    return [Stretch(run[0], run[-1], reason) for run, reason in frames]


def suggested_frame(
    confidence: Mapping[str, Mapping[int, float]], traced: Mapping[str, Collection[int]]
) -> int | None:
    """The frame whose tracing should help most; None if every frame is traced."""
    open_frames = [
        (value, frame) for name, own in confidence.items() for frame, value in own.items()
        if frame not in traced.get(name, ())
    ]  # fmt: skip
    return min(open_frames)[1] if open_frames else None
