"""Takes docs/queue.jpg and docs/in-step.jpg from a simulated trial: python docs/figures/review.py RESULTS"""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(1, str(ROOT))  # a checkout need not be installed

if __name__ == "__main__":
    from tests.browser import chromium, command

    with chromium() as browser, command(sys.argv[1], "--reader", "AB") as (_, address):
        page = browser.new_page(viewport={"width": 1360, "height": 340})
        page.goto(address)
        page.wait_for_selector("#cases tr")
        page.screenshot(path=ROOT / "docs" / "queue.jpg", quality=82)
        page.set_viewport_size({"width": 1360, "height": 820})
        page.click("#cases td:last-child a")
        page.wait_for_selector(".pane ~ .pane canvas[data-frame]", timeout=120_000)
        page.wait_for_timeout(1500)
        page.screenshot(path=ROOT / "docs" / "in-step.jpg", quality=78)
