"""Every view: empty, busy, wide, narrow, light and dark. `HELIX_TEST_SCREENSHOTS=DIR` keeps pictures."""

import pytest
from playwright.sync_api import expect

from tests.browser import NARROW, WIDE
from tests.rest import url_of
from tests.web.scene import busy_board

pytestmark = [pytest.mark.outside, pytest.mark.timeout(600)]

_OVERFLOW = (
    "[document.documentElement, document.querySelector('main')].some(e => e.scrollWidth > e.clientWidth)"
)


def test_every_view_is_accessible_and_fits_a_phone(site, visit):
    page, faults = visit.page, []

    def look(name, shown):
        expect(page.get_by_text(shown).first).to_be_visible()
        for size, viewport, scheme in (("narrow", NARROW, "dark"), ("wide", WIDE, "light")):
            page.set_viewport_size(viewport)
            page.emulate_media(color_scheme=scheme)
            visit.photograph(f"{name}-{size}-{scheme}")
            faults.extend(f"{name}, {size}: {fault}" for fault in visit.serious_faults())
            faults.extend([f"{name}, {size}: it scrolls sideways"] if page.evaluate(_OVERFLOW) else [])

    site.serve()
    page.goto(url_of(site))
    look("signed-out", "Sign in to Helix")
    visit.sign_in()
    look("no-project", "No projects yet")
    site.apply(name="spend", auto_start_backlog_tasks=False)
    look("no-cards", "No cards yet")

    cards = busy_board(site)
    look("board", "14 of 22 pass")
    page.get_by_role("button", name="Needs you").click()
    look("needs-you", "to approve its spec")
    page.keyboard.press("n")
    look("new-card", "Skip the spec")
    page.keyboard.press("Escape")
    for name, path, shown in (
        ("spec", f"cards/{cards['spec']}", "Acceptance criteria"),
        ("overview", f"cards/{cards['spec']}/overview", "commas in notes"),
        ("transcript", f"cards/{cards['running']}", "I will stream the rows"),
        ("timeline", f"cards/{cards['failed']}/timeline", "attempt 4"),
        ("waiting", f"cards/{cards['dependent']}/spec", "No spec yet"),
        ("failed", f"cards/{cards['failed']}", "Its last error"),
        ("history", "history?at=40", "Read-only"),
    ):
        visit.open(path, "spend")
        look(name, shown)
    visit.open("flow", "spend")
    look("flow", "Lead time")
    visit.open(f"cards/{cards['diff']}", "spend")
    visit.button("Comment on line 14 of spend/ledger.py").click()
    page.keyboard.type("Start the sum at Decimal(0), so that an empty ledger gives a Decimal too.")
    look("changes", "1 line comment")

    assert faults == []
    assert visit.errors == []
