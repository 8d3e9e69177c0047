"""From what a command line asks of the autopilot to the terms of its run."""

from msgspec import Struct, field

from events.config import ProjectConfig
from events.errors import HelixError
from events.tracking import Terms
from events.values import Stage

UNLIMITED_JOBS = 8
"""For a project whose implementation lane has no limit."""


class Wishes(Struct, frozen=True, kw_only=True):
    """`command` is `run`, `build`, or the stage of a steering command. None leaves the choice to us."""

    command: str = "run"
    card: str = ""
    scope: str = ""
    text: str = ""
    options: dict[str, str] = field(default_factory=dict)
    agent: str = ""
    alternate: str = ""
    reviewer: str = ""
    installed: tuple[str, ...] = ()
    smart_model: str = ""
    cheap_model: str = ""
    effort: str = ""
    jobs: int | None = None
    max_cycles: int | None = None
    until_at: int | None = None
    review_every: int = 15
    review_threshold: int = 100
    auto_align: bool = True
    auto_review: bool = True
    approve: bool = False
    timeout_seconds: float | None = None
    backoff_ms: int | None = None
    orphan_ms: int = 7_200_000
    library_root: str = ""

    @property
    def stage(self) -> Stage | None:
        return None if self.command in ("run", "build") else Stage(self.command)


_AS_GIVEN = set(Wishes.__struct_fields__) & set(Terms.__struct_fields__) - {
    "agent",
    "reviewer",
    "jobs",
    "card",
}


def terms_for(config: ProjectConfig, wishes: Wishes) -> Terms:
    agent = _agent_name(config, wishes.agent)
    if wishes.reviewer or wishes.alternate:
        asked = wishes.reviewer or wishes.alternate
        reviewer = agent if asked == "none" else _agent_name(config, asked)
    else:
        named = config.approvals.reviewer
        reviewer = (
            named if named and named != agent else config.other_vendor(agent, wishes.installed) or agent
        )
    given = {name: getattr(wishes, name) for name in _AS_GIVEN}
    if wishes.command != "run":
        given |= {"auto_review": False, "auto_align": False}
    jobs = wishes.jobs or config.limits.implementation or UNLIMITED_JOBS
    return Terms(agent=agent, reviewer=reviewer, jobs=jobs if wishes.command == "run" else 1, **given)


def _agent_name(config: ProjectConfig, asked: str) -> str:
    if agent := config.agent(asked):
        return agent.name
    raise HelixError(f'there is no agent "{asked}"', f"use one of: {', '.join(config.agent_names)}")
