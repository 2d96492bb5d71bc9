import pytest

from stdsnake_gpu import Calibration, InputError
from stdsnake_gpu.calibration import check_typed

SHAPE = 100, 480, 480


@pytest.mark.parametrize("size", [0.5, [0.5, 0.5]])
def test_a_pixel_size_may_be_one_number_or_a_list(size):
    assert Calibration(pixel_mm=size) == Calibration(pixel_mm=(0.5, 0.5))


@pytest.mark.parametrize(
    ("typed", "pullback", "setting", "message"),
    [
        (Calibration(pixel_mm=2), True, "pixel_mm", "960 by 960 mm"),
        (Calibration(pixel_mm=0.2), True, "pixel_mm", "96 by 96 mm"),
        (Calibration(pixel_mm=0.002), True, "pixel_mm", "0.96 by 0.96 mm"),
        (Calibration(pixel_mm=7), False, "pixel_mm", "3,360 by 3,360 mm"),
        (Calibration(pullback_mm_s=0.5), True, "fps", "together with a frame rate"),
        (Calibration(pullback_mm_s=0.5, fps=25, frame_mm=0.5), True, "pullback_mm_s", "0.02 mm apart"),
        (Calibration(pullback_mm_s=0.5, frame_mm=0.5), True, "pullback_mm_s", "only one"),
    ],
)
def test_typed_values_that_are_impossible_or_idle_are_refused(typed, pullback, setting, message):
    with pytest.raises(InputError, match=message) as refusal:
        check_typed(typed, typed, SHAPE, pullback)
    assert refusal.value.setting == setting
    assert "--" not in refusal.value.problem


def test_a_typed_pullback_rate_outranks_the_inputs_spacing():
    typed = Calibration(pixel_mm=0.125, pullback_mm_s=0.5)
    in_force = typed.overriding(Calibration(fps=25, frame_mm=1))
    check_typed(typed, in_force, SHAPE, True)
    assert in_force.positions(100)[50] == pytest.approx(1)
