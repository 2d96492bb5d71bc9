"""The main path in Firefox, through Selenium."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from ..browser import stored
from ..shapes import off_circle
from .scene import DISC, KNOTS, SIZE, SLICES, tracing

webdriver = pytest.importorskip("selenium.webdriver")
waits = pytest.importorskip("selenium.webdriver.support.wait")

FIREFOX, DRIVER = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
pytestmark = pytest.mark.skipif(not (FIREFOX and DRIVER), reason="Firefox or geckodriver is not installed")


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.until(lambda: self.driver.find_element("css selector", selector))

    def until(self, condition):
        return waits.WebDriverWait(self.driver, 180, 0.05).until(lambda _: condition())

    def press(self, keys):
        webdriver.ActionChains(self.driver).send_keys(keys).perform()

    def saved(self):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        self.until(lambda: not self.driver.find_elements("css selector", "dialog[open]"))
        self.until(lambda: self.find("#saving").text == "Saved")

    def drag(self, *points):
        """With one point, this is a click."""
        image, actions = self.find("#image"), webdriver.ActionChains(self.driver, duration=0)
        offsets = (np.array(points) - (SIZE - 1) / 2) * min(image.size.values()) / SIZE
        actions.move_to_element_with_offset(image, *offsets[0].round()).click_and_hold()
        actions.move_to_element_with_offset(image, *offsets[-1].round()).release().perform()


@pytest.fixture
def firefox(stack):
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(Path.cwd()))
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as driver:
        driver.set_window_size(1400, 900)
        yield Firefox(driver)


def test_from_the_first_click_to_the_report(firefox, server):
    firefox.driver.get(server.address)
    firefox.find("#structures li")
    firefox.find("#image[data-frame='6']")
    for knot in KNOTS:
        firefox.drag(knot)
    firefox.driver.refresh()
    firefox.find("#structures li")
    firefox.press(webdriver.Keys.ENTER + "t")
    firefox.saved()
    contours = stored()["contours"]["region"]
    assert len(contours) == SLICES
    assert max(off_circle(np.array(points), *DISC) for points in contours.values()) < 1.5

    firefox.press(webdriver.Keys.LEFT)
    firefox.find("#image[data-frame='5']")
    firefox.drag(KNOTS[0], KNOTS[0] + (8, 0))
    firefox.saved()
    assert np.array(tracing(5)["points"])[:, 0].max() == pytest.approx(KNOTS[0][0] + 8, abs=1)
    firefox.press("k0,5" + webdriver.Keys.ENTER)
    firefox.until(lambda: stored()["calibration"]["pixel_mm"] == [0.5, 0.5])

    firefox.find("[data-command=export]").click()
    firefox.find("#formats button").click()
    firefox.find("#exported button").click()
    firefox.until(lambda: zipfile.is_zipfile("tables.zip"))
    firefox.find("#export menu button").click()

    firefox.find("[data-command=report]").click()
    firefox.driver.switch_to.window(firefox.until(lambda: firefox.driver.window_handles[1:])[0])
    save = firefox.find("[data-save=chart]")
    firefox.until(lambda: firefox.driver.execute_script("return document.readyState") == "complete")
    assert "mm²" in firefox.find("body").text
    save.click()
    firefox.until(lambda: Path("chart.png").exists() and Path("chart.png").read_bytes()[:4] == b"\x89PNG")
