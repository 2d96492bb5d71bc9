"""From samples along beams to the pixels of a frame."""

import numpy as np
from scipy import sparse


def scan_conversion(
    depth: np.ndarray, angle: np.ndarray, n_beams: int, n_depths: int
) -> tuple[sparse.csr_array, np.ndarray]:
    """The bilinear weights of a polar map's samples in each pixel, and which pixels lie outside the map.

    Each pixel has a `depth` in samples and an `angle` in radians.
    """
    beam = angle / (2 * np.pi) * n_beams % n_beams
    outside = depth >= n_depths - 1
    pixels, depth, beam = np.flatnonzero(~outside), depth[~outside], beam[~outside]
    corners = [(np.floor(beam) + i, np.floor(depth) + j) for i in (0, 1) for j in (0, 1)]
    weights = np.concatenate([(1 - abs(b - beam)) * (1 - abs(d - depth)) for b, d in corners])
    samples = np.concatenate([b % n_beams * n_depths + d for b, d in corners]).astype(np.int32)
    places = np.tile(pixels, 4).astype(np.int32), samples
    shape = len(outside), n_beams * n_depths
    return sparse.csr_array((weights.astype(np.float32), places), shape), outside
