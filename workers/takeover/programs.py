"""What a person is given in a card's worktree: its agent, interactively, or their shell."""

import json
import os
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from events.config import Runtime
from events.errors import HelixError
from orchestrator.cli.output import tell
from orchestrator.domain.card import Card, Step
from orchestrator.incard.install import board_variables
from workers.agents.acp.adapter import Acp
from workers.agents.acp.profiles import interactive
from workers.agents.adapter import run_variables
from workers.agents.claude import Claude
from workers.agents.codex import Codex
from workers.agents.interface import Launch
from workers.jobs.agent_job import Bench
from workers.jobs.attachments import copy_attachments
from workers.jobs.launching import private_folders
from workers.processes.environment import RUN_MARKER
from workers.takeover.conversations import resumable_id, saved
from workers.takeover.seat import SHELL_MARKER
from workers.takeover.visit import Visit

Program = tuple[list[str], dict[str, str]]

# A run's command line less these words, each with how many follow it, keeps the run's sandbox and hooks.
_CLAUDE_UNATTENDED = {
    "-p": 0,
    "--output-format": 1,
    "--verbose": 0,
    "--include-partial-messages": 0,
    "--permission-prompts": 1,
}
_CODEX_UNATTENDED = {"exec": 0, "--json": 0, "--skip-git-repo-check": 0, "--ignore-rules": 0, "-": 0}


def first_words(card: Card, *, plans: bool = False) -> list[str]:
    """For a new conversation. The card's own text stays off the command line."""
    if not card.description.strip():
        return []
    words = "Read this card's description with `board description .`"
    if plans:
        return [
            f"{words}, then plan it with me in requirements.md, design.md and tasks.md in $HELIX_SPEC_DIR."
        ]
    return [f"{words}, then look at what has been done so far, and work on it with me."]


def shell(visit: Visit, bench: Bench) -> Program:
    job = visit.job
    environment = {name: value for name, value in job.environment.items() if name != RUN_MARKER}
    # Unlike an agent, a person may want `helix` in there.
    environment |= {name: value for name, value in os.environ.items() if name.startswith("HELIX_")}
    environment |= board_variables(job.engine.home, visit.desk.folder, job.card.id, os.environ)
    environment |= bench.startup.variables | {
        SHELL_MARKER: job.run.id,
        "HELIX_CARD_ID": job.card.id,
        "HELIX_SPEC_DIR": str(visit.spec_dir),
    }
    return [os.environ.get("SHELL") or "/bin/sh"], environment


def agent(visit: Visit, bench: Bench) -> Program | None:
    """None, having said why, if the person gets a shell in its place."""
    job, runtime = visit.job, visit.agent.runtime
    copy_attachments(job)
    for folder in (*private_folders(job.engine.home), visit.spec_dir):
        folder.mkdir(parents=True, exist_ok=True)
    launch = visit.launch(bench, "")
    if runtime not in (Runtime.CLAUDE, Runtime.CODEX):
        # The conversation is in the files of the host that held it.
        resumed = None if job.card.host else resumable_id(visit.agent, launch.conversation)
        if argv := interactive(visit.agent, resumed):
            return _acp(launch, argv)
        tell(f"helix: agent {visit.agent.name} has no interactive mode, so here is a shell")
        return None
    resumed = saved(launch.agent, launch.environment, launch.conversation)
    words = first_words(job.card, plans=job.card.step is Step.SPEC and bool(bench.branch))
    return (_claude if runtime is Runtime.CLAUDE else _codex)(
        replace(launch, conversation=None), resumed, words
    )


def _acp(launch: Launch, argv: list[str]) -> Program:
    if not launch.agent.sandbox:
        return argv, {**launch.environment, **run_variables(launch)}
    adapter = Acp(launch.agent, launch.environment, None)
    if missing := adapter.obstacle():
        raise HelixError(missing.detail, "or open the card with --shell")
    invocation = adapter.invocation(launch, argv)
    invocation.prepare()
    return invocation.argv, invocation.environment


def _claude(launch: Launch, resumed: str | None, words: list[str]) -> Program:
    invocation = Claude(launch.agent, launch.environment, None).invocation(launch)
    invocation.prepare()
    argv, spool = _without(_CLAUDE_UNATTENDED, invocation.argv), str(launch.spool_dir.resolve())
    # As an added folder, the spool would bring a question on every opening. Only commands write in it.
    del argv[argv.index(spool) - 1 : argv.index(spool) + 1]
    settings = json.loads(argv[place := argv.index("--settings") + 1])
    settings["sandbox"]["filesystem"].setdefault("allowWrite", []).append(spool)
    argv[place] = json.dumps(settings)
    return [*argv, *(["--resume", resumed] if resumed else ["--", *words])], invocation.environment


def _codex(launch: Launch, resumed: str | None, words: list[str]) -> Program:
    invocation = Codex(launch.agent, launch.environment, None).invocation(launch)
    for folder in invocation.folders:
        folder.mkdir(exist_ok=True)
    program, *options = _without(_CODEX_UNATTENDED, invocation.argv)
    # A shared server would outlive the session. A trusted folder's own settings may be an agent's writing.
    untrusted = (
        f'projects={{{json.dumps(str(launch.worktree), ensure_ascii=False)}={{trust_level="untrusted"}}}}'
    )
    options += ["--no-daemon", "-c", 'approval_policy="on-request"', "-c", untrusted]
    argv = [program, "resume", *options, resumed] if resumed else [program, *options, *words]
    return argv, invocation.environment


def _without(unwanted: Mapping[str, int], argv: Sequence[str]) -> list[str]:
    kept, words = [], iter(argv)
    for word in words:
        if word not in unwanted:
            kept.append(word)
        for _ in range(unwanted.get(word, 0)):
            next(words)
    return kept
