"""Models that are learnt from cases, and their files."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from skimage.draw import polygon2mask
from typer.testing import CliRunner

import stdsnake_gpu
from stdsnake_gpu import InputError, Model, correct, learn, phantoms, track
from stdsnake_gpu.cli import app
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.geometry.arcs import ALL_ROUND, Arc
from stdsnake_gpu.models import finetuning, pretraining
from stdsnake_gpu.models.model import built_in
from stdsnake_gpu.models.simulated import DESIGNS
from stdsnake_gpu.models.training import Trainer
from stdsnake_gpu.pipeline import learning
from stdsnake_gpu.results.changes import with_decisions
from stdsnake_gpu.results.decisions import MarkedArcs

from .shapes import assert_same_contours
from .stents import stented

INSET_PX = 4  # this lab draws the EEM on the inner side of the media


def lab_tracing(phantom, frame):
    spokes = phantom.truth["eem"][frame] - phantom.catheter[:2]
    return phantom.truth["eem"][frame] - INSET_PX * spokes / np.hypot(*spokes.T)[:, None]


def lab_case(seed):
    phantom = phantoms.pullback(6, 256, seed=seed)
    return phantom.frames[:], {"EEM": {frame: lab_tracing(phantom, frame) for frame in (0, 3, 5)}}


@pytest.fixture(scope="module", autouse=True)
def few_simulated_frames():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finetuning, "N_SIMULATED", 20)
        yield


@pytest.fixture(scope="module")
def model():
    return learn((lab_case(seed) for seed in range(3)), kind="ivus")


@pytest.fixture(scope="module")
def new_case():
    return phantoms.pullback(6, 320, offset_px=(12, -7), seed=9)


@pytest.fixture
def taught(monkeypatch):
    """The examples that `learn` hands to training, which is skipped."""
    cases = []
    monkeypatch.setattr(finetuning, "finetuned", lambda start, given, *_: cases.extend(given) or start)
    return cases


def test_a_model_carries_the_labs_convention_to_a_new_case_of_another_size(model, new_case):
    result = track(new_case.frames[3:4], model=model)
    assert list(result.contours) == ["eem"]
    inset = polygons.mean_distance(result.contours["eem"][0], new_case.truth["eem"][3])
    assert inset == pytest.approx(INSET_PX * 320 / 256, abs=1)
    assert 0 < model.held_out_error_px["eem"] < 1


def traced_case(seed, border, scale=1.0):
    phantom = phantoms.pullback(3, 192, seed=seed)
    centre = phantom.catheter[:2]
    return phantom.frames[:], {"lumen": {1: centre + scale * (phantom.truth[border][1] - centre)}}


@pytest.mark.parametrize("others", [1, 3])
def test_a_case_whose_lumen_is_its_eem_is_named(taught, others):
    cases = [traced_case(0, "eem"), *(traced_case(seed + 1, "lumen") for seed in range(others))]
    with pytest.raises(InputError, match=r"Case 1 .* traced \d+ % wider"):
        learn(cases, kind="ivus")
    left_out = []
    learn(cases, kind="ivus", on_error=lambda case, error: left_out.append(case))
    assert (left_out, len(taught)) == ([1], others)


def test_cases_that_agree_with_each_other_are_learnt_however_far_they_are_from_the_model(taught):
    learn([traced_case(seed, "lumen", 0.8) for seed in range(3)], kind="ivus")
    assert len(taught) == 3


def test_a_file_gives_the_same_contours_and_holds_only_weights(model, new_case, tmp_path):
    model.save(path := tmp_path / "lab.model")
    assert_same_contours(track(new_case, model=path).contours, track(new_case, model=model).contours)
    assert (Model.load(path).hash, Model.load(path).held_out_error_px) == (
        model.hash,
        model.held_out_error_px,
    )
    with np.load(path, allow_pickle=False) as arrays:
        words = {word for name in arrays if arrays[name].dtype.kind == "U" for word in arrays[name].flat}
    assert words == {"", "ivus", "catheter", "lumen", "eem", "stent", "calcium", model.architecture.to_json()}
    assert path.stat().st_size < 2e6


def test_a_stored_result_keeps_its_model_for_corrections(model, new_case, tmp_path):
    result = track(new_case, model=model)
    result.save(tmp_path)
    assert json.loads((tmp_path / "contours.json").read_text())["settings"]["model"]["hash"] == model.hash
    tracing = result.contours["eem"][0]
    corrected = correct(stdsnake_gpu.load(tmp_path), new_case, "eem", 0, tracing)
    assert polygons.mean_distance(corrected.contours["eem"][5], result.contours["eem"][5]) < 0.1
    (tmp_path / "model.npz").unlink()
    with pytest.raises(InputError, match=f"model {model.hash[:12]}, whose file is not with it"):
        correct(stdsnake_gpu.load(tmp_path), new_case, "eem", 0, tracing)


def test_only_contours_that_a_person_answers_for_are_learnt(taught):
    frames, seeds = lab_case(0)
    result = track(frames, seeds, model="built-in")
    excluded = stdsnake_gpu.results.Exclusion(structure="EEM", first=2, last=4, reason="calcium")
    learn([replace(result, decisions=replace(result.decisions, exclusions=[excluded])), track(frames)])
    assert [[np.isnan(example.radii[1:3, 0]).tolist() for example in case] for case in taught] == [
        [[True, False]] * 2
    ]


def test_a_negative_is_learnt_from_as_its_positive_is(taught):
    frames, seeds = lab_case(0)
    learn([(frames, seeds), (255 - frames, seeds)])
    assert np.array_equal(taught[0][0].frames, taught[1][0].frames)


def test_many_cases_keep_a_bounded_number_of_frames(taught, monkeypatch):
    monkeypatch.setattr(learning, "MOST_FRAMES", 5)
    learn(lab_case(0) for _ in range(4))
    assert len(taught) == 4
    assert sum(map(len, taught)) <= 5


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        (list, "nothing to learn from"),
        (lambda: [(lab_case(0)[0], {"plaque": lab_case(0)[1]["EEM"]})], "nothing to learn from"),
        (lambda: [lab_case(0), 7], "Case 2 cannot be learnt from. A case must be"),
    ],
)
def test_cases_that_teach_nothing_are_refused(cases, message):
    with pytest.raises(InputError, match=message):
        learn(cases())


def test_a_model_of_another_kind_is_refused(new_case):
    with pytest.raises(InputError, match="model is for oct pullbacks, but the kind is ivus"):
        track(new_case, kind="ivus", model=built_in("oct"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "has format 3.*Upgrade"),
        ({"kind": np.array(object())}, "not a model"),  # it would need pickle
        ({"layer_stem": np.zeros((3, 3))}, "not a model"),
        ({"structures": ["Jane Doe", "eem"]}, "not a model"),
    ],
)
def test_a_file_that_is_not_a_model_is_refused(tmp_path, change, message):
    built_in("ivus").save(path := tmp_path / "model.npz")
    with np.load(path) as arrays:
        changed = {**arrays, **change}
    np.savez(path, **changed)
    with pytest.raises(InputError, match=message):
        Model.load(path)
    path.write_bytes(b"contours")
    assert not zipfile.is_zipfile(path)
    with pytest.raises(InputError, match="not a model"):
        Model.load(path)


def test_the_commands_go_from_no_tracing_to_a_labs_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames, seeds = lab_case(0)
    write_case("a", frames, seeds)
    run("track a.npy --out results/a --exclude lumen:1-2:branch")
    assert stdsnake_gpu.load("results/a").settings.model.hash == built_in("ivus").hash
    run("track a.npy --out results/a --seeds a.json")
    assert {name: len(found) for name, found in stdsnake_gpu.load("results/a").contours.items()} == {
        "lumen": 6,
        "EEM": 6,
    }
    run("learn results --out lab.model")
    run("track a.npy --out b --model lab.model")
    run("track a.npy --out b")
    assert stdsnake_gpu.load("b").settings.model.hash == Model.load("lab.model").hash
    assert polygons.mean_distance(stdsnake_gpu.load("b").contours["eem"][3], seeds["EEM"][3]) < 1
    with pytest.raises(InputError, match=r"a\.json is not a model, so it was not overwritten"):
        run("learn results --out a.json")


def test_the_command_tells_oct_from_ivus(tmp_path):
    np.save(tmp_path / "a.npy", phantoms.random_pullback(3, 256, kind="oct", seed=1).frames[:])
    CliRunner().invoke(
        app, ["track", str(tmp_path / "a.npy"), "--out", str(tmp_path / "a")], catch_exceptions=False
    )
    assert stdsnake_gpu.load(tmp_path / "a").kind == "oct"


def run(words):
    done = CliRunner().invoke(app, words.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def write_case(name, frames, seeds):
    np.save(f"{name}.npy", frames)
    outlines = {name: {f: c.tolist() for f, c in traced.items()} for name, traced in seeds.items()}
    Path(f"{name}.json").write_text(json.dumps(outlines))


def test_a_model_tracks_a_scanner_that_the_built_in_one_refuses(monkeypatch):
    def case(seed):
        """Bright blood in a dark wall, and no catheter."""
        truth, noise = phantoms.pullback(4, 192, seed=seed).truth, np.random.default_rng(seed).normal
        lumen, eem = (np.array([polygon2mask((192, 192), c[:, ::-1]) for c in truth[name]]) for name in truth)
        frames = np.where(lumen, 200, np.where(eem, 40, 120)) + noise(0, 25, lumen.shape)
        return frames, {name: dict(enumerate(contours)) for name, contours in truth.items()}

    frames, truth = case(9)
    with pytest.raises(InputError, match="does not recognise"):
        track(frames, kind="ivus")
    monkeypatch.setattr(finetuning, "NEW_SCANNER_UPDATES", 120)
    model = learn([case(0), case(1)])
    found = track(frames, model=model).contours
    assert max(polygons.mean_distance(found[name][2], truth[name][2]) for name in truth) < 1
    with pytest.raises(InputError, match="does not recognise"):
        track(np.random.default_rng(0).random((3, 128, 128)), model=model)


def test_a_loaded_result_is_learnt_from_while_its_folder_knows_the_input(taught, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        write_case(name, *lab_case(0))
        run(f"track {name}.npy --seeds {name}.json --out cohort/{name}")
    learn([stdsnake_gpu.load("cohort/a")])
    assert list(map(len, taught)) == [3]

    Path("a.npy").rename("moved.npy")
    with pytest.raises(InputError, match=r"Case 1 \(cohort.a\).*no longer at.*from where it now is"):
        run("learn cohort/a cohort/b --out lab.model")
    assert "It is left out" in run("learn cohort --out lab.model")
    run("track moved.npy --out cohort/a")
    assert "It is left out" not in run("learn cohort --out lab.model")


def test_the_kind_of_bare_frames_is_recognised_and_the_model_carries_it(taught):
    pullback = phantoms.random_pullback(2, 256, kind="oct", seed=2)
    model = learn([(pullback.frames[:], pullback.seeds([0]))])
    assert model.kind == track(pullback.frames[:], model=model).kind == "oct"


@pytest.mark.parametrize(("kind", "name"), [("oct", "lumen"), ("ivus", "vessel")])
def test_the_command_recognises_a_traced_pullback(tmp_path, monkeypatch, kind, name):
    monkeypatch.chdir(tmp_path)
    pullback = phantoms.random_pullback(3, 256, kind=kind, seed=1)
    write_case("a", pullback.frames[:], {name: pullback.seeds([0])["lumen"]})
    run("track a.npy --seeds a.json --out a")
    assert stdsnake_gpu.load("a").kind == kind


def test_tracking_again_leaves_no_contour_of_unknown_origin(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames, seeds = lab_case(0)
    write_case("a", frames, {"Outer": seeds["EEM"]})
    model.save("lab.model")
    run("track a.npy --out a")
    with pytest.raises(InputError, match="Track them all with the new model"):
        run("track a.npy --out a --model lab.model --frames 0:3")
    with pytest.raises(InputError, match="'eem' cannot have another role"):
        run("track a.npy --out b --role eem=none")
    run("track a.npy --out a --seeds a.json --role outer=eem")
    assert list(stdsnake_gpu.load("a").contours) == ["lumen", "Outer"]
    run("track a.npy --out a --method ribbon")
    assert list(stdsnake_gpu.load("a").contours) == ["Outer"]


def test_pretraining_repeats_itself_for_a_seed():
    def trained(seed):
        architecture, borders, *_ = DESIGNS["oct"]
        trainer = Trainer(architecture, architecture.random_weights(len(borders), np.random.default_rng(0)))
        list(pretraining.pretraining("oct", trainer, range(2), 2, seed))
        return trainer.net.weights["stem"].tobytes()

    assert trained(0) == trained(0) != trained(1)


def test_a_readers_arcs_and_stents_are_taught_and_all_else_is_kept_as_the_model_saw_it(taught):
    phantom = phantoms.pullback(6, 256)
    marks = [
        MarkedArcs(first=1, last=1, finding="calcium", arcs=[Arc(90, 90, (60,))]),
        MarkedArcs(first=4, last=5, finding="stent", arcs=[ALL_ROUND]),
    ]
    learn([with_decisions(track(phantom, kind="ivus"), marked_arcs=marks)])
    names = built_in("ivus").architecture.findings
    calcified, stented, _ = (dict(zip(names, example.findings, strict=True)) for example in taught[0])
    assert np.flatnonzero(calcified["calcium"]).tolist() == list(range(48, 97))
    assert np.nanmedian(taught[0][0].radii[built_in("ivus").borders.index("calcium")]) == 60
    assert stented["stent"].min() == 1
    assert 0 < calcified["stent"].mean() < 0.5
    assert 0 < stented["calcium"].mean() < 0.5


def test_learning_borders_does_not_blur_the_findings(model):
    frames = stented(8, np.zeros(8), seed=4)[0]
    assert "stent" in track(frames, kind="ivus", model=replace(model, structures=("lumen", "eem"))).contours
