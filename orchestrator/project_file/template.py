"""The commented project file that `helix init` writes."""

import sys
from pathlib import Path
from textwrap import indent

import yaml

from events.config import Limits, Runtime
from orchestrator.stacks import check_script, find_stacks, install_script

_STARTER = """\
# Load this file with `helix apply -f FILE`, and again after each change.
apiVersion: helix.ml/v1alpha1
kind: Project
metadata:
  name: {name}
spec:
  # Standing instructions, given to the agent with every card.
  # guidelines: |
  #   Every change comes with a test.

  # Approved work lands on this branch, one commit a card. Nothing is pushed.
  repository:
    url: {url}
    branch: {branch}

  # claude_code, codex_cli, gemini_cli, qwen_code, opencode, goose_code, acp or command.
  agent:
    runtime: {runtime}{command}
    # Codex, claude and `verify` have no network, and write only in the worktree. To widen that:
    # network: true
    # writable: [~/.gradle]

  # Ignored files to bring into every worktree. They are never committed.
  # worktree:
  #   copy: [.env]

  # Runs to its end in every fresh worktree, with the network, before the agent and before `verify`.
{startup}

  # Must pass on the merged result before the branch moves. `false` turns the check off.
{verify}

  # A `human` gate waits for `helix spectask approve`. An `auto` gate passes by itself.
  # At an `agent` gate a second agent reviews, and after two rejections a person decides.
  approvals:
    spec: {gate}
    implementation: {gate}

  # Pull cards from the backlog whenever the limits leave room. A limit of 0 is unlimited.
  auto_start_backlog_tasks: true
  kanban:
    wip_limits:
      planning: {limits.planning}
      implementation: {limits.implementation}
      review: {limits.review}
      landing: {limits.landing}

  # Checked before each launch of an agent.
{budget}

  # Each task becomes a card, once. `helix spectask create` adds cards too.
  # tasks:
  #   - key: changelog
  #     title: Add a changelog
  #     description: Write CHANGELOG.md from the git history, newest first.
  #     priority: high
"""
_COMMAND = "\n    command: [./agent]  # your program; it gets the prompt on stdin"
_TOKENS = "budget:\n  card_tokens: 5000000\n  daily_tokens: 50000000"
# Tokens stay beside the dollars, since the reviewer may be codex, which reports no cost.
_DOLLARS = "\n  card_usd: 10\n  daily_usd: 100"
_NO_INSTALL = "  # startup:\n  #   install: make install"
_NO_CHECK = "  # No usual check was found in this repository, so name one.\n  # verify: make test"


def starter_file(
    repository: Path, *, name: str, branch: str, url: str, runtime: Runtime, overnight: bool = False
) -> str:
    """`url` is the repository's path as the file should give it."""
    stacks = find_stacks(repository)
    install, check = install_script(stacks), check_script(stacks)
    budget = _TOKENS + (_DOLLARS if runtime is Runtime.CLAUDE else "")
    return _STARTER.format(
        name=_scalar(name),
        url=_scalar(url),
        branch=_scalar(branch),
        runtime=runtime.value,
        command=_COMMAND if runtime in (Runtime.COMMAND, Runtime.ACP) else "",
        startup=f"  startup:\n    install: {_script(install, 6)}" if install else _NO_INSTALL,
        verify=f"  verify: {_script(check, 4)}" if check else _NO_CHECK,
        limits=Limits(),
        gate="agent" if overnight else "human",
        budget=indent(budget, "  ") if overnight else indent(_TOKENS, "  # "),
    )


def _scalar(text: str) -> str:
    style = None if text.isprintable() else '"'
    dumped = yaml.safe_dump(text, default_style=style, allow_unicode=True, width=sys.maxsize)
    return dumped.partition("\n")[0]


def _script(script: str, margin: int) -> str:
    lines = script.split("\n")
    if len(lines) > 1 and all(line.isprintable() for line in lines):
        return "|\n" + indent(script, " " * margin)
    return _scalar(script)
