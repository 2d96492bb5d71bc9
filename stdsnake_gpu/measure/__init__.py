"""Numbers from contours: areas, diameters, volumes, lesions, gating, meshes and agreement."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .per_frame import PerFrame, measure_frames
from .summary import summarise

if TYPE_CHECKING:
    from ..record import Record

__all__ = ["Measurements", "measure"]


@dataclass(frozen=True, eq=False)
class Measurements:
    per_frame: PerFrame  # the columns of `frames.csv`, as arrays
    summary: dict[str, Any]  # the contents of `summary.json`, in plain Python types


def measure(record: "Record", earlier: Measurements | None = None) -> Measurements:
    """Every quantity of a result, from the record alone. `record.decisions` says how to measure.

    `earlier` saves time after an edit: a frame whose contours are the same arrays is not measured again.
    """
    per_frame = measure_frames(record, earlier.per_frame if earlier else None)
    return Measurements(per_frame, summarise(record, per_frame))
