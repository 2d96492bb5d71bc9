"""A real coronary pullback with model-labelled tracings, if it lies beside the checkout."""

import json
from pathlib import Path

import numpy as np
import pytest

from stdsnake_gpu import read, track
from stdsnake_gpu.curves import polygons

DATA = Path(__file__).parents[2] / "shared" / "data" / "pullback"
KEYS = ("0", "200", "400", "600", "1000")


@pytest.mark.skipif(not DATA.is_dir(), reason="the real pullback is not distributed with the project")
def test_five_tracings_beat_copying_the_nearest():
    reference = json.loads((DATA / "tracings.json").read_bytes())
    result = track(
        read(DATA / "frames"), {name: {k: own[k] for k in KEYS} for name, own in reference.items()}
    )
    assert result.catheter[:2] == pytest.approx((239.5, 239.5), abs=1)  # the middle of an uncropped frame
    for name, own in reference.items():
        tracked, copied = [], []
        for frame in own.keys() - KEYS:
            nearest = min(KEYS, key=lambda key, frame=frame: abs(int(key) - int(frame)))
            tracked.append(polygons.mean_distance(result.contours[name][int(frame)], np.array(own[frame])))
            copied.append(polygons.mean_distance(np.array(own[nearest]), np.array(own[frame])))
        assert np.mean(tracked) < 0.8 * np.mean(copied)
