"""How a run of codex or claude went, from its stream and its exit."""

from msgspec.structs import replace

from events.values import Outage, Outcome
from workers.agents.adapter import Exit, Story, failure, outage, result_file
from workers.agents.interface import Launch, Report
from workers.agents.result import InvalidResult, read_result
from workers.processes.watch import Ending

_NOT_FOUND = 127


def judge(program: str, story: Story, launch: Launch, ended: Exit) -> Report:
    report = _verdict(program, story, ended)
    try:
        report = read_result(result_file(launch)).added_to(report)
    except InvalidResult as error:
        # A model that fumbles the file has still done its work, unless the stage needs a result.
        report = replace(report, result_error=str(error))
    if launch.result_type and story.answer is not None:
        given = {key: value for key, value in story.answer.items() if value is not None}
        return replace(report, result=(report.result or {}) | given)
    return report


def _verdict(program: str, story: Story, ended: Exit) -> Report:
    crashed = ended.ending is Ending.EXITED and ended.code != 0
    if story.verdict and not (crashed and story.verdict.outcome is Outcome.SUCCEEDED):
        return story.verdict
    summary = f"{program} {ended.summary}"
    if ended.ending is Ending.SILENT and story.retry_notice:
        return outage(Outage.PROVIDER, f"{program} could not reach its model: {story.retry_notice}")
    if ended.ending in (Ending.SILENT, Ending.TIMED_OUT) and not story.answered:
        return outage(Outage.PROVIDER, f"{summary}, with no answer from its model", story.retry_notice)
    if crashed and ended.code == _NOT_FOUND and not story.steps:
        return outage(Outage.MISSING_CLI, f"{summary}: {ended.stderr}", f"Install {program} again.")
    return failure(summary if ended.code != 0 else f"{summary} before it had finished", ended.stderr)
