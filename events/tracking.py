"""Values for the autopilot's work: tracked cards, errands, and the terms of one autopilot run."""

from enum import StrEnum

from msgspec import field

from events.values import Stage, Value


class Origin(StrEnum):
    TRIAGED = "triaged"
    IMPORTED = "imported"
    FILED = "filed"


class Tracking(Value, frozen=True):
    """What the autopilot's tracker knows of a card, beyond what the board does."""

    origin: Origin
    parent: str = ""
    spec_id: str = ""
    acceptance: str = ""
    design: str = ""
    eligible: bool = True
    lowest: bool = False
    """The tracker has five priorities and the board four: this is the one below `low`."""
    generation: int = 0
    """1 for a finding on planned work, 2 for a finding on the fix for that, and so on."""
    fields: dict[str, str] = field(default_factory=dict)


class Errand(Value, frozen=True):
    """Makes a card stand for a stage such as `check` or `design`, which so runs and lands like any other."""

    stage: Stage
    agents: tuple[str, ...]
    """One for each pass, in order."""
    scope: str = ""
    subject: str = ""
    """The card that it is about, if any."""
    options: dict[str, str] = field(default_factory=dict)


class Severity(StrEnum):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Finding(Value, frozen=True):
    title: str
    description: str
    severity: Severity

    @property
    def serious(self) -> bool:
        return self.severity is not Severity.LOW


class NextAction(StrEnum):
    BUILD = "BUILD"
    DESIGN = "DESIGN"
    POLISH = "POLISH"
    ALIGN = "ALIGN"
    BACKFILL = "BACKFILL"
    WAIT = "WAIT"
    GUIDANCE = "GUIDANCE"
    STOP = "STOP"


class Terms(Value, frozen=True, kw_only=True):
    """What one `helix run`, `helix build` or steering command asked for. An empty model is the tier's own."""

    command: str = "run"
    agent: str
    reviewer: str
    smart_model: str = ""
    cheap_model: str = ""
    effort: str = ""
    jobs: int = 1
    max_cycles: int | None = None
    until_at: int | None = None
    review_every: int = 15
    review_threshold: int = 100
    auto_align: bool = True
    auto_review: bool = True
    approve: bool = False
    card: str = ""
    """For a command that works on one card alone."""
    timeout_seconds: float | None = None
    backoff_ms: int | None = None
    orphan_ms: int = 7_200_000
    library_root: str = ""


class Grip(Value, frozen=True):
    """What an autopilot run's terms mean for a card that it holds."""

    agent: str
    reviewer: str
    approve: bool
    own_limit: bool
    """Its `--jobs` is above the project's implementation limit, and stands in for it."""
