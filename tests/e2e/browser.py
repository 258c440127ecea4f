"""Drives Debian's browsers as a user would: by the mouse, the keys and what is on the screen."""
import base64
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from harness import ROOT, wait_for
from marionette import Marionette

SPEEDSCOPE = ROOT / "build" / "speedscope" / "package" / "dist" / "release"
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--window-size=1280,1100"]


class Browser:
    """What the two have in common."""

    def evaluate(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def open(self, path, fragment=""):
        self.driver.get("about:blank")
        self.driver.get(path.as_uri() + fragment)
        return self

    def open_framed(self, path, width=1200, scheme="light", fragment=""):
        """No window is as narrow as a phone. A frame is, and it also has a theme of its own."""
        frame = path.with_name("frame.html")
        style = f"width: {width}px; height: 900px; border: 0; color-scheme: {scheme}"
        frame.write_text("<!DOCTYPE html><body style='margin: 0'>"
                         f"<iframe src='{path.name}{fragment}' style='{style}'></iframe>")
        self.open(frame).driver.switch_to.frame(0)
        return self

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.find(selector).get_attribute("textContent")

    def texts(self, selector):
        return self.evaluate(
            "return Array.from(document.querySelectorAll(arguments[0]), e => e.textContent)",
            selector)

    def choose(self, selector, value):
        Select(self.find(selector)).select_by_value(value)

    def press(self, *keys, holding=None):
        actions = ActionChains(self.driver)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def point_at(self, selector, x, y, actions=None):
        """Actions that move the mouse to these pixels from the element's top left corner."""
        target = self.find(selector)
        box = self.evaluate("arguments[0].scrollIntoView({block: 'nearest'});"
                            "return arguments[0].getBoundingClientRect()", target)
        actions = actions or ActionChains(self.driver, duration=0)
        return actions.move_to_element_with_offset(
            target, round(x - box["width"] / 2), round(y - box["height"] / 2))

    def pixel(self, selector, x, y):
        return tuple(self.evaluate(
            "return Array.from(document.querySelector(arguments[0]).getContext('2d')"
            ".getImageData(arguments[1], arguments[2], 1, 1).data)", selector, x, y))

    def width(self, selector):
        return self.find(selector).size["width"]


class Chromium(Browser):
    def __init__(self, folder):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in [*FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}"]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"), env={**os.environ, "HOME": str(folder)})
        self.driver = webdriver.Chrome(service=service, options=options)

    def open_in_speedscope(self, path):
        """Hands the file to the viewer as speedscope's own command does."""
        loader = path.with_suffix(".js")
        encoded = base64.b64encode(path.read_bytes()).decode()
        loader.write_text(f"speedscope.loadFileFromBase64('{path.name}', '{encoded}')")
        self.open(SPEEDSCOPE / "index.html", f"#localProfilePath={loader}")
        wait_for(lambda: self.driver.title.endswith(" - speedscope"), 60)

    def errors(self):
        """Those since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]


class Firefox(Browser):
    def __init__(self, folder):
        connection = Marionette(folder)
        self.log = open(connection.log, errors="replace")
        self.driver = webdriver.Remote(connection, options=webdriver.FirefoxOptions())
        self.driver.set_window_size(1280, 1100)

    def errors(self):
        return [line for line in self.log if line.startswith("JavaScript error: file:")]
