"""Other ways to filter frames, and to carry contours through a sequence forwards from frame 0."""

import numpy as np
import pytest
from scipy import ndimage

from stdsnake_gpu.features import DERIVATIVES, SIGMAS


def ndimage_bank(library, frames):
    """The bank's 40 planes by scipy.ndimage or cupyx.scipy.ndimage, of a frame or a whole batch."""
    batch = (0,) * (frames.ndim - 2)
    return [
        library.gaussian_filter(frames, (*batch, sigma, sigma), (*batch, *orders), mode="nearest")
        * sigma ** sum(orders)
        for sigma in SIGMAS
        for orders in DERIVATIVES
    ]


def eight_bit(frames):
    if frames.dtype == np.uint8:
        return frames
    low, high = frames[0].min(), frames[0].max()
    return ((frames - low) * (255 / (high - low))).clip(0, 255).astype(np.uint8)


def carried(step, frames, seeds):
    """`step` moves all structures' points from one frame to the next."""
    grey, steps = eight_bit(frames), [[tracings[0] for tracings in seeds.values()]]
    for frame in range(1, len(grey)):
        steps.append(step(grey[frame - 1], grey[frame], steps[-1]))
    return {name: dict(enumerate(rings)) for name, rings in zip(seeds, zip(*steps, strict=True), strict=True)}


def optical_flow(frames, seeds, kind):
    """OpenCV's fastest dense flow, with one field a frame for all structures."""
    cv2 = pytest.importorskip("cv2")
    solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)

    def step(before, after, contours):
        field = solver.calc(before, after, None)
        return [c + cv2.remap(field, c[None].astype(np.float32), None, cv2.INTER_LINEAR)[0] for c in contours]

    return carried(step, frames, seeds)


def snake(frames, seeds, kind):
    """scikit-image's classical snake."""
    fit = pytest.importorskip("skimage.segmentation").active_contour

    def step(before, after, contours):
        image = ndimage.gaussian_filter(after / 255, 2)
        return [
            fit(image, c[:, ::-1], alpha=0, beta=1, gamma=0.02, max_num_iter=100)[:, ::-1] for c in contours
        ]

    return carried(step, frames, seeds)
