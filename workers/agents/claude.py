"""Anthropic's claude CLI."""

import json
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from events.config import CLAUDE_PROVIDERS, AgentConfig, Runtime
from events.values import Conversation, Outage, Usage
from orchestrator.incard.install import CLAUDE_HOOKS
from workers.agents.adapter import Exit, Invocation, outage, run_variables, temporary_dir
from workers.agents.claude_stream import LOGIN_REMEDY, SANDBOX_REMEDY, ClaudeStream
from workers.agents.claude_usage import saved_total
from workers.agents.confinement import other_runs, read_only, shared_git_dir, unreadable, writable
from workers.agents.interface import Finding, Launch, Report
from workers.agents.metering import fullest, since, total_before
from workers.agents.probe import Answer, ask
from workers.agents.records import Records
from workers.agents.schema import json_schema
from workers.agents.verdict import judge
from workers.processes.credentials import CLAUDE_API_KEYS, claude_home, model_credentials

_INSTALL = "Install it with `npm install -g @anthropic-ai/claude-code`."
_NAMESPACES_CHECK = "bwrap --unshare-user --unshare-net --unshare-pid --ro-bind / / --proc /proc /bin/sh -c :"
_DEFAULTS = {
    # Its own ten retries take three minutes, which a pause spends better.
    "CLAUDE_CODE_MAX_RETRIES": "4",
    "CLAUDE_ENV_FILE": str(Path(__file__).with_name("claude_temporary.sh")),
}
_REQUIRED = {
    # A background command keeps claude alive after its result.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    # Shutting out the repository's hooks shuts out its CLAUDE.md too. This brings that back, by `--add-dir`.
    "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",
}
# The first overrides the permission mode and loosens the sandbox; the second marks a nested session.
_UNWANTED = {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB", "CLAUDECODE"}


class Claude:
    def __init__(
        self, agent: AgentConfig, environment: Mapping[str, str], conversation: Conversation | None
    ) -> None:
        withheld = _UNWANTED | CLAUDE_API_KEYS if agent.subscription else _UNWANTED
        self._environment = {name: value for name, value in environment.items() if name not in withheld}
        self._environment |= _provider_switches(agent)
        self._agent = agent
        self._resumed = conversation
        self._records = Records()
        self._stream = ClaudeStream()
        self.story = self._stream.story

    def obstacle(self) -> Report | None:
        """With a broken sandbox claude may pay for a whole turn of failing commands, and exit 0."""
        if not shutil.which("claude", path=self._environment.get("PATH", os.defpath)):
            return outage(Outage.MISSING_CLI, "`claude` is not on the service's PATH", _INSTALL)
        if not (sandbox := self._try_sandbox()).ok:
            return outage(Outage.SANDBOX, f"claude's sandbox does not start: {sandbox.text}", SANDBOX_REMEDY)
        return None

    def invocation(self, launch: Launch) -> Invocation:
        argv = ["claude", "-p", "--output-format", "stream-json", "--verbose"]
        # These carry each message's final token count, and show that a long answer is still coming.
        argv += ["--include-partial-messages"]
        argv += ["--permission-mode", "acceptEdits", "--permission-prompts", "none", "--allowedTools", "Bash"]
        # The repository's hooks and MCP servers would run outside the sandbox.
        argv += ["--setting-sources", "user", "--strict-mcp-config"]
        argv += ["--settings", json.dumps(self._settings(launch))]
        for folder in writable(launch):
            argv += ["--add-dir", str(folder)]
        if self._agent.model:
            argv += ["--model", self._agent.model]
        if launch.effort:
            argv += ["--effort", launch.effort]
        if launch.result_type:
            argv += ["--json-schema", json.dumps(json_schema(launch.result_type, strict=False))]
        if self._resumed:
            argv += ["--resume", self._resumed.id]
        # Claude's own temporary files hold its commands' output. No command may write among them.
        own, commands = launch.spool_dir.with_name("claude"), temporary_dir(launch)
        temporary = {"CLAUDE_CODE_TMPDIR": str(own), "HELIX_TMPDIR": str(commands)}
        environment = _DEFAULTS | self._environment | _REQUIRED | temporary | run_variables(launch)
        return Invocation(argv, environment, (own, commands))

    def read(self, chunk: bytes) -> str:
        return "".join(map(self._stream.take, self._records.feed(chunk)))

    def conclude(self, launch: Launch, ended: Exit) -> Report:
        return judge("claude", self.story, launch, ended)

    def account(self) -> tuple[Usage, Conversation | None]:
        """The conversation keeps claude's own total. That forgets a killed run, which only the stream has."""
        session_id, meter = self._stream.session_id, self._stream.meter
        if not session_id:
            return Usage(), self._resumed
        earlier = total_before(self._resumed, session_id)
        total = saved_total(claude_home(self._environment), session_id) or meter.total or earlier
        counted = since(earlier, total) if total != earlier else Usage()
        return fullest(counted, meter.spent), Conversation(Runtime.CLAUDE, session_id, total)

    def check(self) -> list[Finding]:
        version = ask(self._environment, "claude", "--version").finding("claude CLI", _INSTALL)
        if not version.ok:
            return [version]
        if ask(self._environment, "claude", "auth", "status").ok:
            login = Finding("claude login", True, "logged in")
        else:
            login = Finding("claude login", False, "not logged in", LOGIN_REMEDY)
        return [version, login, self._try_sandbox().finding("claude sandbox", SANDBOX_REMEDY, "starts")]

    def _settings(self, launch: Launch) -> dict[str, object]:
        """The sandbox binds commands; the permission rules bind claude's own file tools."""
        given, hidden = read_only(launch), unreadable(launch)
        # Left alone, claude lets commands write to the repository behind a worktree, the user's branches too.
        guarded: list[Path] = []
        for checkout in launch.checkouts:
            if repository := shared_git_dir(checkout):
                guarded += (repository, checkout.resolve() / ".git")
        hosts = {"allowedDomains": ["*"]} if self._agent.network else {}
        secrets = sorted(model_credentials(self._environment))
        return {
            # The `env` of the user's own settings would win over the process's.
            "env": _provider_switches(self._agent),
            "hooks": CLAUDE_HOOKS,
            "permissions": {
                "allow": [f"Read(/{path}/**)" for path in given],
                "deny": [f"Read(/{path}{'/**' if path.is_dir() else ''})" for path in hidden],
            },
            "sandbox": {
                "enabled": True,
                "failIfUnavailable": True,
                "autoAllowBashIfSandboxed": True,
                "allowUnsandboxedCommands": False,
                "network": {"allowAllUnixSockets": False, **hosts},
                "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in secrets]},
                "filesystem": {
                    # A rule would hide this run's own too. The file tools read only the given folders anyway.
                    "denyRead": [str(path) for path in (*hidden, *other_runs(launch))],
                    "denyWrite": [str(path) for path in (*guarded, *given)],
                },
            },
        }

    def _try_sandbox(self) -> Answer:
        if sys.platform == "linux":
            namespaces = ask(self._environment, *_NAMESPACES_CHECK.split())
            return ask(self._environment, "socat", "-V") if namespaces.ok else namespaces
        return ask(self._environment, "sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true")


def _provider_switches(agent: AgentConfig) -> dict[str, str]:
    """With no provider named, the choice is left to the environment."""
    if not agent.provider:
        return {}
    return {
        switch: "1" if name == agent.provider else "" for name, switch in CLAUDE_PROVIDERS.items() if switch
    }
