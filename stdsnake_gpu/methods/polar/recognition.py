"""Which frames of a pullback show no vessel, and which have a shadow or a side branch."""

import numpy as np

from ...models import unet
from ...quality import flags
from .reading import Readings

BLANK_CONTRAST = 0.1  # of the pullback's usual contrast
FROZEN_CHANGE, LEAST_FROZEN = 0.12, 4  # of the usual change; fewer repeats are a recorder's, and no stall
SHADOW_SECTORS = 3  # of 22.5° each; a guide wire's shadow is narrower
BRANCH_SECTORS = (
    0.6  # that are expected to be a branch, beyond what the pullback's wire usually makes of them
)
LASTING_SHARE, MOST_LASTING = 0.01, 10  # of the frames to each side, which vote on a frame's findings


def recognise(readings: Readings, *, trust_network: bool) -> dict[int, str]:
    """The flag of each frame that has one. A network that did not know the frames has no say."""
    usual_contrast, usual_change = (
        np.quantile(values, 0.9) if len(values) else 0 for values in (readings.contrast, readings.change)
    )
    is_blank = readings.contrast <= BLANK_CONTRAST * usual_contrast
    is_frozen = _in_long_runs(np.r_[False, readings.change < FROZEN_CHANGE * usual_change], LEAST_FROZEN)
    reasons = {}
    if trust_network:
        in_branch = (0.5 + 0.5 * np.tanh(readings.findings[..., unet.BRANCH] / 2)).sum(axis=1)
        in_branch -= np.median(np.r_[in_branch, np.zeros(4)])  # the zeros stand for it in a frame or two
        whole = readings.findings.mean(axis=1)
        reasons = {
            flags.SHADOW: _has_arc(readings.findings[..., unet.SHADOW] > 0, SHADOW_SECTORS),
            flags.BRANCH: _lasting(in_branch - BRANCH_SECTORS, is_blank),
            flags.UNSEEN: _lasting(whole[:, unet.FOREIGN], is_blank),
            flags.AORTA: _lasting(whole[:, unet.AORTA], is_blank),
            flags.GUIDE: _lasting(whole[:, unet.GUIDE], is_blank),
        }
    return flags.by_frame(reasons | {flags.FROZEN: is_frozen, flags.BLANK: is_blank})


def _has_arc(sectors: np.ndarray, length: int) -> np.ndarray:
    """Whether each frame has this many of `sectors` in a row."""
    return np.all([np.roll(sectors, turn, axis=1) for turn in range(length)], axis=0).any(axis=1)


def _lasting(evidence: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
    """Whether most of the frames round each one have evidence above zero."""
    reach = min(int(LASTING_SHARE * len(evidence)), MOST_LASTING)
    votes = np.sign(evidence) * ~is_blank
    return np.convolve(votes, np.ones(2 * reach + 1), "same") > 0


def _in_long_runs(holds: np.ndarray, length: int) -> np.ndarray:
    runs = np.cumsum(~holds)
    return holds & (np.bincount(runs, holds)[runs] >= length)
