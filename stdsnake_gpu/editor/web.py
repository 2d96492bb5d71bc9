"""What the addresses of a case, a pair and a cohort share: pages, files, pictures, JSON and refusals."""

import html
import io
from collections.abc import Callable, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any, Literal

import numpy as np
import orjson
from PIL import Image
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from ..core.errors import ConflictError, InputError
from ..report.drawing import shaded
from ..study.edits import Message
from .refusals import field_at_fault
from .tabs import StoppingError

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
FILES = {file.name: file for file in STATIC.iterdir() if file.suffix in MEDIA_TYPES}
STATUSES = {StoppingError: 503, OSError: 507, ConflictError: 409, InputError: 422, ValidationError: 422}
REPORT_POLICY = (
    "sandbox allow-scripts allow-modals allow-downloads; default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)


class Picture(Message):
    """A window of grey values. JPEG keeps up through a tunnel; the exact PNG is asked for in a pause."""

    low: float
    high: float
    format: Literal["jpeg", "png"]

    def of(self, grey: np.ndarray) -> Response:
        if self.high <= self.low:
            raise InputError(f"The window must rise, but runs from {self.low:g} to {self.high:g}.")
        file, window = io.BytesIO(), (self.low, self.high)
        if grey.dtype == np.uint8:  # a table is quicker than arithmetic on every pixel
            image = Image.fromarray(grey).point(list(shaded(np.arange(256)[None], window).tobytes()))
        else:
            image = shaded(grey, window)
        image.save(file, self.format, quality=88, compress_level=1)
        return Response(file.getvalue(), media_type=f"image/{self.format}")


def application(routes: Sequence[BaseRoute], message: Callable[[Exception], str]) -> Starlette:
    """`message` words the errors that a user can act on."""

    def refusal(request: Request, error: Exception) -> Response:
        status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
        if "text/html" in request.headers.get("accept", ""):  # the browser shows this reply as a page
            token = request.scope["path"].split("/")[1]
            text = (STATIC / "refusal.html").read_text("utf-8").replace("{token}", token)
            return HTMLResponse(text.replace("{message}", html.escape(message(error))), status)
        return PlainTextResponse(message(error), status, {"X-Field": field_at_fault(error)})

    return Starlette(routes=routes, exception_handlers=dict.fromkeys(STATUSES, refusal))


def page(name: str, base: str) -> Route:
    """The page at "/". Its addresses are relative to `base`, a quoted path that begins with the token."""
    return Route(
        "/", lambda request: HTMLResponse((STATIC / name).read_text("utf-8").replace("{token}", base))
    )


def _static(request: Request) -> Response:
    if not (file := FILES.get(request.path_params["name"])):
        raise HTTPException(404)
    return FileResponse(file, media_type=MEDIA_TYPES[file.suffix])


STATIC_FILES = Route("/static/{name}", _static)


def json_response(document: Any, status: int = HTTPStatus.OK) -> Response:
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    return Response(orjson.dumps(document, option=options), status, media_type="application/json")


def report_response(report: bytes) -> Response:
    return HTMLResponse(report, headers={"Content-Security-Policy": REPORT_POLICY})
