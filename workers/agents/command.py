"""Any program of the user's as an agent. It is not sandboxed."""

import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from events.config import AgentConfig
from events.values import Conversation, Outage, Outcome, Usage
from workers.agents.adapter import Exit, Invocation, Story, failure, outage, result_file, run_variables
from workers.agents.interface import Finding, Launch, Report
from workers.agents.result import InvalidResult, read_result
from workers.processes.text import Tail
from workers.processes.watch import Ending

RATE_LIMITED = 75
RETRY_AFTER_SECONDS = 60
_LAST_WORDS_CHARACTERS = 2000


class Command:
    def __init__(self, agent: AgentConfig, environment: Mapping[str, str], _: Conversation | None) -> None:
        self.story = Story()
        self._agent = agent
        self._environment = environment
        self._stdout = Tail(_LAST_WORDS_CHARACTERS)
        self._usage = Usage()
        self._result_file: Path | None = None

    def obstacle(self) -> Report | None:
        if self._agent.command:
            return None
        return outage(
            Outage.MISSING_CLI, "The agent has no program", "Set its `command` in the project file."
        )

    def invocation(self, launch: Launch) -> Invocation:
        self._result_file = result_file(launch)
        return Invocation(list(self._agent.command), {**self._environment, **run_variables(launch)})

    def read(self, chunk: bytes) -> str:
        self.story.advance()
        return self._stdout.add(chunk)

    def conclude(self, launch: Launch, ended: Exit) -> Report:
        exited = ended.ending is Ending.EXITED
        cause = failure(f"The agent {ended.summary}", ended.stderr.strip() or self._stdout.text)
        try:
            result = read_result(result_file(launch))
        except InvalidResult as error:
            return failure(f"The agent {ended.summary}, and {error}", ended.stderr)
        if exited and ended.code == RATE_LIMITED:
            wait = RETRY_AFTER_SECONDS if result.retry_after_seconds is None else result.retry_after_seconds
            return outage(Outage.RATE_LIMIT, cause.detail, resets_at=round((time.time() + wait) * 1000))
        if exited and ended.code == 0:
            last_words = self._stdout.text.strip() or ended.stderr.strip()
            return result.added_to(Report(outcome=Outcome.SUCCEEDED, detail=last_words))
        return result.added_to(cause)

    def account(self) -> tuple[Usage, Conversation | None]:
        """A file that is caught half rewritten leaves the last figures standing."""
        with suppress(InvalidResult):
            if self._result_file and (spent := read_result(self._result_file).usage):
                self._usage = Usage(spent.input_tokens, 0, spent.output_tokens, spent.cost_usd)
        return self._usage, None

    def check(self) -> list[Finding]:
        subject = f"{self._agent.name} program"
        program = self._agent.command[0] if self._agent.command else ""
        if os.sep in program and not os.path.isabs(program):
            return [Finding(subject, True, f"{program}, looked for in each card's worktree")]
        if found := shutil.which(program, path=self._environment.get("PATH", os.defpath)):
            return [Finding(subject, True, found)]
        remedy = "Install it, or correct the agent's `command` in the project file."
        return [Finding(subject, False, f"`{program}` is missing or not executable", remedy)]
