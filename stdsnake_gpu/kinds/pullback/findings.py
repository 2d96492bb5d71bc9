"""From arcs round the catheter to each frame's numbers, as they are seen from the lumen's centroid."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from ...engine.job import Finding
from ...geometry.arcs import Arc, Spokes
from ...geometry.batch import Outlines, RadialView
from ...quantities.per_frame import Columns, PerFrame, Struts
from ...results import Record
from ...results.changes import changed_frames

SECTORS = 360
MEASURED: tuple[Finding, ...] = "calcium", "attenuation", "lipid", "outer wall"
LEAST_WALL_DEG = 180  # of the outer wall, for its diameter to be measured, as in ILUMIEN III
# A strut's bright face lies its own thickness in front of the wall, which is up to 0.1 mm, and it is located
# to about as much again. Without a pixel size, these count for a stent that is USUAL_STENT_MM across.
MALAPPOSED_MM = 0.2
COVERED_MM = 0.03
USUAL_STENT_MM = 3.0


def arcs_basis(result: Record) -> tuple[object, ...]:
    """All that the arcs' numbers rest on, other than the contours."""
    stated = result.decisions
    return result.arcs, stated.marked_arcs, stated.dissections, result.catheter, result.calibration.pixel_mm


def with_arcs_measured(per_frame: PerFrame, result: Record, earlier: PerFrame | None = None) -> PerFrame:
    """With the arcs, thicknesses and struts on the frames whose lumen is measured.

    `earlier` has the same `arcs_basis`, so a frame that has kept its lumen keeps its arcs' numbers.
    """
    lumens = _lumens(per_frame)
    if earlier and earlier.roles == per_frame.roles and _lumens(earlier).keys() == lumens.keys():
        frames = changed_frames(_lumens(earlier), lumens)
        olds, news = (earlier.calcium, earlier.findings, earlier.sectors), _measured(result, lumens, frames)
        calcium, findings, sectors = (_patched(old, new, frames) for old, new in zip(olds, news, strict=True))
    else:
        calcium, findings, sectors = _measured(result, lumens)
    struts = None
    if "stent" in per_frame.roles and (marked := result.arcs_of("strut")):
        stented = per_frame.contours[per_frame.roles["stent"]]
        placed = _Placed(result, {frame: marked[frame] for frame in marked if frame in stented}, lumens)
        struts = _struts(placed, per_frame)
        findings |= _strut_counts(struts, placed.is_searched)
    return replace(per_frame, calcium=calcium, findings=findings, sectors=sectors, struts=struts)


def _lumens(per_frame: PerFrame) -> dict[int, np.ndarray]:
    return per_frame.contours.get(per_frame.roles.get("lumen", ""), {})


def _measured(
    result: Record, lumens: Mapping[int, np.ndarray], frames: set[int] | None = None
) -> tuple[Columns, Columns, Columns]:
    """Calcium's columns, those of the other findings, and the sectors, on these frames or on all."""
    columns: dict[str, Columns] = {}
    sectors: Columns = {}
    for finding in MEASURED:
        if (arcs := result.arcs_of(finding, frames)) or finding in result.arcs:
            placed = _Placed(result, arcs, lumens)
            sectors[finding] = placed.sectors()
            arc = np.full(result.source.frames, np.nan)
            arc[placed.is_searched] = sectors[finding][placed.is_searched].sum(axis=1)
            columns[finding] = {"arc": arc} | _lengths(finding, placed, arc, "lipid" in result.arcs)
    if dissected := result.arcs_of("dissection", frames):
        sectors["dissection"] = _Placed(result, dissected, lumens).sectors()
    calcium = columns.pop("calcium", {})
    findings = {
        key if key.startswith("cap") else f"{finding.replace(' ', '_')}_{key}": values
        for finding, of_finding in columns.items()
        for key, values in of_finding.items()
    }
    return calcium, findings, sectors


def _patched(old: Columns, new: Columns, frames: set[int]) -> Columns:
    """`old`, with the values of `new` on these frames. A column that `new` lacks has nothing on them."""
    patched, rows = {key: values.copy() for key, values in old.items()}, list(frames)
    for key, values in new.items():
        patched[key][rows] = values[rows]
    return patched


def lines_on(result: Record, frame: int) -> dict[Finding, list[np.ndarray]]:
    """Each of a frame's arcs as a line (n, 2) in pixels, to draw. Calcium's line goes round by its back."""
    lines = {}
    for finding in (*MEASURED, "strut", "dissection"):
        if finding == "strut" and frame not in result.contours.get(result.structure_with("stent") or "", ()):
            continue
        arcs = result.arcs_of(finding, [frame]).get(frame, [])
        spokes = Spokes(arcs)
        faces = spokes.split(spokes.offsets([arc.radii for arc in arcs]))
        backs = spokes.split(spokes.offsets([arc.back for arc in arcs]))
        offsets = [
            np.r_[face, back[::-1], face[0]] if arc.back else face
            for arc, face, back in zip(arcs, faces, backs, strict=True)
            if arc.radii
        ]
        if offsets:
            lines[finding] = [result.in_pixels(line) for line in offsets]
    return lines


class _Placed:
    """One finding's arcs, on the frames that have a lumen. Points are x + iy, from that lumen's centroid."""

    def __init__(
        self, result: Record, arcs: Mapping[int, list[Arc]], lumens: Mapping[int, np.ndarray]
    ) -> None:
        searched = [frame for frame in sorted(arcs) if frame in lumens]
        self.is_searched = np.bincount(searched, minlength=result.source.frames) > 0
        frames = [frame for frame in searched if arcs[frame]]
        self.arcs = list(chain.from_iterable(arcs[frame] for frame in frames))
        self.spokes, self._result = Spokes(self.arcs), result
        self._scale = result.calibration.pixel_mm or (1.0, 1.0)
        rows = np.repeat(np.arange(len(frames)), [len(arcs[frame]) for frame in frames])
        self.frames, self._rows = np.array(frames, int)[rows], rows[self.spokes.arc_of]  # by arc; by spoke
        self._view = None
        if frames:
            outlines = Outlines([lumens[frame] for frame in frames], self._scale)
            self._view = RadialView(outlines, outlines.centroid)
        self.faces = self.points([arc.radii for arc in self.arcs])

    def points(self, radii: list[tuple[float, ...]]) -> np.ndarray:
        points = (self._result.in_pixels(self.spokes.offsets(radii)) * self._scale) @ [1, 1j]
        return points - self._view.centres[self._rows] if self._view else points

    def depths(self, points: np.ndarray) -> np.ndarray:
        """How far each point lies beyond the lumen."""
        if not self._view:
            return np.zeros(0)
        angles = np.nan_to_num(np.angle(points))
        return np.abs(points) - self._view.ray_lengths(self._rows, angles, np.exp(1j * angles))

    def by_frame(self, extreme: np.ufunc, values: np.ndarray) -> np.ndarray:
        """The least or the greatest, with `np.fmin` or `np.fmax`, of a value on each spoke."""
        found = np.full(len(self.is_searched), np.nan)
        extreme.at(found, self.frames, extreme.reduceat(values, self.spokes.firsts))
        return found

    def sectors(self) -> np.ndarray:
        """Whether each frame has an arc in each degree round its lumen's centroid."""
        sectors, spokes = np.zeros((len(self.is_searched), SECTORS), bool), self.spokes
        angles = np.unwrap(np.nan_to_num(np.angle(self.faces, deg=True)), period=360)
        starts, stops = (np.rint(end.reduceat(angles, spokes.firsts)) for end in (np.minimum, np.maximum))
        widths = np.where(spokes.widths < 360, stops - starts, SECTORS).astype(int)
        degrees = np.arange(widths.sum()) + np.repeat(starts.astype(int) - widths.cumsum() + widths, widths)
        sectors[np.repeat(self.frames, widths), degrees % SECTORS] = True
        return sectors


def _lengths(finding: Finding, placed: _Placed, arc_deg: np.ndarray, sees_into_the_wall: bool) -> Columns:
    if finding == "lipid":
        return {"cap_min_thickness": placed.by_frame(np.fmin, placed.depths(placed.faces).clip(0))}
    if finding == "calcium" and (sees_into_the_wall or any(arc.back for arc in placed.arcs)):
        backs = placed.depths(placed.points([arc.back for arc in placed.arcs]))
        return {"max_thickness": placed.by_frame(np.fmax, (backs - placed.depths(placed.faces)).clip(0))}
    if finding == "outer wall":
        return {"diameter": _fitted_diameters(placed, arc_deg >= LEAST_WALL_DEG)}
    return {}


def _fitted_diameters(placed: _Placed, is_wanted: np.ndarray) -> np.ndarray:
    """Of the circle that fits each frame's arcs, by Kåsa's least squares."""
    points, diameters = placed.faces, np.full(len(is_wanted), np.nan)
    terms = np.array([points.real, points.imag, np.ones(len(points)), np.abs(points) ** 2]).T
    sums = np.zeros((len(is_wanted), 3, 4))
    np.add.at(sums, placed.frames, np.add.reduceat(terms[:, :3, None] * terms[:, None], placed.spokes.firsts))
    a, b, c = (np.linalg.pinv(sums[is_wanted, :, :3]) @ sums[is_wanted, :, 3:])[..., 0].T
    diameters[is_wanted] = np.sqrt(a * a + b * b + 4 * c)
    return diameters


def _struts(placed: _Placed, per_frame: PerFrame) -> Struts:
    counts = np.bincount(placed.spokes.arc_of)
    middles = np.add.reduceat(placed.faces, placed.spokes.firsts)
    gaps = -np.add.reduceat(placed.depths(placed.faces), placed.spokes.firsts) / counts
    areas = per_frame.borders[per_frame.roles["stent"]]["area"][placed.frames]
    one_mm = 1.0 if per_frame.pixel_mm else 2 * np.sqrt(areas / np.pi) / USUAL_STENT_MM
    angles = np.angle(middles, deg=True) % 360
    return Struts(placed.frames, angles, gaps, gaps > MALAPPOSED_MM * one_mm, gaps > -COVERED_MM * one_mm)


def _strut_counts(struts: Struts, is_searched: np.ndarray) -> Columns:
    counted = {
        "strut": None,
        "malapposed_strut": struts.is_malapposed,
        "uncovered_strut": struts.is_uncovered,
    }
    return {
        f"{name}_count": np.where(is_searched, np.bincount(struts.frames, which, len(is_searched)), np.nan)
        for name, which in counted.items()
    }
