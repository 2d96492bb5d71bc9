"""Listens on this computer alone."""

import asyncio
import secrets
import socket
from types import FrameType

import uvicorn

from ..core.errors import InputError
from ..study import Editing
from .guard import Guard
from .open_cases import OpenCases
from .routes import Routes
from .tabs import Tabs

HOST = "127.0.0.1"
USUAL_PORT = 8642  # a browser keeps unsaved outlines by port, and a tunnel is set up for one


class Server(uvicorn.Server):
    """Making one takes the port: `port`, any free one for 0, or by default the usual one if it is free."""

    def __init__(self, opened: Editing | OpenCases, port: int | None = None) -> None:
        self._socket = _listening(port)
        self.port = self._socket.getsockname()[1]
        self._site = opened if isinstance(opened, OpenCases) else Routes(Tabs(opened))
        token = secrets.token_urlsafe(24)
        self._guard = Guard(self._site.app(token), token)
        self.address = f"http://{HOST}:{self.port}/?token={token}"
        config = uvicorn.Config(
            self._guard, ws="none", lifespan="off", log_level="error", access_log=False, server_header=False,
            proxy_headers=False,
        )  # fmt: skip
        super().__init__(config)

    def address_for_one_use(self) -> str:
        return f"http://{HOST}:{self.port}/?ticket={self._guard.ticket()}"

    def serve_until_stopped(self) -> None:
        self._site.start()
        # Windows' usual loop stops listening for good if a browser drops a connection as it is accepted.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(self.serve([self._socket]))

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """An interrupt is the usual way to stop, so it is not raised again. It cancels any tracking."""
        self._site.close()
        self.should_exit = True


def _listening(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        reason = str(error.strerror).partition(" (while")[0].rstrip(".")  # the rest repeats the address
        raise InputError(f"Port {port} cannot be used: {reason}. Choose another with --port.") from None
    # Connections inherit this. Without it, each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
