"""Where a person should look: doubtful stretches, and the frame to trace next."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from ..engine.job import nearest
from .flags import BRANCH, SHADOW

DOUBTFUL = 0.2995  # a confidence that is stored as below 0.3, so that saving moves no frame across
LOW = "low confidence"
MISSING = "no contour"  # where another segmenter should have given one
BRIDGED_SHARE, MOST_BRIDGED = 0.01, 12  # a gap up to this share of the frames ends no stretch
PASSING, LONG_SEQUENCE = 3, 200  # there, fewer frames of shadow or branch come and go with the heartbeat
CANDIDATES, JUDGED = 200, 1000  # frames that are weighed for a suggestion, at most


class Stretch(NamedTuple):
    """A run of frames, with both ends included."""

    first: int
    last: int
    reason: str


def doubtful_stretches(confidence: Mapping[int, float], flags: Mapping[int, str]) -> list[Stretch]:
    """The runs of one structure's frames that are flagged or have little confidence, by their main reason."""
    reasons = {frame: LOW for frame, value in confidence.items() if value < DOUBTFUL} | {**flags}
    frames = np.array(sorted(reasons), int)
    bridged = min(BRIDGED_SHARE * len(confidence), MOST_BRIDGED)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1 + bridged) + 1) if reasons else []
    if len(confidence) >= LONG_SEQUENCE:
        grave = {f for f in reasons if confidence.get(f, 1) < DOUBTFUL or reasons[f] not in (SHADOW, BRANCH)}
        runs = [run for run in runs if len(run) >= PASSING or grave.intersection(run.tolist())]
    named = [Counter(flags[frame] for frame in run if frame in flags).most_common(1) for run in runs]
    return [
        Stretch(int(run[0]), int(run[-1]), main[0][0] if main else LOW)
        for run, main in zip(runs, named, strict=True)
    ]


def suggested_frame(
    confidence: Mapping[str, Mapping[int, float]], traced: Mapping[str, Collection[int]]
) -> int | None:
    """The frame to trace next; None if every frame is traced.

    It lies in the middle of many low-confidence frames that are far from any tracing.
    """
    open_frames = {
        name: np.array([frame for frame in values if frame not in traced.get(name, ())], int)
        for name, values in confidence.items()
    }
    shown = {
        frame
        for name, untraced in open_frames.items()
        for frame in untraced.tolist()
        if confidence[name][frame]
    }
    if not (
        listed := sorted(shown or {frame for untraced in open_frames.values() for frame in untraced.tolist()})
    ):
        return None
    candidates = np.array(listed[:: -(-len(listed) // CANDIDATES)])
    gains = np.zeros(len(candidates))
    for name, untraced in open_frames.items():
        frames = untraced[:: (stride := max(1, len(untraced) // JUDGED))]
        doubt = 1.001 - np.array([confidence[name][frame] for frame in frames.tolist()])
        known = sorted(traced.get(name, ()))
        away = np.abs(frames - nearest(known, frames)) if known else len(untraced)
        nearer = np.maximum(1 - np.abs(candidates[:, None] - frames) / away, 0)
        gains += stride * (nearer * doubt**1.5).sum(axis=1)
    return int(candidates[gains.argmax()])
