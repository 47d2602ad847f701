"""Draws the README's two pictures into docs/images. It needs Chromium, and takes a few minutes."""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

import kinobs  # noqa: E402
from chromium import browser_page  # noqa: E402
from studio_page import studio  # noqa: E402

IMAGES = ROOT / "docs" / "images"


def draw_report(folder: Path) -> None:
    kinobs.write_log(folder / "log.csv", kinobs.simulate("four_bar"))
    kinobs.run_to_file("four_bar", folder / "log.csv", folder / "estimates.csv", report=folder / "run.html")
    with browser_page() as page:
        page.set_viewport_size({"width": 1200, "height": 768})
        page.goto((folder / "run.html").as_uri())
        page.locator(".plot").last.locator(".main-svg").first.wait_for()
        page.screenshot(path=IMAGES / "report.png")


def draw_studio(folder: Path) -> None:
    with studio(folder, "car", resolution=1) as ui:
        ui.page.add_style_tag(content=".mantine-Notification-root { display: none }")  # about software WebGL
        ui.tab("Replay")
        ui.choose("Manoeuvre", "J-turn")
        ui.press("Run the manoeuvre")
        ui.button("Play").wait_for(timeout=900_000)
        ui.enter("Time, s", "3")
        ui.page.wait_for_timeout(5000)
        ui.page.screenshot(path=IMAGES / "studio.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw_report(Path(scratch))
        draw_studio(Path(scratch))
