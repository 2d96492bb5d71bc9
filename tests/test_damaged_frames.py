"""What tracking makes of a frame that cannot be decoded."""

import pytest
from PIL import Image

from stdsnake_gpu import InputError, phantoms, read, track
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.quality.flags import DAMAGED


@pytest.fixture(scope="module")
def pullback(tmp_path_factory):
    """A folder whose frame 7 is cut short, and the true lumen on each frame."""
    folder, phantom = tmp_path_factory.mktemp("frames"), phantoms.pullback(16)
    for number, frame in enumerate(phantom.frames[:]):
        Image.fromarray(frame).save(folder / f"{number}.png")
    (folder / "7.png").write_bytes((folder / "7.png").read_bytes()[:5000])
    return folder, phantom.truth["lumen"]


@pytest.mark.parametrize("kind", ["ivus", "oct"])
def test_a_pullback_is_tracked_past_it(pullback, kind):
    folder, truth = pullback
    result = track(read(folder), {"lumen": {0: truth[0], 15: truth[15]}}, kind=kind)
    assert [frame for frame, flag in result.flags["lumen"].items() if flag == DAMAGED] == [7]
    assert result.confidence["lumen"][7] == 0
    for frame in 6, 8:
        assert polygons.distances_to(truth[frame], result.contours["lumen"][frame]).mean() < 3


@pytest.mark.parametrize(("kind", "traced"), [("ivus", 7), ("volume", 6), ("cine", 6)])
def test_it_is_an_error_if_traced_or_in_a_stack_or_loop(pullback, kind, traced):
    folder, truth = pullback
    with pytest.raises(InputError, match=r"7.png \(frame 7\) cannot be read"):
        track(read(folder), {"lumen": {traced: truth[traced]}}, kind=kind)
