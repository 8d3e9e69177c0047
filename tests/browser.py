"""A real Chromium on a site's board."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

AXE = Path(__file__).parents[1] / ".tools/web/node_modules/axe-core/axe.min.js"
PATIENCE_MS = 40_000
WIDE, NARROW = {"width": 1440, "height": 900}, {"width": 390, "height": 844}
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        yield browser
        browser.close()


class Visit:
    """One browser profile. It notes each error in a console, and each dialog that a script opens."""

    def __init__(self, browser, site):
        self.site, self.errors = site, []
        self.context = browser.new_context(
            viewport=WIDE, locale="en-GB", timezone_id="UTC", reduced_motion="reduce"
        )
        self.context.set_default_timeout(PATIENCE_MS)
        self.context.on("console", lambda said: said.type == "error" and self.errors.append(said.text))
        self.context.on("weberror", lambda raised: self.errors.append(str(raised.error)))
        self.context.on(
            "dialog", lambda dialog: (self.errors.append(f"dialog: {dialog.message}"), dialog.dismiss())
        )
        self.page = self.context.new_page()

    def sign_in(self, **variables):
        link = self.site.helix("web", "--no-open", **variables).strip()
        self.url = link.partition("/#")[0]
        self.page.goto(link)
        expect(self.page.get_by_role("button", name="Sign out")).to_be_visible()
        return self

    def open(self, path="", project="test"):
        self.page.goto(f"{self.url}/#/p/{project}/{path}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def column(self, name):
        return self.page.locator(f"[data-column={name}]")

    def tile(self, title, column=None):
        return (self.column(column) if column else self.page).locator(".tile", has_text=title)

    def serious_faults(self):
        """What axe-core finds."""
        assert AXE.exists(), "run `make .tools/web/installed`"
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text() + ";0")
        found = self.page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        return [
            f"{fault['id']}: {node['html'][:200]} {node['failureSummary']}"
            for fault in found
            if fault["impact"] in ("serious", "critical")
            for node in fault["nodes"][:3]
        ]

    def photograph(self, name):
        if folder := os.environ.get("HELIX_TEST_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{name}.png"))

    def close(self):
        self.context.close()
