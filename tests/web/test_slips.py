"""A person who is slower or quicker than the board."""

import pytest
from playwright.sync_api import expect

from tests.harness import eventually, quick

pytestmark = [pytest.mark.outside, pytest.mark.timeout(400)]

# In the page, so that no pause comes between the field's end and the next letter.
_GO_ON_TYPING = """() => {
  const field = document.activeElement;
  const press = key =>
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  window.typed = new Promise(done => {
    const timer = setInterval(() => {
      if (field.isConnected) return press("a");
      clearInterval(timer);
      press("e");
      requestAnimationFrame(done);
    }, 20);
  });
}"""


def test_nobody_approves_unseen_work_or_loses_a_comment_when_it_is_replaced(site, visit):
    site.apply(quick("Greet"), approvals={})
    site.script("Greet", "implement", 'echo hello > greeting.txt; echo "$HELIX_RUN_ID" >> greeting.txt')
    site.serve()
    page = visit.sign_in().page

    def sent_back_by_another():
        before = len(site.journal("Greet", "implement", "end"))
        site.act("judge", "Greet", implementation=True, approved=False, comments="Again")
        (run,) = eventually(lambda: site.journal("Greet", "implement", "end")[before:])
        site.until("Greet", "implementation_review")
        return run["run_id"]

    visit.tile("Review changes").press("m")
    approve = page.get_by_role("button", name="Done Approve the changes")
    approve.wait_for()
    sent_back_by_another()
    approve.click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since you read it")
    assert visit.errors.pop().endswith("409 (Conflict)")

    visit.tile("Greet").press("Enter")
    visit.button("Comment on line 1 of greeting.txt").click()
    page.keyboard.type("Use a capital")
    comments = page.get_by_label("Comments for the agent")
    comments.fill("Half a thou")
    newest = sent_back_by_another()
    expect(page.get_by_text("newer than what you had read")).to_be_visible()
    expect(page.locator(".diff-file")).to_contain_text(newest)
    expect(comments).to_have_value("Half a thou\ngreeting.txt, at “hello”: Use a capital")
    expect(visit.button("Approve")).to_be_disabled()
    visit.photograph("replaced")
    visit.button("Read it").click()
    visit.button("Approve").dblclick()
    site.until("Greet", "done")
    visit.page.locator("main").press("Escape")
    expect(visit.tile("Greet", "done")).to_be_focused()
    assert visit.errors == []


def test_the_second_half_of_a_double_click_does_not_press_what_has_come_under_it(site, visit):
    site.apply(quick("Greet"), auto_start_backlog_tasks=False)
    site.serve()
    page = visit.sign_in().page
    visit.tile("Greet").click()
    visit.button("Archive").click()
    visit.button("Restore").hover()
    page.evaluate("addEventListener('click', () => (window.pressed = true))")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert not page.evaluate("window.pressed")
    visit.button("Restore").click()
    expect(visit.button("Archive")).to_be_visible()


def test_typing_that_loses_its_field_presses_no_shortcut(site, visit):
    site.apply("Greet", approvals={})
    site.hold("Greet", "implement")
    site.serve()
    page = visit.sign_in().page
    visit.tile("Review spec").click()
    comments = page.get_by_label("Comments for the agent")
    comments.press_sequentially("Say ")
    page.evaluate(_GO_ON_TYPING)
    site.act("judge", "Greet")
    page.evaluate("typed")
    expect(comments).to_have_count(0)
    expect(page.get_by_role("dialog")).to_have_count(0)
