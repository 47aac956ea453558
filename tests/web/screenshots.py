"""Photograph every view of a scripted run: empty, busy and failed; light, dark and on a phone.

    python -m tests.web.screenshots FOLDER

FOLDER/readme.png is the README's picture.
"""

import re
import sys
import tempfile
from pathlib import Path

from tests.harness import Scratch
from tests.web import scene
from tests.web.browsing import enter
from tests.web.dashboard import Dashboard, chromium

DESKTOP = {"width": 1380, "height": 900}
LOOKS = {
    "light": {"viewport": DESKTOP, "color_scheme": "light"},
    "dark": {"viewport": DESKTOP, "color_scheme": "dark"},
    "phone": {"viewport": {"width": 375, "height": 812}, "is_mobile": True},
}
RUN = "runs/currencies"
BUSY = [
    *("", "inbox", "runs/upkeep", "runs/upkeep/timeline", "runs/search"),
    *(f"{RUN}/{tab}" for tab in ("tasks", "graph", "timeline", "changes", "log")),
    *(f"{RUN}/tasks/cart-totals/{tab}" for tab in ("handoff", "diff", "gates", "prompt", "turns")),
    *(f"{RUN}/tasks/payments", f"{RUN}/graph?around=price-lists"),
    *("runs/upkeep/tasks/upgrades/turns", "runs/search/review", "queue"),
]
FAILED = ["", "inbox", "runs/history/graph", "runs/history/tasks/import-orders", "runs/mobile"]


def photograph(browser, dashboard, folder, name, addresses, looks=LOOKS):
    for look, options in looks.items():
        page = browser.new_page(reduced_motion="reduce", **options)
        page.goto(dashboard.link)
        page.wait_for_selector("h1")
        for address in addresses:
            page.goto(f"{dashboard.origin}/#/{address}")
            page.wait_for_timeout(400)
            page.wait_for_selector(".loading", state="detached")
            title = "-".join(filter(None, [name, look, re.sub(r"\W", "-", address)]))
            page.screenshot(path=folder / f"{title}.png", full_page=True)
        page.close()


def photograph_dialog(browser, dashboard, folder, address, label):
    for look, options in LOOKS.items():
        page = browser.new_page(reduced_motion="reduce", **options)
        enter(page, dashboard, address)
        page.get_by_role("button", name=label, exact=True).first.click()
        page.screenshot(path=folder / f"dialog-{look}-{label}.png")
        page.close()


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as root, chromium() as browser:
        scratch = Scratch(Path(root), "shop")
        try:
            scene.furnish(scratch)
            dashboard = Dashboard(scratch)
            photograph(browser, dashboard, folder, "empty", ["", "inbox"])
            scene.busy(scratch, dashboard)
            sharp = {"": {"viewport": DESKTOP, "device_scale_factor": 1.5}}
            photograph(browser, dashboard, folder, "readme", [f"{RUN}/graph"], sharp)
            next(folder.glob("readme-*.png")).replace(folder / "readme.png")
            photograph(browser, dashboard, folder, "busy", BUSY)
            scene.failed(scratch)
            photograph(browser, dashboard, folder, "failed", FAILED)
            for address, label in (
                ("", "New run"),
                ("runs/history", "Drop"),
                ("runs/upkeep", "Move"),
            ):
                photograph_dialog(browser, dashboard, folder, address, label)
        finally:
            scratch.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
