"""One verdict from a commit's many checks."""

from collections.abc import Sequence

from orchestrator.forges.interface import Checks, Failure

MAX_FAILURES = 20
MAX_OUTPUT = 4000
CUT = "\n[…]\n"


def failure(name: str, url: str | None, *output: str | None) -> Failure:
    text = "\n".join(filter(None, output))
    if len(text) > MAX_OUTPUT:
        # A summary opens the output and the error tends to close it, so the middle goes.
        half = (MAX_OUTPUT - len(CUT)) // 2
        text = text[:half] + CUT + text[-half:]
    return Failure(name, url or "", text)


def verdict(count: int, pending: bool, failures: Sequence[Failure]) -> Checks:
    if failures:
        return Checks("failed", tuple(failures[:MAX_FAILURES]))
    if pending:
        return Checks("pending")
    return Checks("passed" if count else "none")
