import pytest

from events.errors import HelixError


@pytest.fixture
def triage(site, monkeypatch):
    monkeypatch.chdir(site.repo)
    return lambda title, **issue: site.call("triaging.triage", issue={"title": title, **issue})


def test_every_flag_finds_its_place_in_a_project_made_on_the_fly(site, triage):
    epic, first = triage("Epic", type="epic"), triage("First")
    printed = site.helix(
        *("triage", "--priority", "P4", "Add a flag", "--type", "bug", "--labels", "a, b", "--labels", "c"),
        *("--deps", first["id"], "--parent", "1", "--description", "Why", "--design", "How"),
        *("--acceptance", "It works", "--set", "spec-id=FEAT-3", "--set", "area=cli=new"),
    )
    card = site.call("reading.card", card=printed.strip())
    assert printed == card["id"] + "\n"
    assert (card["name"], card["type"], card["priority"]) == ("Add a flag", "bug", "low")
    assert (card["labels"], card["description"], card["just_do_it_mode"]) == (["a", "b", "c"], "Why", True)
    assert (card["depends_on_ids"], card["parent"]["id"]) == ([first["id"]], epic["id"])
    assert card["tracking"] == {
        "origin": "triaged",
        "spec_id": "FEAT-3",
        "acceptance": "It works",
        "design": "How",
        "execution_eligible": True,
        "lowest": True,
        "fields": {"area": "cli=new"},
    }
    assert "Children:   #3 Add a flag (backlog)" in site.helix("spectask", "get", "1")


def test_no_title_is_a_refusal_that_leaves_no_project(site):
    done = site.run("triage")
    assert (done.returncode, done.stdout) == (1, "")
    assert "needs a title" in done.stderr
    assert site.events() == []


def test_five_priorities_order_the_ready_cards(site, triage):
    for priority in ("4", "p3", "medium", "P1", "0"):
        card = triage(priority, priority=priority)
        assert site.call("lifecycle.next_card")["id"] == card["id"]
    with pytest.raises(HelixError, match='"5" is not a priority'):
        triage("Bad", priority="5")


def test_only_work_of_an_execution_phase_is_eligible(triage):
    def eligible(**issue):
        return triage("Card", **issue)["tracking"]["execution_eligible"]

    assert eligible(labels=["phase:design", "phase:build"])
    assert eligible(labels=["phase:design"], execution_eligible="true")
    assert not eligible(labels=["phase:design"])
    assert not eligible(execution_eligible="false")


def test_a_superseded_card_is_done_when_its_successor_is(site, triage):
    old = triage("Old")
    new = triage("New", replaces=old["id"])
    triage("Duplicate", superseded_by=new["id"], priority="0")
    assert site.call("lifecycle.next_card")["id"] == new["id"]
    with pytest.raises(HelixError, match="circular"):
        triage("Both", deps=[new["id"]], replaces=new["id"])
    site.call("cards.move", card=new["id"], target="done")
    assert [card["status"] for card in site.cards("repo").values()] == ["done"] * 3


def test_the_agent_is_told_what_was_asked(site, triage):
    site.apply()
    triage("a", acceptance="Prints an array", design="Reuse the encoder", spec_id="FEAT-7")
    site.serve()
    site.drained()
    (prompt,) = site.prompts("a", "implement")
    assert all(text in prompt for text in ("Prints an array", "Reuse the encoder", "FEAT-7"))
