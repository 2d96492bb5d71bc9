"""`frames.csv`: a row for each frame."""

import csv
import io
import math

from ..curves import polygons
from ..record import Record


def frame_table_bytes(record: Record) -> bytes:
    calibration, frames = record.calibration, record.frames
    columns: dict[str, list[str]] = {"frame": [str(frame) for frame in frames]}
    if fps := calibration.fps:
        columns["time_s"] = [f"{frame / fps:.4f}" for frame in frames]
        if rate := calibration.pullback_mm_s:
            columns["position_mm"] = [f"{frame / fps * rate:.4f}" for frame in frames]
    unit, scale = ("mm2", math.prod(calibration.pixel_mm)) if calibration.pixel_mm else ("px2", 1.0)
    for name, contours in record.contours.items():
        cells = {
            frame: (
                f"{polygons.area(points) * scale:.6g}",
                f"{record.confidence[name][frame]:.3f}",
                record.origin(name, frame),
            )
            for frame, points in contours.items()
        }
        for place, quantity in enumerate((f"area_{unit}", "confidence", "origin")):
            columns[f"{name}_{quantity}"] = [
                cells[frame][place] if frame in cells else "" for frame in frames
            ]
    text = io.StringIO()
    csv.writer(text).writerows([map(_as_text, columns), *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
