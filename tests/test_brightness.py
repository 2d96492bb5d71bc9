"""Brightness is not anatomy: borders stay put while gain, offset and contrast change."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from stdsnake_gpu import track
from stdsnake_gpu.backends.ribbons import Templates
from stdsnake_gpu.engine.brightness import measure_brightness
from stdsnake_gpu.engine.frame_source import FrameSource
from stdsnake_gpu.geometry import polygons

from .shapes import circle, discs

COUNT = 16
SWELL, STEP = np.sin(np.pi * np.arange(COUNT) / COUNT) ** 2, np.arange(COUNT) // 4 % 2


def ventricle(radii, inflow=1.0):
    """Blood of 160 × inflow within a wall of 60, on textured tissue, blurred as by a scanner."""
    y, x = np.mgrid[:72, :96]
    distance, radii = np.hypot(x - 48, y - 36), np.reshape(radii, (-1, 1, 1))
    tissue = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=x.shape), 4)
    frames = 110 + 35 * tissue / tissue.std() + 0 * radii
    for radius, grey in (radii + 5, 60), (radii, 160 * np.reshape(inflow, (-1, 1, 1))):
        frames += (grey - frames) * np.clip(radius - distance + 0.5, 0, 1)
    return ndimage.gaussian_filter(frames, (0, 0.8, 0.8)) + np.random.default_rng(0).normal(
        0, 3, frames.shape
    )


def areas(frames, traced, radius, kind="cine", **options):
    contours = track(frames, {"blood": {traced: circle(48, 36, radius)}}, kind=kind, **options).contours
    return np.array([polygons.area(contours["blood"][frame]) for frame in range(len(frames))])


@pytest.mark.parametrize("kind", ["cine", "volume"])
@pytest.mark.parametrize("course", [SWELL, STEP], ids=["swell", "step"])
@pytest.mark.parametrize("change", ["gain", "offset", "contrast", "inflow", "washout"])
def test_a_still_border_keeps_its_area(change, course, kind):
    still, amount = ventricle([14] * COUNT), course[:, None, None]
    frames = {
        "gain": still * (1 + amount),
        "offset": still + 80 * amount,
        "contrast": 110 + (still - 110) * (1 - 0.6 * amount),
        "inflow": ventricle([14] * COUNT, 1 + course),
        "washout": ventricle([14] * COUNT, 1 - 0.35 * course),
    }[change]
    assert_allclose(areas(frames, 0, 14, kind), np.pi * 14**2, rtol=0.03)


@pytest.mark.parametrize("traced", [0, 4, 8])
def test_a_small_vessels_pulse_is_measured_through_its_inflow_from_any_frame(traced):
    radii = 7 * np.sqrt(1 + 0.2 * SWELL)
    found = areas(ventricle(radii, 0.8 + 1.4 * np.roll(SWELL, -2)), traced, radii[traced])
    assert found.max() / found.min() - 1 == pytest.approx(0.2, abs=0.04)


def test_each_back_end_follows_the_inflow(backend):
    frames = ventricle([12] * 3, [1, 1.5, 2.2])
    assert_allclose(areas(frames, 0, 12, backend=backend), np.pi * 12**2, rtol=0.03)


@pytest.mark.parametrize("still", [True, False])
def test_gain_and_offset_are_measured_against_the_reference_frame(cpu, still):
    gains, offsets = np.array([0.5, 1, 1, 1.8, 1.1]), np.array([10, 0, -60, 25, 0])
    frames = ventricle([10, 12, 14, 12, 10]) * gains[:, None, None] + offsets[:, None, None]
    found = measure_brightness(FrameSource(cpu, frames, range(5)), circle(48, 36, 12), 1, still=still)
    assert_allclose(found.gain, gains, rtol=0.05)
    assert_allclose(found.offset + 110 * found.gain, offsets + 110 * gains, atol=2)


def test_a_structure_that_vanishes_is_no_change_of_brightness(cpu):
    frames = discs([(48, 36, radius) for radius in (15, 12, 6, -1, -1)])
    found = measure_brightness(FrameSource(cpu, frames, range(5)), circle(48, 36, 15), 0, still=False)
    assert_allclose(found.gain, 1, atol=0.05)
    assert_allclose(found.offset + 60 * found.gain, 60, atol=1)


@pytest.mark.parametrize(("change", "believed"), [(0.7, 0.7), (-0.3, -0.3), (-0.6, 0)])
def test_match_brightness_undoes_a_change_despite_outliers(backend, change, believed):
    random = np.random.default_rng(0)
    grey, response = random.normal(size=(1, 11, 64)), random.random((1, 11, 64))
    grey = (grey - grey.mean()) / (2 * grey.std())
    template, core = np.stack([grey, response], axis=1), np.stack([grey + change * response, grey], axis=1)
    core[..., :4] += 9
    summary = [[response.mean(), (grey * response).mean(), response.var(), 0.4, 0.1, -0.5, 1e3]]
    tone, profile = map(
        backend.to_numpy,
        backend.match_brightness(
            backend.asarray(core), backend.asarray([[100, 0.01, np.inf, 0, 0]]),
            Templates(*map(backend.asarray, (template, template, summary))),
        ),
    )  # fmt: skip
    changed = 100 + 100 * (grey + believed * response)
    gain = 1 / (2 * changed.std())
    assert_allclose(tone[0], [changed.mean(), gain, 2, 140 + 100 * believed, gain / 0.1], rtol=0.005)
    assert_allclose(profile[:, 0], (changed - changed.mean()) * gain, atol=0.01)
