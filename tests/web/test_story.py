"""A person at the board, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness import eventually, gate, quick
from tests.ports import reserved_port

pytestmark = [pytest.mark.outside, pytest.mark.timeout(400)]


def test_a_card_is_written_reviewed_landed_and_looked_back_on(site, visit):
    site.apply(approvals={}, auto_start_backlog_tasks=False)
    talk = "printf 'Looking around\\n$ ls\\n    README.md\\n'; board status . 'Thinking hard'"
    site.script("Greet", "spec", f"{talk}; {gate('Greet')}; succeed")
    site.script("Greet", "implement", 'echo hello > greeting.txt; echo "$HELIX_RUN_ID" >> greeting.txt')
    site.serve()
    page = visit.sign_in().page

    visit.button("Write the first card").click()
    page.get_by_label("Title").fill("Greet")
    page.get_by_label("Description").fill("Say **hello**")
    page.get_by_label("Attachments").set_input_files(
        {"name": "a.txt", "mimeType": "text/plain", "buffer": b"hi"}
    )
    visit.button("Create").click()
    visit.tile("Greet", "backlog").drag_to(visit.column("planning"))
    expect(visit.tile("Greet", "planning")).to_contain_text("Thinking hard")
    visit.tile("Greet").click()
    expect(page.get_by_text("Looking around")).to_be_visible()
    expect(page.get_by_text("README.md")).to_be_hidden()
    page.locator(".tool summary").click()
    expect(page.get_by_text("README.md")).to_be_visible()

    site.release("Greet")
    page.get_by_label("Comments for the agent").fill("Greet in French too")
    visit.button("Request changes").click()
    expect(page.get_by_text("Sent #1 back")).to_be_visible()
    page.get_by_role("link", name="Spec", exact=True).click()
    revision = eventually(lambda: site.journal("Greet", "spec", "end")[1:])[0]
    expect(page.locator(".document").first).to_contain_text(revision["run_id"])
    assert "Greet in French too" in site.prompts("Greet", "spec")[1]
    visit.button("Approve").click()

    page.get_by_role("link", name="Changes").click()
    visit.button("Comment on line 1 of greeting.txt").click()
    page.keyboard.type("Use a capital")
    page.reload()
    expect(page.get_by_label("Change to ask for")).to_have_value("Use a capital")
    visit.button("Request changes").click()
    rework = eventually(lambda: site.journal("Greet", "implement", "end")[1:])[0]
    assert (
        "Change requested: greeting.txt:1 (`hello`): Use a capital" in site.prompts("Greet", "implement")[1]
    )
    expect(page.locator(".diff-file")).to_contain_text(rework["run_id"])
    expect(page.get_by_label("Change to ask for")).to_have_count(0)
    visit.button("Approve").click()
    expect(page.get_by_text("Done: it landed")).to_be_visible()
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".attempt", has_text="Implement")).to_have_count(2)
    page.keyboard.press("Escape")
    expect(visit.tile("Greet", "done")).to_be_visible()
    assert site.landed() == [site.card("Greet")["id"]]

    page.keyboard.press("h")
    positions = {event["type"]: event["position"] for event in site.events()}
    slider = page.get_by_label("Position in the log")
    slider.fill(str(positions["SpecRejected"]))
    expect(visit.tile("Greet", "planning")).to_be_visible()
    expect(page.locator(".scrubber-event")).to_contain_text("Greet in French too")
    expect(page).to_have_url(re.compile(rf"history\?at={positions['SpecRejected']}$"))
    page.reload()
    expect(visit.tile("Greet", "planning")).to_have_attribute("draggable", "false")
    expect(visit.button("New card")).to_have_count(0)
    slider.press("ArrowLeft")
    expect(visit.tile("Greet", "planning")).to_contain_text("Review spec")
    for position in range(positions["CardLanded"], positions["CardCreated"] - 1, -5):
        slider.fill(str(position))
        expect(page.locator(".scrubber-event")).to_have_attribute("data-position", str(position))
    slider.fill(str(positions["CardCreated"]))
    expect(visit.tile("Greet", "backlog")).to_be_visible()
    assert visit.errors == []


def test_the_board_is_driven_by_drags_and_keys_and_outlasts_a_restart(site, visit):
    tasks = quick("Alpha", labels=["api"]), {"title": "Beta", "depends_on": ["Alpha"]}
    site.apply(*tasks, approvals={}, auto_start_backlog_tasks=False)
    site.serve("--port", port := reserved_port())
    page = visit.sign_in().page

    visit.tile("Beta").wait_for()
    page.keyboard.press("/")
    page.keyboard.type("bet")
    expect(page.locator(".tile")).to_have_count(1)
    visit.button("Clear").click()
    page.get_by_label("Label", exact=True).select_option("api")
    expect(page.locator(".tile")).to_have_text([re.compile("Alpha")])
    visit.button("Clear").click()

    visit.tile("Beta").hover()
    page.mouse.down()
    for column in ("planning", "pull_request", "pull_request"):
        visit.column(column).hover()
    expect(visit.column("implementation")).to_contain_text("Start without a spec")
    visit.photograph("dragging")
    page.mouse.up()
    expect(page.get_by_text("#2 stays where it is")).to_be_visible()
    visit.tile("Beta").drag_to(visit.column("planning"))
    visit.tile("Waiting for dependency").click()
    visit.button("Start that card").click()
    visit.button("Edit").click()
    page.get_by_label("Labels").fill("ui, later")
    page.get_by_label("Depends on").fill("#2")
    visit.button("Save").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot depend on itself")
    assert visit.errors.pop().endswith("400 (Bad Request)")
    page.get_by_label("Depends on").fill("#1")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".facts .chip")).to_have_text(["ui", "later"])
    visit.button("Archive").click()
    visit.button("Restore").wait_for()
    page.keyboard.press("b")
    expect(page.get_by_label("Needs you")).to_contain_text("Alpha")
    expect(visit.tile("Beta")).to_have_count(0)

    visit.tile("Alpha").drag_to(visit.column("backlog"))
    visit.button("Cancel").wait_for()
    visit.photograph("reset")
    visit.button("Cancel").click()
    assert site.card("Alpha")["status"] == "implementation_review"
    page.keyboard.press("ArrowDown")
    page.keyboard.press("m")
    page.get_by_role("button", name="Done Approve the changes").focus()
    visit.photograph("move")
    page.keyboard.press("Enter")
    expect(visit.tile("Alpha", "done")).to_be_focused()
    visit.tile("Alpha").drag_to(visit.column("backlog"))
    visit.button("Reset").click()
    expect(visit.tile("Alpha", "backlog")).to_be_visible()
    assert visit.errors == []

    site.stop()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    site.call("cards.create", project="test", draft={"title": "Made while it was away"})
    site.serve("--port", port)
    expect(visit.tile("Made while it was away")).to_be_visible()
    site.call("cards.create", project="test", draft={"title": "And afterwards"})
    expect(visit.tile("And afterwards")).to_be_visible()


def test_a_question_is_answered_and_a_long_transcript_is_paged(site, visit):
    site.apply(quick("Ask"))
    talk = 'i=0; while [ $i -lt 900 ]; do echo "\\$ step $i"; printf "    %0300d\\n" 0; i=$((i+1)); done'
    ask = "board status . 'Tabs or spaces?'; board activity . question"
    site.script(
        "Ask",
        "implement",
        f'if [ -e "$SCRIPTS/asked" ]; then succeed; else touch "$SCRIPTS/asked"; {talk}; {ask}; fi',
    )
    site.serve()
    page = visit.sign_in().page
    site.until("Ask", reason="answer")
    visit.open("cards/1/transcript")

    def step(number):
        return page.get_by_text(f"step {number}", exact=True)

    step(899).wait_for()
    page.locator(".transcript-body").evaluate("box => box.scrollIntoView()")
    expect(step(899)).to_be_in_viewport()
    shown = page.locator(".tool").count()
    assert shown < 400
    visit.button("Show earlier").click()
    expect(step(899 - shown - 100)).to_be_attached()
    visit.button("Go to the beginning").click()
    expect(step(0)).to_be_in_viewport()
    expect(step(899)).to_have_count(0)

    visit.photograph("question")
    page.get_by_label("Your answer").fill("Spaces")
    visit.button("Answer").click()
    site.until("Ask", "done")
    assert "Spaces" in site.prompts("Ask", "implement")[-1]
    assert visit.errors == []
