"""Takes docs/pair.jpg and docs/cohort.jpg from the simulated trial: python docs/figures/trial.py RESULTS"""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(1, str(ROOT))  # a checkout need not be installed
PAGES = {"pair.jpg": ("p02-follow-up/pair/report.html", 1900), "cohort.jpg": ("cohort.html", 700)}

if __name__ == "__main__":
    from tests.browser import chromium

    with chromium() as browser:
        for name, (report, height) in PAGES.items():
            page = browser.new_page(viewport={"width": 1160, "height": height})
            page.goto(Path(sys.argv[1], report).resolve().as_uri())
            page.screenshot(path=ROOT / "docs" / name, quality=70)
