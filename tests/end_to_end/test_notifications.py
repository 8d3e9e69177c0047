import pytest

from tests.harness import Site, eventually, quick, result
from tests.webhook import SECRET, Webhook

HUMAN = {"approvals": {"spec": "human", "implementation": "auto"}, "limits": {"review": 0}}


@pytest.fixture
def hook():
    with Webhook() as webhook:
        yield webhook


def told(hook, count):
    """The cards that the messages are about, once there are that many."""
    eventually(lambda: len(hook.messages) >= count)
    return [message.split('"')[1] for message in hook.messages]


def test_each_need_is_told_once_in_the_words_of_why(site, hook):
    site.script("failing", "implement", 'echo "@everyone [a](b) url=$HELIX_NOTIFY." >&2; exit 1')
    site.script("dear", "implement", f"{result(usage={'cost_usd': 2})}; exit 1")
    (site.repo / "blocked.txt").write_text("mine")
    tasks = ["gated", quick("failing"), quick("dear"), quick("blocked")]
    site.serve(HELIX_NOTIFY=hook.url)
    site.apply(*tasks, budget={"card_usd": 1}, **HUMAN)

    assert sorted(told(hook, 4)) == ["blocked", "dear", "failing", "gated"]
    for name, message in zip(told(hook, 4), hook.messages, strict=True):
        why = site.call("why.explain", card=site.card(name)["id"])
        for words in (why["reason"], why["advice"], why["next_step"] or ""):
            assert words in message.replace("\u200b", "")
        assert "@everyone" not in message and "](" not in message
    assert site.call("why.explain", card=site.card("failing")["id"])["reason"].endswith("url=.")

    site.commit({"other.txt": "The landing is tried again on the new base"})
    eventually(lambda: len(site.history("blocked", "LandingBlocked")) > 1)
    site.act("judge", "gated", implementation=False, approved=False, comments="Again")
    assert told(hook, 5)[4:] == ["gated"]

    site.call("projects.set_paused", project="test", paused=True)
    site.apply(*tasks, "x", "y", budget={"card_usd": 1}, **HUMAN)
    assert told(hook, 6)[5:] == ["x"] and "helix resume" in hook.messages[5]
    site.call("projects.set_paused", project="test", paused=False)
    assert sorted(told(hook, 8)[6:]) == ["x", "y"]


def test_a_paused_agent_and_the_daily_budget_are_each_told_once_for_all_their_cards(site, hook):
    site.serve(HELIX_NOTIFY=hook.url)
    site.apply("a", "b", agent={"runtime": "command", "command": ["no-such-program"]})
    told(hook, 1)
    site.script("any", "spec", f"succeed; {result(usage={'input_tokens': 10})}")
    site.apply("a", "b", budget={"daily_tokens": 10})
    site.call("projects.set_paused", project="test", paused=False)
    told(hook, 2)
    site.apply("a", "b", budget={"daily_tokens": 5})
    site.apply("last", name="other", **HUMAN)

    assert told(hook, 3)[2] == "last"
    assert "its program is missing" in hook.messages[0] and "the daily budget" in hook.messages[1]


def test_history_is_not_told_and_a_failed_delivery_is_made_once_after_a_restart(site, hook):
    site.serve()
    site.apply("old", **HUMAN)
    site.until("old", "spec_review")
    site.stop()

    with Webhook() as steady:
        hook.broken, both = True, f"{hook.url}, {steady.url}"
        site.serve(HELIX_NOTIFY=both)
        site.apply("old", "a", **HUMAN)
        eventually(lambda: len(hook.refused) > 1 and steady.messages)
        site.stop()
        hook.broken = False
        site.serve(HELIX_NOTIFY=both)
        site.apply("old", "a", "b", **HUMAN)

        assert told(hook, 2) == told(steady, 2) == ["a", "b"]
    assert "not delivered" in site.service_log.read_text()
    for file in (site.service_log, *site.home.root.glob("*.json"), *site.home.root.glob("helix.db*")):
        assert SECRET.encode() not in file.read_bytes()


def test_an_imported_log_is_history(site, hook, tmp_path):
    site.serve()
    site.apply("old", **HUMAN)
    site.until("old", "spec_review")
    site.stop()
    site.helix("export", "-o", tmp_path / "backup.tar")

    other = Site(tmp_path / "other")
    try:
        other.serve(HELIX_NOTIFY=hook.url)
        other.stop()
        other.helix("import", tmp_path / "backup.tar")
        other.serve(HELIX_NOTIFY=hook.url)
        other.apply("new", name="other", **HUMAN)
        assert told(hook, 1) == ["new"]
    finally:
        other.close()


@pytest.mark.parametrize("url", [f"nonsense://{SECRET}", SECRET])
def test_a_bad_url_is_refused_at_the_start_and_not_shown(site, hook, url):
    done = site.run("serve", "--port", 0, HELIX_NOTIFY=f"{hook.url} {url}")

    assert done.returncode == 1
    assert "HELIX_NOTIFY is not valid: Apprise cannot use its URL number 2" in done.stderr
    assert SECRET not in done.stdout + done.stderr
