"""The addresses that the page calls. None takes a path: files are looked up in fixed tables."""

import io
import secrets
import zipfile
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, RootModel
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from ..core.errors import InputError
from ..export import FORMATS, export, obstacle
from ..report.cut import crossings
from ..study import RESULT, SUMMARY, TABLE
from ..study.edits import AnyEdit, Find, Message
from .background import Background, ModelKeeper
from .signing import Verdict
from .state import about
from .tabs import Order, Tabs
from .web import STATIC_FILES, Picture, application, json_response, page, report_response

TABLES = "tables"  # offered beside the formats of `export`
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class Line(Message):
    x0: Coordinate
    y0: Coordinate
    x1: Coordinate
    y1: Coordinate


class Cut(Picture, Line):
    """The picture along a line."""


class Proposal(RootModel[AnyEdit]):
    """An edit that a form asks about."""


class Since(Message):
    since: int = -1  # the revision that the tab has, if any


class Sending(Since):
    preview: bool = False  # whether the tab can show a correction while it is being saved


class Routes:
    """Handlers that are not async run in a pool of threads."""

    def __init__(self, tabs: Tabs) -> None:
        self.tabs, self.editing = tabs, tabs.editing
        self.background, self._keeper = Background(tabs.editing), ModelKeeper(tabs)
        self.overview = self.background.overview
        self._start = secrets.token_hex(8)  # tells this server from the last, and is no secret
        self._exported: dict[str, list[Path]] = {}

    def app(self, token: str) -> Starlette:
        routes = [page("index.html", token), Mount(f"/{token}", routes=self.addresses())]
        return application(routes, self.tabs.message)

    def start(self) -> None:
        self._keeper.start()
        self.background.start()

    def close(self) -> None:
        """Cancels any tracking."""
        self.tabs.close()
        self._keeper.close()
        self.background.close()

    def addresses(self) -> list[Route]:
        return [
            STATIC_FILES,
            Route("/about", lambda request: json_response(self.about())),
            Route(
                "/status",
                lambda request: json_response(self.tabs.status() | {"overview": self.overview.share}),
            ),
            Route("/state", lambda request: json_response(self.tabs.state(_since(request)))),
            Route("/frames/{frame:int}", self.frame),
            Route("/cut", self.cut),
            Route("/crossings", self.crossings),
            Route("/edits", self.edit, methods=["POST"]),
            Route("/edits", lambda request: json_response(self.tabs.accepted_orders())),
            Route("/unfinished", lambda request: json_response(sorted(self.tabs.unfinished))),
            Route("/done", lambda request: json_response(self.tabs.signature())),
            Route("/done", self.pass_verdict, methods=["POST"]),
            Route("/checks", self.check, methods=["POST"]),
            Route("/candidates", self.candidates, methods=["POST"]),
            Route("/edits/{id}/cancel", self.cancel, methods=["POST"]),
            Route("/exports", self.obstacles),
            Route("/exports/{format}", self.export, methods=["POST"]),
            Route("/exports/{format}", self.download),
            Route("/report", self.report),
        ]

    def about(self) -> dict[str, Any]:
        return about(self.editing) | {"start": self._start}

    def pixels(self, frame: int) -> np.ndarray:
        return np.asarray(self.editing.sequence.frames[frame])

    def frame(self, request: Request) -> Response:
        if (frame := request.path_params["frame"]) >= self.editing.source.frames:
            raise HTTPException(404)
        picture = Picture.model_validate(dict(request.query_params))
        if picture.format == "png":
            self.background.pause_on(frame)
        else:
            self.background.give_way()
        return picture.of(self.pixels(frame))

    def cut(self, request: Request) -> Response:
        cut = Cut.model_validate(dict(request.query_params))
        return cut.of(self.overview.cut((cut.x0, cut.y0), (cut.x1, cut.y1)))

    def crossings(self, request: Request) -> Response:
        line, result = Line.model_validate(dict(request.query_params)), self.editing.now.record
        frames, ends = range(result.source.frames), ((line.x0, line.y0), (line.x1, line.y1))
        if ends[0] == ends[1]:
            raise InputError("The line's two ends must differ.")
        return json_response(
            [(name, crossings(result, name, frames, *ends).round(4)) for name in result.contours]
        )

    async def edit(self, request: Request) -> Response:
        order = Order.model_validate_json(await request.body())
        sending = Sending.model_validate(dict(request.query_params))
        self.background.expect_edit()

        def carry_out() -> Response:
            if sending.preview and (preview := self.tabs.preview(order, sending.since)):
                response = json_response({"preview": preview}, HTTPStatus.ACCEPTED)
                response.background = BackgroundTask(self.tabs.save_previewed, order)
            else:
                receipt = self.tabs.carry_out(order)
                response = json_response(receipt._asdict() | {"state": self.tabs.state(sending.since)})
                response.background = BackgroundTask(self.tabs.write_tables)
            return response

        return await run_in_threadpool(carry_out)

    async def pass_verdict(self, request: Request) -> Response:
        await run_in_threadpool(self.tabs.pass_verdict, Verdict.model_validate_json(await request.body()))
        return json_response(self.tabs.signature())

    async def check(self, request: Request) -> Response:
        edit = Proposal.model_validate_json(await request.body()).root
        await run_in_threadpool(self.editing.check, edit)
        return json_response({})

    async def candidates(self, request: Request) -> Response:
        click, editing = Find.model_validate_json(await request.body()), self.editing
        return json_response(await run_in_threadpool(click.candidates, editing.now.record, editing.context()))

    async def cancel(self, request: Request) -> Response:
        self.tabs.cancel(request.path_params["id"])
        return json_response({})

    def obstacles(self, request: Request) -> Response:
        result = self.editing.now.record
        return json_response({name: obstacle(result, self.editing.sequence, name) for name in FORMATS})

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
        return json_response(
            {"folder": str(files[0].parent), "files": [file.name for file in files], "notes": notes}
        )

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
        return report_response(self.editing.write_report().read_bytes())


def _since(request: Request) -> int:
    return Since.model_validate(dict(request.query_params)).since
