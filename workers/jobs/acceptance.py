"""A repository's acceptance scripts, which the autopilot runs on each build that has landed."""

from contextlib import suppress

from events.errors import HelixError
from events.values import Priority
from orchestrator.domain.drafts import Draft
from workers.jobs.context import Job, Stopped
from workers.jobs.startup import scratch_checkout
from workers.processes.shell import ShellResult

SCRIPTS = ("scripts/check-acceptance-traceability.sh", "scripts/check-acceptance-coverage.sh")
LABELS = ("helix", "phase:build", "acceptance-failure")
_EXECUTABLE = "100755"


def acceptance_failures(job: Job, commit: str) -> tuple[Draft, ...]:
    """Never raises: the base has moved, and that must be recorded whatever happens here."""
    drafts = []
    try:
        listed = job.repository.git("ls-tree", "-z", commit, "--", *SCRIPTS).fields
        if scripts := [entry.partition("\t")[2] for entry in listed if entry.startswith(_EXECUTABLE)]:
            with scratch_checkout(job, commit) as folder:
                for script in scripts:
                    result = job.shell("acceptance", f"./{script}", folder, job.config.verify_timeout_seconds)
                    if not result.ok and (draft := _draft(job, script, commit, result)):
                        drafts.append(draft)
    except Stopped:
        pass
    except (HelixError, OSError) as error:
        with suppress(OSError):
            job.say(f"The acceptance scripts could not run: {error}")
    return tuple(drafts)


def _draft(job: Job, script: str, commit: str, result: ShellResult) -> Draft | None:
    """None while an earlier failure's card is open. The key lets the title be used again after that."""
    title = f"Make {script} pass"
    with job.engine.read() as board:
        earlier = board.titled(job.project.id, title)
    if earlier and not earlier.done and earlier.id != job.card.id:
        return None
    return Draft(
        title,
        f"After card {job.card.label} landed as {commit[:12]}, `{script}` {result.summary}:\n\n{result.tail}",
        key=f"acceptance:{script}:{commit}",
        priority=Priority.HIGH,
        type="bug",
        labels=LABELS,
    )
