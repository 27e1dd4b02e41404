"""Drives a preview page as a person would, in headless Chromium with software WebGL."""

import io
import json
import os
import shutil

import numpy as np
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import PATIENCE, bake

CHROMIUM_FLAGS = [
    "--headless=new",
    "--disable-dev-shm-usage",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
HUES = {"moving": 28, "resting": 210, "keyed": 274, "selected": 79}  # In degrees. Lighting does not change a hue.
MARK_HUES = {"fallen": 355, "energy": 52, "overlap": 323, "broken": 166, "conflict": 123, "passed": 246, "missed": 298}


def start_chromium():
    path = shutil.which("chromedriver")
    assert path, "install chromium and chromium-driver"  # Otherwise Selenium would download them.
    options = webdriver.ChromeOptions()
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Its sandbox does not start as root.
    options.ignore_local_proxy_environment_variables()
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = webdriver.Chrome(service=Service(path), options=options)
    driver.set_script_timeout(PATIENCE)
    return driver


class Page:
    def __init__(self, driver, folder):
        self.driver, self.path = driver, folder / "preview.html"
        self.cdp, self.script = driver.execute_cdp_cmd, driver.execute_script

    def open(self, scene=None, size=(640, 480), autoplay=False, prelude="", address=""):
        """Bakes the scene and opens its page, and returns the summary. Without a scene, it opens the existing file."""
        summary = bake(scene, self.path) if scene else None
        motion = {"name": "prefers-reduced-motion", "value": "no-preference" if autoplay else "reduce"}
        self.cdp("Emulation.setEmulatedMedia", {"features": [motion]})
        self.resize(*size)
        added = self.cdp("Page.addScriptToEvaluateOnNewDocument", {"source": prelude})
        self.driver.get(self.path.as_uri() + address)
        self.cdp("Page.removeScriptToEvaluateOnNewDocument", added)
        self.wait_for_paint()
        return summary

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.cdp("Emulation.setDeviceMetricsOverride", metrics)

    def wait_for_paint(self):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        self.wait_for_paint()
        return self.find(selector).text

    def frame(self):
        return int(self.text("#frame").split()[1])

    def actions(self):
        return ActionChains(self.driver, duration=0)

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def point_at(self, x, y):
        actions = self.actions()
        actions.w3c_actions.pointer_action.move_to_location(int(x), int(y))
        return actions

    def picture(self, whole=False):
        """A screenshot of the canvas, or of the whole window, without the panels over it."""
        cover = "for (const part of document.querySelectorAll('main > :not(canvas)')) part.style.opacity = arguments[0]"
        self.script(cover, 0)
        self.wait_for_paint()
        image = Image.open(io.BytesIO(self.driver.get_screenshot_as_png())).convert("RGB")
        self.script(cover, 1)
        return image if whole else image.crop((0, 0, image.width, self.find("#view").size["height"]))

    def pixels(self, tint, picture=None):
        """The x and y of each pixel of that tint."""
        hue, saturation, value = np.moveaxis(np.asarray((picture or self.picture()).convert("HSV"), float), 2, 0)
        is_near = abs(hue * 360 / 255 - (HUES | MARK_HUES)[tint]) < 10
        return np.argwhere(is_near & (saturation > 115) & (value > 70))[:, ::-1]

    def extent_on_timeline(self, selector):
        """Where each element that matches the selector starts and ends, as a fraction of the chart's width."""
        measure = """
            const chart = document.getElementById("chart").getBoundingClientRect();
            return [...document.querySelectorAll(arguments[0])].map((part) => {
                const { left, right } = part.getBoundingClientRect();
                return [left, right].map((x) => (x - chart.left) / chart.width);
            });"""
        return np.array(self.script(measure, selector))

    def click_on(self, tint):
        self.point_at(*np.median(self.pixels(tint), axis=0)).click().perform()

    def requests(self):
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        return {e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"}

    def console_messages(self):
        """All console messages, except for the software renderer's performance hints."""
        messages = [entry["message"] for entry in self.driver.get_log("browser")]
        return [message for message in messages if "GPU stall due to ReadPixels" not in message]
