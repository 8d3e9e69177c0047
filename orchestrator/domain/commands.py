"""What a person may ask of a card. Each rule gives the events that follow, or refuses."""

from collections.abc import Sequence

from events import cards
from events.errors import HelixError
from events.event import Event
from events.values import Status
from orchestrator.domain import bounds
from orchestrator.domain.assignment import needs_a_worker
from orchestrator.domain.card import STAGES, Card, Step
from orchestrator.domain.drafts import Draft
from orchestrator.domain.project import Project
from orchestrator.domain.queues import queue_for
from orchestrator.domain.status import status_of

_MOVE_TARGETS = {"planning": Status.SPEC_GENERATION, "review": Status.SPEC_REVIEW, "pr": Status.PULL_REQUEST}


class WrongStatus(HelixError):
    def __init__(self, card: Card, so: str, hint: str | None = None) -> None:
        super().__init__(f"{card.id} is in {status_of(card)}, so {so}", hint or f"see `helix why {card.id}`")


def check_length(what: str, text: str, limit: int = bounds.TEXT_CHARACTERS) -> None:
    if len(text) > limit:
        raise HelixError(f"the {what} has {len(text):,} characters, and the limit is {limit:,}")
    if "\0" in text:
        raise HelixError(f"the {what} holds a NUL character, so it is not text", "save it as UTF-8")


def clean_label(text: str, what: str = "label") -> str:
    """For any short name."""
    check_length(what, text, bounds.LABEL_CHARACTERS)
    if not text.strip():
        raise HelixError(f"{what} is required")
    return " ".join(text.split())


def check_label_count(count: int) -> None:
    if count > bounds.LABELS:
        raise HelixError(f"a card may have {bounds.LABELS} labels")


def check_same_project(project_id: str, dependencies: Sequence[Card]) -> None:
    for dependency in dependencies:
        if dependency.project_id != project_id:
            raise HelixError(f"depends on task must be in same project: {dependency.id} is not")


def check_on_the_board(card: Card) -> None:
    if card.archived:
        raise HelixError(
            f"{card.id} is archived", f"restore it with `helix spectask archive {card.id} --undo`"
        )


def create(
    project: Project, draft: Draft, number: int, dependencies: Sequence[Card], *, proposed: bool = False
) -> cards.CardCreated:
    check_length("title", draft.title, bounds.TITLE_CHARACTERS)
    check_length("description", draft.description)
    check_label_count(len(draft.labels))
    name = " ".join(draft.title.split())
    if not name:
        line = " ".join(draft.description.split())
        name = line if len(line) <= 60 else line[:57] + "..."
    if not name:
        raise HelixError("a card needs a prompt", "give --prompt or --prompt-file")
    if project.config.agent(draft.agent) is None:
        known = ", ".join(project.config.agent_names)
        raise HelixError(f'the project has no agent "{draft.agent}"', f"its agents are: {known}")
    check_same_project(project.id, dependencies)
    return cards.CardCreated(
        project_id=project.id,
        number=number,
        name=name,
        description=draft.description,
        priority=draft.priority,
        type=clean_label(draft.type or "task", "type"),
        labels=tuple(dict.fromkeys(map(clean_label, draft.labels))),
        just_do_it=draft.just_do_it,
        agent=draft.agent,
        key=draft.key,
        depends_on=tuple(dict.fromkeys(dependency.id for dependency in dependencies)),
        unmet=tuple(dict.fromkeys(dependency.id for dependency in dependencies if not dependency.done)),
        proposed=proposed,
        tracking=draft.tracking,
        errand=draft.errand,
        branching=draft.branching,
    )


def start(card: Card, project: Project, *, now: bool = False) -> list[Event]:
    check_on_the_board(card)
    if card.done:
        raise WrongStatus(
            card, "there is nothing to start", f"redo it with `helix spectask move {card.id} backlog`"
        )
    if ssh := project.config.ssh:
        raise HelixError(
            f'project "{project.config.name}" is on {ssh.host}, where nothing can be confined, verified or '
            "landed, so its cards do not run unattended",
            f"work on it there with `helix spectask open {card.id}`",
        )
    if not project.config.repositories:
        raise HelixError(
            f'project "{project.config.name}" has no repository, so its cards cannot start',
            "add `repository:` to the project file, and apply it again",
        )
    if card.blocked and card.blocked.red:
        return [cards.LandingUnblocked()]
    let_go = card.released and needs_a_worker(project, queue_for(card, None))
    if card.hold or card.failed or let_go or not card.started:
        return [cards.CardStarted(now)]
    if card.step not in STAGES:
        raise WrongStatus(card, "it waits for a verdict, not a start", f"`{approve_command(card)}` passes it")
    return [cards.CardStarted(now)] if now and not (card.begun or card.rushed) else []


def stop(card: Card) -> list[Event]:
    if card.done or card.failed or (card.step not in STAGES and not card.run):
        raise WrongStatus(card, "it has no run to stop")
    return [] if card.hold else [cards.CardStopped()]


def parse_status(target: str) -> Status:
    word = target.strip().lower()
    if word in _MOVE_TARGETS:
        return _MOVE_TARGETS[word]
    if word not in set(Status):
        raise HelixError(
            f'"{target}" is no column or status', f"use planning, review, or one of: {', '.join(Status)}"
        )
    return Status(word)


def move(card: Card, status: Status) -> list[Event]:
    if status is status_of(card) and not (status is Status.BACKLOG and (card.hold or card.moved_to)):
        return []
    if status is Status.BACKLOG:
        return [cards.CardReset()]
    return [cards.CardClosed() if status is Status.DONE else cards.CardMoved(status)]


def approve_command(card: Card) -> str:
    return f"helix spectask approve {card.id}" + (" --implementation" if card.step is Step.WORK_GATE else "")


def judge(
    card: Card, gate: Step, *, approved: bool, comments: str = "", changes: Sequence[str] = ()
) -> list[Event]:
    check_on_the_board(card)
    if card.done or card.step is not gate:
        what = "spec" if gate is Step.SPEC_GATE else "implementation"
        hint = None
        if card.run:
            hint = f"follow it with `helix logs -f {card.id}`"
        elif not card.done and card.step not in STAGES:
            verdict = "" if approved else " --reject --comments TEXT"
            hint = f"it is at the other gate: `{approve_command(card)}{verdict}`"
        raise WrongStatus(card, f"there is no {what} to {'approve' if approved else 'reject'}", hint)
    changes = tuple(change for change in changes if change.strip())
    check_length("feedback", comments + "".join(changes))
    if approved:
        if changes:
            raise HelixError("changes go with a rejection", "add --reject, or use --comments")
        return [cards.SpecApproved(comments) if gate is Step.SPEC_GATE else cards.WorkApproved(comments)]
    if not comments.strip() and not changes:
        raise HelixError("a rejection must say what to change", "give --comments or --change")
    rejected = cards.SpecRejected if gate is Step.SPEC_GATE else cards.WorkRejected
    return [rejected(comments, changes)]
