from pathlib import Path

import pytest

from events.config import Recipe, Runtime
from events.errors import HelixError
from orchestrator.project_file.powers import commands_in
from orchestrator.project_file.reading import read_project_file


def read(body):
    text = "metadata: {name: shop}\nspec:\n  " + body.replace("\n", "\n  ")
    return read_project_file(text, source="helix.yaml", folder=Path("/shop")).config


def test_recipes_are_found_in_the_repository_that_is_named():
    config = read(
        "repositories: [{url: ./recipes}, {url: ./code, primary: true}]\n"
        "agent: {runtime: goose_code, sandbox: off, goose: "
        "{recipe_repo_url: recipes, recipes: [{name: ship, path: ./a/ship.yaml}]}}"
    )
    assert config.agent("goose").recipes == (Recipe("ship", "a/ship.yaml", 1),)
    assert commands_in(config) == {"sandbox of agent goose": "off"}
    assert (config.agent("qwen").runtime, config.agent("qwen").sandbox) == (Runtime.QWEN, True)
    assert config.other_vendor("goose", ["claude"]) == "claude"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("agent: {runtime: acp}", "needs a program"),
        ("agent: {runtime: qwen_code, command: [qwen]}", "takes no `command`"),
        ("agent: {runtime: codex_cli, sandbox: off}", "always runs in its own sandbox"),
        ("agent: {runtime: gemini_cli, credentials: subscription}", "is for claude_code and codex_cli"),
        ("agent: {runtime: opencode, provider: anthropic}", "only with a model"),
        ("agent: {runtime: qwen_code}\nbudget: {card_usd: 5}", "qwen may report no cost"),
        ("agent: {runtime: goose, goose: {recipes: [{name: a, path: ../a}]}}", "outside its repository"),
        (
            "agent: {runtime: goose, goose: {recipes: [{name: a, path: a}, {name: a, path: b}]}}",
            "two recipes",
        ),
        ("agent: {runtime: goose, goose: {recipe_repo_url: other}}", "not one of the project's"),
    ],
)
def test_a_mistake_is_refused(body, words):
    with pytest.raises(HelixError, match=r"helix\.yaml:\d") as refusal:
        read(body)
    assert words in refusal.value.message
