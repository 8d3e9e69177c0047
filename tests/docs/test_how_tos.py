"""The quickstart and the how-tos, run as they are written, with a script in place of the model."""

import json
import re

import pytest
import yaml

from tests.docs.manual import ROOT, blocks
from tests.docs.walking import Reader
from tests.harness import quick


@pytest.fixture
def reader(site):
    return Reader(site)


def test_the_quickstart_lands_a_card(site, reader):
    printed = reader.follow("quickstart.md")
    assert site.landed() == [site.card("Add a changelog", "repo")["id"]]
    assert "+++ b/Add a changelog.txt" in printed
    assert "Helix-Card: " in printed


def test_the_night_drains_the_board_past_a_reviewer(site, reader):
    printed = reader.follow("overnight.md")
    cards = site.cards("repo")
    assert len(site.landed()) == 4
    assert site.landed().index(cards["Add the cart endpoint"]["id"]) < site.landed().index(
        cards["Show the cart"]["id"]
    )
    assert len(site.journal("Show the cart", "review")) == 2
    assert "STOP" in printed


def test_a_stuck_card_is_explained_and_freed(site, reader):
    site.script(
        "Add the endpoint", "implement", 'grep -q api/routes.py "$SCRIPTS/$HELIX_RUN_ID.prompt" && succeed'
    )
    last = quick("Use the endpoint", depends_on=["Add the endpoint"])
    site.apply(quick("One"), quick("Two"), quick("Add the endpoint"), last, name="repo")
    site.serve()
    reader.wait()
    printed = reader.follow("debugging.md")
    [shown] = [text for language, text in blocks(ROOT / "docs/debugging.md") if not language]
    assert _timeless(shown) in _timeless(printed)
    assert len(site.landed()) == 4


def _timeless(text):
    return re.sub(r"for \d[^,)]*|since \S+|spt_\w+", "", text)


def test_an_agent_of_ones_own_does_a_card(site, reader):
    reader.type("helix init")
    site.serve()
    printed = reader.follow("add-an-agent.md")
    assert "+- Try my agent" in printed
    assert re.search(r"mine +1 +1,?200", printed)
    reader.type("helix spectask create -n Planned --prompt Hello --agent mine")
    site.until("Planned", "spec_review", project="repo")


def test_the_original_tools_files_are_taken(site, reader):
    original = yaml.safe_load((ROOT / "tests/end_to_end/board_example.yaml").read_text())
    for key in ("repositories", "startup"):
        original["spec"].pop(key, None)
    original["spec"] |= {"repository": {"url": "."}, "agent": reader.agent}
    issue = {"id": "hx-1", "title": "From the tracker", "status": "open", "priority": 0}
    site.commit({"project.yaml": yaml.safe_dump(original), ".ddx/beads.jsonl": json.dumps(issue)})
    printed = reader.follow("coming-from.md")
    cards = site.cards(original["metadata"]["name"])
    titles = [task["title"] for task in original["spec"]["tasks"]]
    assert list(cards) == [*titles, "From the tracker", "Fix the login redirect"]
    assert cards["From the tracker"]["id"] in printed
