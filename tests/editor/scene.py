"""The stack that most of the editor's tests open: one bright disc on each of twelve slices."""

from ..browser import stored
from ..shapes import circle

SIZE, DISC, SLICES = 128, (60, 66, 30), 12
KNOTS = circle(*DISC, 6)


def tracing(frame=6, name="region"):
    return stored()["tracings"][name][str(frame)]
