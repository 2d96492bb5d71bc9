"""The editor: a local server and its page. Every edit goes through `study.Editing`."""

from .desk import PairDesk
from .queue import Queue
from .server import Server

__all__ = ["PairDesk", "Queue", "Server"]
