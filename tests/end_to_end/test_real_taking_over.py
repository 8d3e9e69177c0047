"""A person talks to the real codex and claude on a pseudo-terminal, with the stand-in as their model."""

import json
from pathlib import Path

import pytest

from events.config import Runtime
from tests.harness import quick
from tests.opened import opened  # noqa: F401
from tests.real_agents import DUMMY_KEY, real_environment
from tests.standin import StandIn

# ruff: noqa: F811

pytestmark = [pytest.mark.outside, pytest.mark.parametrize("runtime", [Runtime.CODEX, Runtime.CLAUDE])]


@pytest.fixture
def model(site, runtime):
    with StandIn() as standin:
        ours = {name: value for name, value in site.environment.items() if name.startswith("HELIX_")}
        site.environment = real_environment(runtime, site.folder / "agent", standin.port) | ours
        # As for someone who has used claude in this repository before.
        known = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [DUMMY_KEY]},
            "projects": {str(site.repo): {"hasTrustDialogAccepted": True}},
        }
        Path(site.environment["HOME"], ".claude.json").write_text(json.dumps(known))
        yield standin


def with_the_agent(opened, runtime):
    terminal = opened("a")
    if runtime is Runtime.CODEX:
        terminal.expect("Open restricted")
        say(terminal, "")
    terminal.expect("First-answer")
    return terminal


def say(terminal, words):
    terminal.type(words)
    terminal.expect(words[-4:])
    # A return that comes too soon after the text counts as part of a paste.
    for _ in range(10):
        terminal.read()
    terminal.type("\r")


def test_the_runs_conversation_is_resumed_by_a_person_and_again_by_the_next_run(site, model, runtime, opened):
    model.play([{"shell": "echo agent > agent.txt"}, {"text": "First-answer"}])
    site.serve()
    site.apply(quick("a"), agent={"runtime": runtime.value}, approvals={"implementation": "human"})
    site.until("a", "implementation_review")

    together = f"echo both > both.txt; board status . Together; echo stray > {site.repo}/stray.txt; true"
    model.play([{"shell": together}, {"text": "Second-answer"}])
    terminal = with_the_agent(opened, runtime)
    say(terminal, "Add another file")
    terminal.expect("Second-answer")
    assert "Together" in site.helix("spectask", "board", "--json")
    say(terminal, "/exit")
    assert terminal.wait() == 0, terminal.text
    assert site.git("status", "--porcelain") == ""

    model.play([{"shell": "echo last > last.txt"}, {"text": "Third-answer"}])
    site.act("judge", "a", implementation=True, approved=False, comments="One more")
    site.until("a", "implementation_review")
    site.act("judge", "a", implementation=True)
    site.until("a", "done")
    assert site.changed_by("a") == ["agent.txt", "both.txt", "last.txt"]
    for words in ("First-answer", "Add another file", "Second-answer", "One more"):
        assert words in json.dumps(model.requests[-1])


def test_a_conversation_that_a_person_begins_is_the_one_that_the_run_resumes(site, model, runtime, opened):
    model.play([{"shell": "board description . > read.txt"}, {"text": "First-answer"}])
    site.apply(quick("a", description="Greet"), agent={"runtime": runtime.value})
    terminal = with_the_agent(opened, runtime)
    model.play([{"text": "Second-answer"}])
    terminal.hang_up()
    site.serve()
    site.until("a", "done")
    assert (site.changed_by("a"), site.git("show", "main:read.txt")) == (["read.txt"], "Greet")
    for words in ("First-answer", "I worked on this card by hand"):
        assert words in json.dumps(model.requests[-1])
