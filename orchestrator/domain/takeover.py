"""When a person may take a card over, and how it goes on from what they leave."""

from msgspec import Struct

from events import cards, edits, in_card, takeovers
from events.errors import Conflict, HelixError
from events.event import Event
from events.values import Conversation, Spec, Stage
from orchestrator.domain.card import SPEC_STEPS, Card, Hold, Step
from orchestrator.domain.commands import WrongStatus, check_on_the_board
from orchestrator.domain.project import Project
from orchestrator.domain.status import IN_REVIEW

CARRY_ON = "I worked on this card by hand. Carry on from what is in the worktree, and keep my changes."
TAKEN_OUT = "All of the work was taken out by hand."


class Left(Struct, frozen=True):
    """What a person left behind."""

    commits: tuple[str, ...] = ()
    """Where each worktree now stands."""
    work: cards.WorkSubmitted | None = None
    """None if the worktrees hold no change to their bases."""
    spec: Spec | None = None
    conversation: Conversation | None = None
    problem: str = ""
    """Why the work cannot go on as it is."""
    abandoned: bool = False
    talked: bool = False
    """They were with the card's agent, and not in a shell."""


def works_in_folder(card: Card) -> bool:
    """An agent's run makes a worktree all the same, and from then on that is where the work is."""
    return card.in_folder and not card.branch


def open_card(card: Card, project: Project, opening_id: str) -> list[Event]:
    """The caller holds the card's lock, so an earlier opening that still stands is a dead one."""
    check_on_the_board(card)
    config = project.config
    if not config.repositories and not config.ssh:
        raise HelixError(
            f'project "{config.name}" has no repository, so its cards have nowhere to be opened',
            "add `repository:` or `ssh:` to the project file, and apply it again",
        )
    if card.done and not card.holds_worktree and not config.ssh:
        hint = f"redo it with `helix spectask move {card.id} backlog`"
        raise WrongStatus(card, "it has no worktree to open", hint)
    if card.closes_itself:
        raise HelixError(f"other cards do the work of {card.id}", f"`helix why {card.id}` names them")
    if card.errand and not card.work:
        raise HelixError(f"{card.id} is one of the autopilot's own stages, and has no work to take over")
    if card.run and card.run.stage is Stage.LAND and card.run.worker and not card.run.stopping:
        raise Conflict(f"{card.id} is landing", f"wait for that, or `helix spectask stop {card.id}` first")
    if card.stale_tree:
        raise Conflict(f"the last worktree of {card.id} is still to be cleared", "try again in a moment")
    return [takeovers.CardOpened(opening_id, worktree=not config.ssh and not works_in_folder(card))]


def hand_back(card: Card, opening_id: str, left: Left) -> list[Event]:
    opening = card.opened
    if opening is None or opening.id != opening_id:
        return []
    was_reset = bool(opening.commits) and not card.begun
    if was_reset or card.done:
        return [takeovers.CardHandedBack(opening_id, abandoned=left.abandoned)]
    changed = bool(opening.commits and left.commits) and left.commits != opening.commits
    events: list[Event] = [takeovers.CardHandedBack(opening_id, changed, left.abandoned, left.conversation)]
    if left.problem:
        return [*events, cards.NoticePosted(left.problem), cards.CardStopped()]
    if works_in_folder(card):
        # An agent would know nothing of what was done there, and do it all again.
        return events if card.hold else [*events, cards.CardStopped()]
    if not opening.commits:
        return events
    onward = _onward(card, left, changed)
    # Coming to a gate lifts a hold, but a stop holds until a start.
    again = [cards.CardStopped()] if onward and card.hold is Hold.STOPPED else []
    return [*events, *onward, *again]


def _onward(card: Card, left: Left, changed: bool) -> list[Event]:
    if card.step >= Step.WORK_GATE:
        if left.work is None:
            return [cards.WorkRejected(TAKEN_OUT)]
        return [left.work] if card.work is None or _commits(left.work) != _commits(card.work) else []
    events: list[Event] = []
    if changed and not (card.notes and card.notes[-1].text == CARRY_ON):
        events.append(edits.NoteAdded(CARRY_ON))
    if card.hold is Hold.ASKED and (changed or left.talked):
        events.append(in_card.QuestionAnswered())
    finished: list[Event] = []
    if card.step is Step.IMPLEMENT and card.moved_to in IN_REVIEW and left.work:
        finished = [left.work]
    elif card.step in SPEC_STEPS and left.spec and left.spec != card.spec:
        finished = [cards.SpecWritten(left.spec)]
    idle = card.failed or card.hold is Hold.MOVED or not card.started
    # What the autopilot spends on is the autopilot's to take up again, within its limits.
    autopilots = card.released or (card.tracking is not None and not card.started)
    if idle and card.hold in (None, Hold.MOVED) and (finished or (changed and not autopilots)):
        events.append(cards.CardStarted())
    return events + finished


def _commits(work: cards.WorkSubmitted) -> set[str]:
    return {work.commit, *(part.commit for part in work.parts if part.moves)}
