"""OpenAI's codex CLI."""

import glob
import json
from collections.abc import Mapping
from pathlib import Path

from events.config import AgentConfig, Runtime
from events.values import Conversation, Outage, Usage
from orchestrator.incard.install import VARIABLES
from workers.agents.adapter import Exit, Invocation, outage, run_variables, temporary_dir
from workers.agents.codex_stream import LOGIN_REMEDY, CodexStream, codex_usage
from workers.agents.confinement import other_runs, read_only, unreadable, writable
from workers.agents.interface import Finding, Launch, Report
from workers.agents.metering import fullest, since, total_before
from workers.agents.probe import Answer, ask
from workers.agents.records import Records, records_in
from workers.agents.schema import json_schema
from workers.agents.verdict import judge
from workers.processes.bubblewrap import NAMESPACES_REMEDY
from workers.processes.credentials import CODEX_API_KEYS, codex_config, codex_home, model_credentials

_INSTALL = "Install it with `npm install -g @openai/codex`."
_PROVIDER_REMEDY = "Add it under `model_providers` in codex's config.toml, or correct the agent's `provider`."
_SANDBOX_REMEDY = f"Update codex if it is old. {NAMESPACES_REMEDY}"


class Codex:
    def __init__(
        self, agent: AgentConfig, environment: Mapping[str, str], conversation: Conversation | None
    ) -> None:
        withheld = CODEX_API_KEYS if agent.subscription else set()
        self._environment = {name: value for name, value in environment.items() if name not in withheld}
        self._agent = agent
        self._provider = {"model_provider": agent.provider} if agent.provider else {}
        self._resumed = conversation
        self._records = Records()
        self._stream = CodexStream()
        self.story = self._stream.story

    def obstacle(self) -> Report | None:
        """With a broken sandbox codex would pay for a whole turn of failing commands, and exit 0."""
        sandbox = self._try_sandbox()
        if sandbox.missing:
            return outage(Outage.MISSING_CLI, sandbox.text, _INSTALL)
        if not sandbox.ok and self._lacks_provider(sandbox):
            return outage(Outage.PROVIDER, f"codex has no provider {self._agent.provider}", _PROVIDER_REMEDY)
        if not sandbox.ok:
            return outage(Outage.SANDBOX, f"codex's sandbox does not start: {sandbox.text}", _SANDBOX_REMEDY)
        return None

    def invocation(self, launch: Launch) -> Invocation:
        argv = ["codex", "exec", "--json", "--skip-git-repo-check", "-C", str(launch.worktree)]
        # A rule that allows a command lets it out of the sandbox.
        argv += ["--ignore-rules", "--disable", "unbounded_connection_retries"]
        # The proxy is what keeps `network.enabled` from opening the network. With the network off
        # instead, a test cannot use a server of its own, and asyncio hangs.
        argv += ["--enable", "network_proxy", *_overrides(self._settings(launch) | self._provider)]
        if self._agent.model:
            argv += ["-m", self._agent.model]
        if launch.effort:
            argv += _overrides({"model_reasoning_effort": launch.effort})
        files = {}
        if launch.result_type:
            schema = launch.run_dir / "schema.json"
            files[schema] = json.dumps(json_schema(launch.result_type, strict=True))
            argv += ["--output-schema", str(schema)]
        if self._resumed:
            argv += ["resume", self._resumed.id]
        return Invocation(
            [*argv, "-"], self._environment | run_variables(launch), (temporary_dir(launch),), files
        )

    def read(self, chunk: bytes) -> str:
        return "".join(map(self._stream.take, self._records.feed(chunk)))

    def conclude(self, launch: Launch, ended: Exit) -> Report:
        return judge("codex", self.story, launch, ended)

    def account(self) -> tuple[Usage, Conversation | None]:
        thread_id = self._stream.thread_id
        if not thread_id:
            return Usage(), self._resumed
        earlier = total_before(self._resumed, thread_id)
        total = fullest(earlier, self._stream.total, self._saved(thread_id))
        return since(earlier, total), Conversation(Runtime.CODEX, thread_id, total)

    def check(self) -> list[Finding]:
        version = ask(self._environment, "codex", "--version").finding("codex CLI", _INSTALL)
        if not version.ok:
            return [version]
        sandbox = self._try_sandbox()
        if not sandbox.ok and self._lacks_provider(sandbox):
            return [version, sandbox.finding("codex provider", _PROVIDER_REMEDY)]
        return [version, self._login(), sandbox.finding("codex sandbox", _SANDBOX_REMEDY, "starts")]

    def _lacks_provider(self, answer: Answer) -> bool:
        return f"provider `{self._agent.provider}` not found" in answer.text

    def _settings(self, launch: Launch) -> dict[str, object]:
        """A permission profile, since `workspace-write` can hide nothing and leaves /tmp writable."""
        access = {":root": "read"}
        access |= {str(path): "none" for path in (*unreadable(launch), *other_runs(launch))}
        access |= {str(path): "read" for path in read_only(launch) if path.exists()}
        access |= {str(path): "write" for path in writable(launch)}
        # Hosts are opened in the proxy, since without it the service's socket would be open too.
        network = {"enabled": True, **({"domains": {"*": "allow"}} if self._agent.network else {})}
        hidden = sorted(model_credentials(self._environment))
        match codex_config(self._environment):
            case {"shell_environment_policy": {"exclude": list(users_own)}}:
                hidden += users_own
        variables = run_variables(launch) | {
            "TMPDIR": str(temporary_dir(launch)),
            "BASH_ENV": str(Path(__file__).with_name("codex_loopback.sh")),
        }
        variables |= {name: value for name, value in launch.environment.items() if name in VARIABLES}
        return {
            "approval_policy": "never",
            # A login shell resets the PATH.
            "allow_login_shell": False,
            # Where there is no route out, sending them holds up the exit for seconds.
            "analytics.enabled": False,
            "default_permissions": "helix",
            "permissions.helix": {"filesystem": access, "network": network},
            "shell_environment_policy.exclude": hidden,
            "shell_environment_policy.set": variables,
        }

    def _try_sandbox(self) -> Answer:
        profile = _overrides({"permissions.helix": {"filesystem": {":root": "read"}}} | self._provider)
        return ask(self._environment, "codex", "sandbox", *profile, "-P", "helix", "--", "/bin/sh", "-c", ":")

    def _login(self) -> Finding:
        config = codex_config(self._environment)
        provider = config.get("model_providers", {}).get(self._agent.provider or config.get("model_provider"))
        key = provider.get("env_key") if provider else None
        if self._environment.get(key or "CODEX_API_KEY"):
            return Finding("codex login", True, f"the key in {key or 'CODEX_API_KEY'}")
        if key:
            return Finding("codex login", False, f"{key} is not set", f"Export {key} for the service.")
        if provider and not provider.get("requires_openai_auth"):
            return Finding("codex login", True, "left to the provider in codex's config.toml")
        return ask(self._environment, "codex", "login", "status").finding("codex login", LOGIN_REMEDY)

    def _saved(self, thread_id: str) -> Usage:
        """Only a completed turn has tokens in the stream, and a killed one's total lacks an answer."""
        total = Usage()
        answers: dict[str, Usage] = {}
        pattern = f"sessions/*/*/*/rollout-*-{glob.escape(thread_id)}.jsonl"
        for rollout in sorted(codex_home(self._environment).glob(pattern)):
            for record in records_in(rollout):
                match record:
                    case {"payload": {"type": "token_count", "info": {"total_token_usage": dict(fields)}}}:
                        total = fullest(total, codex_usage(fields))
                    case {"payload": {"response_id": str(answer), "usage": dict(fields)}}:
                        answers[answer] = codex_usage(fields)
        return fullest(total, sum(answers.values(), Usage()))


def _overrides(settings: Mapping[str, object]) -> list[str]:
    return [word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    # JSON's strings, booleans and lists are TOML's too, but for a bare DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
