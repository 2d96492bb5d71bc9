"""Single-plane volumes of a left ventricle, against solids of revolution."""

import numpy as np
import pytest

from stdsnake_gpu import Calibration
from stdsnake_gpu.measure import measure

from .results import result_of, tube

PIXEL_MM = (0.4, 0.25)


def ventricle(length_mm, width_mm, turn=0.0):
    """Half an ellipse, whose solid of revolution has 2/3 of its cylinder's volume."""
    angles = np.linspace(-np.pi / 2, np.pi / 2, 200)
    points = (length_mm * np.cos(angles) + 0.5j * width_mm * np.sin(angles)) * np.exp(1j * turn) + 100 + 100j
    return np.c_[points.real, points.imag] / PIXEL_MM


def figures_of(name, outlines, pixel_mm=PIXEL_MM):
    summary = measure(result_of({name: outlines}, Calibration(pixel_mm=pixel_mm), kind="cine")).summary
    return summary["whole"]["structures"][name], " ".join(summary["notes"])


@pytest.mark.parametrize(("name", "turn", "way"), [("LV", 0, 1), ("left ventricle", 1.2, -1), ("endo", 4, 1)])
def test_volumes_by_discs(name, turn, way):
    found, _ = figures_of(name, [ventricle(*size, turn)[::way] for size in ((80, 48), (90, 54), (72, 38))])
    full, emptied = (np.pi / 6 * length * width**2 / 1000 for length, width in ((90, 54), (72, 38)))
    keys = "end_diastolic_volume_ml", "end_systolic_volume_ml", "stroke_volume_ml", "ejection_fraction_pct"
    expected = full, emptied, full - emptied, 100 * (1 - emptied / full)
    assert [found[key] for key in keys] == pytest.approx(expected, rel=0.003)


def test_the_ejection_fraction_needs_no_calibration():
    found, _ = figures_of("lv", [ventricle(90, 50, 1.57), ventricle(72, 40, 1.57)], None)
    assert found["ejection_fraction_pct"] == pytest.approx(100 * (1 - 0.8**3))
    assert found["end_diastolic_volume_ml"] is None


def test_no_other_structure_and_no_short_axis_view_gets_a_volume():
    for name in "aorta", "right ventricle", "LV epi":
        assert "ejection_fraction_pct" not in figures_of(name, [ventricle(90, 50)] * 2)[0]
    found, notes = figures_of("lv", [ventricle(52, 50)] * 2)
    assert (found["ejection_fraction_pct"], "too round" in notes) == (None, True)
    assert "name it LV" in figures_of("region", [ventricle(90, 50), ventricle(72, 40)])[1]


@pytest.mark.parametrize("start", [0, 4, 10, 15])
def test_a_loop_of_several_beats_is_measured_on_one_of_them(start):
    time = np.arange(start, start + 90)
    breathing = 1 + 0.12 * np.sin(time / 14)
    found, notes = figures_of("aorta", tube(breathing * (8 + 2 * np.cos(2 * np.pi * time / 20))))
    assert found["fractional_area_change_pct"] == pytest.approx(40, abs=3.5)  # the extremes of all give 52
    assert found["min_area_frame"] - found["max_area_frame"] == pytest.approx(10, abs=1)
    assert "typical beat" in notes


@pytest.mark.parametrize("start", range(30))
@pytest.mark.parametrize("noise", [0, 0.1])
def test_one_beat_keeps_its_extremes_wherever_it_starts(start, noise):
    time = np.arange(start, start + 30)
    areas = 8 + np.cos(2 * np.pi * time / 30) + np.random.default_rng(start).normal(0, noise, 30)
    found, _ = figures_of("aorta", tube(areas))
    assert (found["max_area_frame"], found["min_area_frame"]) == (areas.argmax(), areas.argmin())
