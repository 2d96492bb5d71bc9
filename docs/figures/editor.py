"""Takes docs/editor.jpg, of the phantom, in Chromium: python docs/figures/editor.py"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
sys.path.insert(1, str(ROOT))  # a checkout need not be installed


def take(out: str) -> None:
    from stdsnake_gpu import demo, phantoms
    from stdsnake_gpu.cli import app
    from tests.browser import Tab, chromium, command

    truth = phantoms.pullback(demo.FRAMES, demo.SIZE_PX).truth
    app(["demo", "--no-show", "--out", out], standalone_mode=False)
    with chromium() as browser, command(out) as (_, address):
        tab = Tab(browser.new_context(viewport={"width": 1360, "height": 820}), address, demo.SIZE_PX)
        tab.go(400)
        tab.press("2")
        tab.trace(truth["eem"][400][::16])
        tab.go(150)
        tab.do("o", "a", "m")
        tab.answer(name="Lesion", first=290, last=510)
        tab.go(400)
        tab.page.mouse.move(0, 0)
        tab.page.locator("#toast").wait_for(state="hidden")
        tab.page.wait_for_timeout(1500)
        tab.page.screenshot(path=ROOT / "docs" / "editor.jpg", quality=82)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        take(folder)
