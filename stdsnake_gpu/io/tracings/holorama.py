"""HolOrama and AIVUS-CAA JSON, whose points are the knots of a periodic cubic spline."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

import numpy as np

from ...calibration import Calibration
from ...geometry import polygons
from ...seeds import Contours
from .knots import through_knots
from .tracing_file import TracingFile, add_outline

BORDERS = ("lumen", "eem")
MARKS = ("calcium", "branch", "lipid", "macrophage")  # not borders to follow, so taken only when picked


def is_holorama(document: Any) -> bool:
    return isinstance(document, dict) and (
        _is_legacy(document) or any(isinstance(entry.get("lumen"), dict) for _, entry in _frames(document))
    )


def read_holorama(document: dict[str, Any], with_marks: bool) -> TracingFile:
    contours: Contours = {}
    if _is_legacy(document):
        for frame, knots in enumerate(zip(*document["lumen"], strict=True)):
            if knots[0]:
                add_outline(contours, "lumen", frame, through_knots(np.array(knots, float).T))
        return TracingFile(contours)
    sizes, left_out = [], set()
    for frame, entry in _frames(document):
        for name in (*BORDERS, *MARKS):
            border = entry.get(name) or {}
            drawn = [knots for knots in border.get("contours", ()) if knots and knots[0]]
            for place, (knots, closed) in enumerate(
                zip(drawn, chain(border.get("closed", ()), repeat(True)), strict=False)
            ):
                if not closed or (name in MARKS and not with_marks):
                    left_out.add(name if closed else f"open {name} outlines")
                    continue
                points = through_knots(np.array(knots, float).T)
                add_outline(
                    contours, f"{name}_{place + 1}" if place and name in MARKS else name, frame, points
                )
                if name in BORDERS and (area := (border.get("measurements") or {}).get("area")):
                    sizes.append(np.sqrt(area / polygons.area(points)))
    notes = (f"Left out of the HolOrama file: {', '.join(sorted(left_out))}.",) if left_out else ()
    return TracingFile(contours, _implied(sizes), notes)


def _is_legacy(document: dict[str, Any]) -> bool:
    return isinstance(document.get("lumen"), list) and "phases" in document


def _frames(document: dict[str, Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    return (
        (int(key), entry) for key, entry in document.items() if key.isdecimal() and isinstance(entry, dict)
    )


def _implied(sizes: list[float]) -> Calibration:
    """The file has no pixel size, but its areas in mm² give the one it was measured with, if they agree."""
    if not sizes:
        return Calibration()
    low, size, high = np.percentile(sizes, [10, 50, 90]).tolist()
    return Calibration(pixel_mm=(size, size) if high - low < 0.002 * size else None)
