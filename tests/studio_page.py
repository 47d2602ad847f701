"""The studio as a user starts it, and its controls as a user finds them."""

import io
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
from PIL import Image

from chromium import browser_page

VIEW = {"x": 0, "y": 0, "width": 970, "height": 768}
_ONLY_THE_VIEW = "body * { visibility: hidden } canvas[data-engine] { visibility: visible }"


class StudioPage:
    def __init__(self, page):
        self.page = page

    def tab(self, title):
        self.page.get_by_role("tab", name=title).click()

    def field(self, label):
        """viser does not tie every label to its input, so this takes the input that follows the label."""
        shown = self.page.locator(f'xpath=//label[normalize-space()="{label}"]').locator("visible=true")
        return shown.locator("xpath=following::input[not(@type='hidden')][1]")

    def choose(self, label, option):
        self.field(label).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def type(self, label, text):
        """Over what the field has, key by key."""
        self.field(label).press("ControlOrMeta+a")
        self.field(label).press_sequentially(text)

    def enter(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def blue(self):
        """Which pixels of the 3D view show the model's bodies."""
        with Image.open(io.BytesIO(self.page.screenshot(clip=VIEW, style=_ONLY_THE_VIEW))) as image:
            red, _, blue = np.asarray(image.convert("RGB"), int).transpose(2, 0, 1)
        return blue - red > 30

    def picture_when(self, is_right):
        """The view is drawn a little after the panel, so this looks again until it is right."""
        deadline = time.monotonic() + 60
        while not is_right(picture := self.blue()):
            assert time.monotonic() < deadline, "the view does not show it"
            self.page.wait_for_timeout(300)
        return picture

    def press(self, label):
        self.button(label).click()

    def button(self, label):
        return self.page.get_by_role("button", name=label, exact=True)

    def wait_for(self, text):
        self.page.get_by_text(text).locator("visible=true").first.wait_for()


@contextmanager
def studio(folder, *arguments, resolution=0.1):
    """The 3D view is coarse by default, since a test machine has no GPU."""
    command = [sys.executable, "-m", "kinobs", "studio", *arguments, "--no-browser"]
    with browser_page() as page, subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[1] for line in server.stdout if (found := re.search(r"studio is at (\S+)\. ", line)))
            assert url.startswith("http://127.0.0.1:")
            page.goto(f"{url}/?fixedDpr={resolution}")
            yield StudioPage(page)
            page.goto("about:blank")
        finally:
            server.send_signal(signal.SIGINT if sys.platform != "win32" else signal.SIGTERM)
