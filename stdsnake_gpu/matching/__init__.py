"""Two visits to one vessel: which frames show the same place, and what has changed there."""

from .change import summarise
from .pair import NotTheSameVessel, Pair, match
from .pins import Pin
from .sections import VisitSections, sections_of

__all__ = ["NotTheSameVessel", "Pair", "Pin", "VisitSections", "match", "sections_of", "summarise"]
