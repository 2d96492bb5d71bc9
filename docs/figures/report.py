"""Takes docs/report.jpg, of the phantom, in Chromium: python docs/figures/report.py"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
sys.path.insert(1, str(ROOT))  # a checkout need not be installed


def take(out: str) -> None:
    from tests.browser import chromium

    subprocess.run([sys.executable, ROOT / "stdsnake.py", "demo", "--no-show", "--out", out], check=True)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1160, "height": 1850})
        page.goto(Path(out, "report.html").as_uri())
        page.wait_for_timeout(1000)
        page.screenshot(path=ROOT / "docs" / "report.jpg", quality=70)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        take(folder)
