"""Which contours are worth a look: those whose correction could change a reported number.

A contour whose doubt stands beside a number always asks for a look, at itself or at a neighbour, so a review
that has ended leaves no such caveat.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..core.arrays import runs_of
from ..core.sequence import Traits
from ..engine.job import nearest
from ..quality.flags import NOT_VESSEL, SHADOW
from ..quality.review import LOW, MISSING, doubtful_stretches, suggested_frame
from ..results import Record
from .caveats import Doubt, doubts_behind_caveats, missing_frames, untracked_structures
from .neighbours import standing_for_neighbours
from .region import Figures, Region

Reported = list[tuple[Region, Figures]]  # the whole, then each segment


class Concern(NamedTuple):
    stake: float
    reason: str


def review(reported: Reported, concerns: dict[str, dict[int, Concern]]) -> Figures:
    """The `doubtful` stretches, the `frames` to look at, the one to start with, and whether none is left."""
    whole = reported[0][0]
    result, counted = whole.result, counted_frames(reported)
    behind_caveats = [
        found
        for region, figures in reported
        for part in (figures, *figures["lesions"])
        for found in doubts_behind_caveats(region.part(part["first"], part["last"]), part)
    ]
    stretches, frames = [], set()
    for name in counted:
        caveated = _to_settle(whole, name, behind_caveats, concerns.get(name, {}))
        numbers = sorted({*counted[name], *caveated})
        if name in concerns:
            concerns[name] = {frame: Concern(1, why) for frame, why in caveated.items()} | concerns[name]
            reasons = {frame: concern.reason for frame, concern in concerns[name].items()}
            runs = runs_of(np.array([frame in reasons for frame in numbers], bool))
        else:
            reasons, runs = _doubts(whole, name, numbers, caveated)
        for start, stop in runs:
            named = [reasons[frame] for frame in numbers[start:stop] if frame in reasons]
            reason = Counter([why for why in named if why != LOW] or named).most_common(1)[0][0]
            stretches.append(
                {"structure": name, "first": numbers[start], "last": numbers[stop - 1], "reason": reason}
            )
            frames.update(reasons.keys() & numbers[start:stop])

    if stakes := [(concern.stake, frame) for found in concerns.values() for frame, concern in found.items()]:
        suggested: int | None = max(stakes)[1]
    else:
        unrated = [name for name in counted if name not in concerns]
        confidence = {name: {f: result.confidence[name][f] for f in counted[name]} for name in unrated}
        suggested = suggested_frame(confidence, result.tracings)
        if suggested is not None and frames and whole.per_frame.kind.has_catheter:  # not one in a shadow
            suggested = int(nearest(sorted(frames), np.array([suggested]))[0])
    for name, gap in _gaps(reported):
        stretches.append({"structure": name, "first": gap[0], "last": gap[-1], "reason": MISSING})
        frames.update(gap)
        suggested = gap[0] if suggested is None else suggested
    return verdict(result, whole.per_frame.kind, stretches, frames, suggested)


def _gaps(reported: Reported) -> list[tuple[str, list[int]]]:
    """Each stretch on which another segmenter lost a vessel's border, with its measured frames."""
    missing: dict[str, set[int]] = {}
    for region, _ in reported:
        for name, frames in missing_frames(region):
            missing.setdefault(name, set()).update(frames)
    if not missing:
        return []
    samples = np.unique(np.concatenate([region.samples for region, _ in reported]))
    return [
        (name, samples[start:stop].tolist())
        for name, frames in missing.items()
        for start, stop in runs_of(np.isin(samples, list(frames)))
    ]


def _to_settle(whole: Region, name: str, doubts: list[Doubt], listed: Iterable[int]) -> dict[int, str]:
    """Frames of a structure, each with its reason, that lift its caveats along with those `listed`."""
    doubts, confidence = [one for one in doubts if one.structure == name], whole.result.confidence[name]
    own = {one.frame: one.reason for one in doubts if not one.is_shared}
    shared = {one.frame: one.reason for one in doubts if one.is_shared}
    least_sure = sorted(shared, key=confidence.__getitem__)
    chosen = standing_for_neighbours(whole.per_frame, least_sure, [*own, *listed])
    return {frame: shared[frame] for frame in chosen} | own


def verdict(
    result: Record, kind: Traits, stretches: list[Figures], frames: set[int], suggested: int | None
) -> Figures:
    """The summary's `review`. It is not complete while a structure has only its tracings."""
    untracked = untracked_structures(result, kind)
    return {
        "doubtful": stretches,
        "frames": sorted(frames),
        "suggested_frame": suggested,
        "untracked": untracked,
        "complete": not stretches and not untracked,
    }


def counted_frames(reported: Reported) -> dict[str, list[int]]:
    """Each structure's measured frames. Its tracings count too, since tracking starts from them."""
    whole = reported[0][0]
    samples = {frame for region, _ in reported for frame in region.samples.tolist()}
    counted = {}
    for name, contours in whole.per_frame.contours.items():
        traced = whole.result.tracings.get(name, {})
        inside = {f for f in traced if any(region.first <= f <= region.last for region, _ in reported)}
        counted[name] = sorted(contours.keys() & (samples | inside))
    return counted


def _doubts(
    whole: Region, name: str, frames: list[int], caveated: dict[int, str]
) -> tuple[dict[int, str], list[list[int]]]:
    """Without expected errors: why frames are doubtful, and the stretches of them, as places in `frames`."""
    result, doubts = whole.result, whole.per_frame.doubts[name]
    reasons = {f: why for f in frames if (why := doubts.get(f)) and can_be_cured(whole, why)}
    confidence = {
        place: result.confidence[name][f] if f in reasons else 1.0 for place, f in enumerate(frames)
    }
    reasons |= caveated
    confidence |= {place: 0.0 for place, frame in enumerate(frames) if frame in caveated}  # none is passing
    flags = {place: reasons[frame] for place, frame in enumerate(frames) if frame in reasons}
    return reasons, [[first, last + 1] for first, last, _ in doubtful_stretches(confidence, flags)]


def can_be_cured(whole: Region, flag: str | None) -> bool:
    """No tracing lifts a shadow, and the analyst has already ruled on a frame that was included."""
    return flag != SHADOW and not (flag in NOT_VESSEL and whole.per_frame.kind.has_catheter)
