"""Listens on this computer alone, and does in the background what makes the page quick."""

import os
import secrets
import socket
import threading
from contextlib import suppress
from types import FrameType

import uvicorn

from ..backends import backend
from ..errors import InputError
from ..report.overview import Overview
from ..study import Editing
from .guard import Guard
from .routes import Routes
from .tabs import Tabs

HOST = "127.0.0.1"
USUAL_PORT = 8642  # a browser keeps unsaved outlines by port, and a tunnel is set up for one
FIRST_FRAME_S = 1.0  # the background work waits this long


class Server(uvicorn.Server):
    """Making one takes the port: `port`, any free one for 0, or by default the usual one if it is free."""

    def __init__(self, editing: Editing, port: int | None = None) -> None:
        self._socket = _listening(port)
        self.port = self._socket.getsockname()[1]
        self._tabs, self._overview = Tabs(editing), Overview(editing.sequence.frames)
        token = secrets.token_urlsafe(24)
        self._guard = Guard(Routes(self._tabs, self._overview, token).app(), token)
        self.address = f"http://{HOST}:{self.port}/?token={token}"
        config = uvicorn.Config(
            self._guard, ws="none", lifespan="off", log_level="error", access_log=False, server_header=False,
            proxy_headers=False,
        )  # fmt: skip
        super().__init__(config)

    def address_for_one_use(self) -> str:
        return f"http://{HOST}:{self.port}/?ticket={self._guard.ticket()}"

    def serve_until_stopped(self) -> None:
        helper = threading.Timer(FIRST_FRAME_S, self._prepare)
        helper.daemon = True
        helper.start()
        self.run([self._socket])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """An interrupt is the usual way to stop, so it is not raised again. It cancels any tracking."""
        self._tabs.close()
        self.should_exit = True

    def _prepare(self) -> None:
        for frame in self._overview.unfilled():
            if self.should_exit:
                return
            with suppress(InputError, OSError):  # the page says why when it asks for that frame
                self._overview.fill(frame)
        backend.loops("strips")


def _listening(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Port {port} cannot be used: {reason}. Choose another with --port.") from None
    # Connections inherit this. Without it, each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
