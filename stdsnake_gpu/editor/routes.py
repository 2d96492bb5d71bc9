"""The addresses that the page calls. None takes a path: files are looked up in fixed tables."""

import io
import secrets
import zipfile
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from PIL import Image
from pydantic import Field, RootModel, ValidationError
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from ..errors import InputError
from ..export import FORMATS, export, obstacle
from ..report.drawing import shaded
from ..study import RESULT, SUMMARY, TABLE, ConflictError
from ..study.edits import AnyEdit, Find, Message
from .background import Background
from .refusals import field_at_fault, page_message
from .state import about
from .tabs import Order, StoppingError, Tabs

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
FILES = {file.name: file for file in STATIC.iterdir() if file.suffix in MEDIA_TYPES}
TABLES = "tables"  # offered beside the formats of `export`
REPORT_POLICY = (
    "sandbox allow-scripts allow-modals allow-downloads; default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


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


class Cut(Picture):
    x0: Coordinate
    y0: Coordinate
    x1: Coordinate
    y1: Coordinate


class Proposal(RootModel[AnyEdit]):
    """An edit that a form asks about."""


class Since(Message):
    since: int = -1  # the revision that the tab has, if any


class Routes:
    """Handlers that are not async run in a pool of threads."""

    def __init__(self, tabs: Tabs, background: Background, token: str) -> None:
        self.tabs, self.editing, self.token = tabs, tabs.editing, token
        self.background, self.overview = background, background.overview
        self._start = secrets.token_hex(
            8
        )  # tells this server from the last, and unlike the token is no secret
        self._exported: dict[str, list[Path]] = {}

    def app(self) -> Starlette:
        routes = [
            Route("/static/{name}", self.static),
            Route("/about", lambda request: _json(about(self.editing) | {"start": self._start})),
            Route("/status", lambda request: _json(self.tabs.status() | {"overview": self.overview.share})),
            Route("/state", lambda request: _json(self.tabs.state(_since(request)))),
            Route("/frames/{frame:int}", self.frame),
            Route("/cut", self.cut),
            Route("/edits", self.edit, methods=["POST"]),
            Route("/edits", lambda request: _json(self.tabs.accepted_orders())),
            Route("/checks", self.check, methods=["POST"]),
            Route("/candidates", self.candidates, methods=["POST"]),
            Route("/edits/{id}/cancel", self.cancel, methods=["POST"]),
            Route("/exports", self.obstacles),
            Route("/exports/{format}", self.export, methods=["POST"]),
            Route("/exports/{format}", self.download),
            Route("/report", self.report),
        ]
        return Starlette(
            routes=[Route("/", self.page), Mount(f"/{self.token}", routes=routes)],
            exception_handlers=dict.fromkeys(
                (InputError, ValidationError, OSError, StoppingError), self._refusal
            ),
        )

    def page(self, request: Request) -> Response:
        return HTMLResponse((STATIC / "index.html").read_text("utf-8").replace("{token}", self.token))

    def static(self, request: Request) -> Response:
        if not (file := FILES.get(request.path_params["name"])):
            raise HTTPException(404)
        return FileResponse(file, media_type=MEDIA_TYPES[file.suffix])

    def frame(self, request: Request) -> Response:
        if (frame := request.path_params["frame"]) >= self.editing.source.frames:
            raise HTTPException(404)
        picture = Picture.model_validate(dict(request.query_params))
        if picture.format == "png":
            self.background.pause_on(frame)
        else:
            self.background.give_way()
        return picture.of(np.asarray(self.editing.sequence.frames[frame]))

    def cut(self, request: Request) -> Response:
        cut = Cut.model_validate(dict(request.query_params))
        return cut.of(self.overview.cut((cut.x0, cut.y0), (cut.x1, cut.y1)))

    async def edit(self, request: Request) -> Response:
        order, since = Order.model_validate_json(await request.body()), _since(request)
        self.background.expect_edit()

        def carry_out() -> Response:
            response = _json(self.tabs.carry_out(order)._asdict() | {"state": self.tabs.state(since)})
            response.background = BackgroundTask(self.tabs.write_tables)
            return response

        return await run_in_threadpool(carry_out)

    async def check(self, request: Request) -> Response:
        edit = Proposal.model_validate_json(await request.body()).root
        await run_in_threadpool(self.editing.check, edit)
        return _json({})

    async def candidates(self, request: Request) -> Response:
        click, editing = Find.model_validate_json(await request.body()), self.editing
        return _json(await run_in_threadpool(click.candidates, editing.now.record, editing.context()))

    async def cancel(self, request: Request) -> Response:
        self.tabs.cancel(request.path_params["id"])
        return _json({})

    def obstacles(self, request: Request) -> Response:
        result = self.editing.now.record
        return _json({name: obstacle(result, self.editing.sequence, name) for name in FORMATS})

    def export(self, request: Request) -> Response:
        name, out = request.path_params["format"], self.editing.out
        notes: list[str] = []
        self.tabs.wait_for_edit()
        if name == TABLES:
            self.editing.write_report()
            files = [out / file for file in (TABLE, SUMMARY, RESULT)]
        else:
            files = export(out, name, self.editing.sequence, tell=notes.append)
        self._exported[name] = files
        return _json({"folder": str(files[0].parent), "files": [file.name for file in files], "notes": notes})

    def download(self, request: Request) -> Response:
        """The files of the last export, for a browser on another computer."""
        if not (files := self._exported.get(request.path_params["format"])):
            raise HTTPException(404)
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in files:
                archive.write(file, file.name)
        return Response(packed.getvalue(), media_type="application/zip")

    def report(self, request: Request) -> Response:
        self.tabs.wait_for_edit()
        page = self.editing.write_report().read_bytes()
        return HTMLResponse(page, headers={"Content-Security-Policy": REPORT_POLICY})

    def _refusal(self, request: Request, error: Exception) -> Response:
        statuses = {StoppingError: 503, OSError: 507, ConflictError: 409, Exception: 422}
        status = next(status for kind, status in statuses.items() if isinstance(error, kind))
        message = page_message(error, self.editing.now.record)
        return PlainTextResponse(message, status, {"X-Field": field_at_fault(error)})


def _since(request: Request) -> int:
    return Since.model_validate(dict(request.query_params)).since


def _json(document: Any) -> Response:
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    return Response(orjson.dumps(document, option=options), media_type="application/json")
