"""Outlines to pixels and back, against scikit-image and SciPy."""

import numpy as np
import pytest
from scipy import ndimage

from stdsnake_gpu.geometry import masks, polygons
from stdsnake_gpu.geometry.shape import Shape

hypothesis = pytest.importorskip("hypothesis")
any_seed = hypothesis.given(hypothesis.strategies.integers(0, 2**32))
SHAPE = 21, 30


def filled(points):
    mask, patch = np.zeros(SHAPE, bool), masks.fill(points, SHAPE)
    mask[patch.rows, patch.columns] = patch.inside
    return mask


def star(random):
    """It may lie partly or wholly outside the frame."""
    spokes = np.exp(1j * np.sort(random.uniform(0, 2 * np.pi, 12))) * random.uniform(1, 14, 12)
    return random.uniform(-10, 40, 2) + np.stack([spokes.real, spokes.imag], axis=1)


@any_seed
def test_a_pixel_is_filled_if_its_centre_is_inside(seed):
    measure, points = pytest.importorskip("skimage.measure"), star(np.random.default_rng(seed))
    np.testing.assert_array_equal(filled(points), measure.grid_points_in_poly(SHAPE, points[:, ::-1]))


@any_seed
def test_patches_overlap_when_their_masks_do(seed):
    random = np.random.default_rng(seed)
    one, other = star(random) / 2, star(random) / 2
    assert masks.fill(one, SHAPE).overlaps(masks.fill(other, SHAPE)) == (filled(one) & filled(other)).any()


def test_outlines_that_share_an_edge_share_no_pixel():
    square = np.array([[2.0, 3], [8, 3], [8, 9], [2, 9]])
    left, right = filled(square), filled(square + np.array([6, 0]))
    assert (left.sum(), right.sum(), (left & right).sum()) == (36, 36, 0)


@any_seed
def test_borders_count_the_pieces_and_holes_and_give_the_mask_back(seed):
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 0.8) > 0
    borders = masks.outlines(mask)
    areas = np.array([polygons.signed_area(border) for border in borders])
    assert (areas > 0).sum() == ndimage.label(mask, np.ones((3, 3)))[1]
    assert (areas < 0).sum() == ndimage.label(~np.pad(mask, 1))[1] - 1
    assert all(polygons.self_crossing(border) is None for border in borders)
    np.testing.assert_array_equal(np.logical_xor.reduce([filled(border) for border in borders]), mask)


@any_seed
def test_a_smoothed_border_holds_the_same_pixels_and_has_their_area(seed):
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 0.8) > 0
    for border in (ring for ring in masks.outlines(mask) if polygons.signed_area(ring) > 0):
        smooth = masks.smoothed(border)
        np.testing.assert_array_equal(filled(smooth), filled(border))
        assert polygons.area(smooth) == pytest.approx(filled(border).sum(), abs=1e-3)
        assert polygons.area(smooth) >= 1  # the least that a seed may have
        assert polygons.self_crossing(smooth) is None


@pytest.mark.parametrize("radius", [12, 30, 80])
def test_a_smoothed_disc_has_the_perimeter_of_a_circle(radius):
    y, x = np.mgrid[:170, :170]
    (border,) = masks.outlines(np.hypot(x - 84.3, y - 85.6) < radius)
    assert polygons.perimeter(masks.smoothed(border)) == pytest.approx(2 * np.pi * radius, rel=0.005)


@any_seed
def test_a_traced_shape_has_the_pieces_holes_and_area_of_its_mask(seed):
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 0.6) > 0
    shape = masks.trace(mask)
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    sizes = sorted(np.bincount(labels.ravel())[1:], reverse=True)
    assert [Shape((piece,)).area for piece in shape.pieces] == pytest.approx(sizes, abs=0.02)
    assert len(shape.rings) - count == ndimage.label(~np.pad(mask, 1))[1] - 1
    np.testing.assert_array_equal(filled(shape), mask)


def test_a_stack_comes_back_with_its_empty_frames_and_an_island_in_a_hole():
    y, x = np.mgrid[:60, :70]
    radius = np.hypot(x - 33, y - 29)
    stack = np.array([radius < 0, (radius < 6) | (abs(radius - 20) < 5), radius < 99])
    shapes = masks.trace_stack(stack)
    assert {frame: [len(piece) for piece in shape.pieces] for frame, shape in shapes.items()} == {
        1: [2, 1],
        2: [1],
    }
    np.testing.assert_array_equal(masks.fill_stack(shapes, stack.shape), stack)


def test_a_signed_distance_is_traced_between_the_pixels():
    y, x = np.mgrid[:40, :50]
    shape = masks.trace(3.3 - abs(np.hypot(x - 24.4, y - 19.7) - 12))
    for ring, radius in zip(shape.rings, (15.3, 8.7), strict=True):
        np.testing.assert_allclose(np.hypot(*(ring - (24.4, 19.7)).T), radius, atol=0.02)
