"""What is measured on slices by phases: volumes by summation of discs, ejection fraction and mass."""

from collections.abc import Iterator

import numpy as np

from ..geometry import polygons
from ..results import Result
from ..structures import VENTRICLE
from .per_frame import PerFrame
from .region import Figures, ratio
from .uncertainty import doubt

MUSCLE_G_PER_ML = 1.05
APICAL = 0.6  # a cavity's last slice has at most this share of its largest area
LIKE_STROKES = 0.65  # the least ratio of the ventricles' stroke volumes that needs no remark
USUAL_GAP = 1.5  # times the usual distance between slices


class Heart:
    """The volumes of a result's structures at each phase.

    End-diastole and end-systole are the phases of a structure's greatest and least volume, and the
    epicardium shares the cavity's. They are chosen before any contour is excluded, so that excluding a basal
    slice corrects a volume, and does not just move end-diastole to the next phase.
    """

    def __init__(self, result: Result, per_frame: PerFrame) -> None:
        assert result.settings.slices
        self.result, self.per_frame, self.n_slices = result, per_frame, result.settings.slices
        self.n_phases = result.source.frames // self.n_slices
        self.positions = result.calibration.positions(self.n_slices)
        self.in_ml = self.positions is not None and per_frame.unit == "mm"
        # Without a calibration, the ejection fraction is still known if the slices are evenly spaced.
        self._slabs = (
            np.ones(self.n_slices) if self.positions is None else np.abs(np.gradient(self.positions))
        )
        self.curves = {
            name: self._summed(columns["area"])
            for name, columns in per_frame.borders.items()
            if np.isfinite(columns["area"]).any()
        }
        self.endo, self.epi = (
            name if name in self.curves else None for name in map(result.structure_with, VENTRICLE)
        )
        self.extremes = {name: self._extremes(name) for name in self.curves}
        if self.endo and self.epi and self.extremes[self.epi]:
            self.extremes[self.epi] = self.extremes[self.endo]

    def _summed(self, areas: np.ndarray) -> np.ndarray:
        by_phase = areas.reshape(-1, self.n_slices)
        return np.where(np.isnan(by_phase).all(axis=1), np.nan, np.nan_to_num(by_phase) @ self._slabs / 1000)

    def _extremes(self, name: str) -> tuple[int, int] | None:
        """The phases of end-diastole and end-systole; None until the structure has been tracked."""
        areas, contours = self.per_frame.borders[name]["area"].copy(), self.result.contours[name]
        for frame in contours.keys() - self.per_frame.contours[name].keys():
            areas[frame] = polygons.area(contours[frame]) * np.prod(self.per_frame.pixel_mm or 1)
        curve = self._summed(areas)
        return None if np.isnan(curve).any() else (int(curve.argmax()), int(curve.argmin()))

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
        if self.result.role(name) == "epi":
            return figures
        return figures | {
            "stroke_volume_ml": self._ml(full - emptied),
            "ejection_fraction_pct": ratio(full - emptied, full, 100),
        }

    @property
    def mass_g(self) -> float | None:
        """Of the left ventricle's wall at end-diastole, without the papillary muscles."""
        if not (self.endo and self.epi and (phases := self.extremes[self.endo])):
            return None
        outer, inner = (self.per_frame.borders[name]["area"] for name in (self.epi, self.endo))
        wall = self._summed(outer - inner)  # a slice on which either border is excluded adds none
        return self._ml(MUSCLE_G_PER_ML * wall[phases[0]]) if self.extremes[self.epi] else None

    def added_to(self, summary: Figures) -> Figures:
        """A summary whose structures have a heart's figures, in place of those over a run of frames."""
        structures = {name: self.figures(name) for name in self.per_frame.borders}
        return summary | {
            "notes": [*summary["notes"], *self.notes()],
            "whole": summary["whole"] | {"structures": structures, "mass_g": self.mass_g},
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
                if self.in_ml and self.extremes[name]
            },
        }

    def review(self) -> Figures:
        """Only end-diastole and end-systole enter a number, and of the epicardium only the first."""
        doubtful: list[Figures] = [
            {"structure": name, "first": frame, "last": frame, "reason": reason}
            for name, phases in self.extremes.items()
            for phase in dict.fromkeys(phases[: 1 if name == self.epi else 2] if phases else ())
            for frame in range(phase * self.n_slices, (phase + 1) * self.n_slices)
            if frame in self.per_frame.contours[name] and (reason := doubt(self.result, name, frame))
        ]
        largest = max(
            doubtful,
            key=lambda one: self.per_frame.borders[one["structure"]]["area"][one["first"]],
            default=None,
        )
        return {
            "doubtful": doubtful,
            "frames": sorted({one["first"] for one in doubtful}),
            "suggested_frame": largest and largest["first"],
            "complete": not doubtful,
        }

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
        ventricles = [name for name in (self.endo, self.result.structure_with("rv")) if name in self.curves]
        strokes = [
            np.ptp(self.curves[name][[*at]]) for name in ventricles if name and (at := self.extremes[name])
        ]
        if len(strokes) == 2 and min(strokes) < LIKE_STROKES * max(strokes):
            yield (
                "The two ventricles' stroke volumes differ by more than a third. "
                "Unless a valve leaks or there is a shunt, contours are wrong, most likely at the base."
            )
        for name, phases in self.extremes.items():
            if not phases or name == self.epi:
                continue
            areas = self.per_frame.borders[name]["area"].reshape(-1, self.n_slices)[phases[0]]
            if np.isfinite(areas[[0, -1]]).any():
                yield f"{name!r} reaches the end of the stack, so the slices may not cover all of it."
            elif (
                name == self.endo
                and len(held := areas[np.isfinite(areas)])
                and held[[0, -1]].min() > APICAL * held.max()
            ):
                yield f"{name!r} stops short of an apex, so its volumes are too low. Trace its apical slice."
