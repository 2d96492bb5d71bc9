"""How far a pullback's borders can be trusted, and why not."""

import numpy as np

from ...backends.layout import Array
from ...engine.job import nearest
from ...quality import flags
from .fan import N_RAYS, Fan
from .odds import sampled
from .scoring import COARSE

RISK_SIGMA_FRAMES = 12  # errors last for many frames; a short, and so gated, pullback takes fewer
FAR_RISK, FAR_FRAMES = 0.8, 100  # far from any tracing, the risk is greater by this share
HALF_RISK = 4.5  # steps, at which the confidence is one half

BEYOND_STEPS = (8, 16)  # where the tissue outside a border is looked at
OPEN = 0.25  # a ray is open if the grey there is this near to blood's, as a share of the way to tissue's
UNSURE = 3.0  # the least risk on a branch's rays; a clear border before dark plaque is no branch
SHADOW_RAYS, BRANCH_RAYS = 10, 6  # the least arcs, of 56° and 34°; a guide wire's shadow is narrower
BLANK_SPREAD = 0.15  # of the spread of grey values in the traced frames


def blank_frames(fan: Fan, coarse: Array, keys: list[int]) -> np.ndarray:
    """Whether each frame shows nothing."""
    spread = fan.backend.to_numpy(coarse[:, 0, int(fan.disc_steps) // COARSE + 1 :]).std(axis=(1, 2))
    return spread <= BLANK_SPREAD * np.median(spread[keys])


def judged(
    fan: Fan, risks: np.ndarray, coarse: Array, radii: np.ndarray, keys: list[int], blank: np.ndarray
) -> tuple[np.ndarray, dict[int, str]]:
    """The confidence in each frame's border, and the flags."""
    backend, steps = fan.backend, (radii[:, None] + 0.5).astype(np.int32)
    blood = np.median(sampled(backend, coarse[keys, 0], (steps[keys] + int(fan.disc_steps)) // (2 * COARSE)))
    outside = (steps + np.array(BEYOND_STEPS)[:, None]) // COARSE
    grey = sampled(backend, coarse[:, 0], outside) - blood
    peak = sampled(backend, coarse[:, 1], outside[:, :1])[:, 0] - blood
    tissue = np.median(grey[keys])
    is_open = (grey * tissue < OPEN * tissue**2).all(axis=1)
    is_dark = is_open & (peak < OPEN * tissue)
    reasons = {
        flags.BRANCH: _has_arc(is_open & ~is_dark & (risks > UNSURE), BRANCH_RAYS),
        flags.SHADOW: _has_arc(is_dark, SHADOW_RAYS),
        flags.BLANK: blank,
    }
    return _confidence(risks.mean(axis=1), keys), flags.by_frame(reasons)


def _confidence(risk: np.ndarray, keys: list[int]) -> np.ndarray:
    sigma = min(RISK_SIGMA_FRAMES, len(risk) / 40)
    window = np.exp(-0.5 * (np.arange(-int(3 * sigma), int(3 * sigma) + 1) / sigma) ** 2)
    lasting = np.convolve(risk, window, "same") / np.convolve(np.ones(len(risk)), window, "same")
    frames = np.arange(len(risk))
    far = 1 - np.exp(-np.abs(frames - nearest(keys, frames)) / FAR_FRAMES)
    return 1 / (1 + (np.maximum(lasting, 0.7 * risk) * (1 + FAR_RISK * far) / HALF_RISK) ** 2)


def _has_arc(rays: np.ndarray, length: int) -> np.ndarray:
    """Whether each frame has this many of `rays` in a row, but for one."""
    counts = np.concatenate([rays, rays[:, :length]], axis=1).cumsum(axis=1, dtype=np.int16)
    return (counts[:, length:] - counts[:, :N_RAYS]).max(axis=1) >= length - 1
