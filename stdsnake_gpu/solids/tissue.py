"""Draws contours back from tissue that is plainly not the structure's, such as the fat beyond a tumour.

A front learns from the slice before, so it can come to accept a neighbour little by little.
Here each voxel is judged by the tracings alone: by how often its grey lies inside them, and just outside.
"""

import math

import numpy as np

from ..backends.layout import COST_UNIT
from ..engine import contours as rings
from ..engine.frame_source import FrameSource
from ..engine.rays import RIM_RAYS, normals, sampled
from ..models.discriminant import median
from ..quality.similarity import ProfileSimilarity

RADIUS_STEPS, LEAST_STEP_PX = 20, 0.6
DEPTH_STEPS, OUTSIDE_STEPS = 16, 8  # that are sampled inside a contour, and outside a tracing
BINS, BINS_PER_SIGMA, BLUR_BINS = 64, 4, 1.5  # of the histograms; σ is that of the grey inside
RARE_INSIDE, RARE_OUTSIDE = 1e-4, 2e-3  # added to each bin, so that a grey that was never seen is foreign
LEAST_ODDS, MOST_ODDS, CONTOUR_ODDS = -3.0, 2.0, 1.3  # logarithms; the last is the say of the contour itself
STIFFNESS = 0.3
RIM_STEPS = 2.0  # of foreign tissue are kept, since people trace round a border's partial volume

_BLUR = np.exp(-0.5 * (np.subtract.outer(range(BINS), range(BINS)) / BLUR_BINS) ** 2)
_BLUR /= _BLUR.sum(axis=0)


def trim(
    source: FrameSource, similarity: ProfileSimilarity, contours: np.ndarray, traced: list[int],
    frames: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Change the `contours` of these frames in place, and return the frames on which they have moved."""
    backend, numbers = source.backend, np.concatenate([traced, frames])
    step_px = max(LEAST_STEP_PX, math.sqrt(similarity.areas[traced].max() / math.pi) / RADIUS_STEPS)
    rays = normals(backend, similarity.contours[numbers], step_px, source.frame_shape)
    tones, count = similarity.brightness.tones(numbers), len(traced)
    grey = sampled(source, numbers, rays, range(-DEPTH_STEPS, 0), (2, 2), tones)
    outside = sampled(
        source, numbers[:count], rays[:count], range(1, OUTSIDE_STEPS + 1), (2, 2), tones[:count]
    )
    odds = _log_odds(grey[count:], grey[:count], outside) + np.float32(CONTOUR_ODDS)

    # A border at some depth costs the odds of all that it cuts off. The last step is the contour itself.
    costs = np.zeros((len(frames), DEPTH_STEPS + 1, RIM_RAYS), np.float32)
    for step in reversed(range(DEPTH_STEPS)):
        np.add(costs[:, step + 1], odds[:, step], out=costs[:, step])
    path = backend.closed_path(backend.asarray(costs * (COST_UNIT / 4), np.int16), STIFFNESS / 4)
    depths = np.maximum(DEPTH_STEPS - RIM_STEPS - backend.to_numpy(path), 0) * step_px
    moved = depths.any(axis=1)
    if moved.any():
        found = rings.as_complex(contours[frames[moved]])
        inwards = -rings.outward_normals(rings.as_complex(similarity.contours[frames[moved]])) * depths[moved]
        place, share = np.divmod(np.arange(found.shape[1]) * RIM_RAYS / found.shape[1], 1)
        before, after = inwards[:, place.astype(int)], inwards[:, (place.astype(int) + 1) % RIM_RAYS]
        contours[frames[moved]] = rings.moved_to(source, found, found + before + share * (after - before))
    return frames[moved]


def _log_odds(grey: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """That each of the `grey` values belongs to the structure, from samples inside and outside it."""
    level = median(inside)
    sigma = 1.48 * median(np.abs(inside - level)) + 0.01 * float(np.abs(outside - level).mean()) or 1.0

    def bins(values: np.ndarray) -> np.ndarray:
        return ((values - level) * (BINS_PER_SIGMA / sigma) + BINS / 2).clip(0, BINS - 1).astype(np.intp)

    within, without = (
        _BLUR @ np.bincount(bins(each).ravel(), minlength=BINS) / each.size for each in (inside, outside)
    )
    odds = np.log((within + RARE_INSIDE) / (without + RARE_OUTSIDE)).clip(LEAST_ODDS, MOST_ODDS)
    return odds.astype(np.float32).take(bins(grey))
