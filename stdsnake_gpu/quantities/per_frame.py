"""What is measured on each frame."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np

from ..core.sequence import Traits
from ..geometry.batch import Outlines, RadialView, area_beyond, diameters, perimeters, thicknesses
from ..quality.review import DOUBTFUL, LOW
from ..results import Record
from ..results.changes import changed_frames

Columns: TypeAlias = dict[str, np.ndarray]  # quantity -> a value for each frame, NaN where there is none
ROLES = ("lumen", "eem", "stent")
BORDER = ("area", "perimeter", "min_diameter", "max_diameter")
USUAL_MM_PER_BEAT = 0.5  # at 0.5 mm/s and 60 beats a minute
USUAL_LENGTH_MM = 50.0
FRAMES_AT_ONCE = 256  # their points then stay in the processor's cache


class Struts(NamedTuple):
    """A value for each strut, in the order of their frames."""

    frames: np.ndarray
    angles_deg: np.ndarray  # round the lumen's centroid
    gaps: np.ndarray  # from its bright face out to the wall; if negative, the thickness of its cover
    is_malapposed: np.ndarray
    is_uncovered: np.ndarray


@dataclass(frozen=True, kw_only=True, eq=False)
class PerFrame:
    """Arrays indexed by frame number. A border is NaN where it is absent, excluded or left out."""

    kind: Traits
    unit: str  # of lengths within a frame: "mm", or "px" without a calibration
    times: np.ndarray | None  # in seconds
    positions: np.ndarray | None  # in mm
    along: np.ndarray  # the positions, or stand-ins for them, which are never reported
    motor_frames: tuple[int, int] | None  # on which a pullback starts and stops
    roles: dict[str, str]  # the names of the lumen, the EEM and the stent, as the user spelt them
    borders: dict[str, Columns]
    plaque: Columns  # empty without a lumen and an EEM
    stent: Columns  # empty without a lumen and a stent
    # The next two have a column for each quantity that was looked for. An arc is 0 where there is none.
    calcium: Columns = field(default_factory=dict)  # its arc in degrees, and in OCT its greatest thickness
    findings: Columns = field(default_factory=dict)  # attenuation, lipid, the outer wall and struts
    sectors: dict[str, np.ndarray] = field(default_factory=dict)  # (n_frames, 360): where each finding lies
    struts: Struts | None = None  # only OCT tells one from the next
    shadow_arc: np.ndarray | None = None  # the widest that hides the EEM, in degrees, if the model can tell
    arcs_basis: tuple[object, ...] = ()  # while this is equal, the arcs' numbers serve a later result
    is_inferred: np.ndarray  # whether the EEM is so hidden that it is not evaluable
    nirs: Columns = field(default_factory=dict)  # empty without a chemogram
    contours: dict[str, dict[int, np.ndarray]]  # those that were measured
    doubts: dict[str, dict[int, str]]  # each structure's doubtful frames, and why
    left_out: dict[int, str]  # the frames that show no vessel, and why
    pixel_mm: tuple[float, float] | None

    def area_of(self, role: str) -> np.ndarray | None:
        return self.borders[self.roles[role]]["area"] if role in self.roles else None

    def evaluable(self, values: np.ndarray) -> np.ndarray:
        """Values that rest on the EEM, with NaN where that is only inferred."""
        return np.where(self.is_inferred, np.nan, values)


def left_out(result: Record, flags: Container[str]) -> dict[int, str]:
    """The frames that show nothing to measure, each with its flag, less those that the analyst included."""
    flagged = {f: why for of in result.flags.values() for f, why in of.items() if why in flags}
    for run in result.decisions.inclusions:
        flagged = {frame: flag for frame, flag in flagged.items() if not run.first <= frame <= run.last}
    return dict(sorted(flagged.items()))


def even_positions(count: int) -> np.ndarray:
    """Stand-ins for unknown positions, in mm: a beat's length apart, or less if that is over 50 mm in all."""
    return np.arange(count) * min(USUAL_MM_PER_BEAT, USUAL_LENGTH_MM / count)


def valid_frames(result: Record, kind: Traits, structure: str) -> list[int]:
    """The frames, in order, on which a structure has a contour that counts.

    An excluded contour does not. On a frame that shows no vessel, only a tracing does.
    """
    frames, ends = np.array(sorted(result.contours[structure]), int), result.ends(structure)
    valid = (frames >= (ends.first or 0)) & (frames <= (np.inf if ends.last is None else ends.last))
    for exclusion in result.decisions.exclusions_of(structure):
        valid &= (frames < exclusion.first) | (frames > exclusion.last)
    valid &= ~np.isin(
        frames,
        list(left_out(result, kind.unmeasured_flags).keys() - result.tracings.get(structure, {}).keys()),
    )
    return frames[valid].tolist()


def measure_frames(
    result: Record, kind: Traits, positions: np.ndarray | None, earlier: PerFrame | None
) -> PerFrame:
    count, calibration = result.source.frames, result.calibration
    roles = {str(role): name for name in result.contours if (role := result.role(name)) in ROLES}
    valid = {
        name: {f: found[f] for f in valid_frames(result, kind, name)}
        for name, found in result.contours.items()
    }
    borders = {name: {quantity: np.full(count, np.nan) for quantity in BORDER} for name in valid}
    between: Columns = defaultdict(lambda: np.full(count, np.nan))
    if earlier and earlier.pixel_mm == calibration.pixel_mm and earlier.contours.keys() == valid.keys():
        frames = sorted({f for name, of in valid.items() for f in changed_frames(earlier.contours[name], of)})
        for name, columns in borders.items():
            columns.update(_cleared(earlier.borders[name], frames))
        between.update(_cleared(earlier.plaque | earlier.stent, frames))
    else:
        frames = list(result.frames)

    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)  # frames with the same structures
    for names, run in groupby(frames, lambda frame: [name for name in valid if frame in valid[name]]):
        alike[tuple(names)] += run
    for present, group in alike.items():
        for first in range(0, len(group), FRAMES_AT_ONCE):
            _measure_batch(result, present, group[first : first + FRAMES_AT_ONCE], borders, between)

    for name, columns in borders.items():
        columns["eccentricity"] = _spread(columns["min_diameter"], columns["max_diameter"])
        columns.pop("expected_error", None)
        if (errors := _expected_errors(result, name)) is not None:
            columns["expected_error"] = errors
    areas = {role: borders[name]["area"] for role, name in roles.items()}
    return PerFrame(
        kind=kind,
        unit="mm" if calibration.pixel_mm else "px",
        times=_times(result),
        positions=positions,
        along=even_positions(count) if positions is None else positions,
        motor_frames=calibration.motor_frames,
        roles=roles,
        borders=borders,
        plaque=_plaque(areas, between) if {"lumen", "eem"} <= areas.keys() else {},
        stent=_stent(areas, between) if {"lumen", "stent"} <= areas.keys() else {},
        is_inferred=np.zeros(count, bool),
        contours=valid,
        doubts={name: _doubts(result, name) for name in valid},
        left_out={
            frame: flag
            for frame, flag in left_out(result, kind.unmeasured_flags).items()
            if not all(
                frame in result.tracings.get(name, ()) for name in valid if frame in result.contours[name]
            )
        },
        pixel_mm=calibration.pixel_mm,
    )


def _doubts(result: Record, name: str) -> dict[int, str]:
    low = {frame: LOW for frame, sure in result.confidence.get(name, {}).items() if sure < DOUBTFUL}
    return low | {frame: flag for frame, flag in result.flags.get(name, {}).items() if flag}


def _times(result: Record) -> np.ndarray | None:
    """A heart's slices share the time of their phase."""
    slices = result.settings.slices or 1
    times = result.calibration.times(result.source.frames // slices)
    return None if times is None else times.repeat(slices)


def _expected_errors(result: Record, name: str) -> np.ndarray | None:
    """A structure's expected error on each frame, in mm or else in pixels; None if tracking gave none.

    It is 0 for a tracing, and NaN without a contour. A tracked contour that lacks one gets the median.
    """
    if not (stated := result.expected_error_px.get(name)):
        return None
    errors, values = np.full(result.source.frames, np.nan), np.fromiter(stated.values(), float)
    errors[np.fromiter(result.contours[name], int)] = np.median(values)
    errors[np.fromiter(stated, int)] = values
    errors[list(result.tracings.get(name, {}).keys() & result.contours[name].keys())] = 0
    return errors * np.sqrt(np.prod(result.calibration.pixel_mm or 1))


def _cleared(columns: Columns, frames: list[int]) -> Columns:
    copies = {quantity: values.copy() for quantity, values in columns.items()}
    for values in copies.values():
        values[frames] = np.nan
    return copies


def _measure_batch(
    result: Record, names: tuple[str, ...], frames: list[int], borders: dict[str, Columns], between: Columns
) -> None:
    scale, views, rows = result.calibration.pixel_mm or (1.0, 1.0), {}, np.array(frames)
    for name in names:
        outlines = Outlines([result.contours[name][frame] for frame in frames], scale)
        view = views[result.role(name)] = RadialView(outlines, outlines.centroid)
        found = outlines.area, perimeters(outlines, scale), *diameters(view)
        for quantity, values in zip(BORDER, found, strict=True):
            borders[name][quantity][rows] = values
        for frame in result.other_rings.get(name, {}).keys() & frames:  # diameters are the largest piece's
            shape = result.shape(name, frame).transformed(lambda ring: ring * scale)
            borders[name]["area"][frame], borders[name]["perimeter"][frame] = shape.area, shape.perimeter
    if {"lumen", "eem"} <= views.keys():
        walls = thicknesses(views["lumen"], views["eem"].outlines)
        between["min_thickness"][rows], between["max_thickness"][rows] = walls
    if {"lumen", "stent"} <= views.keys():
        between["neointima_area"][rows] = area_beyond(views["stent"].outlines, views["lumen"].outlines)
        between["malapposition_distance"][rows] = thicknesses(views["stent"], views["lumen"].outlines)[1]


def _plaque(areas: Columns, between: Columns) -> Columns:
    area = areas["eem"] - areas["lumen"]
    return {
        "area": area,
        "burden": 100 * area / np.maximum(areas["eem"], 1e-12),
        "min_thickness": between["min_thickness"],
        "max_thickness": between["max_thickness"],
        "eccentricity": _spread(between["min_thickness"], between["max_thickness"]),
    }


def _stent(areas: Columns, between: Columns) -> Columns:
    neointima = between["neointima_area"]
    malapposition = np.maximum(neointima - (areas["stent"] - areas["lumen"]), 0)
    return {
        "neointima_area": neointima,
        "malapposition_area": malapposition,
        "malapposition_distance": between["malapposition_distance"],
    }


def _spread(least: np.ndarray, greatest: np.ndarray) -> np.ndarray:
    return (greatest - least) / np.maximum(greatest, 1e-9)
