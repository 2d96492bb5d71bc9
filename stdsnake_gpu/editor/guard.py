"""Lets in only the browser that was given the token. These are patients' images."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 2 << 20  # four times the largest outline
LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # a tunnel may have another port
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The token is in the first page's query, and begins the path of every other request.

    It is never a cookie, which a browser would also send to any other port of the same host.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token
        self._ticket: str | None = None

    def ticket(self) -> str:
        """A stand-in for the token that works once, since anyone can read a browser's command line."""
        self._ticket = secrets.token_urlsafe()
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._answer(Request(scope)) or self.app)(scope, receive, send_guarded)

    def _answer(self, request: Request) -> Response | None:
        """The response to a request that is not let through."""
        headers, query = request.headers, request.query_params
        host = headers.get("host", "")
        if not LOCAL_HOST.fullmatch(host) or headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("The editor answers only its own page, on this computer.", 403)
        if self._ticket and _same(query.get("ticket", ""), self._ticket):
            self._ticket = None
            return RedirectResponse(f"/?token={self.token}")
        if not _same(request.scope["path"][1:].partition("/")[0] or query.get("token", ""), self.token):
            return PlainTextResponse(
                "Open the whole address that `stdsnake edit` printed, with its token.", 403
            )
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request must state its length.", 411)
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return PlainTextResponse(f"A request may hold {MAX_BODY_BYTES >> 20} MB at most.", 413)
        return None


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
