"""The editor: a local server and its page. Every edit goes through `study.Editing`."""

from .server import Server

__all__ = ["Server"]
