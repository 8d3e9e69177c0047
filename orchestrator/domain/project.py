"""A project's state: the fold of its own stream, and the tallies that its cards' events keep."""

from operator import attrgetter

from msgspec import Struct, field

from events import autopilot, projects, pulls
from events.config import Gate, ProjectConfig
from events.event import Event
from events.values import Usage
from orchestrator.domain.card import Lane, Step
from orchestrator.domain.pilot import Pilot, evolve_pilot, new_pilot

_LIMITS = {lane: attrgetter(lane.value) for lane in Lane}


class AgentPause(Struct, frozen=True):
    cause: projects.AgentPaused
    since: int
    trial_due: bool = False
    trial_run: str | None = None

    @property
    def wake_at(self) -> int | None:
        return None if self.trial_due or self.trial_run else self.cause.resets_at or self.cause.trial_at


class Pause(Struct, frozen=True):
    reason: str
    since: int
    sandbox_of: str = ""


class Project(Struct, kw_only=True):
    id: str
    config: ProjectConfig
    created_at: int
    created_by: str = ""
    updated_at: int = 0
    version: int = 0
    auto_start_since: int = 0
    base_checked: bool = False
    pause: Pause | None = None
    agent_pauses: dict[str, AgentPause] = field(default_factory=dict)
    over_budget: projects.DailyBudgetReached | None = None
    pilot: Pilot | None = None
    """The latest autopilot run, of whichever command."""
    earlier_run: Pilot | None = None
    integrations: tuple[pulls.Integration, ...] = ()

    counts: dict[Lane, int] = field(default_factory=lambda: dict.fromkeys(Lane, 0))
    full: frozenset[Lane] = frozenset()
    landing_card: str | None = None
    failed_in_a_row: dict[str, int] = field(default_factory=dict)
    spent: dict[int, Usage] = field(default_factory=dict)
    """The last day's usage by its time, oldest first."""
    usage: Usage = Usage()

    @property
    def active_pilot(self) -> Pilot | None:
        return None if self.pilot is None or self.pilot.stopped else self.pilot

    @property
    def last_run(self) -> Pilot | None:
        """The latest `helix run`, whatever steering commands have come since."""
        return self.pilot if self.pilot and self.pilot.terms.command == "run" else self.earlier_run

    def limit(self, lane: Lane) -> int:
        limit: int = _LIMITS[lane](self.config.limits)
        return limit

    def is_full(self, lane: Lane) -> bool:
        return 0 < self.limit(lane) <= self.counts[lane]

    def count(self, lane: Lane, step: int) -> None:
        """A lane fills, or stops being full, only as its count passes between the limit and one less."""
        count = self.counts[lane] = self.counts[lane] + step
        if count + (step < 0) == _LIMITS[lane](self.config.limits):
            self.full ^= {lane}

    def gate(self, step: Step, unset: Gate = Gate.HUMAN) -> Gate:
        approvals = self.config.approvals
        return (approvals.spec if step is Step.SPEC_GATE else approvals.implementation) or unset

    def agent_name(self, asked: str) -> str:
        agent = self.config.agent(asked)
        return agent.name if agent else asked

    def may_run(self, agent: str) -> bool:
        return agent not in self.agent_pauses or self.agent_pauses[agent].trial_due

    @property
    def wake_at(self) -> int | None:
        times = [pause.wake_at for pause in self.agent_pauses.values()]
        times.append(self.over_budget.renews_at if self.over_budget else None)
        if (pilot := self.active_pilot) and not pilot.past_deadline:
            times.append(pilot.terms.until_at)
        return min(filter(None, times), default=None)


def evolve_project(project: Project, event: Event, at: int, position: int) -> None:
    pauses = project.agent_pauses
    match event:
        case projects.ProjectConfigured(config):
            if project.version == 0 or not project.config.auto_start:
                project.auto_start_since = at
            if config.repositories != project.config.repositories:
                project.base_checked = False
            project.config = config
            project.updated_at = at
        case projects.ProjectPaused(reason, sandbox_of):
            project.pause = Pause(reason, at, sandbox_of)
        case projects.ProjectResumed():
            project.pause = None
        case projects.BaseChecked():
            project.base_checked = True
        case projects.AgentPaused(agent):
            pauses[agent] = AgentPause(event, pauses[agent].since if agent in pauses else at)
        case projects.TrialDue(agent):
            pauses[agent] = AgentPause(pauses[agent].cause, pauses[agent].since, trial_due=True)
        case projects.TrialStarted(agent, run_id):
            pauses[agent] = AgentPause(pauses[agent].cause, pauses[agent].since, trial_run=run_id)
        case projects.AgentResumed(agent):
            del pauses[agent]
            project.failed_in_a_row.pop(agent, None)
        case projects.DailyBudgetReached():
            project.over_budget = event
        case projects.DailyBudgetRenewed():
            project.over_budget = None
        case pulls.IntegrationChanged(branch):
            project.integrations = tuple({b.key: b for b in (*project.integrations, branch)}.values())
        case pulls.IntegrationEnded(key):
            project.integrations = tuple(b for b in project.integrations if b.key != key)
        case autopilot.AutopilotStarted(terms=terms):
            last = project.last_run
            project.pilot = new_pilot(event, project.limit(Lane.IMPLEMENTATION), last, at, position)
            project.earlier_run = None if terms.command == "run" else last
        case _ if project.pilot:
            evolve_pilot(project.pilot, event, at, position)
    project.version += 1
