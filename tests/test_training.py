"""Training on each back end, against finite differences and textbook optimisers."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from stdsnake_gpu import InputError, Model, backends, learn, phantoms
from stdsnake_gpu.core.structures import HEART
from stdsnake_gpu.models import finetuning, heart_training, hearts, loss, optimiser, pretraining, simulated
from stdsnake_gpu.models.architecture import HEADS, Grid
from stdsnake_gpu.models.examples import LABELLED_RAYS, Batch, Example, Variation, on_device, views
from stdsnake_gpu.models.network import Network
from stdsnake_gpu.models.training import Trainer
from stdsnake_gpu.models.unet import unet

from .emulator import fake_cupy

# As small as a U-Net can be, since the emulator is slow.
GRID = Grid(n_rows=16, n_rays=32, averages_pairs=True, standardises_gamma=True, channels=((0,), (1, 2)))
SMALL = unet(GRID, ("a", "b"), (16, 16, 16, 32), last_width=16)
WEIGHTS = SMALL.random_weights(2, np.random.default_rng(0))
VARIATION = Variation(zoom=0.2, shift=0.01, tone=0.7, oval=0.1)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def total_loss(net, batch, turns):
    """As `models.loss` defines it, in float64."""
    found, count = net.activations(batch.inputs), len(batch.inputs)
    scores = found["borders"].astype(float).reshape(count, GRID.n_rows, GRID.n_rays, 4, 4)
    by_ray = scores.transpose(0, 3, 2, 1, 4).reshape(count, 4, GRID.n_rays, GRID.n_steps)
    log_probabilities = special.log_softmax(by_ray[:, :2], axis=3)
    apart = np.arange(GRID.n_steps) - batch.steps[..., None]
    taught = special.softmax(-((apart / loss.LABEL_SIGMA) ** 2) / 2, axis=3)
    misses = (np.exp(log_probabilities) * apart).sum(axis=3)
    borders = np.nansum(
        loss.DISTANCE_WEIGHT * special.huber(1, misses) - (taught * log_probabilities).sum(axis=3)
    )
    for first, second, turn in zip(misses[::2], misses[1::2], turns, strict=True):
        differences, near = first - np.roll(second, turn, axis=1), loss.AGREED_STEPS
        biases = differences.mean(axis=1, keepdims=True)
        disagreement = np.nansum(special.huber(near, differences) + special.huber(near, biases)) / near
        borders += loss.AGREEMENT_WEIGHT * disagreement
    logits = net.by_sector(found["findings"]).astype(float)
    findings = np.nansum(np.logaddexp(0, logits) - batch.findings * logits)
    return (borders / GRID.n_rays + loss.FINDINGS_WEIGHT * findings / SMALL.n_sectors) / count


def test_every_layers_gradient_matches_finite_differences(backend, cpu, random):
    batch, turns = (
        Batch(
            random.normal(size=(4, GRID.n_cells(0), 16)).astype(np.float32),
            random.integers(10, 50, (4, 2, GRID.n_rays)).astype(np.float32),
            random.random((4, SMALL.n_sectors, 2), np.float32),
        ),
        np.array([5, 19]),
    )
    batch.steps[2:, 0] = batch.findings[1, :, 1] = np.nan
    trainer, net = Trainer(SMALL, WEIGHTS, backend=backend), Network(cpu, SMALL, WEIGHTS)
    gradients, _ = trainer.gradients(batch._replace(inputs=backend.asarray(batch.inputs)), turns)
    for name, weights in net.weights.items():
        gradient = backend.to_numpy(gradients[name])
        slope, losses = np.linalg.norm(gradient), []
        for sign in 1, -1, 0:
            weights[:] = WEIGHTS[name] + sign * 2e-3 * gradient / slope
            losses.append(total_loss(net, batch, turns))
        assert (losses[0] - losses[1]) / 4e-3 == pytest.approx(slope, rel=0.03), name


def test_the_steps_are_those_of_adam_and_of_muon_by_singular_values(backend, random):
    shapes = {"tall": (145, 16), "wide": (17, 64), "square": (33, 32), "borders": (17, 16)}
    weights = {name: random.normal(size=shape) for name, shape in shapes.items()}
    ours = optimiser.Optimiser(backend, weights)
    beta1, beta2, (a, b, c) = optimiser.MOMENTUM, optimiser.ADAM_MEMORY, optimiser.NEWTON_SCHULZ
    means, squares, rate, decay = dict.fromkeys(shapes, 0), dict.fromkeys(shapes, 0), 0.01, 0.3
    for step in 1, 2, 3:
        sizes = {
            name: np.geomspace(1e-7, 1e-2, shape[1]) for name, shape in shapes.items()
        }  # ill-conditioned
        gradients = {name: sizes[name] * random.normal(size=shape) for name, shape in shapes.items()}
        ours.step(backend.asarray(np.concatenate(list(gradients.values()), axis=None)), rate, decay)
        for name, gradient in gradients.items():
            means[name] = beta1 * means[name] + (1 - beta1) * gradient
            squares[name] = beta2 * squares[name] + (1 - beta2) * gradient**2
            change = means[name] / (1 - beta1**step) / np.sqrt(squares[name] / (1 - beta2**step))
            if name not in HEADS:
                ahead = (beta1 * means[name] + (1 - beta1) * gradient)[:-1]
                left, values, right = np.linalg.svd(ahead / np.linalg.norm(ahead), full_matrices=False)
                for _ in range(5):
                    values = a * values + b * values**3 + c * values**5
                change[:-1] = optimiser.ADAM_STEP * max(ahead.shape) ** 0.5 * (left * values) @ right
            weights[name] = (1 - rate * decay) * weights[name] - rate * change
            assert_allclose(backend.to_numpy(ours.weights[name]), weights[name], atol=rate / 500)


def discs():
    """Noisy frames of several sizes and types. One has neighbours, and one has nothing to teach."""
    random, examples = np.random.default_rng(0), []
    for size, n_frames, pixel in (90, 3, np.uint8), (70, 1, np.uint8), (80, 1, np.float32):
        distances = np.hypot(*(np.mgrid[:size, :size] - size / 2))
        frames = (
            90 * (distances > 12) + 90 * (distances > 20) + random.integers(60, size=(n_frames, size, size))
        )
        radii = np.repeat([[12.0], [20.0]], LABELLED_RAYS, axis=1)
        examples.append(Example(frames.astype(pixel), (size / 2, size / 2), 30, radii, radii // 20))
    return [*examples[:2], examples[2]._replace(radii=np.nan * radii, findings=None)]


def trained(backend, n_updates):
    trainer = Trainer(SMALL, WEIGHTS, backend=backend)
    draw = partial(views, trainer.net, on_device(backend, discs()), VARIATION, np.random.default_rng(0))
    misses = list(trainer.updates(draw, [1e-3] * n_updates))
    return trainer.weights_on_host(), np.array([backend.to_numpy(miss) for miss in misses])


def test_updates_are_the_cpus_and_repeat_bit_for_bit(backend, cpu, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    (expected, expected_misses), (first, misses) = trained(cpu, 3), trained(backend, 3)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    second, _ = trained(backend, 3)
    assert_allclose(misses, expected_misses, atol=0.02)
    for name, start in WEIGHTS.items():
        assert np.linalg.norm(first[name] - expected[name]) < 0.05 * np.linalg.norm(expected[name] - start), (
            name
        )
        assert_array_equal(first[name], second[name])


def test_a_batch_in_which_nothing_is_known_changes_nothing(backend, random):
    trainer = Trainer(SMALL, WEIGHTS, backend=backend)
    trainer.update(views(trainer.net, on_device(backend, discs()[2:]), VARIATION, random), 1e-3)
    for name, weights in trainer.weights_on_host().items():
        assert_array_equal(weights, WEIGHTS[name])


def test_an_update_never_waits_for_the_card_and_sends_it_no_frame_or_weight(emulated, random):
    trainer, examples = Trainer(SMALL, WEIGHTS, backend=emulated), on_device(emulated, discs()[:1])
    fake_cupy.counts.clear()
    list(trainer.updates(partial(views, trainer.net, examples, VARIATION, random), [1e-3] * 2))
    counts = fake_cupy.counts
    assert counts["downloads"] == counts["waits for a stream"] == counts["waits for an event"] == 0
    assert counts["bytes up"] / 2 < discs()[0].frames[0].nbytes / 2
    assert (counts["launches"] + counts["array operations"]) / 2 < 500


def test_frames_that_examples_share_go_to_the_card_once_and_too_many_are_refused(emulated, monkeypatch):
    examples = hearts.simulated_examples(0)
    emulated.asarray([0])  # the first use tries the card
    fake_cupy.counts.clear()
    assert len(on_device(emulated, examples)) == len(examples) > fake_cupy.counts["uploads"] == 1
    monkeypatch.setattr(fake_cupy.pool, "capacity", fake_cupy.pool.used + 1000)
    with pytest.raises(InputError, match=r"frames to learn from need .* STDSNAKE_BACKEND=cpu"):
        on_device(emulated, examples)


@pytest.fixture
def briefly(monkeypatch):
    """Few scenes, and small batches of them."""
    sizes = {
        finetuning: {"N_SIMULATED": 1, "REAL_PER_BATCH": 1, "SIMULATED_PER_BATCH": 1, "N_WATCHED": 1},
        heart_training: {"N_SIMULATED": 1, "REAL_PER_BATCH": 1, "SIMULATED_PER_BATCH": 1, "N_WATCHED": 1},
        pretraining: {"SCENES_AN_UPDATE": 1, "NEW_AN_UPDATE": 1, "N_WATCHED": 1, "PRINTED_EVERY": 1},
    }
    for module, constants in sizes.items():
        for name, value in constants.items():
            monkeypatch.setattr(module, name, value)


@pytest.mark.usefixtures("briefly")
@pytest.mark.parametrize("kind", ["ivus", "heart"])
def test_a_longer_learning_downloads_no_more(emulated, random, monkeypatch, kind):
    if kind == "heart":
        module, borders, structures, findings = heart_training, hearts.BORDERS, HEART, hearts.FINDINGS
        cases = [hearts.simulated_examples(seed)[:1] for seed in range(2)]
    else:
        module, borders, structures, findings = finetuning, finetuning.BORDERS, ["lumen"], SMALL.findings
        cases = [[example] for example in discs()[:2]]
    architecture, downloads = replace(SMALL, findings=findings), []
    start = Model.of(kind, borders, structures, architecture, architecture.random_weights(4, random))
    monkeypatch.setattr(finetuning, "LEAST_UPDATES", 1)
    monkeypatch.setattr(module, "LEAST_UPDATES", 1)
    emulated.asarray([0])  # the first use tries the card
    for n_updates in 1, 2:
        monkeypatch.setattr(module, "MOST_UPDATES", n_updates)
        fake_cupy.counts.clear()
        model = module.finetuned(start, cases, None, emulated)
        downloads.append((fake_cupy.counts["downloads"], fake_cupy.counts["bytes down"]))
        assert model.held_out_error_px
        assert not np.array_equal(model.weights["stem"], start.weights["stem"])
    assert downloads[0] == downloads[1] > (0, 0)


def test_learn_trains_on_the_chosen_back_end_unless_it_is_given_another(monkeypatch):
    chosen, given, used = backends.CpuBackend("chosen"), backends.CpuBackend("given"), []
    monkeypatch.setattr(backends, "backend", chosen)
    monkeypatch.setattr(finetuning, "finetuned", lambda *arguments: used.append(arguments[-1]))
    pullback = phantoms.pullback(2, 128)
    for backend in None, given:
        learn([(pullback, pullback.seeds([0]))], kind="ivus", backend=backend)
    assert used == [chosen, given]


@pytest.mark.usefixtures("briefly")
def test_pretraining_uses_the_card(emulated, monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(simulated.DESIGNS, "ivus", simulated.DESIGNS["ivus"]._replace(architecture=SMALL))
    monkeypatch.setattr(backends, "backend", emulated)
    monkeypatch.setattr("sys.argv", ["pretraining", "ivus", str(tmp_path / "new.npz"), "--updates", "1"])
    pretraining.main()
    assert re.fullmatch(r"Training on an emulated card\.\n1( [\d.]+){5}\n", capsys.readouterr().out)
    assert Model.load(tmp_path / "new.npz").ranges
