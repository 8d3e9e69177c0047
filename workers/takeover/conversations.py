"""Which conversation a person had with an agent. An interactive CLI tells only its own files."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from events.config import AgentConfig, Runtime
from events.values import Conversation
from workers.agents.launch import resumable
from workers.agents.records import records_in
from workers.processes.credentials import claude_home, codex_home


def resumable_id(agent: AgentConfig, conversation: Conversation | None) -> str | None:
    """An id came from an agent, and goes into a pattern and a command line."""
    own = resumable(agent, conversation)
    return own.id if own and re.fullmatch(r"\w[\w-]*", own.id) else None


def saved(
    agent: AgentConfig, environment: Mapping[str, str], conversation: Conversation | None
) -> str | None:
    """The id to resume, unless the conversation is another agent's, or the CLI no longer has it."""
    if not conversation or not resumable_id(agent, conversation):
        return None
    if agent.runtime is Runtime.CLAUDE:
        files = claude_home(environment).glob(f"projects/*/{conversation.id}.jsonl")
    elif agent.runtime is Runtime.CODEX:
        files = codex_home(environment).glob(f"sessions/*/*/*/rollout-*-{conversation.id}.jsonl")
    else:
        return conversation.id
    return conversation.id if any(files) else None


def begun_since(
    at: int, agent: AgentConfig, folder: Path, environment: Mapping[str, str], known: Conversation | None
) -> Conversation | None:
    """The last that codex held in this folder, if it is new to the card. Claude's hooks report claude's."""
    if agent.runtime is not Runtime.CODEX:
        return None
    rollouts = _written_since(at, codex_home(environment).glob("sessions/*/*/*/rollout-*.jsonl"))
    found = next(filter(None, (_codex_thread_in(path, folder.resolve()) for path in rollouts)), None)
    if found is None or (known and known.id == found):
        return None
    return Conversation(agent.runtime, found, account=agent.account)


def _written_since(at: int, files: Iterable[Path]) -> list[Path]:
    times = {path: path.lstat().st_mtime * 1000 for path in files}
    return sorted((path for path in times if times[path] >= at), key=times.__getitem__, reverse=True)


def _codex_thread_in(rollout: Path, folder: Path) -> str | None:
    match next(records_in(rollout), None):
        # The source of a sub-agent's thread is an object.
        case {"payload": {"id": str(thread), "cwd": str(cwd), "source": str()}} if cwd == str(folder):
            return thread
    return None
