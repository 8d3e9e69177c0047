"""Gemini, qwen, opencode, goose and any other agent that speaks the Agent Client Protocol."""

import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from events.config import AgentConfig, Runtime
from events.values import Conversation, Outage, Usage
from workers.agents.acp.enclosure import enclosure, named_addresses
from workers.agents.acp.opencode_records import saved_status, saved_usage
from workers.agents.acp.plan import Plan
from workers.agents.acp.profiles import has_agent, profile_of, program_of
from workers.agents.acp.spending import Spending
from workers.agents.acp.stream import UNCONFINED_REMEDY, AcpStream
from workers.agents.adapter import Exit, Invocation, outage, result_file, run_variables
from workers.agents.confinement import read_only, writable
from workers.agents.interface import Finding, Launch, Report
from workers.agents.metering import fullest, since, total_before
from workers.agents.records import Records
from workers.agents.schema import json_schema
from workers.agents.verdict import judge
from workers.processes.supervision import StopSignal, describe, supervise
from workers.processes.text import Tail
from workers.processes.watch import Ending, Watch
from workers.prompts.render import render

_CHECK_SECONDS = 60
_START_REMEDY = "See that it is up to date, and that `agent.writable` has any folder that it must write in."
_OTHERS_LOGINS = ("CLAUDE_CODE_OAUTH_TOKEN", "CODEX_ACCESS_TOKEN", "CODEX_API_KEY")


class Acp:
    def __init__(
        self, agent: AgentConfig, environment: Mapping[str, str], conversation: Conversation | None
    ) -> None:
        withheld = () if agent.runtime is Runtime.ACP else _OTHERS_LOGINS
        self._environment = {name: value for name, value in environment.items() if name not in withheld}
        self._agent, self._resumed = agent, conversation
        self._name = agent.name if agent.runtime is Runtime.ACP else program_of(agent)
        self._profile = profile_of(agent, environment)
        self._records = Records()
        self._spending = Spending(context_is_billed=agent.runtime is Runtime.GEMINI)
        self._stream = AcpStream(self._name, self._profile, self._spending, self._status)
        self.story = self._stream.story

    def obstacle(self) -> Report | None:
        """The client tries the sandbox itself, before the agent starts."""
        if has_agent(self._agent, self._environment):
            return None
        cause = f"`{program_of(self._agent)}` is missing or not executable"
        return outage(Outage.MISSING_CLI, cause, self._profile.install)

    def invocation(self, launch: Launch, attended: Sequence[str] = ()) -> Invocation:
        """`attended` is the command of the agent's own interface, to run in place of its protocol."""
        self._stream.on_context = launch.on_context
        agent, worktree = self._agent, launch.worktree.resolve()
        given = (*writable(launch), *read_only(launch))
        folders = tuple(str(folder) for folder in given if folder != worktree and folder.is_dir())
        profile = profile_of(agent, self._environment, folders)
        recipes = {
            recipe.name: launch.checkouts[recipe.repository] / recipe.path
            for recipe in agent.recipes
            if recipe.repository < len(launch.checkouts)
        }
        shape = launch.result_type and json.dumps(json_schema(launch.result_type, strict=False))
        plan = Plan(
            sandbox=enclosure(launch, profile) if agent.sandbox else None,
            named=named_addresses(profile, self._environment),
            folders=folders,
            attended=bool(attended),
            resume=self._resumed.id if self._resumed else "",
            model=profile.model,
            effort=launch.effort,
            linger_seconds=profile.linger_seconds,
            appendix="\n\n" + render("_acp", None, result=result_file(launch), shape=shape, recipes=recipes),
        )
        environment = self._environment | run_variables(launch) | profile.variables
        if recipes:
            places = [*(str(path.parent) for path in recipes.values()), environment.get("GOOSE_RECIPE_PATH")]
            environment["GOOSE_RECIPE_PATH"] = os.pathsep.join(dict.fromkeys(filter(None, places)))
        path = launch.run_dir / "acp.json"
        files = {path: plan.encoded()}
        for variable, text in profile.files.items():
            file = launch.spool_dir / f"{variable.lower()}.json"
            files[file], environment[variable] = text, str(file)
        client = [sys.executable, "-I", "-m", "workers.agents.acp", str(path)]
        # A sandbox can open only a folder that is there.
        own = (*profile.settings, *profile.state) if agent.sandbox else ()
        return Invocation([*client, *(attended or profile.argv)], environment, own, files)

    def read(self, chunk: bytes) -> str:
        return "".join(map(self._stream.take, self._records.feed(chunk)))

    def conclude(self, launch: Launch, ended: Exit) -> Report:
        if self.story.verdict is None and not self._stream.session:
            said = f": {ended.stderr.strip()}" if ended.stderr.strip() else ""
            cause = f"{self._name} {ended.summary} before it had opened an ACP session{said}"
            return outage(Outage.MISSING_CLI, cause, _START_REMEDY)
        return judge(self._name, self.story, launch, ended)

    def account(self) -> tuple[Usage, Conversation | None]:
        if not (session := self._stream.session):
            return Usage(), self._resumed
        earlier = total_before(self._resumed, session)
        total = self._spending.total(earlier)
        if self._agent.runtime is Runtime.OPENCODE:
            total = fullest(total, saved_usage(self._environment, session))
        spent = since(earlier, total)
        if not spent.cost_usd:
            spent = Usage(spent.input_tokens, spent.cached_tokens, spent.output_tokens)
        return spent, Conversation(self._agent.runtime, session, total) if self._stream.resumable else None

    def check(self) -> list[Finding]:
        """Opens a session as a run would, and asks the model nothing."""
        name, stream = self._name, self._stream
        if missing := self.obstacle():
            return [self._failed("CLI", missing)]
        if os.sep in (program := program_of(self._agent)) and not os.path.isabs(program):
            return [Finding(f"{name} CLI", True, f"{program}, looked for in each card's worktree")]
        try:
            problem = self._rehearse()
        except OSError as error:
            return [Finding(f"{name} folders", False, str(error), "Let the service write there.")]
        if problem and problem.outage is Outage.SANDBOX:
            return [self._failed("sandbox", problem)]
        confined = "starts" if self._agent.sandbox else "is off, so the agent can do all that you can"
        findings = [Finding(f"{name} sandbox", True, confined)]
        if stream.version is not None:
            findings.append(Finding(f"{name} CLI", True, stream.version or "speaks ACP"))
        if problem:
            return [*findings, self._failed("CLI" if stream.version is None else "session", problem)]
        return [*findings, Finding(f"{name} session", True, "opens; only a run shows whether a key is good")]

    def _failed(self, subject: str, problem: Report) -> Finding:
        remedies = (self._profile.login, self._profile.install, UNCONFINED_REMEDY, _START_REMEDY)
        remedy = next(filter(problem.detail.endswith, remedies), "")
        return Finding(f"{self._name} {subject}", False, problem.detail.removesuffix(remedy), remedy)

    def _rehearse(self) -> Report | None:
        with tempfile.TemporaryDirectory(prefix="helix-doctor-") as scratch:
            folder = Path(scratch, "empty")
            folder.mkdir()
            launch = Launch(
                agent=self._agent,
                stage="doctor",
                card_id="",
                card_name="",
                run_id="doctor",
                attempt=1,
                prompt="",
                conversation=None,
                worktree=folder,
                spec_dir=folder,
                spool_dir=folder,
                run_dir=Path(scratch),
                private=(),
                environment=self._environment,
                timeout_seconds=_CHECK_SECONDS,
                silence_seconds=_CHECK_SECONDS,
            )
            for path in self._agent.writable:
                with suppress(OSError):
                    os.makedirs(path, exist_ok=True)
            invocation, stderr, watch = self.invocation(launch), Tail(2000), Watch(_CHECK_SECONDS)
            invocation.prepare()
            with supervise(
                invocation.argv,
                cwd=folder,
                environment=invocation.environment,
                on_stdout=self.read,
                on_stderr=stderr.add,
            ) as process:
                ending = process.wait(watch, StopSignal())
            code = process.exit_code if ending is Ending.EXITED else None
            if code == 0 and self._stream.session and self.story.verdict is None:
                return None
            return self.conclude(launch, Exit(ending, code, describe(ending, code, watch), stderr.text))

    def _status(self, session: str) -> int:
        return saved_status(self._environment, session) if self._agent.runtime is Runtime.OPENCODE else 0
