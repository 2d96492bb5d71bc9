"""One border on one image: the adaptive spline from a click, beside scikit-image's snake from a circle."""

import numpy as np
import pytest
from scipy import ndimage

from stdsnake_gpu import track
from stdsnake_gpu.curves import polygons
from stdsnake_gpu.methods.rays import outline_at
from stdsnake_gpu.methods.rueckert1995 import fit
from stdsnake_gpu.phantoms.vessels import vessel


def rueckert1995(image, middle, radius):
    return fit(image, middle + 0.4 * radius).contour


def snake(points):
    """With its defaults, and told the vessel's middle and size. Its time grows with its points."""

    def from_a_circle(image, middle, radius):
        active_contour = pytest.importorskip("skimage.segmentation").active_contour
        smooth = ndimage.gaussian_filter((image - image.min()) / np.ptp(image), 2)
        return active_contour(smooth, outline_at(middle, np.full(points, 1.3 * radius))[:, ::-1])[:, ::-1]

    return pytest.param(from_a_circle, id=f"active_contour-{points}-points")


@pytest.mark.parametrize("fitter", [rueckert1995, snake(100), snake(400)])
@pytest.mark.parametrize("size", [128, 256])
def test_one_image(benchmark, note, size, fitter):
    phantom = vessel(1, size, radius_px=size / 10)
    truth = phantom.truth["vessel"][0]
    benchmark.group = f"one vessel on {size} x {size}"
    args = phantom.frames[0], polygons.centroid(truth), size / 10
    contour = benchmark.pedantic(fitter, args, warmup_rounds=1, rounds=5)
    note(area_error_percent=100 * (polygons.area(contour) / polygons.area(truth) - 1))


def test_a_loop_from_one_click(benchmark, note):
    phantom = vessel(30, 256, radius_px=14)
    args = phantom.frames[:], {"vessel": {0: phantom.truth["vessel"][0].mean(axis=0)}}
    result = benchmark.pedantic(
        track, args, {"kind": "cine", "method": "rueckert1995"}, warmup_rounds=1, rounds=5
    )
    note(ms_a_frame=1000 * benchmark.stats["min"] / 30, error_px=phantom.error_px(result.contours))
