"""Numbers from contours: areas, diameters, volumes, lesions, gating, meshes and agreement."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .per_frame import PerFrame, measure_frames
from .summary import summarise

if TYPE_CHECKING:
    from ..results.result import Result

__all__ = ["Measurements", "measure"]


@dataclass(frozen=True, eq=False)
class Measurements:
    per_frame: PerFrame  # the columns of `frames.csv`, as arrays
    summary: dict[str, Any]  # the contents of `summary.json`, in plain Python types


def measure(result: "Result", earlier: Measurements | None = None) -> Measurements:
    """Every quantity of a result, from the result alone. `result.decisions` says how to measure.

    `earlier` saves time after an edit: a frame whose contours are the same arrays is not measured again.
    """
    per_frame = measure_frames(result, earlier.per_frame if earlier else None)
    return Measurements(per_frame, summarise(result, per_frame))
