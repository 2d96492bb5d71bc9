"""Numbers from contours: areas, diameters, volumes, lesions, gating, meshes and agreement."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..results import Result
from ..sequence import is_pullback
from .calcium import with_calcium
from .gating import find_gating
from .per_frame import PerFrame, measure_frames
from .summary import summarise
from .table import Column, frame_table
from .thumbnails import Thumbnails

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
    summary : dict
        The contents of `summary.json`, in plain Python types.
    """

    result: Result
    per_frame: PerFrame
    summary: dict[str, Any]

    @cached_property
    def table(self) -> dict[str, Column]:
        """The columns of `frames.csv` by their headers, as ``pandas.DataFrame`` takes them."""
        return frame_table(self.result, self.per_frame, self.summary)


def measure(result: Result, earlier: Measurements | None = None) -> Measurements:
    """Measure every quantity of a result. `result.decisions` says how.

    Parameters
    ----------
    result : Result
        From `track`, `correct` or `load`. A pullback's heartbeat and calcium are found in its `images`,
        unless they have been found before.
    earlier : Measurements, optional
        Saves time after an edit: a frame whose contours are the same arrays is not measured again.
    """
    result = result.numbered()
    if result.images and is_pullback(result.kind) and not result.gating:
        thumbnails = Thumbnails(result.images.frames, result.frames, result, result.kind)
        result = with_calcium(replace(result, gating=find_gating(result, thumbnails)), thumbnails)
    per_frame = measure_frames(result, earlier.per_frame if earlier else None)
    return Measurements(result, per_frame, summarise(result, per_frame))
