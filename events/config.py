"""A project's settings as the log stores them: validated, with defaults filled in and paths absolute."""

from collections.abc import Collection
from enum import StrEnum

from events.runtimes import BUILT_IN_AGENTS, VENDORS
from events.runtimes import Runtime as Runtime
from events.values import Value

DEFAULT_ORGANIZATION = "org_" + "0" * 26

CLAUDE_PROVIDERS = {
    "anthropic": "",
    "bedrock": "CLAUDE_CODE_USE_BEDROCK",
    "vertex": "CLAUDE_CODE_USE_VERTEX",
    "foundry": "CLAUDE_CODE_USE_FOUNDRY",
}
"""With the variable that selects each."""


class Gate(StrEnum):
    HUMAN = "human"
    AUTO = "auto"
    AGENT = "agent"


class Delivery(StrEnum):
    """How work reaches the base of a repository that is given as a URL."""

    PULL_REQUEST = "pull_request"
    INTEGRATION = "integration"
    PUSH = "push"


class Prices(Value, frozen=True):
    """Dollars for a million tokens."""

    input: float
    cached: float
    output: float


class Recipe(Value, frozen=True):
    """One of goose's. `path` lies in the project's repository of that index."""

    name: str
    path: str
    repository: int = 0


class AgentConfig(Value, frozen=True):
    """A time limit that is None falls back on the service's setting."""

    name: str
    runtime: Runtime
    command: tuple[str, ...] = ()
    model: str | None = None
    subscription: bool = False
    timeout_seconds: float | None = None
    silence_seconds: float | None = None
    provider: str = ""
    fallback: str = ""
    prices: Prices | None = None
    network: bool = False
    writable: tuple[str, ...] = ()
    sandbox: bool = True
    recipes: tuple[Recipe, ...] = ()

    @property
    def account(self) -> str:
        """Who is billed. A conversation is resumed only under the account that began it."""
        return self.provider + ("+subscription" if self.subscription else "")


class RepositoryConfig(Value, frozen=True):
    """An empty `branch` stands only in a file that names none; applying it fills one in."""

    url: str
    branch: str = ""
    id: str = ""
    """Only a repository that the home hosts has one."""
    name: str = ""
    """Unique in its project. A lone repository needs none, and goes by its folder's."""
    remote: str = ""
    """The URL that it was given as, if it was. `url` is then the path of our clone."""
    forge: str = ""


class Ssh(Value, frozen=True):
    host: str
    directory: str


class Startup(Value, frozen=True):
    install: str = ""
    script: str = ""
    wait_seconds: float = 30


class Limits(Value, frozen=True):
    """WIP limits; 0 is unlimited."""

    planning: int = 3
    implementation: int = 5
    review: int = 2
    landing: int = 5


class Approvals(Value, frozen=True):
    """None is a gate that the file leaves unset. An empty `reviewer` is the default agent."""

    spec: Gate | None = None
    implementation: Gate | None = None
    reviewer: str = ""


class Budget(Value, frozen=True):
    card_usd: float | None = None
    card_tokens: int | None = None
    daily_usd: float | None = None
    daily_tokens: int | None = None


class ProjectConfig(Value, frozen=True):
    """The first repository and the first agent are the default ones.

    `verify` is None to use the usual check of each stack found, and empty to run no check.
    """

    name: str
    description: str = ""
    guidelines: str = ""
    technologies: tuple[str, ...] = ()
    repositories: tuple[RepositoryConfig, ...] = ()
    agents: tuple[AgentConfig, ...] = (AgentConfig("claude", Runtime.CLAUDE),)
    startup: Startup = Startup()
    auto_start: bool = False
    limits: Limits = Limits()
    approvals: Approvals = Approvals()
    budget: Budget = Budget()
    verify: str | None = None
    verify_timeout_seconds: float = 1800
    organization_id: str = DEFAULT_ORGANIZATION
    delivery: Delivery = Delivery.PULL_REQUEST
    auto_merge: bool = False
    copied: tuple[str, ...] = ()
    """Ignored files that are brought from the user's checkout into each worktree."""
    ssh: Ssh | None = None
    """Where its cards are opened, if that is on another machine. It then has no repositories."""

    def agent(self, name: str) -> AgentConfig | None:
        """The default agent for an empty name. The built-in ones need no declaring."""
        if not name:
            return self.agents[0]
        if named := next((agent for agent in self.agents if agent.name == name), None):
            return named
        if runtime := BUILT_IN_AGENTS.get(name):
            return next((a for a in self.agents if a.runtime is runtime), AgentConfig(name, runtime))
        return None

    def with_fallbacks(self, name: str) -> list[AgentConfig]:
        """The agent, its fallback, and that one's in turn. Two agents may name each other."""
        agents: list[AgentConfig] = []
        agent = self.agent(name)
        while agent and agent not in agents:
            agents.append(agent)
            agent = self.agent(agent.fallback) if agent.fallback else None
        return agents

    @property
    def agent_names(self) -> list[str]:
        return list(dict.fromkeys([*(agent.name for agent in self.agents), *BUILT_IN_AGENTS]))

    def other_vendor(self, name: str, installed: Collection[str]) -> str:
        """An agent to review this one's work, declared or installed. A command agent reviews its own."""
        agent = self.agent(name)
        for vendor, runtime in VENDORS.items():
            if agent and agent.runtime not in (runtime, Runtime.COMMAND):
                other = self.agent(vendor)
                # A project that was made with no file has codex, whether or not the machine does.
                declared = other in self.agents and agent in self.agents
                if other and (declared or vendor in installed):
                    return other.name
        return ""
