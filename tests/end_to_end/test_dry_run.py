"""`--dry-run` prints the agent commands, and changes nothing at all."""

import shlex

from orchestrator.cli import client
from tests.harness import eventually, quick


def files_of(site):
    return {path: path.is_file() and path.read_bytes() for path in site.folder.rglob("*")}


def rehearse(site, *arguments):
    """The heading and the words of each command."""
    before = files_of(site)
    lines = site.helix(*arguments, "--dry-run").splitlines()
    assert files_of(site) == before
    return list(zip(lines[::2], map(shlex.split, lines[1::2]), strict=True))


def test_with_no_project_it_makes_none_and_no_home(site):
    [(heading, words)] = rehearse(site, "run")
    assert heading == "# check: codex, model gpt-5.4-mini, effort low"
    assert words[:2] == ["codex", "exec"]
    assert {"gpt-5.4-mini", 'model_reasoning_effort="low"', "--output-schema"} <= set(words)
    assert site.helix("build", "--dry-run") == "no ready issues\n"
    assert not site.home.root.exists()


def test_it_shows_builds_in_order_with_their_reviews_and_then_the_check(site):
    tasks = quick("low", priority="low"), quick("base"), quick("top", priority="high", depends_on=["base"])
    site.apply(*tasks, agent={"runtime": "codex"}, auto_start_backlog_tasks=False)
    ids = {name: card["id"] for name, card in site.cards().items()}
    client.local_engine(site.home.root).close()

    shown = rehearse(site, "run", "--jobs", 1, "--review-agent", "claude")
    expected = [[stage, ids[name]] for name in ("base", "top", "low") for stage in ("implement", "review")]
    assert [heading.split()[1:3] for heading, _ in shown] == [*expected, ["check:", "codex,"]]
    assert "--model opus --effort high --json-schema" in " ".join(shown[1][1])
    assert str(site.home.worktree(ids["base"])) in shown[0][1]

    [(heading, _)] = rehearse(site, "run", "--max-cycles", 1, "--no-auto-review")
    assert ids["base"] in heading


def test_it_shows_each_pass_of_an_errand(site):
    shown = rehearse(site, "design", "cart", "--review-agent", "claude", "--smart-model", "big")
    assert [words[0] for _, words in shown] == ["codex", "claude", "codex"]
    assert shown[0][0] == "# design: cart: codex, model big, effort high"


def test_beside_a_service_it_leaves_the_log_and_the_run_under_way_alone(site):
    site.hold("busy", "implement")
    site.serve()
    site.apply(quick("busy"), quick("next", depends_on=["busy"]))
    eventually(lambda: site.history("busy", "AgentLaunched"))
    before = site.events()
    assert f"# implement {site.card('next')['id']}" in site.helix("run", "--dry-run")
    assert site.events() == before
