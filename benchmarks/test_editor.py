"""The editor in Chromium, on a tracked 3,000-frame pullback of 512² with a tracing every 200 frames."""

import json
import os
import subprocess
import time

import numpy as np
import pytest

from tests.browser import COMMAND, Tab, chromium, command, expect, stored

from .test_command import DRAWN, drawn  # noqa: F401  # a fixture

COUNT, SIZE = 3000, 512
VIEWPORT = {"width": 1440, "height": 900}
pytestmark = pytest.mark.benchmark(group="editor, 3,000 frames")

# Drags the playhead across the pullback, a step in each screen frame, and counts the frames that are drawn.
SCRUB = """async (seconds) => {
    const {goTo} = await import("./static/navigation.js");
    const [image, shown, began] = [document.getElementById("image"), new Set(), performance.now()];
    for (let share = 0; share < 1; share = (performance.now() - began) / 1000 / seconds) {
        goTo(share * 2999);
        await new Promise(requestAnimationFrame);
        shown.add(image.dataset.frame);
    }
    return shown.size / seconds;
}"""
# From the release of the mouse until the page has drawn the new contours and numbers.
STOPWATCH = """() => {
    window.elapsed = new Promise((done) => addEventListener("pointerup", ({timeStamp}) => {
        const saving = document.getElementById("saving");
        new MutationObserver(() => saving.textContent === "Saved" && done(performance.now() - timeStamp))
            .observe(saving, {childList: true});
    }, {once: true, capture: true}));
}"""


@pytest.fixture(scope="module")
def result(drawn, tmp_path_factory):  # noqa: F811
    (phantom, images), folder = drawn, tmp_path_factory.mktemp("editor")
    order = np.pad(np.arange(DRAWN), (0, COUNT - DRAWN), "reflect")
    for frame, number in enumerate(order):
        os.link(images / f"{number}.jpg", folder / f"{frame}.jpg")
    keys = [*range(0, COUNT, 200), COUNT - 1]
    seeds = {name: {f: own[order[f]].tolist() for f in keys} for name, own in phantom.truth.items()}
    (folder / "seeds.json").write_text(json.dumps(seeds))
    options = "--seeds", folder / "seeds.json", "--out", folder / "out"
    subprocess.run([*COMMAND, "track", folder, *options], check=True, capture_output=True)
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser, result):
    with command(result) as (_, address), browser.new_context(viewport=VIEWPORT) as context:
        yield Tab(context, address, SIZE)


def test_first_frame(benchmark, note, browser, result):
    page, times = browser.new_page(viewport=VIEWPORT), []

    def start():
        began = time.perf_counter()
        with command(result) as (_, address):
            page.goto(address, wait_until="commit")
            page.wait_for_selector("#image[data-frame]")
            times.append(time.perf_counter() - began)

    benchmark.pedantic(start, rounds=3)
    note(first_frame_s=np.median(times))
    assert np.median(times) < 3


def test_scrubbing(benchmark, note, tab):
    """At once, while the longitudinal view is still being filled."""
    rate = benchmark.pedantic(tab.page.evaluate, (SCRUB, 3), rounds=1)
    note(frames_a_second=rate)
    assert rate >= 30


@pytest.mark.parametrize(("key", "name", "first"), [("1", "lumen", 100), ("2", "eem", 1500)])
def test_correction(benchmark, note, tab, result, key, name, first):
    frames, contours, times = iter(range(first, COUNT, 200)), stored(result)["contours"][name], []
    expect(tab.page.locator("#long-caption span")).not_to_contain_text("loading")
    tab.press(key)

    def look():
        tab.go(frame := next(frames))
        tab.page.wait_for_timeout(1000)
        return (np.array(contours[str(frame)][0]),), {}

    def correct(point):
        tab.page.evaluate(STOPWATCH)
        tab.drag([point, point - 6])
        times.append(tab.page.evaluate("window.elapsed") / 1000)

    benchmark.pedantic(correct, setup=look, warmup_rounds=1, rounds=5)
    note(on_screen_s=np.median(times[1:]))
    assert np.median(times[1:]) < 0.5
