"""The editor's server, in a thread of the test's own process."""

import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

for _library in ("jinja2", "orjson", "pydantic", "starlette", "uvicorn"):
    pytest.importorskip(_library)


def served(input_path, port=0, **options):
    from stdsnake_gpu.study import Editing

    return serving(Editing(Path(input_path), Path("out").absolute(), **options), port)


@contextmanager
def serving(opened, port=0):
    from stdsnake_gpu.editor import Server

    server = Server(opened, port)
    thread = threading.Thread(target=server.serve_until_stopped)
    thread.start()
    try:
        yield server
    finally:
        server.handle_exit(0, None)
        thread.join()
