import threading
from urllib.parse import urlsplit

import numpy as np
import pytest

from ..browser import Tab, chromium
from ..editor_server import served
from ..shapes import circle, discs
from .scene import DISC, KNOTS, SIZE, SLICES


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("discs.npy", discs([DISC] * SLICES, shape=(SIZE, SIZE), noise=6))


@pytest.fixture
def context(browser, stack):
    """Fails on a script's error, and on any request that leaves the editor."""
    errors, hosts = [], set()
    with browser.new_context(viewport={"width": 1400, "height": 900}) as opened:
        opened.on("weberror", lambda error: errors.append(error.error))
        opened.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield opened
    assert not errors
    assert hosts - {None} == {"127.0.0.1"}


@pytest.fixture
def server(stack):
    with served("discs.npy") as running:
        yield running


@pytest.fixture
def tab(context, server):
    opened = Tab(context, server.address, SIZE)
    opened.shows(6)  # a stack opens in its middle
    return opened


@pytest.fixture
def tracked(tab):
    """Traced on slice 6 and tracked, with slice 2 on show."""
    tab.trace(KNOTS)
    tab.do("t")
    tab.go(2)
    return tab


@pytest.fixture
def pullback(tab):
    """The discs as a pullback, whose lumen and EEM are traced on frame 6. The lumen is active."""
    tab.page.click("#kinds >> text=IVUS")
    tab.saved()
    for key, knots in (("2", KNOTS), ("1", circle(*DISC[:2], 18, 6))):
        tab.press(key)
        tab.trace(knots)
    return tab


@pytest.fixture
def gate(monkeypatch):
    """While this is clear, tracking goes on and on."""
    from stdsnake_gpu.study import Editing

    opened, apply = threading.Event(), Editing.apply

    def held(editing, edit, progress, order):
        def wait(share):
            progress(share)
            while not opened.wait(0.02):
                progress(0.25)

        return apply(editing, edit, wait, order)

    opened.set()
    monkeypatch.setattr(Editing, "apply", held)
    monkeypatch.setattr(Editing, "preview", lambda editing, edit: None)  # a preview would pass the gate
    return opened
