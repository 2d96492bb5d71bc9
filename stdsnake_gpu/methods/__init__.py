"""The trackers. Each is a module whose `track` is one function from a Job to its Outcome."""

from importlib import import_module

from ..engine.job import Job, Outcome

METHODS = ("polar", "ribbon", "pardo2003", "rueckert1995", "kass1988")
DEFAULT_METHODS = {"ivus": "polar", "volume": "ribbon", "cine": "ribbon"}
FROM_A_CLICK = ("rueckert1995",)  # these take a single point as a seed


def run(method: str, job: Job) -> Outcome:
    return import_module(f".{method}", __name__).track(job)
