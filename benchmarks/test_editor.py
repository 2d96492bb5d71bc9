"""The editor in Chromium, on a stored 6,000-frame pullback of 512² that the built-in model has tracked."""

import numpy as np
import pytest

from tests.browser import Tab, chromium, command, expect, stored

from . import workloads

COUNT, SIZE = 6000, 512
VIEWPORT = {"width": 1440, "height": 900}

# Drags the playhead across the pullback, a step in each screen frame, and counts the frames that are drawn.
SCRUB = """async (seconds) => {
    const {goTo} = await import("./static/navigation.js");
    const [image, shown, began] = [document.getElementById("image"), new Set(), performance.now()];
    for (let share = 0; share < 1; share = (performance.now() - began) / 1000 / seconds) {
        goTo(share * 5999);
        await new Promise(requestAnimationFrame);
        shown.add(image.dataset.frame);
    }
    return shown.size / seconds;
}"""
# From the release of the mouse until the page has drawn the next frame's new contour and the numbers, which
# come together; and until it says "Saved". The last watcher runs after all those that draw.
STOPWATCH = """async () => {
    const {state, watch} = await import("./static/store.js");
    const [name, frame, saving] = [state.structure, state.frame + 1, document.getElementById("saving")];
    const contour = () => state.outlines.get(name).get(frame);
    const old = contour();
    window.elapsed = new Promise((done) => addEventListener("pointerup", ({timeStamp}) => {
        let shown;
        watch(["work"], () => contour() !== old && (shown ??= performance.now() - timeStamp));
        new MutationObserver(
            () => saving.textContent === "Saved" && done([shown, performance.now() - timeStamp])
        ).observe(saving, {childList: true});
    }, {once: true, capture: true}));
}"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    work, folder = workloads.pullback(COUNT), tmp_path_factory.mktemp("editor")
    workloads.command("track", work.write_pictures(folder / "images"), "--out", folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser, result):
    with command(result) as (_, address), browser.new_context(viewport=VIEWPORT) as context:
        yield Tab(context, address, SIZE)


def test_first_frame(row, browser, result):
    """The editor's start.

    In Chromium, on a tracked pullback of 6,000 × 512²: from the command to the first frame on the screen.
    """
    page = browser.new_page(viewport=VIEWPORT)

    def start():
        with command(result) as (_, address):
            page.goto(address, wait_until="commit")
            page.wait_for_selector("#image[data-frame]")

    row.time(start, rounds=2, warm=False)
    page.close()


def test_scrubbing(row, tab):
    """Scrubbing in the editor.

    Across that pullback in 3 s, while its longitudinal view is still being filled, on a 60 Hz screen.
    """
    rate = row.time(tab.page.evaluate, SCRUB, 3, rounds=1, warm=False)
    del row.figures["ms"]
    row.figures["frames drawn a second"] = rate


@pytest.mark.parametrize(
    ("key", "name", "first"), [("1", "lumen", 100), ("2", "eem", 1500)], ids=["lumen", "EEM"]
)
def test_correction(row, tab, result, key, name, first):
    """A correction in the editor.

    A point is dragged, which moves the contours within 200 frames. These are the median times from letting
    go until the image and the panel show the new contours and numbers, and until the page says that they are
    saved. The longitudinal view's lines follow that. The first is made 6 s after that view fills.
    The last column compares the time until saved with Python's `json` reading `contours.json`.
    """
    frames, contours, times = iter(range(first, COUNT, 200)), stored(result)["contours"][name], []
    expect(tab.page.locator("#long-caption span")).not_to_contain_text("loading")
    tab.page.wait_for_timeout(6000)  # the model reads a reopened pullback in the background
    tab.press(key)

    def look():
        tab.go(frame := next(frames))
        tab.page.wait_for_timeout(1000)
        return (np.array(contours[str(frame)][0]),), {}

    def correct(point):
        tab.page.evaluate(STOPWATCH)
        tab.drag([point, point - 6])
        times.append(tab.page.evaluate("window.elapsed"))

    row.time(correct, setup=look)
    del row.figures["ms"]
    for event, (first_ms, *later_ms) in zip(("shown", "saved"), zip(*times, strict=True), strict=True):
        row.figures[f"ms until {event}"] = np.median(later_ms or first_ms)
        row.figures[f"ms until the first is {event}"] = first_ms
    row.seconds = row.figures["ms until saved"] / 1000
    row.beside("parsing its result", stored, result)
