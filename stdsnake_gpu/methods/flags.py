"""The reasons for which a frame is flagged, as users read them."""

import numpy as np

BLANK = "blank frame"
SHADOW = "shadow"
BRANCH = "side branch"
UNSEEN = "no border shows"
LEAVES = "leaves the image"
SPLITS = "may split"
MISFIT = "tracing fits no border"
OFF_BY_ONE = "tracing fits a neighbouring frame better"

FLAGGED_CONFIDENCE = 0.2  # a flag scales a frame's confidence by this


def by_frame(reasons: dict[str, np.ndarray]) -> dict[int, str]:
    """From where each reason holds, the one for each frame: the last that does."""
    return {int(frame): reason for reason, where in reasons.items() for frame in np.flatnonzero(where)}
