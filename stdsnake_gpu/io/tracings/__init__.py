"""Tracings from a file, in our own formats and in those of other tools."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from ...record import Source, Tracing, Work
from ...seeds import check_seeds
from ...sequence import MAX_FRAMES, MAX_SIDE_PX, Sequence
from ..json_files import as_record, is_record, parsed
from .tracing_file import TracingFile

__all__ = ["TracingFile", "read_seeds", "read_tracings"]


def read_tracings(
    path: str | os.PathLike[str], sequence: Sequence | None = None, *, structures: Iterable[str] = ()
) -> TracingFile:
    """The outlines in a file of tracings, a stored result or its folder."""
    path = Path(path) / "contours.json" if Path(path).is_dir() else Path(path)
    if is_record(document := parsed(path)):
        record = as_record(path, document, None)
        return TracingFile(record.contours, record.calibration)
    shape = sequence.frames.shape if sequence else (MAX_FRAMES, MAX_SIDE_PX, MAX_SIDE_PX)
    return TracingFile(check_seeds(document, shape, clicks=False))


def read_seeds(
    path: Path,
    sequence: Sequence,
    source: Source,
    reader: str | None = None,
    *,
    structures: Iterable[str] = (),
) -> Work:
    """The tracings and clicks in a file, or all that people put into a stored result of the same input."""
    if is_record(document := parsed(path)):
        return as_record(path, document, source)
    saved = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
    work = Work()
    for name, own in check_seeds(document, sequence.frames.shape).items():
        for frame, points in own.items():
            if len(points) == 1:
                work.clicks.setdefault(name, {})[frame] = tuple(points[0].tolist())
            else:
                tracing = Tracing(reader=reader, time=saved, points=points.tolist())
                work.tracings.setdefault(name, {})[frame] = tracing
    return work
