"""The trackers. Each is one function from a Job to its Outcome."""

from collections.abc import Callable

from . import polar, ribbon
from .job import Job, Outcome

METHODS: dict[str, Callable[[Job], Outcome]] = {"polar": polar.track, "ribbon": ribbon.track}
DEFAULT_METHODS = {"ivus": "polar", "volume": "ribbon", "cine": "ribbon"}
