"""Every key of the project file."""

from typing import Annotated, Literal

from pydantic import Field

from events.config import Limits, Startup
from events.values import Priority
from orchestrator.project_file.fields import (
    AnyCase,
    Dollars,
    Flag,
    Limit,
    Many,
    Name,
    Names,
    Script,
    Text,
    Timeout,
    Tokens,
    Verbatim,
    Wait,
)
from orchestrator.project_file.problems import Notices, quoted, suggestion
from orchestrator.project_file.section import Section

GateName = Annotated[Literal["human", "auto", "agent"], AnyCase]


class RepositorySection(Section):
    place = "in a repository"

    url: Text
    branch: Text = ""
    default_branch: Text = ""
    primary: Flag = False


class StartupSection(Section):
    place = "under `startup`"

    install: Script = ""
    script: Script = ""
    start: Script = ""
    wait_seconds: Wait = Startup().wait_seconds


class LimitsSection(Section):
    place = "under `kanban.wip_limits`"

    planning: Limit = Limits().planning
    implementation: Limit = Limits().implementation
    review: Limit = Limits().review
    landing: Limit = Limits().landing


class KanbanSection(Section):
    place = "under `kanban`"

    wip_limits: LimitsSection | None = None


class ApprovalsSection(Section):
    place = "under `approvals`"

    spec: GateName | None = None
    implementation: GateName | None = None
    reviewer: Name = ""


class BudgetSection(Section):
    place = "under `budget`"

    card_usd: Dollars | None = None
    card_tokens: Tokens | None = None
    daily_usd: Dollars | None = None
    daily_tokens: Tokens | None = None


class AgentSection(Section):
    place = "in an agent"

    name: Name = ""
    runtime: Annotated[Name, AnyCase] = ""
    command: Many[Verbatim] = ()
    model: Name = ""
    provider: Name = ""
    credentials: Annotated[Literal["api_key", "subscription"], AnyCase] = "api_key"
    timeout_seconds: Timeout | None = None
    silence_seconds: Timeout | None = None

    @classmethod
    def unknown_key(cls, key: str, line: int, notices: Notices) -> None:
        advice = suggestion(key, cls.known_keys())
        if key == "system_prompt":
            advice = "put standing instructions in `spec.guidelines`"
        elif key in SpecSection.known_keys():
            advice = "it belongs under `spec`"
        notice = f"{quoted(key)} means nothing in an agent here, and is ignored"
        notices.append((line, f"{notice}; {advice}" if advice else notice))


class TaskSection(Section):
    place = "in a task"

    title: Name
    key: Name = ""
    description: Text = ""
    prompt_file: Text = ""
    priority: Annotated[Priority, AnyCase] = Priority.MEDIUM
    labels: Names = ()
    just_do_it: Flag = False
    agent: Name = ""
    type: Name = ""
    depends_on: Many[Name] = ()


class SpecSection(Section):
    place = "under `spec`"

    name: Name = ""
    description: Text = ""
    guidelines: Text = ""
    technologies: Names = ()
    repository: RepositorySection | None = None
    repositories: Many[RepositorySection] = ()
    startup: StartupSection | None = None
    auto_start_backlog_tasks: Flag = False
    kanban: KanbanSection | None = None
    approvals: ApprovalsSection | None = None
    verify: Script = ""
    verify_timeout_seconds: Timeout | None = None
    budget: BudgetSection | None = None
    agent: AgentSection | None = None
    agents: Many[AgentSection] = ()
    tasks: Many[TaskSection] = ()


class MetadataSection(Section):
    place = "under `metadata`"

    name: Name = ""


class Document(Section):
    place = "at the top of the file"

    api_version: Text = Field("", alias="apiVersion")
    kind: Name = ""
    metadata: MetadataSection | None = None
    spec: SpecSection | None = None
