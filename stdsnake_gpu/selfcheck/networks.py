"""Every primitive of the networks, of which a built-in model may need only some."""

import numpy as np

from ..backends import Backend
from ..models.architecture import Grid
from ..models.examples import Batch
from ..models.network import Network
from ..models.range_finding import measure_ranges
from ..models.training import Trainer
from ..models.unet import unet

GRID = Grid(averages_pairs=True, standardises_gamma=True, channels=((0,), (1, 2)))


def use_a_network(cpu: Backend, frames: np.ndarray) -> None:
    """Have a network of random weights read the middle of some frames, in floats and integers, and learn."""
    architecture, (count, height, width) = unet(GRID, ()), frames.shape
    net = Network(cpu, architecture, architecture.random_weights(4, np.random.default_rng(0)))
    pose = cpu.asarray([[[width / 2, 0, width / 2], [0, height / 2, height / 2]]])
    samples, _ = net.sample(frames, np.arange(count, dtype=np.int32), pose)
    Network(cpu, architecture, net.weights, measure_ranges(net, [net.inputs([samples])])).read(
        samples, samples
    )
    steps = np.full((1, 4, GRID.n_rays), GRID.n_steps / 2, np.float32)
    batch = Batch(net.inputs([samples[:1]]), steps, np.empty((1, architecture.n_sectors, 0), np.float32))
    Trainer(architecture, net.weights, backend=cpu).gradients(batch)
