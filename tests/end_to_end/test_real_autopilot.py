"""The real codex builds and the real claude reviews, each with a stand-in as its model."""

import json

import pytest

from events.config import Runtime
from tests.real_agents import real_environment
from tests.standin import StandIn

pytestmark = pytest.mark.outside

DONE = {"text": "All done."}


def codex_answers(**fields):
    return {"text": json.dumps(fields)}


def claude_answers(**fields):
    return {"tool": "StructuredOutput", "args": fields}


@pytest.fixture
def models(site):
    with StandIn() as codex, StandIn() as claude:
        site.environment = {
            name: value for name, value in site.environment.items() if name.startswith("HELIX_")
        }
        for runtime, model in ((Runtime.CODEX, codex), (Runtime.CLAUDE, claude)):
            site.environment |= real_environment(runtime, site.folder / "agent", model.port)
        yield codex, claude


def test_codex_plans_and_builds_and_mends_what_claude_finds(site, models):
    codex, claude = models
    card = {"title": "Greet", "description": "Say hello", "priority": None, "depends_on": None}
    finding = {"title": "Be polite", "description": "Say please", "severity": "high"}
    codex.play(
        [
            codex_answers(cards=[card], status="CONVERGED", rounds=None),
            *({"shell": "echo hello > greeting.txt"}, DONE, {"shell": "echo please >> greeting.txt"}, DONE),
            codex_answers(next_action="STOP", reason="All is built", cards=None, summary=None),
        ]
    )

    def review(request):
        text = json.dumps(request["messages"])
        if "tool_result" in text:
            return DONE
        return claude_answers(findings=[] if "+please" in text else [finding])

    claude.play([review])

    assert "ISSUES_CREATED: 1" in site.helix("polish")
    done = site.run("run", "--review-threshold", 0)

    assert (done.returncode, "stopping after check returned STOP" in done.stderr) == (0, True), done.stderr
    assert (site.repo / "greeting.txt").read_text() == "hello\nplease\n"
    assert len(site.landed()) == 2
    build, check = codex.requests[1], codex.requests[-1]
    assert (build["model"], build["reasoning"]["effort"]) == ("gpt-5.4-mini", "medium")
    assert check["reasoning"]["effort"] == "low"
    schema = check["text"]["format"]["schema"]
    assert (schema["required"], schema["additionalProperties"]) == (list(schema["properties"]), False)
    assert "opus" in claude.requests[0]["model"]
    assert claude.requests[0]["output_config"]["effort"] == "high"


@pytest.mark.parametrize("reviewer", ["codex", "claude"])
def test_prose_in_place_of_a_verdict_fails_the_review(site, models, reviewer):
    for model in models:
        model.play([{"text": "REVIEW_STATUS: CLEAN"}])
    done = site.run("review", "--review-agent", reviewer)
    assert (done.returncode, done.stdout) == (1, "")
    assert "findings" in done.stderr
