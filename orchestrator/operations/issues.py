"""An issue in the tracker's words, and the card that stands for it."""

from msgspec import Struct, field

from events.errors import HelixError
from events.tracking import Origin, Tracking
from events.values import Priority
from orchestrator.domain.commands import check_length
from orchestrator.domain.drafts import Draft

PRIORITIES = (Priority.CRITICAL, Priority.HIGH, Priority.MEDIUM, Priority.LOW, Priority.LOW)
LOWEST = len(PRIORITIES) - 1
EXECUTION_PHASES = {"phase:build", "phase:deploy", "phase:iterate"}


class Issue(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`parent`, `deps`, `superseded_by` and `replaces` name other issues. An empty value is an unset one."""

    title: str
    description: str = ""
    type: str = ""
    priority: str = ""
    labels: tuple[str, ...] = ()
    deps: tuple[str, ...] = ()
    parent: str = ""
    spec_id: str = ""
    acceptance: str = ""
    design: str = ""
    execution_eligible: str = ""
    superseded_by: str = ""
    replaces: str = ""
    fields: dict[str, str] = field(default_factory=dict)


def draft_for(issue: Issue, origin: Origin, *, parent_id: str = "", key: str = "") -> Draft:
    if not issue.title.strip():
        raise HelixError("an issue needs a title", 'give one, as in `helix triage "Add a --json flag"`')
    for what, text in (
        ("acceptance", issue.acceptance),
        ("design", issue.design),
        ("spec id", issue.spec_id),
        *issue.fields.items(),
    ):
        check_length(what, text)
    rank = _rank(issue.priority)
    return Draft(
        issue.title,
        issue.description,
        key=key,
        priority=PRIORITIES[rank],
        type=issue.type.strip().lower() or "task",
        labels=issue.labels,
        just_do_it=True,
        tracking=Tracking(
            origin,
            parent=parent_id,
            spec_id=issue.spec_id,
            acceptance=issue.acceptance,
            design=issue.design,
            eligible=_eligible(issue),
            lowest=rank == LOWEST,
            fields=issue.fields,
        ),
    )


def _rank(priority: str) -> int:
    word = priority.strip().lower() or Priority.MEDIUM
    for rank, name in enumerate(PRIORITIES):
        if word in (name, str(rank), f"p{rank}"):
            return rank
    raise HelixError(f'"{priority}" is not a priority', f"use 0 to 4, P0 to P4, or {', '.join(Priority)}")


def _eligible(issue: Issue) -> bool:
    word = issue.execution_eligible.strip().lower()
    if not word:
        phases = {label for label in issue.labels if label.startswith("phase:")}
        return not phases or bool(phases & EXECUTION_PHASES)
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise HelixError(f'execution-eligible is "{issue.execution_eligible}"', "use true or false")
    return word in ("true", "yes", "1")
