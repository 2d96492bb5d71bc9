"""Which frames of a pullback show no vessel, and which have a shadow or a side branch."""

from collections.abc import Container

import numpy as np

from ...backends import Backend
from ...models.network import sigmoid
from ...quality import flags
from .guide import checked_by_lumen, in_guide_at_an_end
from .reading import Readings
from .settings import RECOGNITION


def recognise(
    backend: Backend, readings: Readings, lumen: np.ndarray | None, *, trust_network: bool
) -> dict[int, str]:
    """The flag of each frame that has one, given the `lumen`'s mean radii if it was read.

    A network that did not know the frames has no say.
    """
    contrast, change, logits = readings.contrast, readings.change, readings.mean_logits
    is_known = (
        (logits["foreign"] < -RECOGNITION.clear_logit)
        & (readings.least_spread < RECOGNITION.no_border_spread)
        & trust_network
    )
    is_live = (change > RECOGNITION.live_change) & is_known[1:] & is_known[:-1]
    # Most of a recording may be blank or frozen, so what is usual is taken from its other frames.
    usual_contrast = _usual(contrast[is_known] if is_known.any() else contrast)
    usual_change = _usual(change[is_live] if is_live.sum() >= RECOGNITION.least_frozen else change)
    is_blank = (
        contrast <= np.where(is_known, RECOGNITION.blank_contrast, RECOGNITION.dim_contrast) * usual_contrast
    )
    is_frozen = _in_long_runs(
        np.r_[False, change < RECOGNITION.frozen_change * usual_change], RECOGNITION.least_frozen
    )
    if not trust_network:
        return flags.by_frame({flags.FROZEN: is_frozen, flags.BLANK: is_blank})

    in_branch = backend.to_numpy(sigmoid(readings.findings["branch"], backend.xp).mean(axis=1))
    in_branch -= np.median(np.r_[in_branch, np.zeros(4)])  # the zeros stand for it in a frame or two
    is_guide, is_aorta, is_foreign = (
        _lasting(logits[finding], is_blank) for finding in ("guide", "aorta", "foreign")
    )
    shadowed = backend.to_numpy(readings.findings["shadow" if "shadow" in logits else "hidden"] > 0)
    if "hidden" in logits:  # the first edition was taught too few guides for its logits to add up
        swing_frames = _voting_reach(len(is_guide))
        is_guide |= in_guide_at_an_end(logits["guide"], is_blank, swing_frames)
        if lumen is not None:
            is_seen = ~(is_blank | is_aorta | is_foreign)
            is_guide = checked_by_lumen(is_guide, logits["guide"], is_seen, lumen, swing_frames)
    has_no_border = readings.least_spread > RECOGNITION.no_border_spread
    has_no_vessel = logits["foreign"] > np.where(
        has_no_border, -RECOGNITION.clear_logit, RECOGNITION.clear_logit
    )
    return flags.by_frame(
        {
            flags.SHADOW: _has_arc(shadowed, round(RECOGNITION.shadow_share * shadowed.shape[1])),
            flags.BRANCH: _lasting(in_branch - RECOGNITION.branch_share, is_blank),
            flags.UNSEEN: is_foreign,
            flags.UNRECOGNISED: has_no_vessel | _adjoining(is_foreign, is_guide | is_aorta),
            flags.FROZEN: is_frozen,
            flags.AORTA: is_aorta,
            flags.GUIDE: is_guide,  # little moves inside it, but it is no stall
            flags.BLANK: is_blank,
        }
    )


def keeps_losing_the_vessel(reasons: dict[int, str], count: int) -> bool:
    """A real pullback leaves the vessel once or twice, so more is a sign that the network is confused."""
    vessel = np.flatnonzero(~with_flags(reasons, flags.NOT_VESSEL, count))
    if not len(vessel):
        return True
    in_gap = with_flags(reasons, (flags.AORTA, flags.UNRECOGNISED), count)[vessel[0] : vessel[-1] + 1]
    return bool(
        (in_gap[1:] & ~in_gap[:-1]).sum() > RECOGNITION.most_gaps
        and in_gap.mean() > RECOGNITION.most_gap_share
    )


def change_of_scale(radii: np.ndarray) -> tuple[int, float] | None:
    """Where the picture's depth was changed, and by what ratio all in it grew.

    `radii` (n_frames, 2) are the means of the catheter's and of the innermost border's. A catheter keeps its
    size, so a step in it that the vessel shares is the picture's.
    """
    if len(radii) < 2 * RECOGNITION.scale_frames:
        return None
    size, logs = RECOGNITION.scale_frames, np.log(np.maximum(radii, 1e-3))
    windows = np.sort(np.lib.stride_tricks.sliding_window_view(logs, size, axis=0))
    medians, widths = windows[..., size // 2], windows[:, 0, -1] - windows[:, 0, 0]
    (catheter, vessel), wavering = (medians[size:] - medians[:-size]).T, widths[size:] + widths[:-size]
    is_step = (np.abs(catheter) > RECOGNITION.scale_change + wavering) & (
        np.abs(vessel - catheter) < np.abs(catheter) / 2
    )
    first = int(is_step.argmax())
    return (first + size, float(np.exp(catheter[first]))) if is_step.any() else None


def with_flags(reasons: dict[int, str], wanted: Container[str], count: int) -> np.ndarray:
    """Whether each of `count` frames has one of the wanted flags."""
    has_one = np.zeros(count, bool)
    has_one[[frame for frame, why in reasons.items() if why in wanted]] = True
    return has_one


def _usual(values: np.ndarray) -> float:
    return float(np.quantile(values, 0.9)) if len(values) else 0.0


def _has_arc(sectors: np.ndarray, length: int) -> np.ndarray:
    """Whether each frame has this many of `sectors` in a row."""
    return np.all([np.roll(sectors, turn, axis=1) for turn in range(length)], axis=0).any(axis=1)


def _lasting(evidence: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
    """Whether most of the frames round each one have evidence above zero."""
    votes = np.sign(evidence) * ~is_blank
    return np.convolve(votes, np.ones(2 * _voting_reach(len(votes)) + 1), "same") > 0


def _voting_reach(count: int) -> int:
    return min(int(RECOGNITION.voting_share * count), RECOGNITION.most_voting)


def _in_long_runs(holds: np.ndarray, length: int) -> np.ndarray:
    runs = np.cumsum(~holds)
    return holds & (np.bincount(runs, holds)[runs] >= length)


def _adjoining(holds: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Where `holds` does, in a run of frames that touches one of the `others`."""
    runs = np.cumsum(~(holds | others))
    return holds & np.isin(runs, runs[others])
