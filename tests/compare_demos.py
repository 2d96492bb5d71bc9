"""Holds the demo's result on another machine against this machine's, and against the phantom's truth.

Usage: python -m tests.compare_demos THEIR_FOLDER OUR_FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from stdsnake_gpu import load, phantoms
from stdsnake_gpu.demo import FRAMES, SIZE_PX
from stdsnake_gpu.geometry import polygons

MAX_SHIFT_PX = 0.1  # of any point between two machines, which may round differently
MAX_ERROR_MM = 0.05  # of a border's mean distance from the truth; IVUS resolves about 0.1
BEAT_FRAMES = 25  # the phantom's; the headline is measured on one frame of each beat


def leaves(tree, path=""):
    """Each value in nested JSON, by its path."""
    if not isinstance(tree, dict | list):
        return {path: tree}
    branches = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {at: leaf for key, branch in branches for at, leaf in leaves(branch, f"{path}/{key}").items()}


def compare(theirs, ours):
    phantom, their_result, our_result = phantoms.pullback(FRAMES, SIZE_PX), load(theirs), load(ours)
    their_numbers, our_numbers = (
        leaves(json.loads((folder / "summary.json").read_bytes())["whole"]) for folder in (theirs, ours)
    )
    pixel_mm = phantom.calibration.pixel_mm[0]
    assert their_result.structures == our_result.structures == ["lumen", "eem"]
    for name, contours in their_result.contours.items():
        shifts = [np.hypot(*(contours[f] - our_result.contours[name][f]).T).max() for f in range(FRAMES)]
        error = phantom.error_px({name: contours})
        print(f"{name}: {error:.2f} px from the truth, and at most {max(shifts):.3f} px from this machine's")
        assert max(shifts) < MAX_SHIFT_PX
        assert error * pixel_mm < MAX_ERROR_MM
        gated = phantom.truth[name][their_numbers[f"/structures/{name}/first"] :: BEAT_FRAMES]
        true_mm2 = np.mean([polygons.area(ring) for ring in gated]) * pixel_mm**2
        assert their_numbers[f"/structures/{name}/mean_area_mm2"] == pytest.approx(true_mm2, rel=0.05)
    assert their_numbers.keys() == our_numbers.keys()
    for key, value in our_numbers.items():
        expected = pytest.approx(value, rel=1e-3, abs=1e-3) if isinstance(value, float) else value
        assert their_numbers[key] == expected, key
    print(f"All {len(our_numbers)} headline values agree.")


if __name__ == "__main__":
    compare(*map(Path, sys.argv[1:]))
