"""Every key of the project file. The text under a key describes it in `helix schema` and in the manual."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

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
    """A path, relative to this file, where work lands. Or a URL, which is cloned and gets pull requests."""
    branch: Text = ""
    """Where work lands. Default: the branch that is checked out at the first apply, or a URL's default."""
    default_branch: Text = ""
    """Another name for `branch`."""
    primary: Flag = False
    """Of several repositories, exactly one is primary. A lone one is primary anyway."""
    forge: Annotated[Literal["github", "gitea", "forgejo"], AnyCase] | None = None
    """What kind of server a URL's host is, where its name does not tell."""


class SshSection(Section):
    place = "under `ssh`"

    host: Name
    """What you would give to `ssh`, such as me@gpu-box or a name from ~/.ssh/config."""
    directory: Text = ""
    """The folder on that host. Default: your home there."""


class StartupSection(Section):
    place = "under `startup`"

    install: Script = ""
    """Shell commands that run to their end in every new card tree and verify tree."""
    script: Script = ""
    """Shell commands that run beside the agent, with a free `HELIX_PORT`. They need never exit."""
    start: Script = ""
    """Another name for `script`."""
    wait_seconds: Wait = Startup().wait_seconds
    """How long the agent waits for `script`."""


class LimitsSection(Section):
    place = "under `kanban.wip_limits`"

    planning: Limit = Limits().planning
    """Spec runs at once. 0 is unlimited."""
    implementation: Limit = Limits().implementation
    """Implementation runs at once. 0 is unlimited."""
    review: Limit = Limits().review
    """No card begins while this many are in review. 0 is unlimited."""
    landing: Limit = Limits().landing
    """No card begins while this many wait to land. 0 is unlimited."""


class KanbanSection(Section):
    place = "under `kanban`"

    wip_limits: LimitsSection | None = None
    """How many cards each lane may hold."""


class ApprovalsSection(Section):
    place = "under `approvals`"

    spec: GateName | None = None
    """Who passes a spec: a person (the default), nobody, or a reviewing agent."""
    implementation: GateName | None = None
    """Who passes finished work: a person (the default), nobody, or a reviewing agent."""
    reviewer: Name = ""
    """Who reviews at a gate. Default: the other vendor's if declared or installed, else the project's."""


class BudgetSection(Section):
    place = "under `budget`"

    card_usd: Dollars | None = None
    """The dollars that one card may spend."""
    card_tokens: Tokens | None = None
    """The tokens that one card may spend."""
    daily_usd: Dollars | None = None
    """The dollars that the project may spend in 24 hours."""
    daily_tokens: Tokens | None = None
    """The tokens that the project may spend in 24 hours."""


class PricesSection(Section):
    place = "under `prices`"

    input: Dollars
    """Dollars for a million input tokens."""
    cached: Dollars | None = None
    """For a million that are read from the cache. Default: as `input`."""
    output: Dollars
    """For a million output tokens."""


class WorktreeSection(Section):
    place = "under `worktree`"

    copied: Many[Text] = Field((), alias="copy")
    """Ignored files or patterns, such as `.env`, to bring into each worktree. They are never committed."""


class RecipeSection(Section):
    place = "in a recipe"

    name: Name
    """What a card calls it."""
    path: Name
    """Its file, from the top of the repository."""


class GooseSection(Section):
    place = "under `goose`"

    recipe_repo_url: Name = ""
    """The `url` of the project's repository that holds the recipes. Default: the primary one."""
    recipes: Many[RecipeSection] = ()
    """Each is named in every prompt."""


class AgentSection(Section):
    # An unknown key here gets only a notice.
    model_config = ConfigDict(json_schema_extra={"additionalProperties": True})

    place = "in an agent"

    name: Name = ""
    """What a task or `--agent` calls it. Default: its runtime's short name, such as claude."""
    runtime: Annotated[Name, AnyCase] = ""
    """claude_code (the default), codex_cli, gemini_cli, qwen_code, opencode, goose_code, acp or command.

    The short names claude, codex, gemini, qwen and goose work too.
    """
    command: Many[Verbatim] = ()
    """The program and its arguments, for `runtime: command` or `acp`. No shell runs it.

    A string is split into words. Words that start with `./`, `../` or `~/` are paths.
    """
    model: Name = ""
    """Passed to the agent's program, or to a command as `HELIX_MODEL`. Default: the agent's own."""
    provider: Name = ""
    """Who serves the model. A command gets it as `HELIX_PROVIDER`. Default: the agent's own."""
    credentials: Annotated[Literal["api_key", "subscription"], AnyCase] = "api_key"
    """With `subscription`, for claude on anthropic or codex on openai, an exported key is not used."""
    timeout_seconds: Timeout | None = None
    """The longest that one run may take. Default: the service's limit."""
    silence_seconds: Timeout | None = None
    """The longest that a run may go without output. Default: the service's limit."""
    fallback: Name = ""
    """A declared or built-in agent that takes over while this one is rate-limited."""
    prices: PricesSection | None = None
    """For an agent that reports no cost."""
    network: Flag = False
    """Let its commands, and `verify`, reach the network."""
    writable: Many[Text] = ()
    """Folders outside the worktree that its commands, `verify` and `startup` may write in."""
    sandbox: Flag = True
    """With `off`, an ACP agent runs unconfined, and so do its `verify`, `startup` and hooks."""
    goose: GooseSection | None = None
    """Recipes, for `runtime: goose_code`."""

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
    """One line. Two tasks may share a title only if both have a key."""
    key: Name = ""
    """A name that stays when the title changes."""
    description: Text = ""
    """What is wanted."""
    prompt_file: Text = ""
    """A UTF-8 file whose text follows the description."""
    priority: Annotated[Priority, AnyCase] = Priority.MEDIUM
    """More urgent cards are pulled first."""
    labels: Names = ()
    """A list, or words with commas."""
    just_do_it: Flag = False
    """Skip the spec."""
    agent: Name = ""
    """A declared agent, or a built-in one such as codex. Default: the project's."""
    type: Name = ""
    """Any word, such as feature, bug or refactor. Default: task."""
    depends_on: Many[Name] = ()
    """Keys or titles of tasks in this file that must be done first. A cycle is refused."""


class SpecSection(Section):
    place = "under `spec`"

    name: Name = ""
    """The project's name, if `metadata.name` is not set."""
    description: Text = ""
    """What the project is. Agents are told."""
    guidelines: Text = ""
    """Standing instructions, given to the agent with every card."""
    technologies: Names = ()
    """What the project is built with. Agents are told."""
    repository: RepositorySection | None = None
    """The one repository. With none, the project takes cards but cannot start them."""
    repositories: Many[RepositorySection] = ()
    """A list, in place of `repository`."""
    ssh: SshSection | None = None
    """In place of a repository: a folder on another machine, where `helix spectask open` runs its cards."""
    startup: StartupSection | None = None
    """Commands that prepare a worktree."""
    auto_start_backlog_tasks: Flag = False
    """Pull cards from the backlog whenever the limits leave room."""
    kanban: KanbanSection | None = None
    """The board's settings."""
    approvals: ApprovalsSection | None = None
    """Who decides at each of the two gates."""
    verify: Script = ""
    """A shell command that merged work must pass. Default: each stack's usual check.

    `false` or `""` runs none. `true`, and `"false"` in quotes, are those shell commands.
    """
    verify_timeout_seconds: Timeout | None = None
    """The time limit of `verify`. Default: 1800."""
    landing: Annotated[Literal["pull_request", "integration", "push"], AnyCase] = "pull_request"
    """For a repository given as a URL: a pull request for each card, one for all, or a push to the base."""
    auto_merge: Flag = False
    """Merge a card's pull request, or the integration branch's, once its checks pass."""
    worktree: WorktreeSection | None = None
    """What each worktree gets beside the committed files."""
    budget: BudgetSection | None = None
    """Limits on spending, which hold before each launch of an agent and while it works."""
    agent: AgentSection | None = None
    """The agent of every card that names none. Default: claude."""
    agents: Many[AgentSection] = ()
    """More agents. With no `agent`, the first is the default. The built-in ones need no declaring."""
    tasks: Many[TaskSection] = ()
    """Cards for the backlog. Each is added once, and a later apply never edits or removes it."""


class MetadataSection(Section):
    place = "under `metadata`"

    name: Name = ""
    """The project's name. A later apply finds the project by it. This or `spec.name` is required."""


class Document(Section):
    place = "at the top of the file"

    api_version: Text = Field("", alias="apiVersion")
    """Not checked."""
    kind: Name = ""
    """`Project`, if given."""
    metadata: MetadataSection | None = None
    """What identifies the project."""
    spec: SpecSection | None = None
    """The project's settings and its tasks. A key that is left out goes back to its default."""
