"""The adaptive spline, from a click and through a sequence, against phantoms and geometry."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

from stdsnake_gpu import InputError, phantoms, track
from stdsnake_gpu.engine import frame_source
from stdsnake_gpu.geometry import polygons, quintic
from stdsnake_gpu.methods.rueckert1995 import Settings, candidates, deformation, fit
from stdsnake_gpu.phantoms.vessels import vessel

from .shapes import assert_same_contours, circle, discs, off_circle

AORTA = Path(__file__).parents[2] / "shared" / "data" / "cases" / "mr_aorta_cine_a.npz"
DISC = discs([(50, 33, 15)])[0]


def clicks_round(centre, radius, count=20):
    """A sunflower of points that fills a disc."""
    offsets = radius * np.sqrt(np.arange(count) / (count - 1)) * np.exp(2.4j * np.arange(count))
    return centre + np.column_stack([offsets.real, offsets.imag])


def areas_from(image, clicks):
    return np.array([polygons.area(fit(image, click).contour) for click in clicks])


@pytest.mark.parametrize(
    ("size", "radius", "contrast", "noise"),
    [(96, 7, 100, 10), (128, 12, 100, 25), (128, 16, -100, 30), (256, 35, 100, 50), (512, 90, -100, 50)],
)
def test_20_clicks_are_within_3_percent_of_the_area_and_1_percent_of_each_other(
    size, radius, contrast, noise
):
    phantom = vessel(1, size, radius_px=radius, contrast=contrast, noise=noise)
    truth = phantom.truth["vessel"][0]
    areas = areas_from(phantom.frames[0], clicks_round(polygons.centroid(truth), 0.7 * radius))
    assert abs(areas / polygons.area(truth) - 1).max() < 0.03
    assert np.ptp(areas) / areas.mean() < 0.01


@pytest.mark.skipif(not AORTA.exists(), reason="the shared data is absent")
@pytest.mark.parametrize(
    ("frame", "centre", "radius"),
    [(0, (96.5, 47), 10), (15, (96.5, 47), 10), *((frame, (111.5, 85), 6.5) for frame in (1, 2, 5, 24))],
)
def test_20_clicks_agree_on_a_real_aorta(frame, centre, radius):
    areas = areas_from(np.load(AORTA)["image"][frame], clicks_round(centre, 0.65 * radius))
    assert np.ptp(areas) / areas.mean() < 0.01
    assert np.sqrt(areas.mean() / np.pi) == pytest.approx(radius, abs=1)  # as read off the picture


@pytest.mark.parametrize(("size", "radius"), [(128, 44), (256, 80)])
def test_a_click_near_the_border_of_a_large_noisy_object_finds_it(size, radius):
    y, x = np.mgrid[:size, :size] - size / 2
    image = 100 * (np.hypot(x, y) < radius) + np.random.default_rng(0).normal(0, 35, x.shape)
    clicks = circle(size / 2, size / 2, 0.8 * radius)
    areas = areas_from(image, clicks[:: len(clicks) // 8])
    np.testing.assert_allclose(areas, np.pi * radius**2, rtol=0.02)


@pytest.mark.skipif(not AORTA.exists(), reason="the shared data is absent")
def test_a_faint_aorta_is_preferred_to_the_skin():
    areas = areas_from(np.load(AORTA)["image"][1], [(109.5, 84.7), (108.5, 83.3), (111.5, 89.25)])
    np.testing.assert_allclose(np.sqrt(areas / np.pi), 6.5, atol=1)


def test_each_back_end_finds_a_disc(backend):
    found = fit(DISC, (55, 28), settings=Settings(restarts=1, polarity="bright"), backend=backend)
    assert off_circle(found.contour, 50, 33, 15) < 0.15
    assert found.confidence > 0.9


def test_the_seed_alone_decides_the_random_numbers():
    one, again, other = (fit(DISC, (45, 30), random_seed=seed) for seed in (7, 7, -8))
    assert_array_equal(one.contour, again.contour)
    assert not np.array_equal(one.stages[0], other.stages[0])
    assert polygons.mean_distance(one.contour, other.contour) < 0.1


@pytest.mark.parametrize(
    "image",
    [
        DISC.astype(np.uint8),
        (DISC * 20 - 3000).astype(np.int16),
        DISC * 1e-12,
        DISC * 1e25,
        DISC + 1e6,
        DISC > 110,
        -DISC,
    ],
)
def test_any_grey_range_and_either_polarity(image):
    found = fit(image, (45, 30))
    assert off_circle(found.contour, 50, 33, 15) < 0.25
    assert found.polarity == (1 if image[33, 50] > image[0, 0] else -1)


def test_equation_12_to_the_letter_finds_a_lone_disc():
    found = fit(DISC, (45, 30), settings=Settings(polarity="any", strong_edge=np.inf))
    assert off_circle(found.contour, 50, 33, 15) < 0.2


def test_a_faint_lesion_is_preferred_to_the_skin():
    body, lesion = discs([(128, 128, 110), (150, 110, 14)], (256, 256), noise=0)
    image = 10 * body + 0.5 * lesion + np.random.default_rng(0).normal(0, 10, body.shape)
    assert off_circle(fit(image, (153, 106)).contour, 150, 110, 14) < 0.4


def test_subdivision_goes_on_until_none_is_needed_and_follows_curvature():
    y, x = np.mgrid[:96, :96] - 47.5
    square = 100.0 * (np.maximum(abs(x), abs(y)) < 16)  # 64 cells of half a pixel
    found, settings = fit(square, (40, 50)), Settings()
    assert len(found.stages[0]) == settings.first_points
    assert len(deformation.subdivide(2 * found.control_points, settings)) == len(found.control_points)
    lengths, _ = quintic.lengths_and_turns(found.control_points)
    at_corner = (abs(found.control_points - 47.5) > 13).all(axis=1)
    assert lengths[at_corner].mean() < 0.8 * lengths[~at_corner].mean()
    assert polygons.area(found.contour) == pytest.approx(32**2, rel=0.02)


def test_it_enters_concavities():
    y, x = np.mgrid[:128, :128] - 64
    image = 100 * np.clip(28 + 7 * np.cos(4 * np.arctan2(y, x)) - np.hypot(x, y) + 0.5, 0, 1)
    points = (fit(image, (70, 60)).contour - 64) @ [1, 1j]
    assert abs(abs(points) - 28 - 7 * np.cos(4 * np.angle(points))).mean() < 0.5


def test_an_object_cut_by_the_frame_stays_in_it():
    contour = fit(discs([(8, 33, 15)])[0], (6, 33)).contour
    assert contour.min() >= 0
    assert off_circle(contour[contour[:, 0] > 1.5], 8, 33, 15) < 0.3


def test_a_tiny_object_in_a_tiny_image():
    assert off_circle(fit(discs([(5, 4.5, 3)], (10, 12), noise=0)[0], (5, 5)).contour, 5, 4.5, 3) < 0.3


@pytest.mark.parametrize("seed", range(12))
def test_noise_gives_a_doubtful_sound_contour_or_an_error(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(8, 120, 2)
    click = (random.random(2) if seed % 2 else random.integers(2, size=2)) * (shape[::-1] - 1)
    try:
        found = fit(random.normal(size=shape), click)
    except InputError:
        return
    assert found.confidence < 0.25
    assert ((found.contour >= 0) & (found.contour <= shape[::-1] - 1)).all()
    assert polygons.self_crossing(found.contour) is None


@pytest.mark.parametrize(
    ("image", "click", "message"),
    [
        (np.full((40, 40), 1000.1), (20, 20), r"No closed border .* \(20, 20\)"),
        (np.tile(np.arange(40.0), (40, 1)), (20, 20), "No closed border"),
        (DISC, (33, 80), "outside the image, which is 96 pixels wide"),
        (DISC, (np.nan, 3), "NaN"),
        (DISC, (1, 2, 3), "pairs"),
        (DISC, circle(50, 33, 5), "must be one point"),
        (DISC[None], (50, 33), r"in \(1, 72, 96\)"),
        (DISC[:4], (2, 2), "8 to 8192 pixels"),
        (np.where(DISC > 170, np.nan, DISC), (50, 33), "NaN"),
    ],
)
def test_bad_input_is_named(image, click, message):
    with pytest.raises(InputError, match=message):
        fit(image, click)


@pytest.mark.parametrize(
    "wrong", [{"bending": -1}, {"heat": np.nan}, {"restarts": 0}, {"first_points": 6}, {"polarity": "up"}]
)
def test_bad_settings_are_refused(wrong):
    with pytest.raises(InputError, match="must"):
        Settings(**wrong)


def follow(frames, seeds, **options):
    return track(frames, seeds, kind="cine", method="rueckert1995", **options)


def test_a_click_is_followed_through_a_loop():
    phantom = vessel(16)
    truth = phantom.truth["vessel"]
    result = follow(phantom, {"vessel": {5: truth[5].mean(axis=0) + 4}})
    areas = [polygons.area(result.contours["vessel"][frame]) for frame in range(16)]
    np.testing.assert_allclose(areas, list(map(polygons.area, truth)), rtol=0.03)
    assert all(0.5 < value < 1 for value in result.confidence["vessel"].values())


@pytest.mark.parametrize("phantom", [phantoms.cine(20), phantoms.stack(30, 160)], ids=["cine", "stack"])
def test_tracings_are_followed_and_kept(phantom):
    seeds = phantom.seeds([3, 14])
    result = follow(phantom, seeds)
    assert phantom.error_px(result.contours, [3, 14]) < 0.4
    for name, tracings in seeds.items():
        assert_array_equal(result.contours[name][3], tracings[3])


def test_batches_and_threads_change_nothing(monkeypatch):
    phantom = vessel(11)
    seeds = {"vessel": {2: phantom.truth["vessel"][2], 7: phantom.truth["vessel"][7].mean(axis=0)}}
    whole = follow(phantom, seeds, random_seed=3)
    monkeypatch.setattr(frame_source, "FETCH_BYTES", 1)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    assert_same_contours(whole.contours, follow(phantom, seeds, random_seed=3).contours)


def test_a_blank_frame_keeps_the_last_contour_without_confidence(backend):
    frames = discs([(50, 33, 15)] * 3)
    frames[1] = 9
    result = follow(frames, {"disc": {0: circle(50, 33, 15)}}, backend=backend)
    assert result.confidence["disc"][1] == 0
    assert result.confidence["disc"][2] > 0.9
    assert max(off_circle(points, 50, 33, 15) for points in result.contours["disc"].values()) < 0.15


def test_a_click_on_nothing_names_its_structure():
    with pytest.raises(InputError, match="Seed 'aorta': No closed border"):
        follow(np.zeros((2, 32, 32)), {"aorta": {1: [[9, 9]]}})


def test_the_lumen_stays_inside_the_eem_even_on_one_edge():
    result = follow(discs([(50, 33, 15)] * 3), {"lumen": {1: [50, 33]}, "eem": {1: [45, 30]}})
    for frame in range(3):
        assert polygons.encloses(result.contours["eem"][frame], result.contours["lumen"][frame])


def limb():
    """A bone of radius 16 with marrow of radius 9, off the middle of a limb of radius 50, as on CT."""
    y, x = np.mgrid[:128, :144]
    grey = np.where(np.hypot(x - 72, y - 64) < 50, 50.0, -1000)
    for radius, value in (16, 1200), (9, 0):
        grey[np.hypot(x - 60, y - 58) < radius] = value
    return ndimage.gaussian_filter(grey, 0.8) + np.random.default_rng(0).normal(0, 15, grey.shape)


def test_a_click_in_the_marrow_gives_the_bone_and_offers_the_marrow():
    fits, default = candidates(limb(), (61, 57))
    truths = (60, 58, 9), (60, 58, 16)
    assert [off_circle(one.contour, *truth) < 1 for one, truth in zip(fits[:2], truths, strict=True)] == [
        True
    ] * 2
    assert default == 1
    assert_array_equal(fit(limb(), (61, 57)).contour, fits[1].contour)


def test_a_dark_object_off_the_middle_of_a_bright_one_is_no_marrow():
    y, x = np.mgrid[:128, :144]
    grey = 200.0 * (np.hypot(x - 72, y - 64) < 45) - 150 * (np.hypot(x - 52, y - 64) < 16)
    found = fit(ndimage.gaussian_filter(grey, 1), (52, 64))
    assert off_circle(found.contour, 52, 64, 16) < 1
