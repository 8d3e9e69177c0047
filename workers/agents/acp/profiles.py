"""What differs from one ACP agent to the next: its command, and where it keeps its settings and state."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from events.config import AgentConfig, Runtime
from events.runtimes import BUILT_IN_AGENTS
from workers.processes.credentials import gemini_home, opencode_home, qwen_home, xdg_home

_PROGRAMS = {runtime: name for name, runtime in BUILT_IN_AGENTS.items()}


class Profile(Struct, frozen=True, kw_only=True):
    argv: list[str]
    install: str
    login: str
    variables: dict[str, str] = {}
    files: dict[str, str] = {}
    """The text of a file to make for the run, by the variable that is to name it."""
    model: str = ""
    """What to choose through the protocol, where neither an argument nor a variable does it."""
    linger_seconds: float = 0
    """How long it needs after its turn to save the conversation, where it does not wait for that to exit."""
    settings: tuple[Path, ...] = ()
    """Folders whose changes are thrown away, since what they name runs in the user's own sessions."""
    state: tuple[Path, ...] = ()
    """Folders whose changes are kept."""
    logins: tuple[Path, ...] = ()
    """Files among the settings whose changes are kept, since a token is refreshed."""


def program_of(agent: AgentConfig) -> str:
    return _PROGRAMS.get(agent.runtime) or next(iter(agent.command), "")


def has_agent(agent: AgentConfig, environment: Mapping[str, str]) -> bool:
    """For any runtime. A relative path passes, since it is looked for in each card's worktree."""
    program = program_of(agent)
    if os.sep in program and not os.path.isabs(program):
        return True
    return bool(shutil.which(program, path=environment.get("PATH", os.defpath)))


def profile_of(agent: AgentConfig, environment: Mapping[str, str], folders: Sequence[str] = ()) -> Profile:
    """`folders` are those beside the worktree that the agent's file tools must accept."""
    match agent.runtime:
        case Runtime.GEMINI:
            home = gemini_home(environment)
            return Profile(
                argv=["gemini", "--acp", "--skip-trust", *_choices(agent), *_included(folders)],
                install="Install it with `npm install -g @google/gemini-cli`.",
                login="Run `gemini` to log in, or export GEMINI_API_KEY for the service.",
                # Its own sandbox would start a container, which ours forbids.
                variables={"GEMINI_SANDBOX": "false"} if agent.sandbox else {},
                settings=(home,),
                state=(home / "tmp", home / "history"),
                logins=(home / "oauth_creds.json",),
            )
        case Runtime.QWEN:
            home = qwen_home(environment)
            runtime = Path(environment.get("QWEN_RUNTIME_DIR") or home)
            return Profile(
                argv=["qwen", "--acp", *_choices(agent), *_included(folders)],
                install="Install it with `npm install -g @qwen-code/qwen-code`.",
                login="Run `qwen` to log in, or export your provider's key, URL and model for the service.",
                variables={"QWEN_SANDBOX": "false"} if agent.sandbox else {},
                files=_qwen_defaults(environment),
                linger_seconds=1,
                settings=(home,),
                state=tuple(runtime / name for name in ("projects", "tmp", "todos", "debug")),
                logins=(home / "oauth_creds.json",),
            )
        case Runtime.OPENCODE:
            return Profile(
                argv=["opencode", "acp"],
                install="Install it with `npm install -g opencode-ai`.",
                login="Run `opencode auth login`, or export your provider's key for the service.",
                variables={"OPENCODE_DISABLE_AUTOUPDATE": "1"},
                model=_qualified(agent),
                settings=tuple(xdg_home(environment, kind) / "opencode" for kind in ("CONFIG", "STATE")),
                state=(opencode_home(environment),),
            )
        case Runtime.GOOSE:
            chosen = {"GOOSE_MODEL": agent.model, "GOOSE_PROVIDER": agent.provider, "GOOSE_MODE": "auto"}
            return Profile(
                argv=["goose", "acp", "--with-builtin", "developer"],
                install="Install the goose CLI on the service's PATH.",
                login="Run `goose configure`, and export the provider's key: the sandbox has no keyring.",
                variables={name: value for name, value in chosen.items() if value},
                settings=tuple(xdg_home(environment, kind) / "goose" for kind in ("CONFIG", "DATA")),
                state=(
                    xdg_home(environment, "DATA") / "goose/sessions",
                    xdg_home(environment, "STATE") / "goose",
                ),
            )
    return Profile(
        argv=list(agent.command),
        install="Install it, or correct the agent's `command` in the project file.",
        login="Log in with the agent's own command, or export its key for the service.",
        model=agent.model or "",
    )


def interactive(agent: AgentConfig, conversation_id: str | None) -> list[str] | None:
    """The command with which a person talks to the agent, in the worktree. None where it is not known."""
    match agent.runtime:
        case Runtime.GEMINI | Runtime.QWEN:
            argv, resume = [program_of(agent), *_choices(agent)], ["--resume"]
        case Runtime.OPENCODE:
            argv, resume = (
                ["opencode", *(["--model", _qualified(agent)] if agent.model else [])],
                ["--session"],
            )
        case Runtime.GOOSE:
            argv, resume = ["goose", "session"], ["--resume", "--session-id"]
        case _:
            return None
    return [*argv, *resume, conversation_id] if conversation_id else argv


def _qwen_defaults(environment: Mapping[str, str]) -> dict[str, str]:
    """It would sit out a rate limit for most of an hour, in silence. The user's own settings still win."""
    variable = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
    if environment.get(variable) or os.path.exists("/etc/qwen-code/system-defaults.json"):
        return {}
    return {variable: '{"model": {"generationConfig": {"maxRetries": 0}}}'}


def _choices(agent: AgentConfig) -> list[str]:
    provider = agent.provider if agent.runtime is Runtime.QWEN else ""
    return [f"--{name}={value}" for name, value in (("model", agent.model), ("auth-type", provider)) if value]


def _included(folders: Sequence[str]) -> list[str]:
    # Both CLIs split this option at commas.
    return [f"--include-directories={folder}" for folder in folders if "," not in folder]


def _qualified(agent: AgentConfig) -> str:
    model, prefix = agent.model or "", f"{agent.provider}/"
    return prefix + model if agent.provider and model and not model.startswith(prefix) else model
