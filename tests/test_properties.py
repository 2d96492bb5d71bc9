"""What holds for any outline and any frames."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from stdsnake_gpu import track
from stdsnake_gpu.engine.job import BorderTrack
from stdsnake_gpu.engine.nesting import nest
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.geometry.batch import plainly_nested

pytest.importorskip("hypothesis")
from hypothesis import given, settings
from hypothesis import strategies as st

randoms = st.integers(0, 2**32).map(np.random.default_rng)


def blob(random, centre, radius, count=48):
    angles = np.arange(count) * 2 * np.pi / count
    radii = radius * (
        1 + sum(random.uniform(0, 0.15) * np.cos(k * angles + random.uniform(0, 7)) for k in (2, 3, 5))
    )
    return centre + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)


@given(randoms, st.integers(0, 47), st.booleans())
def test_every_way_to_trace_an_outline_has_one_canonical_form(random, start, backwards):
    outline = blob(random, [50, 40], 20).round()
    traced = np.roll(outline[::-1] if backwards else outline, start, axis=0)
    assert_array_equal(
        polygons.canonical(polygons.without_repeats(np.vstack([traced, traced[:1]]))),
        polygons.canonical(polygons.without_repeats(outline)),
    )


@given(randoms, st.integers(4, 7))
def test_crossings_agree_with_solving_for_every_pair_of_edges(random, count):
    points = random.uniform(0, 50, (count, 2))
    edges = np.roll(points, -1, axis=0) - points
    shares = [
        np.linalg.solve(np.c_[edges[i], -edges[j]], points[j] - points[i])
        for i, j in combinations(range(count), 2)
    ]
    assert (polygons.self_crossing(points) is not None) == any(
        (abs(s - 0.5) < 0.5 - 1e-9).all() for s in shares
    )


@given(randoms, st.sampled_from(["lumen", "eem", None]))
def test_nesting_moves_the_tracked_border_clear_of_the_other(random, traced):
    drawn = {"lumen": blob(random, random.uniform(10, 90, 2), 20), "eem": blob(random, [50, 50], 24)}
    drawn["lumen"][:, 0] += (
        random.uniform(0, 0.08) * (drawn["lumen"][:, 1] - drawn["lumen"][:, 1].mean()) ** 2
    )  # a crescent
    tracks = {name: BorderTrack(points[None].copy(), np.ones(1)) for name, points in drawn.items()}
    nest(tracks, {name: {0: points} if name == traced else {} for name, points in drawn.items()}, [0])
    lumen, eem = (tracks[name].contours[0] for name in drawn)
    assert polygons.self_crossing(lumen) is None
    assert polygons.self_crossing(eem) is None
    assert polygons.contains(eem, polygons.resample(lumen, 500)).all()
    assert_array_equal(tracks[traced or "eem"].contours[0], drawn[traced or "eem"])


def test_outlines_are_plainly_nested_only_if_shapely_finds_one_inside_the_other():
    shapely, random = pytest.importorskip("shapely"), np.random.default_rng(0)
    inner = [blob(random, random.uniform(40, 60, 2), random.uniform(8, 20), 20 + n % 50) for n in range(300)]
    outer = [blob(random, [50, 50], 24) for _ in inner]
    is_inside = shapely.contains_properly(*(list(map(shapely.Polygon, side)) for side in (outer, inner)))
    is_plain = plainly_nested(inner, outer)
    assert is_inside[is_plain].all()
    assert 50 < 0.9 * is_inside.sum() < is_plain.sum() < 250


@settings(max_examples=16)  # each pullback here trains a network
@given(
    randoms,
    st.sampled_from(["ivus", "volume"]),
    st.integers(1, 12),
    st.floats(1.5, 13),
    st.sampled_from([0, 1e-6, 1e6]),
)
def test_frames_with_no_border_still_give_sound_contours(random, kind, count, radius, noise):
    frames = random.normal(7, noise, (count, 40, 52))
    tracings = {
        int(frame): blob(random, random.uniform(19, 21, 2), radius)
        for frame in random.integers(count, size=2)
    }
    result = track(frames, {"thing": tracings}, kind=kind)
    assert list(result.contours["thing"]) == list(range(count))
    for frame, points in result.contours["thing"].items():
        assert ((points >= -0.51) & (points <= [51.51, 39.51])).all()
        assert polygons.self_crossing(points) is None
        assert polygons.area(points) >= 1
        assert 0 <= result.confidence["thing"][frame] <= 1
