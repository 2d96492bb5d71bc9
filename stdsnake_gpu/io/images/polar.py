"""Scan conversion: frames that are stored as A-lines by depth become cross-sections."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...backends.cpu.jit import DOUBLE, compiled, reads, writes
from ...core.errors import InputError
from ...core.sequence import KindName, LazyFrames, Sequence

MAX_SAMPLES = 2048  # along an A-line; scanners store about 1,000


class Sweep(NamedTuple):
    """How one frame's A-lines, which are its rows, lie round the catheter."""

    first_deg: float = 0.0  # where row 0 points, clockwise from straight up
    clockwise: bool = True
    offset_px: float = 0.0  # the distance of column 0 from the catheter's centre
    padding: int = 0  # rows at the end that hold no A-line


def scan_converted(frames: LazyFrames, sweeps: list[Sweep]) -> LazyFrames:
    """Square frames with the catheter in the middle, whose pixels are as large as an A-line's samples."""
    count, rows, samples = frames.shape
    if samples > MAX_SAMPLES:
        raise InputError(f"A polar frame may have {MAX_SAMPLES:,} samples along an A-line, got {samples:,}.")
    if not all(0 <= sweep.padding < rows - 1 for sweep in sweeps):
        raise InputError(f"The header states more padded A-lines than fit in a frame of {rows}.")
    y, x = np.ogrid[: 2 * samples, : 2 * samples]
    right, up = (x - samples + 0.5).astype(np.float32), (samples - 0.5 - y).astype(np.float32)
    angles, radii = np.degrees(np.arctan2(right, up)), np.hypot(right, up)

    def decode(frame: int) -> np.ndarray:
        sweep = sweeps[frame]
        lines = np.ascontiguousarray(frames.decode(frame)[: rows - sweep.padding], np.float32)
        rows_per_deg = len(lines) / (360 if sweep.clockwise else -360)
        section = _sampled(lines, angles, radii, float(sweep.first_deg), rows_per_deg, float(sweep.offset_px))
        return section if frames.dtype.kind == "f" else np.rint(section, out=section)

    return LazyFrames(decode, (count, *radii.shape), frames.dtype)


@compiled(reads(2), reads(2), reads(2), DOUBLE, DOUBLE, DOUBLE, returns=writes(2))
def _sampled(
    lines: np.ndarray,
    angles: np.ndarray,
    radii: np.ndarray,
    first_deg: float,
    rows_per_deg: float,
    offset: float,
) -> np.ndarray:
    """Bilinear, and 0 beyond the ends of the A-lines."""
    section, (rows, samples) = np.zeros(radii.shape, np.float32), lines.shape
    for y in range(radii.shape[0]):
        for x in range(radii.shape[1]):
            depth = radii[y, x] - offset
            if 0 <= depth < samples - 1:
                line = (angles[y, x] - first_deg) * rows_per_deg
                whole, column = int(np.floor(line)), int(depth)
                row = whole % rows
                after, deeper = row + 1 if row + 1 < rows else 0, depth - column
                near = lines[row, column] + deeper * (lines[row, column + 1] - lines[row, column])
                far = lines[after, column] + deeper * (lines[after, column + 1] - lines[after, column])
                section[y, x] = near + (line - whole) * (far - near)
    return section


def from_polar(sequence: Sequence, in_columns: bool) -> Sequence:
    """A pullback whose file does not say that it is polar. Its A-lines run clockwise from straight up."""
    stored, stated = sequence.frames, sequence.calibration
    if stored.ndim != 3:
        raise InputError("Slices by phases cannot be read as polar frames.")
    lines = stored
    if in_columns:
        shape = len(stored), stored.shape[2], stored.shape[1]
        lines = LazyFrames(lambda frame: stored.decode(frame).T, shape, stored.dtype)
    step = stated.pixel_mm and stated.pixel_mm[in_columns]
    calibration = replace(stated, pixel_mm=(step, step) if step else None, geometry=None)
    kind: KindName = "ivus" if sequence.kind == "ivus" else "oct"
    return Sequence(scan_converted(lines, [Sweep()] * len(lines)), calibration, sequence.notes, kind)
