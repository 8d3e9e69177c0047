"""When a project or an agent pauses, and when it resumes."""

from events import cards, projects
from events.event import Event
from events.values import Outage, Outcome
from orchestrator.domain.card import Card, Run
from orchestrator.domain.project import Project

FAILED_CARDS_IN_A_ROW = 3
FIRST_TRIAL_MS = 60_000
LONGEST_TRIAL_MS = 30 * 60_000
SHORTEST_PAUSE_MS = 1000


def pause_project(project: Project, reason: str, sandbox_of: str = "") -> list[Event]:
    """A pause that would end by itself gives way to one that would not."""
    stands = project.pause and (sandbox_of or not project.pause.sandbox_of)
    return [] if stands else [projects.ProjectPaused(reason, sandbox_of)]


def resume_project(project: Project) -> list[Event]:
    events: list[Event] = [projects.ProjectResumed()] if project.pause else []
    return events + [projects.AgentResumed(agent, "resumed by hand") for agent in project.agent_pauses]


def _pause(agent: str, outage: Outage, detail: str, resets_at: int | None, trials: int, now: int) -> Event:
    # A reset time that has long passed would relaunch the agent in a tight loop.
    if resets_at is not None and resets_at > now - FIRST_TRIAL_MS:
        return projects.AgentPaused(agent, outage, detail, resets_at=max(resets_at, now + SHORTEST_PAUSE_MS))
    trial_at = now + min(FIRST_TRIAL_MS * 2**trials, LONGEST_TRIAL_MS)
    return projects.AgentPaused(agent, outage, detail, trial_at=trial_at, trials=trials)


def after_run(
    project: Project, run: Run, ended: cards.RunEnded, resets_at: int | None, now: int
) -> list[Event]:
    pause = project.agent_pauses.get(run.agent)
    if pause is None:
        return [_pause(run.agent, ended.outage, ended.detail, resets_at, 0, now)] if ended.outage else []
    cause, trial = pause.cause, pause.trial_run == run.id
    if ended.outage and (trial or (resets_at or 0) > (cause.resets_at or 0)):
        return [_pause(run.agent, ended.outage, ended.detail, resets_at, cause.trials + trial, now)]
    if not trial or ended.outcome not in (Outcome.SUCCEEDED, Outcome.FAILED):
        return []
    if ended.outcome is Outcome.FAILED and cause.outage is Outage.FAILING:
        return [_pause(run.agent, Outage.FAILING, ended.detail, None, cause.trials + 1, now)]
    # A trial that fails in its card's own way still shows that the outage is over.
    return [projects.AgentResumed(run.agent, "a trial run got through")]


def after_failure(project: Project, card: Card, now: int) -> list[Event]:
    agent = card.ran_with
    if not card.failed or agent in project.agent_pauses:
        return []
    if project.failed_in_a_row.get(agent, 0) < FAILED_CARDS_IN_A_ROW:
        return []
    return [_pause(agent, Outage.FAILING, card.error, None, 0, now)]


def after_no_verdict(project: Project, run_id: str) -> list[Event]:
    """A trial run that was stopped or lost has shown nothing, so another may try."""
    return [projects.TrialDue(agent) for agent, p in project.agent_pauses.items() if p.trial_run == run_id]


def when_due(project: Project, now: int) -> list[Event]:
    return [
        projects.AgentResumed(agent, "its limit was reset")
        if pause.cause.resets_at
        else projects.TrialDue(agent)
        for agent, pause in project.agent_pauses.items()
        if pause.wake_at is not None and pause.wake_at <= now
    ]
