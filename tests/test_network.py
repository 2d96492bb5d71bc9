import numpy as np
from scipy.special import log_softmax

from stdsnake_gpu.backends.cpu.training import train
from stdsnake_gpu.models.network import Scorer, Training

from .shapes import network_gains


def test_a_step_of_training_goes_against_the_gradient_by_finite_differences():
    random = np.random.default_rng(0)
    rays, borders = random.normal(size=(6, 16, 4)).astype("f4"), random.uniform(3, 12, 6).astype("f4")
    network = random.normal(0, 0.3, (7, 32)).astype("f4")
    wanted = np.maximum(0, 1 - abs(np.arange(16) - borders[:, None]) / 2.5)

    def loss(weights):
        odds = log_softmax(network_gains(rays, weights, 0.3), axis=1)
        return -np.average(odds, axis=1, weights=wanted).mean()

    nudges = 1e-5 * np.eye(network.size).reshape(-1, *network.shape)
    gradient = np.reshape([loss(network + nudge) - loss(network - nudge) for nudge in nudges], (7, 32)) / 2e-5
    stepped = network.copy()
    train(
        0, 1, rays, borders, np.arange(6)[None], np.ones((1, 6), "f4"), np.ones(1, "f4"), 0.3, 0, 0, stepped
    )
    clear = abs(gradient) > 1e-3
    assert clear.mean() > 0.8
    np.testing.assert_allclose(
        (network - stepped)[clear], np.sign(gradient[clear]), atol=0.02
    )  # as Adam's first


def test_a_border_of_texture_alone_is_learnt(cpu):
    """Both sides have the same mean grey, so no linear filter tells them apart."""
    random = np.random.default_rng(1)
    borders = 45 + random.uniform(-20, 20, (8, 1)) + 8 * np.sin(np.arange(64) * np.pi / 32)
    spread = np.where(np.arange(104)[:, None] < borders[:, None], 0.1, 0.5)
    scorer = Scorer(cpu, Training(), first=5)
    features = scorer.features(cpu.asarray(random.normal(size=(8, 2, 104, 64)) * spread[:, None]))
    costs = scorer.costs(features[4:], scorer.trained(features[:4], borders[:4]))
    assert abs(cpu.closed_path(costs, 0.3) - borders[4:]).mean() < 0.7
