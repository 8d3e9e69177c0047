import json
import subprocess
from contextlib import closing

import pytest

from tests.harness import HELIX, connect, eventually


def settled(site):
    """The last event, and the board just after it."""

    def look():
        before = site.events()[-1]
        cards = site.call("reading.cards", project="test")
        return before == site.events()[-1] and (before, cards)

    last, cards = eventually(look)
    return last, [{key: value for key, value in card.items() if key != "sandbox_state"} for card in cards]


def sql(site, statement):
    with closing(connect(site.home, site.database_url)) as db:
        (db.execute if site.database_url else db.executescript)(statement)


def test_the_board_as_it_was(site):
    site.hold("a", "implement")
    site.serve()
    site.apply("a", "b", {"title": "c", "depends_on": ["a"]}, limits={"implementation": 1}, approvals={})
    site.until("a", "spec_review"), site.until("b", "spec_review")
    moments = [settled(site)]
    site.call("cards.judge", card="1")
    site.call("cards.judge", card="2")
    eventually(lambda: site.card("a")["sandbox_state"] == "running")
    moments.append(settled(site))
    site.release("a")
    site.until("a", "implementation_review"), site.until("b", "implementation_review")
    moments.append(settled(site))
    site.call("cards.move", card="2", target="backlog")
    site.stop()

    for last, cards in moments:
        assert site.call("replaying.cards", project="test", at={"position": last["position"]}) == cards
    (first, _), (second, cards), _ = moments
    assert cards[1]["queue_reason"] == "Waiting for implementation capacity (limit 1)"
    assert site.json("replay", "--project", "test", "--at", second["at"], "--json") == cards
    assert site.json("replay", "--at", "2h ago", "--json") == []
    assert "⏳ Waiting for implementation capacity" in site.helix("replay", "--at", second["position"])
    changes = site.helix("replay", "--from", first["position"], "--to", second["position"])
    assert "#1 a: spec_review → implementation" in changes
    assert "#2 b: spec_review → spec_approved" in changes
    assert "#3" not in changes


def test_a_cards_life(site):
    site.script("b", "implement", '[ "$HELIX_ATTEMPT" = 2 ] || { echo out of ideas >&2; exit 1; }; succeed')
    site.hold("a", "spec")
    site.serve()
    site.apply("a", "b", limits={"planning": 1})
    eventually(lambda: site.journal("a"))
    site.call("projects.set_paused", paused=True, project="test")
    site.call("projects.set_paused", paused=False, project="test")
    site.release("a")
    site.drained()

    life = site.json("replay", 2, "--json")
    assert [(event["type"], event["queue_reason"][:24]) for event in life["events"][:3]] == [
        ("CardCreated", "Waiting for planning cap"),
        ("ProjectPaused", "Waiting for the project "),
        ("ProjectResumed", "Waiting for planning cap"),
    ]
    assert life["events"][0]["actor"].startswith("user:")
    assert life["events"][-1]["status"] == "done"
    assert [(run["stage"], run["outcome"]) for run in life["runs"]] == [
        ("spec", "succeeded"),
        ("implement", "failed"),
        ("implement", "succeeded"),
        ("land", "succeeded"),
    ]
    assert {"waiting: planning", "working", "landing"} <= life["seconds"].keys()
    done = next(n for n, event in enumerate(life["events"]) if event["status"] == "done")
    whole = sum(event["seconds_since_last"] for event in life["events"][: done + 1])
    assert sum(life["seconds"].values()) == pytest.approx(whole)
    text = site.helix("replay", 2)
    assert "out of ideas" in text
    assert life["runs"][1]["transcript"] in text
    assert "Where the time went" in text


def test_check_names_a_difference_and_rebuild_mends_it_while_the_service_runs(site):
    site.hold("a", "implement")
    site.apply("a", {"title": "b", "depends_on": ["a"]})
    site.serve()
    eventually(lambda: site.journal("a", "implement"))
    site.helix("replay", "--check")

    sql(site, "UPDATE cards SET state = json_set(state, '$.name', 'wrong') WHERE number = 2")
    done = site.run("replay", "--check")
    assert done.returncode == 1
    assert f"{site.card('wrong')['id']}: name is 'wrong', and the log gives 'b'" in done.stderr

    sql(site, "DELETE FROM dependencies; DROP TABLE congestion")
    site.helix("replay", "--rebuild")
    site.release("a")
    site.drained()
    site.helix("replay", "--check")


def test_events_are_filtered_and_followed(site):
    site.apply("a", "b")
    site.serve()
    site.drained()
    a = site.card("a")["id"]

    def events(*arguments):
        return [json.loads(line) for line in site.helix("events", "--json", *arguments).splitlines()]

    own = events("--card", a)
    assert {event["card_id"] for event in own} == {a}
    assert {"position", "at", "type", "card_id", "actor", "data"} <= own[0].keys()
    landed = events("--project", "test", "--type", "card_landed")
    assert [event["card_id"] for event in landed] == site.landed()
    assert [event["position"] for event in events("--since", 2, "--until", 4)] == [3, 4]
    # The two may land in one batch, at one time.
    latest = [event for event in landed if event["at"] == landed[1]["at"]]
    assert events("--since", landed[1]["at"], "--type", "CardLanded") == latest
    assert events("--until", "1h ago") == []
    assert "did you mean CardLanded?" in site.run("events", "--type", "CardLandd").stderr

    command = [HELIX, "events", "--follow", "--json", "--type", "CardCreated"]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.PIPE, text=True) as follower:
        names = [json.loads(follower.stdout.readline())["data"]["name"] for _ in "ab"]
        site.apply("a", "b", "c")
        names.append(json.loads(follower.stdout.readline())["data"]["name"])
        follower.terminate()
    assert names == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("1", "--check"), 2, "give one of"),
        (("--at", "teatime"), 2, "is no position or time"),
        (("--at", "99"), 1, "the log ends at position 2"),
        (("--from", "2", "--to", "1"), 1, "--from is later than --to"),
    ],
)
def test_a_wrong_moment_is_refused(site, arguments, code, message):
    site.apply("a")
    done = site.run("replay", *arguments)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr
