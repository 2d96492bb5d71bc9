"""Checks a back end against the CPU's: each primitive, and a whole tracking by each method.

The primitives are not listed here. Their calls are recorded while phantoms are tracked, and then replayed.
"""

from .primitives import PrimitiveCheck, check_primitives
from .recorder import PRIMITIVES, Recorder
from .trials import TrackingCheck, Trial, check_tracking, trials

__all__ = [
    "PRIMITIVES", "PrimitiveCheck", "Recorder", "TrackingCheck", "Trial", "check_primitives",
    "check_tracking", "trials",
]  # fmt: skip
