"""What is measured on slices by phases: volumes by summation of discs, ejection fraction and mass."""

from collections.abc import Iterator

import numpy as np

from ...core.structures import VENTRICLE
from ...geometry import polygons
from ...quality.flags import BESIDE_A_GAP, LEAVES
from ...quality.review import MISSING
from ...quantities.per_frame import PerFrame
from ...quantities.region import Figures, ratio
from ...quantities.review import verdict
from ...results import Record
from ...results.decisions import BEYOND_VENTRICLE, Cause
from .intervals import Estimate, ejected_pct, summed
from .lost_phases import missing_images

MUSCLE_G_PER_ML = 1.05
APICAL = 0.6  # a cavity's last slice has at most this share of its largest area
LIKE_STROKES = 0.65  # the least ratio of the ventricles' stroke volumes that needs no remark
UNLIKE_STROKES = "the two ventricles' stroke volumes differ by more than a third"
CHAMBERS: dict[str | None, str] = {"endo": "The left ventricle", "rv": "The right ventricle"}
USUAL_GAP = 1.5  # times the usual distance between slices


class Volumes:
    """The volumes of a result's structures at each phase.

    An excluded contour adds no volume where the ventricle has ended. Where it only cannot be read, its area
    is interpolated. End-systole is the phase with the least volume that is left. End-diastole is that with
    the greatest before any is taken away: the base is highest then, so a slice that is atrium there is atrium
    on the next phase too, and must not move end-diastole to it. The epicardium shares the cavity's phases.
    """

    def __init__(self, result: Record, per_frame: PerFrame) -> None:
        assert result.settings.slices
        self.result, self.per_frame, self.n_slices = result, per_frame, result.settings.slices
        self.n_phases = result.source.frames // self.n_slices
        self.positions = result.calibration.positions(self.n_slices)
        self.in_ml = self.positions is not None and per_frame.unit == "mm"
        # Without a calibration, the ejection fraction is still known if the slices are evenly spaced.
        self._slabs = (
            np.ones(self.n_slices) if self.positions is None else np.abs(np.gradient(self.positions))
        )
        self.excluded = {name: _excluded(result, name) for name in per_frame.borders}
        self.areas = {
            name: _bridged(columns["area"].reshape(-1, self.n_slices), self.excluded[name])
            for name, columns in per_frame.borders.items()
            if np.isfinite(columns["area"]).any()
        }
        self.curves = {name: self._summed(areas) for name, areas in self.areas.items()}
        self.endo, self.epi = (
            name if name in self.curves else None for name in map(result.structure_with, VENTRICLE)
        )
        self.missing = {name: missing_images(result, name) for name in self.curves}
        self.extremes = {name: self._extremes(name) for name in self.curves}
        if self.endo and self.epi and self.extremes[self.epi]:
            self.extremes[self.epi] = self.extremes[self.endo]
        self.cut_off = {name for name in self.curves if self._leaves_the_image(name)}

    def _leaves_the_image(self, name: str) -> bool:
        """At a phase that enters a number, on a contour that is neither excluded nor accepted."""
        return any(
            why == LEAVES and frame in self.per_frame.contours[name]
            for frame, why in self.result.flags.get(name, {}).items()
            if frame // self.n_slices in (self.extremes[name] or ())
        )

    def _summed(self, areas: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(areas).all(axis=1), np.nan, np.nan_to_num(areas) @ self._slabs / 1000)

    def _phases_without(self, name: str) -> set[int]:
        return {*range(self.n_phases)} - {frame // self.n_slices for frame in self.result.contours[name]}

    def _extremes(self, name: str) -> tuple[int, int] | None:
        """The phases of end-diastole and end-systole; None until the structure is on every phase."""
        if self._phases_without(name) or self.missing[name]:
            return None
        uncut, curve = self.areas[name].copy(), self.curves[name]
        for phase, z in self.excluded[name]:
            if np.isnan(uncut[phase, z]) and np.isfinite(curve[phase]):
                contour = self.result.contours[name][phase * self.n_slices + z]
                uncut[phase, z] = polygons.area(contour) * np.prod(self.per_frame.pixel_mm or 1)
        return int(np.nanargmax(self._summed(uncut))), int(np.nanargmin(curve))

    def _ml(self, volume: float) -> float | None:
        return float(volume) if self.in_ml and np.isfinite(volume) else None

    def figures(self, name: str) -> Figures | None:
        """One structure's entry in the summary."""
        if not (phases := self.extremes.get(name)):
            return None
        full, emptied = self.curves[name][list(phases)]
        figures = {
            "end_diastolic_phase": phases[0],
            "end_systolic_phase": phases[1],
            "end_diastolic_volume_ml": self._ml(full),
            "end_systolic_volume_ml": self._ml(emptied),
        }
        if self.result.role(name) != "epi":
            figures["stroke_volume_ml"] = self._ml(full - emptied)
            figures["ejection_fraction_pct"] = ratio(full - emptied, full, 100)
        if self.n_phases == 1:  # it is taken for end-diastole
            figures |= dict.fromkeys(figures.keys() - {"end_diastolic_phase", "end_diastolic_volume_ml"})
        if name in self.cut_off:
            figures |= dict.fromkeys(figures.keys() - {"end_diastolic_phase", "end_systolic_phase"})
        figures = _with_intervals(figures, self._intervals(name, phases))
        when_full, when_emptied = (self._caveat([name], phase) for phase in phases)
        of_both = when_emptied or when_full
        if self._strokes_differ and self.result.role(name) in ("endo", "rv"):
            of_both = of_both or UNLIKE_STROKES
        return _with_caveats(
            figures,
            end_diastolic_volume_ml=when_full,
            end_systolic_volume_ml=when_emptied,
            stroke_volume_ml=of_both,
            ejection_fraction_pct=of_both,
        )

    def _estimate(self, names: list[str], phase: int, areas: np.ndarray) -> Estimate | None:
        """The volume of `areas` that lie between the named borders; None if their error is unknown."""
        columns = [self.per_frame.borders[name] for name in names]
        frames, slabs = range(phase * self.n_slices, (phase + 1) * self.n_slices), self._slabs / 1000
        for name, of in zip(names, columns, strict=True):
            unknown = self.result.contours[name].keys() - self.result.expected_error_px.get(name, {}).keys()
            if "expected_error" not in of or not unknown.isdisjoint(frames):
                return None
        misplaced = np.linalg.norm(
            [(of["expected_error"] * of["perimeter"])[frames] for of in columns], axis=0
        )
        is_interpolated = np.isnan(misplaced) & np.isfinite(areas[phase])
        misplaced[is_interpolated] = np.nan_to_num(misplaced).max()  # no surer than any that was measured
        flags = self.result.flags.get(self.endo if self.endo and names[0] == self.epi else names[0], {})
        return summed(areas[phase] * slabs, misplaced * slabs, [flags.get(frame) for frame in frames])

    def _intervals(self, name: str, phases: tuple[int, int]) -> Figures:
        full, emptied = (self._estimate([name], phase, self.areas[name]) for phase in phases)
        if not (full and emptied and full.value):
            return {}
        return {
            "end_diastolic_volume_ml": full.interval(),
            "end_systolic_volume_ml": emptied.interval(),
            "stroke_volume_ml": full.less(emptied).interval(),
            "ejection_fraction_pct": ejected_pct(full, emptied).interval(100),
        }

    def _caveat(self, names: list[str], phase: int) -> str | None:
        """How an exclusion or a missing contour makes a volume at this phase less sure, if one does."""
        for name in names:
            end_diastole = (self.extremes[name] or (phase,))[0]
            telling = [(phase - 1) % self.n_phases, (phase + 1) % self.n_phases, end_diastole]
            held, excluded = (
                np.flatnonzero(np.isfinite(self.areas[name][phase])).tolist(),
                self.excluded[name],
            )
            for z in range(self.n_slices):
                place, cause = f"slice {z} of phase {phase}", excluded.get((phase, z))
                if cause and z in held:
                    return f"{place} is excluded, so its area is interpolated"
                if z in held and phase * self.n_slices + z not in self.result.contours[name]:
                    return f"{place} has no contour, so its area is interpolated"
                if self._is_skipped(name, phase, z):
                    return f"{place} has no contour, unlike the phases round it, so its area is left out"
                is_within = bool(held) and held[0] < z < held[-1]
                if cause and (is_within or cause not in BEYOND_VENTRICLE):
                    return f"{place} is excluded and adds no volume, though it may be ventricle"
                for other in telling if z in held else ():
                    if (cause := excluded.get((other, z))) in BEYOND_VENTRICLE:
                        return f"{place} counts, but is excluded as {cause} on phase {other}"
        return None

    def _is_skipped(self, name: str, phase: int, z: int) -> bool:
        """Whether another segmenter left out an image, and drew on the phases to both sides of it."""
        before, frame, after = ((phase + step) % self.n_phases * self.n_slices + z for step in (-1, 0, 1))
        flags = self.result.flags.get(name, {})
        return (
            frame not in self.result.contours[name] and flags.get(before) == flags.get(after) == BESIDE_A_GAP
        )

    @property
    def _strokes_differ(self) -> bool:
        strokes = [
            np.ptp(self.curves[name][[*phases]])
            for name in (self.endo, self.result.structure_with("rv"))
            if name and name not in self.cut_off and (phases := self.extremes.get(name))
        ]
        return len(strokes) == 2 and min(strokes) < LIKE_STROKES * max(strokes)

    @property
    def mass_g(self) -> float | None:
        """Of the left ventricle's wall at end-diastole, without the papillary muscles."""
        if not (self.endo and self.epi and (phases := self.extremes[self.endo])):
            return None
        if self.cut_off & {self.endo, self.epi}:
            return None
        wall = self._summed(self.areas[self.epi] - self.areas[self.endo])  # of the slices that have both
        return self._ml(MUSCLE_G_PER_ML * wall[phases[0]]) if self.extremes[self.epi] else None

    def added_to(self, summary: Figures) -> Figures:
        """A summary whose structures have a heart's figures, in place of those over a run of frames."""
        structures = {name: self.figures(name) for name in self.per_frame.borders}
        whole = summary["whole"] | {"structures": structures, "mass_g": self.mass_g}
        if self.endo and self.epi and (phases := self.extremes[self.endo]):
            if wall := self._estimate(
                [self.endo, self.epi], phases[0], self.areas[self.epi] - self.areas[self.endo]
            ):
                whole = _with_intervals(whole, {"mass_g": wall.scaled(MUSCLE_G_PER_ML).interval()})
            whole = _with_caveats(whole, mass_g=self._caveat([self.endo, self.epi], phases[0]))
        return summary | {
            "notes": [*summary["notes"], *self.notes()],
            "whole": whole,
            "heart": self._curves(),
            "review": self.review(),
        }

    def _curves(self) -> Figures:
        """The summary's `heart`: the grid, which structure has which role, and the volume curves."""
        times = self.result.calibration.times(self.n_phases)
        return {
            "phases": self.n_phases,
            "slices": self.n_slices,
            "roles": {role: name for name in self.curves if (role := self.result.role(name))},
            "times_s": None if times is None else times.tolist(),
            "volume_curves_ml": {
                name: [self._ml(volume) for volume in curve]
                for name, curve in self.curves.items()
                if self.in_ml and self.extremes[name] and name not in self.cut_off
            },
        }

    def review(self) -> Figures:
        """Only end-diastole and end-systole enter a number, and of the epicardium only the first."""
        doubtful: list[Figures] = [
            {"structure": name, "first": frame, "last": frame, "reason": reason}
            for name, phases in self.extremes.items()
            for phase in dict.fromkeys(phases[: 1 if name == self.epi else 2] if phases else ())
            for frame in range(phase * self.n_slices, (phase + 1) * self.n_slices)
            if frame in self.per_frame.contours[name] and (reason := self.per_frame.doubts[name].get(frame))
        ]
        doubtful += [
            {"structure": name, "first": frame, "last": frame, "reason": BESIDE_A_GAP}
            for name, phases in self.extremes.items()
            for phase in dict.fromkeys(phases or ())
            for z in range(self.n_slices)
            if self._is_skipped(name, phase, z)
            and (frame := (phase - 1) % self.n_phases * self.n_slices + z) in self.per_frame.contours[name]
        ]
        largest = max(
            doubtful,
            key=lambda one: self.per_frame.borders[one["structure"]]["area"][one["first"]],
            default=None,
        )
        missing: list[Figures] = [
            {"structure": name, "first": frame, "last": frame, "reason": MISSING}
            for name, frames in self.missing.items()
            for frame in frames
        ]
        start = missing[0] if missing else largest
        suggested = start["first"] if start else None
        frames = {one["first"] for one in missing + doubtful}
        return verdict(self.result, self.per_frame.kind, missing + doubtful, frames, suggested)

    def _title(self, name: str) -> str:
        return CHAMBERS.get(self.result.role(name), repr(name))

    def notes(self) -> Iterator[str]:
        if self.positions is None:
            yield (
                "The distance between slices is unknown, so there are no volumes, and the ejection fraction "
                "takes the slices to be evenly spaced. Enter it under Calibration in the editor, or give the "
                "command --frame-mm."
            )
        elif (steps := np.abs(np.diff(self.positions))).max() > USUAL_GAP * np.median(steps):
            yield f"Slices lie up to {steps.max():.4g} mm apart, and volumes bridge the gap."
        if not self.endo and not self.result.structure_with("rv"):
            yield (
                "No structure is named endo, so none was tracked as a left ventricle. "
                "Name the cavity endo and the wall's outer border epi, or give the command --role NAME:endo."
            )
        elif self.endo and not self.epi:
            yield "There is no mass, since the epicardium is not traced. Trace it as epi."
        if self.n_phases == 1:
            yield "There is one phase, which is taken for end-diastole, so there is no ejection fraction."
        if self._strokes_differ:
            yield (
                f"{UNLIKE_STROKES.capitalize()}. "
                "Unless a valve leaks or there is a shunt, contours are wrong, most likely at the base."
            )
        for name in self.curves:
            if lacking := self._phases_without(name):
                yield f"{self._title(name)} has no contour on phase {min(lacking)}, so it has no numbers yet."
            elif self.missing[name]:
                phase, z = divmod(self.missing[name][0], self.n_slices)
                yield (
                    f"{self._title(name)} has no contour on slice {z} of phase {phase}, so it has no numbers "
                    "yet. Trace that image, or exclude it as atrium or as not ventricle."
                )
        for name in sorted(self.cut_off):
            yield (
                f"{self._title(name)} leaves the image, so its numbers are withheld. "
                "Track images that show all of it, or accept those contours if nothing is cut off."
            )
        for name, phases in self.extremes.items():
            if not phases or name == self.epi:
                continue
            areas = self.areas[name][phases[0]]
            if np.isfinite(areas[[0, -1]]).any():
                yield f"{self._title(name)} reaches the end of the stack, so the slices may miss some of it."
            elif (
                name == self.endo
                and len(held := areas[np.isfinite(areas)])
                and held[[0, -1]].min() > APICAL * held.max()
            ):
                yield (
                    f"{self._title(name)} stops short of an apex, so its volumes are too low. "
                    "Trace its apical slice."
                )


def _excluded(result: Record, name: str) -> dict[tuple[int, int], Cause]:
    """The cause for which each of a structure's excluded contours is, by phase and slice."""
    assert result.settings.slices
    exclusions = sorted(
        result.decisions.exclusions_of(name), key=lambda run: run.counts_as in BEYOND_VENTRICLE
    )
    return {
        divmod(frame, result.settings.slices): run.counts_as
        for run in exclusions
        for frame in result.contours[name].keys() & run.numbers
    }


def _bridged(areas: np.ndarray, excluded: dict[tuple[int, int], Cause]) -> np.ndarray:
    """`areas` (phases, slices), with those of the contours that cannot be read interpolated.

    A slice between measured slices takes after them, also if it has no contour. An excluded one at an end
    takes after its own other phases, unless its cause leaves open whether it is ventricle at all.
    """
    bridged, measured = areas.copy(), np.isfinite(areas)
    is_between = (measured.cumsum(axis=1) > 0) & (measured[:, ::-1].cumsum(axis=1)[:, ::-1] > 0) & ~measured
    for phase, z in {*excluded, *map(tuple, np.argwhere(is_between).tolist())}:
        if (cause := excluded.get((phase, z))) in BEYOND_VENTRICLE:
            continue
        slices, phases = np.flatnonzero(measured[phase]), np.flatnonzero(measured[:, z])
        if is_between[phase, z]:
            bridged[phase, z] = np.interp(z, slices, areas[phase, slices])
        elif len(phases) and cause != "other":
            bridged[phase, z] = np.interp(phase, phases, areas[phases, z], period=len(areas))
    return bridged


def _with_intervals(figures: Figures, intervals: Figures) -> Figures:
    given = {key: bounds for key, bounds in intervals.items() if figures.get(key) is not None}
    return figures | {"interval": given} if given else figures


def _with_caveats(figures: Figures, **caveats: str | None) -> Figures:
    given = {key: text for key, text in caveats.items() if text and figures.get(key) is not None}
    return figures | {"caveat": given} if given else figures
