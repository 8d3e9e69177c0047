"""The Flow page."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import NARROW
from tests.harness import quick, result

pytestmark = pytest.mark.outside

SCRIPT = "<img src=x onerror=alert(1)>"


def test_the_flow_page_fills_as_cards_finish(site, visit):
    site.apply()
    site.serve()
    visit.sign_in().open("flow")
    page = visit.page
    expect(page.get_by_text("Nothing to measure yet")).to_be_visible()
    visit.photograph("flow-empty")
    assert visit.serious_faults() == []

    site.script("a", "implement", f"succeed; {result(usage={'input_tokens': 9, 'cost_usd': 0.25})}")
    site.apply(quick("a"), quick("b"), quick(SCRIPT, depends_on=["a", "b"]), limits={"implementation": 1})
    site.drained()
    page.reload()

    def panel(name):
        return page.get_by_role("region", name=name)

    expect(page.locator(".stat", has_text="Cost")).to_contain_text("≥ $0.25")
    expect(panel("Time lost waiting")).to_contain_text("Implementation capacity")
    expect(panel("Lead time").locator("circle")).to_have_count(3)
    page.get_by_label("Show finished cards").check()
    expect(panel("Dependencies").get_by_role("link", name=SCRIPT)).to_contain_text("Needs #1, #2")
    panel("Cost by day").get_by_text("Show as a table").click()
    expect(panel("Cost by day").get_by_role("cell", name="≥ $0.25")).to_be_visible()
    panel("What if").get_by_label("Implementation").fill("4")
    visit.button("Simulate").click()
    expect(panel("What if")).to_contain_text("3 cards, with implementation limit 1 → 4")
    visit.photograph("flow")
    assert visit.serious_faults() == []

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(NARROW)
    visit.button("Hour").click()
    chart = panel("Lead time").locator(".chart")
    chart.press("End")
    expect(chart).to_contain_text(f"#3 {SCRIPT}")
    visit.photograph("flow-narrow-dark")
    assert visit.serious_faults() == []
    chart.press("Enter")
    # The card puts its tab in the address once it has loaded, which would undo a step back.
    expect(page).to_have_url(re.compile("/cards/3/overview$"))
    page.go_back()
    panel("Cumulative flow").locator(".chart").click()
    expect(page).to_have_url(re.compile(r"/history\?at=\d+$"))
    assert visit.errors == []
