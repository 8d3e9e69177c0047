"""The agents that a project file declares."""

import re
import shlex
from pathlib import Path

from events.config import CLAUDE_PROVIDERS, AgentConfig, Prices, ProjectConfig, Runtime
from events.runtimes import ACP_RUNTIMES, BUILT_IN_AGENTS
from orchestrator.project_file.paths import absolute
from orchestrator.project_file.problems import Notices, Problem, quoted, suggestion
from orchestrator.project_file.recipes import read_recipes
from orchestrator.project_file.schema import AgentSection, SpecSection

_BY_COMMAND = {Runtime.ACP: "acp", Runtime.COMMAND: "command"}
DEFAULT_NAMES = {runtime: name for name, runtime in BUILT_IN_AGENTS.items()} | _BY_COMMAND
RUNTIMES = {word: runtime for runtime, name in DEFAULT_NAMES.items() for word in (runtime.value, name)}
UNSUPPORTED_RUNTIMES = ("zed", "zed_agent")

_OWN_PROVIDERS = {Runtime.CODEX: "openai", Runtime.CLAUDE: "anthropic"}
_USE_A_RUNTIME = (
    f"use one of {', '.join(BUILT_IN_AGENTS.values())}, or run another program with `runtime: acp` or "
    "`runtime: command`"
)
_ESCAPED_OR_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>$`\n]|^\w+=")


def read_agents(spec: SpecSection, folder: Path, notices: Notices) -> tuple[AgentConfig, ...]:
    """The default one comes first."""
    agents: dict[str, AgentConfig] = {}
    for section in _sections(spec):
        agent = _agent(section, spec, folder, notices)
        if agent.name in agents:
            raise Problem(
                section.line("name"), f"two agents are named {quoted(agent.name)}", "give each its own `name`"
            )
        agents[agent.name] = agent
    return tuple(agents.values())


def check_fallbacks(spec: SpecSection, config: ProjectConfig) -> None:
    for section, agent in zip(_sections(spec), config.agents, strict=False):
        if not agent.fallback:
            continue
        fallback, line = config.agent(agent.fallback), section.line("fallback")
        others = [name for name in config.agent_names if config.agent(name) != agent]
        choices = f"use one of: {', '.join(others)}"
        if fallback is None:
            hint = suggestion(agent.fallback, others) or choices
            raise Problem(line, f"there is no agent {quoted(agent.fallback)} to fall back on", hint)
        if fallback == agent:
            raise Problem(line, f"agent {quoted(agent.name)} cannot be its own fallback", choices)


def _sections(spec: SpecSection) -> tuple[AgentSection, ...]:
    return (spec.agent, *spec.agents) if spec.agent else spec.agents


def _agent(section: AgentSection, spec: SpecSection, folder: Path, notices: Notices) -> AgentConfig:
    runtime = _runtime(section)
    command = _command(section, folder)
    if runtime not in _BY_COMMAND and command:
        raise Problem(
            section.line("command"),
            f"a {runtime} agent takes no `command`",
            "set `runtime: command` or `acp` to run that program, or remove `command`",
        )
    if runtime in _BY_COMMAND:
        if not command or not command[0]:
            raise Problem(
                section.line("runtime"),
                f"`runtime: {runtime}` needs a program to run",
                "add one, such as `command: [python3, ./agent.py]`",
            )
        if "credentials" in section.model_fields_set:
            article = "an ACP" if runtime is Runtime.ACP else "a command"
            notices.append((section.line("credentials"), f"`credentials` means nothing to {article} agent"))
    _check_fit(section, runtime, notices)
    prices = section.prices
    return AgentConfig(
        name=section.name or DEFAULT_NAMES[runtime],
        runtime=runtime,
        command=command,
        model=section.model or None,
        subscription=section.credentials == "subscription",
        timeout_seconds=section.timeout_seconds,
        silence_seconds=section.silence_seconds,
        provider=_provider(section, runtime),
        fallback=section.fallback,
        prices=Prices(prices.input, prices.cached or prices.input, prices.output) if prices else None,
        network=section.network,
        writable=tuple(absolute(path, folder) for path in section.writable),
        sandbox=section.sandbox,
        recipes=read_recipes(section.goose, spec, folder) if runtime is Runtime.GOOSE else (),
    )


def _check_fit(section: AgentSection, runtime: Runtime, notices: Notices) -> None:
    """Keys that only some runtimes can honour."""
    name = DEFAULT_NAMES[runtime]
    if not section.sandbox and runtime in _OWN_PROVIDERS:
        raise Problem(
            section.line("sandbox"),
            f"{name} always runs in its own sandbox",
            "widen that with `network` or `writable`, or run the CLI with `runtime: command`",
        )
    if section.credentials == "subscription" and runtime in ACP_RUNTIMES and runtime is not Runtime.ACP:
        raise Problem(
            section.line("credentials"),
            "`credentials: subscription` is for claude_code and codex_cli",
            f"remove it: {name} uses the login that its own settings choose",
        )
    if section.goose and runtime is not Runtime.GOOSE:
        notices.append((section.line("goose"), "`goose` is ignored, since the runtime is not goose_code"))
    if section.provider and runtime is Runtime.GEMINI:
        notices.append((section.line("provider"), "`provider` is ignored: gemini's own settings choose it"))
    if section.provider and not section.model and runtime is Runtime.OPENCODE:
        raise Problem(section.line("provider"), "opencode takes a provider only with a model", "add `model`")


def _provider(section: AgentSection, runtime: Runtime) -> str:
    """Codex's providers are named in its own settings, so only a run or `helix doctor` can check one."""
    provider, line = section.provider, section.line("provider")
    if not provider or runtime not in _OWN_PROVIDERS:
        return provider
    if provider.lower() in (*CLAUDE_PROVIDERS, "openai"):
        provider = provider.lower()
    if runtime is Runtime.CLAUDE and provider not in CLAUDE_PROVIDERS:
        raise Problem(
            line,
            f"claude cannot use the provider {quoted(provider)}",
            suggestion(provider, CLAUDE_PROVIDERS) or f"use one of {', '.join(CLAUDE_PROVIDERS)}",
        )
    if section.credentials == "subscription" and provider != _OWN_PROVIDERS[runtime]:
        raise Problem(
            line,
            f"a subscription is with {_OWN_PROVIDERS[runtime]}, and cannot pay for {quoted(provider)}",
            "remove `provider` or `credentials`",
        )
    return provider


def _runtime(section: AgentSection) -> Runtime:
    word, line = section.runtime or Runtime.CLAUDE, section.line("runtime")
    if word in UNSUPPORTED_RUNTIMES:
        raise Problem(line, f"this version cannot run the runtime {quoted(word)}", _USE_A_RUNTIME)
    if word not in RUNTIMES:
        raise Problem(line, f"unknown runtime {quoted(word)}", suggestion(word, RUNTIMES) or _USE_A_RUNTIME)
    return RUNTIMES[word]


def _command(section: AgentSection, folder: Path) -> tuple[str, ...]:
    written = section.written.get("command")
    words = _split(written.strip(), section.line("command")) if isinstance(written, str) else section.command
    return tuple(absolute(word, folder) if word.startswith(("./", "../", "~/")) else word for word in words)


def _split(command: str, line: int) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(command))
    except ValueError as error:
        raise Problem(
            line, f"`command` cannot be split into words: {str(error).lower()}", "write it as a list"
        ) from None
    if syntax := _SHELL_SYNTAX.search(_ESCAPED_OR_QUOTED.sub("", command)):
        raise Problem(
            line,
            f"`command` is not run by a shell, so {quoted(syntax[0])} would not work",
            "write it as `[sh, -c, '…']`",
        )
    return words
