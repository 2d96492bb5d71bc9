"""Synthetic sequences with known truth. Frames are drawn on demand, and are the same for the same seed."""

from .beating_heart import BeatingHeart, heart
from .ivus import pullback
from .organs import cine, stack
from .phantom import Phantom
from .simulator import random_pullback
from .vessels import vessel
from .visits import Visit, visit

__all__ = [
    "BeatingHeart",
    "Phantom",
    "Visit",
    "cine",
    "heart",
    "pullback",
    "random_pullback",
    "stack",
    "vessel",
    "visit",
]
