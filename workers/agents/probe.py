"""Short questions to a CLI, which cost nothing: its version, its login, whether its sandbox starts."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from workers.agents.interface import Finding
from workers.processes.supervision import CannotStart, StopSignal, describe, supervise
from workers.processes.text import Tail
from workers.processes.watch import Ending, Watch

_TIMEOUT_SECONDS = 20
_NOT_FOUND = 127


class Answer(Struct, frozen=True):
    ok: bool
    missing: bool
    text: str

    def finding(self, subject: str, remedy: str, success: str = "") -> Finding:
        if self.ok:
            return Finding(subject, True, success or self.text)
        return Finding(subject, False, self.text, remedy)


def ask(environment: Mapping[str, str], *argv: str) -> Answer:
    tail, watch = Tail(4000), Watch(_TIMEOUT_SECONDS)
    try:
        with supervise(argv, cwd=Path("/"), environment=environment, on_stdout=tail.add) as process:
            ending = process.wait(watch, StopSignal())
    except CannotStart as error:
        return Answer(False, True, str(error))
    code = process.exit_code if ending is Ending.EXITED else None
    text = "\n".join(line for line in tail.text.splitlines() if not line.startswith("WARNING")).strip()
    return Answer(code == 0, code == _NOT_FOUND, text or f"`{argv[0]}` {describe(ending, code, watch)}")
