"""Numbers from contours: areas, diameters, volumes, lesions, gating, meshes and agreement."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..kinds import KINDS
from ..pipeline.plausibility import plausible
from ..quantities.per_frame import PerFrame
from ..quantities.thumbnails import Thumbnails
from ..results import Record
from .summary import other_samplings, summarise
from .table import Column, frame_table

__all__ = ["Measurements", "measure"]


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """What `measure` returns.

    Attributes
    ----------
    result : Result
        The result that was measured, with its heartbeat and calcium if measuring had to find those.
    per_frame : PerFrame
        Each quantity as an array that is indexed by frame number.
    brief_summary : dict
        The `summary` without its `other_samplings`, which are worked out only when that is asked for.
    """

    result: Record
    per_frame: PerFrame
    brief_summary: dict[str, Any]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of `summary.json`, in plain Python types.

        A heart's `review` names images as the result's contours do, by (phase, slice).
        """
        others = other_samplings(self.result.numbered(), self.per_frame, self.brief_summary["whole"])
        return self.brief_summary | {"other_samplings": others}

    @cached_property
    def table(self) -> dict[str, Column]:
        """The columns of `frames.csv` by their headers, as ``pandas.DataFrame`` takes them."""
        return frame_table(self.result.numbered(), self.per_frame, self.summary)


def measure(result: Record, earlier: Measurements | None = None) -> Measurements:
    """Measure every quantity of a result. `result.decisions` says how.

    Parameters
    ----------
    result : Result
        From `track`, `correct` or `load`. A pullback's heartbeat and calcium are found in its `images`,
        unless they have been found before.
    earlier : Measurements, optional
        Saves time after an edit: a frame whose contours are the same arrays is not measured again.
    """
    result = plausible(with_findings(result))
    numbered = result.numbered()
    per_frame = KINDS[result.kind].per_frame(numbered, earlier.per_frame if earlier else None)
    summary = summarise(numbered, per_frame)
    if result is not numbered and (slices := result.settings.slices):
        summary["review"] = _by_phase_and_slice(summary["review"], slices)
    return Measurements(result, per_frame, summary)


def _by_phase_and_slice(review: dict[str, Any], slices: int) -> dict[str, Any]:
    """A heart's review with the keys that its contours have in Python."""
    suggested = review["suggested_frame"]
    return review | {
        "doubtful": [
            run | {end: divmod(run[end], slices) for end in ("first", "last")} for run in review["doubtful"]
        ],
        "frames": [divmod(frame, slices) for frame in review["frames"]],
        "suggested_frame": None if suggested is None else divmod(suggested, slices),
    }


def with_findings(result: Record) -> Record:
    """The result with a pullback's heartbeat and calcium, if it lacks them and still has its frames."""
    kind = KINDS[result.kind]
    if not result.images or not kind.is_gated or result.gating:
        return result
    return kind.with_findings(result, Thumbnails(result.images.frames, result.frames, result, kind))
