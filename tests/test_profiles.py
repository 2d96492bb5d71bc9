"""A scanner's profile, and the pixel size that a picture's ticks imply."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("chardet")
pytest.importorskip("pydantic")

from stdsnake_gpu import Calibration, InputError, Sequence, load, phantoms, read
from stdsnake_gpu.io.profiles import profile_named
from stdsnake_gpu.kinds.pullback.ticks import tick_spacing
from stdsnake_gpu.measure import measure

from .examples import ROOT, run_command

REAL = ROOT.parent / "shared/data"
HEADER = "name,width_px,pixel_mm,fps,pullback_mm_s\n"


@pytest.fixture
def profiles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STDSNAKE_PROFILES", "lab.csv")
    Path("lab.csv").write_text(HEADER + "Room 2,192,0.05,30,0.5\n")
    return Path("lab.csv")


def with_ticks(frames, step_x, step_y):
    frames, middle = np.array(frames), (frames.shape[1] - 1) / 2
    for number in (*range(-4, 0), *range(1, 5)):
        for x, y in (middle + number * step_x, middle), (middle, middle + number * step_y):
            frames[:, round(y - 1) : round(y - 1) + 3, round(x - 1) : round(x - 1) + 3] = 255
    return frames


@pytest.fixture(scope="module")
def frames():
    return phantoms.pullback(12, 192).frames[:]


def test_a_profile_calibrates_a_run_and_the_ticks_check_it(profiles, frames):
    np.save("run.npy", with_ticks(frames, 20, 20))
    np.save("masks.npy", np.hypot(*np.indices(frames.shape)[1:] - 96) < 30)
    run_command(
        "stdsnake track run.npy --kind oct --predictions masks.npy --structure 1=lumen --profile 'room 2' "
        "--fps 25 --out case"
    )
    result = load("case")
    assert result.calibration == Calibration(pixel_mm=0.05, fps=25, pullback_mm_s=0.5)
    assert not any("ticks" in note for note in json.loads(Path("case/summary.json").read_bytes())["notes"])
    for size, expected in (None, "apart, a pixel is 0.05"), (0.04, "every area is 0.64 times"):
        notes = measure(replace(result, calibration=Calibration(pixel_mm=size))).summary["notes"]
        assert any(expected in note for note in notes)


def test_a_spreadsheets_profiles_are_read(profiles):
    profiles.write_text(
        "Our lab\nName;Pixel (mm);Width px;Frame mm\n\nSaal Ü;0,02x0,025;1.024;0,5\n", "utf-16"
    )
    profile = profile_named("saal ü")
    assert (profile.calibration, profile.width_px) == (
        Calibration(pixel_mm=(0.02, 0.025), frame_mm=0.5),
        1024,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "b,192,0.05,,", "no profile 'a'. It has: 'b'"),
        (HEADER + "a,,0.05,,", "Line 2: .* give width_px"),
        (HEADER + "a,192,0,05,30,0,5", "more cells"),
        (HEADER + "a,192,50 µm,,", "pixel_mm must be a number"),
        (HEADER + "a,,,30,\nA,,,60,", "Line 3: An earlier profile"),
        ("name,pixel\na,0.05", "column 'pixel'"),
    ],
)
def test_faulty_profiles_are_refused(profiles, text, message):
    profiles.write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        profile_named("a")


def test_a_profile_that_the_input_contradicts_is_refused_unless_the_value_is_typed(profiles, frames):
    profile, stated = profile_named("Room 2"), Sequence(frames, Calibration(pixel_mm=0.04))
    with pytest.raises(InputError, match="192 pixels, but this is 96"):
        profile.under(Calibration(), Sequence(frames[:, ::2, ::2]))
    with pytest.raises(InputError, match="but the input states"):
        profile.under(Calibration(), stated)
    typed = Calibration(pixel_mm=0.04, frame_mm=1)
    assert profile.under(typed, stated) == replace(typed, fps=30)


def test_a_profile_that_places_the_frames_otherwise_than_the_input_is_refused(profiles, frames):
    profile = profile_named("Room 2")
    assert profile.under(Calibration(), Sequence(frames, Calibration(frame_mm=1 / 60))).pullback_mm_s == 0.5
    with pytest.raises(InputError, match=r"0\.183 mm long, but by the input it is 2\.2 mm"):
        profile.under(Calibration(), Sequence(frames, Calibration(frame_mm=0.2)))


@pytest.mark.parametrize("steps", [(20, 20), (17.3, 22.6)])
def test_ticks_give_their_spacing(frames, steps):
    assert tick_spacing(with_ticks(frames, *steps)) == pytest.approx(steps, rel=0.01)


def test_ticks_on_the_line_of_a_cut_give_their_spacing(frames):
    y, x = np.indices(frames.shape[1:]) - 95.5
    turned = (x + 1j * y) * np.exp(-1.1j)
    dots = np.abs(turned - 22 * np.rint(turned.real / 22)) < 2
    ruled = np.where(dots, 255, np.where(np.abs(turned.imag) < 0.6, 140, frames // 2))
    assert tick_spacing(ruled) == pytest.approx((22, 22), rel=0.01)


def test_rings_and_speckle_are_no_ticks(frames):
    rings = 255 * (np.hypot(*np.indices(frames.shape)[1:] - 95.5) % 20 < 2)
    assert [tick_spacing(some) for some in (frames, frames[:1], rings, 0 * frames)] == [None] * 4


@pytest.mark.skipif(not REAL.is_dir(), reason="The real pullbacks are not at hand.")
def test_real_ticks():
    for run in "frames", "second":  # the outermost ticks are ten steps and 440 pixels apart
        assert tick_spacing(read(REAL / "pullback" / run).frames) == pytest.approx((44, 44), rel=0.005)
    # The console shows 5, 7 or 10 mm across its 750 pixels.
    assert tick_spacing(read(REAL / "oct/frames").frames) == pytest.approx((150, 150), rel=0.01)
    with np.load(REAL / "stills/oct_plaque.npz") as stills:
        assert tick_spacing(stills["image"][3:]) == pytest.approx((75, 75), rel=0.01)
