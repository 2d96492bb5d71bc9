"""Another segmenter's contours: from a function, an ONNX file or masks."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import stdsnake_gpu
from stdsnake_gpu import Calibration, InputError, correct, phantoms, track
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.geometry.masks import fill_stack
from stdsnake_gpu.measure import measure
from stdsnake_gpu.pipeline.learning import trusted_tracings
from stdsnake_gpu.quality import flags

from .shapes import circle

DISTANCES = np.hypot(*np.indices((64, 64)) - 32.0)
LUMEN_GREY, EEM_GREY = 10, 20


def cones(count=8):
    """Grey is the distance from the middle, so a threshold gives a circle of that radius."""
    return np.repeat(DISTANCES[None], count, axis=0).astype(np.float32)


def vessel(frames):
    return {"lumen": expit(LUMEN_GREY - frames), "eem": expit(EEM_GREY - frames)}


def radius(result, name, frame):
    return np.sqrt(result.shape(name, frame).area / np.pi)


def command(line):
    pytest.importorskip("pydantic")
    from .examples import run_command

    run_command(f"stdsnake {line}")


@pytest.mark.parametrize("kind", ["ivus", "oct", "volume", "cine"])
def test_a_function_gives_the_contours_of_any_kind(kind):
    result = track(cones(), kind=kind, model=vessel)
    assert [radius(result, name, 3) for name in ("lumen", "eem")] == pytest.approx([10, 20], abs=0.05)
    assert (result.method, result.settings.model.external) == ("external", "function")
    assert result.origin("lumen", 3) == "tracked"
    assert not any(result.flags.values())
    assert not trusted_tracings(result)


def test_a_heart_takes_the_usual_names_and_a_wall_for_its_epicardium():
    frames = np.array([cones(4) * squeeze for squeeze in (1, 1.1, 1.25, 1.1)])

    def classes(frames):
        return {"LV": frames < 10, "myo": (frames >= 10) & (frames < 20), "background": frames >= 20}

    result = track(frames, kind="heart", model=classes, calibration=Calibration(pixel_mm=2, frame_mm=10))
    assert polygons.area(result.contours["myo"][0, 1]) == pytest.approx(np.pi * 20**2, rel=0.02)
    cavity = measure(result).summary["whole"]["structures"]["LV"]
    assert cavity["ejection_fraction_pct"] == pytest.approx(100 * (1 - 1.25**-2), abs=2)


def test_a_crescent_of_plaque_and_its_lumen_make_the_eem():
    lumen = np.hypot(*np.indices((64, 64)) - np.array([32, 42.5])[:, None, None]) < 10
    labels = np.repeat(np.where(lumen, 1, 2 * (DISTANCES < 20))[None], 8, axis=0)
    result = track(cones(), kind="ivus", model=lambda _: {"lumen": labels == 1, "eem": labels == 2})
    assert result.shape("eem", 0).area == pytest.approx((labels[0] > 0).sum(), rel=0.01)
    assert not result.flags["eem"]


def test_faults_are_flagged_and_reviewed():
    frames = cones(24)
    frames[4] *= 2  # half the radius
    frames[10] += 100  # nothing is found
    frames[16, 2:9, 2:9] = 0  # a second lumen
    frames[20] = 0
    result = track(frames, kind="oct", model=lambda frames: {"lumen": frames < 10})
    gap = dict.fromkeys((9, 11), flags.BESIDE_A_GAP)
    assert result.flags["lumen"] == {4: flags.JUMPS, **gap, 16: flags.PIECES, 20: flags.BLANK}
    assert {4, 9, 11, 16} <= set(measure(result).summary["review"]["frames"])


def test_a_correction_needs_no_network_and_can_be_taken_back(tmp_path):
    pytest.importorskip("pydantic")
    track(cones(), kind="ivus", model=vessel).save(tmp_path / "case")
    stored = stdsnake_gpu.load(tmp_path / "case")
    wide = correct(stored, cones(), "lumen", 3, circle(32, 32, 23, 64))
    assert [radius(wide, "lumen", frame) for frame in (2, 3, 4)] == pytest.approx([10, 23, 10], abs=0.05)
    assert polygons.encloses(wide.contours["eem"][3], wide.contours["lumen"][3])
    assert list(trusted_tracings(wide)["lumen"]) == [3]
    back = correct(wide, cones(), "lumen", 3, None)
    assert [radius(back, name, 3) for name in ("lumen", "eem")] == pytest.approx([10, 20], abs=0.05)


def test_a_structure_that_the_network_lacks_is_tracked_from_its_tracing():
    frames = np.where(cones() < 20, 200, 50) - 100 * (cones() < 10)
    seeds = {"eem": {0: circle(32, 32, 20, 64)}}
    result = track(frames, seeds, kind="cine", model=lambda frames: {"lumen": frames == 100})
    assert [radius(result, name, 7) for name in ("lumen", "eem")] == pytest.approx([10, 20], abs=0.5)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda frames: frames < 10, "must return a dict"),
        (lambda frames: {"lumen": frames[:, ::2] < 10}, r"'lumen'.*\(8, 64, 64\).*\(8, 32, 64\)"),
        (lambda frames: {"lumen": 10 - frames}, "'lumen' must be probabilities"),
        (lambda frames: {"lumen": frames * np.nan}, "'lumen' must be probabilities"),
        (lambda frames: {"output": frames < 10}, "no 'lumen' or 'eem'.*'output'"),
        (lambda frames: {"lumen": frames < 0}, "finds nothing of 'lumen'"),
    ],
)
def test_a_wrong_output_is_refused_by_name(model, message):
    with pytest.raises(InputError, match=message):
        track(cones(), kind="ivus", model=model)


def write_onnx(path, shape=("n", 1, "h", "w"), channels=None, **saving):
    """`vessel` as a graph: with an output for each structure, or with one of two `channels`."""
    pytest.importorskip("onnxruntime")
    onnx = pytest.importorskip("onnx")
    make, floats = onnx.helper, onnx.TensorProto.FLOAT
    greys = {"lumen": [LUMEN_GREY], "eem": [EEM_GREY]} if channels is None else {"y": [LUMEN_GREY, EEM_GREY]}
    nodes, weights = [], []
    for name, grey in greys.items():
        weights.append(onnx.numpy_helper.from_array(np.float32(grey).reshape(1, -1, 1, 1), f"{name}0"))
        nodes.append(make.make_node("Sub", [f"{name}0", "x"], [f"{name}1"]))
        nodes.append(make.make_node("Sigmoid", [f"{name}1"], [name]))
    outputs = [make.make_tensor_value_info(name, floats, None) for name in greys]
    graph = make.make_graph(
        nodes, "vessel", [make.make_tensor_value_info("x", floats, shape)], outputs, weights
    )
    model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 17)])
    make.set_model_props(model, {"structures": channels} if channels else {})
    onnx.save(model, path, **saving)
    return path


@pytest.mark.parametrize("graph", [{}, {"shape": (3, 1, 64, 64)}, {"channels": "lumen, eem"}])
def test_an_onnx_file_gives_the_contours(tmp_path, graph):
    result = track(cones(), kind="ivus", model=write_onnx(tmp_path / "net.onnx", **graph))
    assert [radius(result, name, 7) for name in ("lumen", "eem")] == pytest.approx([10, 20], abs=0.05)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ({"shape": (1, 1, 32, 32)}, "input 'x' has the shape .* 64 high"),
        ({"channels": ""}, "output 'y' has 2 channels"),
        ({"channels": "lumen,eem,stent"}, "output 'y' .* 3 channels"),
        ({"channels": "lumen,lumen"}, "two channels one name"),
        ({"save_as_external_data": True, "size_threshold": 0}, "hold its own weights"),
    ],
)
def test_an_onnx_file_that_does_not_fit_is_refused(tmp_path, monkeypatch, graph, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        track(cones(), kind="ivus", model=write_onnx("net.onnx", **graph))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("frames.npy", cones())
    np.save("masks.npy", np.where(cones() < 10, 1, 2 * (cones() < 20)).astype(np.uint8))


def test_masks_are_tracked_contours_that_a_later_run_keeps(files):
    command(
        "track frames.npy --kind ivus --predictions masks.npy --structure 1=lumen --structure 2=eem --out a"
    )
    command("track frames.npy --exclude lumen:2-3:artefact --out a")
    result = stdsnake_gpu.load("a")
    assert result.shape("eem", 5).area == pytest.approx((DISTANCES < 20).sum(), rel=0.002)
    assert {result.origin("eem", frame) for frame in range(8)} == {"tracked"}
    assert json.loads(Path("a/contours.json").read_bytes())["settings"]["model"]["external"] == "masks"
    with pytest.raises(InputError, match="nothing to learn"):
        stdsnake_gpu.learn(["a"])


def test_the_editor_opens_with_a_network_and_keeps_it_through_edits(files):
    pytest.importorskip("pydantic")
    from stdsnake_gpu.study.editing import Editing
    from stdsnake_gpu.study.edits import decisions, outlines

    editing = Editing(Path("frames.npy"), Path("a"), model=write_onnx("net.onnx"))
    editing.apply(editing.first_tracking())
    editing = Editing(Path("frames.npy"), Path("a"))
    assert editing.first_tracking() is None
    editing.apply(decisions.Configure(kind="cine"))
    editing.apply(decisions.Drop(structure="eem"))
    editing.apply(outlines.Track())
    result = editing.now.record
    assert (result.kind, result.structures) == ("cine", ["lumen"])
    assert radius(result, "lumen", 7) == pytest.approx(10, abs=0.05)


def test_a_cohort_takes_both_and_notices_new_masks(files):
    pytest.importorskip("distributed")
    from stdsnake_gpu.cli.batch import RowParser
    from stdsnake_gpu.cohort.case import run_case
    from stdsnake_gpu.cohort.manifest import read_manifest

    Path("cases.csv").write_text(
        "id,input,predictions,structure\na,frames.npy,,\nb,frames.npy,masks.npy,1=lumen"
    )
    parser = RowParser(Path("out").absolute(), write_onnx("net.onnx"))
    cases = [parser.case(row) for row in read_manifest(Path("cases.csv"), Path("out"), parser.options)[0]]
    assert [run_case(case).tracked for case in cases] == [True, True]
    np.save("masks.npy", (cones() < 12).astype(np.uint8))
    assert [run_case(case).tracked for case in cases] == [False, True]
    assert radius(stdsnake_gpu.load("out/b"), "lumen", 0) == pytest.approx(12, abs=0.3)


def test_a_long_gap_in_an_organ_is_flagged():
    masks = np.repeat([np.hypot(*np.indices((48, 48)) - 24) < 12], 14, axis=0)
    masks[5:9] = False
    frames = np.broadcast_to(np.arange(48.0), masks.shape)
    result = track(frames, kind="volume", model=lambda _: {"liver": masks})
    assert result.flags["liver"] == dict.fromkeys([4, 9], "missing on a neighbouring frame")


def test_swapped_labels_are_refused():
    def swapped(frames):
        return {"eem": frames < 10, "lumen": (frames >= 10) & (frames < 20)}

    with pytest.raises(InputError, match="'lumen' covers all of 'eem'"):
        track(cones(), kind="ivus", model=swapped)


def heart_labels():
    """Of 3 phases and 4 slices, numbered as in ACDC: the right ventricle, the wall and the left cavity."""
    right = np.hypot(*np.indices((64, 64)) - np.array([32, 10])[:, None, None]) < 9
    return np.tile(np.select([DISTANCES < 10, DISTANCES < 16, right], [3, 2, 1]).astype("u1"), (3, 4, 1, 1))


@pytest.mark.parametrize(
    ("axes", "options", "message"),
    [
        ((0, 1), "--structure 1=endo --structure 2=epi", "'epi' rings a cavity that is not 'endo'"),
        ((0, 1), "--structure 2=endo --structure 3=epi", "no wall"),
        ((1, 0), "", "It has 3 slices, but the input has 4"),
    ],
)
def test_a_heart_in_another_numbering_or_order_is_refused(files, axes, options, message):
    np.save("heart.npy", heart_labels() * 50)
    np.save("masks.npy", heart_labels().transpose(*axes, 2, 3))
    with pytest.raises(InputError, match=message):
        command(f"track heart.npy --predictions masks.npy {options} --out a")


def test_a_stray_pixel_does_not_name_a_hearts_labels(files):
    labels = heart_labels()
    np.save("heart.npy", labels * 50)
    labels[0, 0][labels[0, 0] > 1] = 0
    labels[0, 0, 32, 8] = 2  # on the first image, the right ventricle rings all the wall that there is
    np.save("masks.npy", labels)
    command("track heart.npy --predictions masks.npy --out a")
    assert polygons.area(stdsnake_gpu.load("a").contours["endo"][1, 1]) == pytest.approx(
        100 * np.pi, rel=0.03
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda masks: masks[::-1], "would in reverse order"),
        (lambda masks: masks.swapaxes(1, 2), "would with x and y swapped"),
        (lambda masks: masks[:, ::-1], "would mirrored top to bottom"),
    ],
)
def test_masks_in_another_orientation_are_refused(change, message):
    y, x = np.indices((64, 64))
    lumen = np.array([np.hypot(x - 20 - 2 * frame, y - 17) < 8 + frame / 2 for frame in range(10)])
    frames = np.random.default_rng(0).normal(100 - 50 * lumen, 10)
    track(frames, kind="oct", model=lambda _: {"lumen": lumen})
    with pytest.raises(InputError, match=message):
        track(frames, kind="oct", model=lambda _: {"lumen": change(lumen)})


def test_masks_of_a_few_frames_are_refused_as_predictions():
    masks = (cones(12) < 10) & (np.arange(12) % 4 == 0)[:, None, None]
    with pytest.raises(InputError, match=r"one frame in 4.*--seeds"):
        track(cones(12), kind="ivus", model=lambda _: {"lumen": masks})


@pytest.mark.parametrize("half_width", [6, 30], ids=["a notch", "half of it"])
def test_calcium_that_was_painted_over_the_wall_lies_within_the_eem(files, half_width):
    y, x = np.indices((64, 64)) - 32
    calcium, beside = (np.abs(y) < half_width) & (x > 0) & (DISTANCES < 20), (x < 0) & (DISTANCES < 26)
    labels = np.tile(np.select([DISTANCES < 10, calcium, DISTANCES < 20, beside], [1, 3, 2, 4]), (8, 1, 1))
    np.save("masks.npy", labels.astype("u1"))
    command("track frames.npy --predictions masks.npy --structure 1=lumen --structure 2=eem --out a")
    classes = {name: labels == n for n, name in enumerate(["lumen", "eem", "calcium", "shadow"], 1)}
    for result in stdsnake_gpu.load("a"), track(cones(), kind="ivus", model=lambda _: classes):
        assert result.shape("eem", 0).area == pytest.approx((DISTANCES < 20).sum(), rel=0.005)


def test_a_side_branch_that_breaks_through_the_wall_is_no_part_of_it():
    y, x = np.indices((64, 64)) - 32
    labels = np.select([DISTANCES < 10, (np.abs(y) < 5) & (x > 0), DISTANCES < 16], [1, 3, 2])
    classes = {name: np.tile(labels == n, (8, 1, 1)) for n, name in enumerate(["lumen", "eem", "branch"], 1)}
    eem = track(cones(), kind="ivus", model=lambda _: classes).contours["eem"][0]
    assert np.hypot(*(eem - 32).T).max() < 17


def test_a_stretch_without_a_lumen_stands_beside_the_least_area():
    frames = cones(30) * np.linspace(1, 1.1, 30)[:, None, None]
    result = track(
        frames,
        kind="oct",
        model=lambda _: {"lumen": (frames < 10) & (np.arange(30) // 5 != 2)[:, None, None]},
    )
    caveat = measure(result).summary["whole"]["stenosis"]["caveat"]["min_lumen_area_px2"]
    assert caveat.startswith("lumen is missing on frame 10 and 4 more")
    for frame in 9, 15:  # a look at the neighbours does not fill the gap
        result = correct(result, frames, "lumen", frame, result.contours["lumen"][frame])
    review = measure(result).summary["review"]
    assert {"structure": "lumen", "first": 10, "last": 14, "reason": "no contour"} in review["doubtful"]
    assert not review["complete"]


def beating(lost):
    """Frames of 8 phases and 3 slices, and a result that lacks these phases. Phase 4 is end-systole."""
    frames = np.array([cones(3) * squeeze for squeeze in (1, 1.05, 1.1, 1.2, 1.25, 1.2, 1.1, 1.05)])
    masks = frames < 10
    masks[lost] = False
    return frames, track(frames, kind="heart", model=lambda _: {"endo": masks.reshape(-1, 64, 64)})


@pytest.mark.parametrize("lost", [[4], [3, 4], [7, 0]])
def test_a_heart_has_no_numbers_until_the_phases_that_the_segmenter_lost_are_traced(lost):
    frames, result = beating(lost)
    right, missing = beating([])[1].contours["endo"], [(p, z) for z in range(3) for p in lost]
    while missing:
        summary = measure(result).summary
        assert summary["whole"]["structures"]["endo"] is None
        assert (summary["review"]["frames"], summary["review"]["complete"]) == (sorted(missing), False)
        assert summary["review"]["suggested_frame"] in missing
        image = missing.pop(0)
        result = correct(result, frames, "endo", image, right[image])
    cavity = measure(result).summary["whole"]["structures"]["endo"]
    assert cavity["ejection_fraction_pct"] == pytest.approx(100 * (1 - 1.25**-2), abs=3)


def test_masks_of_two_phases_are_refused_as_predictions():
    with pytest.raises(InputError, match=r"only 2 of 8 phases.*--seeds"):
        beating([1, 2, 3, 5, 6, 7])


def test_a_corrected_case_keeps_both_borders_when_its_masks_are_withdrawn(files):
    pytest.importorskip("distributed")
    from stdsnake_gpu.cohort.case import Case, run_case
    from stdsnake_gpu.pipeline import Options

    phantom = phantoms.pullback(8, 96)
    np.save("frames.npy", frames := phantom.frames[:])
    lumen, eem = (fill_stack(dict(enumerate(phantom.truth[name])), frames.shape) for name in ("lumen", "eem"))
    np.save("masks.npy", np.where(lumen, 1, 2 * eem).astype("u1"))
    case = Case(Path("frames.npy"), None, Path("out/a"), Options(kind="ivus", predictions=Path("masks.npy")))
    run_case(case)
    correct(stdsnake_gpu.load("out/a"), frames, "lumen", 3, phantom.truth["lumen"][3]).save("out/a")
    run_case(replace(case, options=Options(kind="ivus")))
    result = stdsnake_gpu.load("out/a")
    assert (result.method, sorted(result.contours)) == ("polar", ["eem", "lumen"])
