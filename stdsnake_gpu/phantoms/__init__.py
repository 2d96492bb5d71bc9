"""Synthetic sequences with known truth. Frames are drawn on demand, and are the same for the same seed."""

from .ivus import pullback
from .organs import cine, stack
from .phantom import Phantom
from .vessels import vessel

__all__ = ["Phantom", "cine", "pullback", "stack", "vessel"]
