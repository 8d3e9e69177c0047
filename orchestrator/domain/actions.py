"""What a person is offered for a card: its buttons, what dragging it means, and a next step as a button.

An action is offered only if the rule behind it would accept it, so the two cannot disagree.
"""

import hashlib
import shlex
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from events.errors import HelixError
from events.event import Event
from orchestrator.domain import commands
from orchestrator.domain.card import STAGES, Card, Step
from orchestrator.domain.project import Project
from orchestrator.domain.status import COLUMN_ORDER, COLUMNS, status_of

GATES = {Step.SPEC_GATE: "spec", Step.WORK_GATE: "implementation"}


class Action(Struct, frozen=True):
    name: str
    label: str
    calls: tuple[tuple[str, dict[str, Any]], ...] = ()
    """Operations with their arguments, in order."""
    confirm: str = ""
    """What would be lost. If there is any, the person is asked first."""
    opens: str = ""
    """A card to read, in place of any call: a verdict is given on the page that shows the work."""


class Refusal(Struct, frozen=True):
    refusal: str


def gate_of(card: Card) -> str | None:
    return None if card.done or card.archived else GATES.get(card.step)


def revision_of(card: Card) -> str:
    """It changes whenever what a reviewer would be judging does."""
    judged = (card.step, len(card.verdicts), card.spec, card.work and card.work.commit)
    return hashlib.sha256(repr(judged).encode()).hexdigest()[:16]


def offered(card: Card, project: Project) -> list[Action]:
    if card.archived:
        return [_restore(card.id)]
    actions = []
    if _would_act(lambda: commands.start(card, project)):
        actions.append(_start(card.id, "Retry" if card.failed else "Start"))
    if card.started and _would_act(lambda: commands.stop(card)):
        actions.append(_stop(card.id, "Stop"))
    if card.started or card.done or card.moved_to:
        actions.append(_reset(card))
    lost = "Its agent is stopped, and its work is kept." if card.run else ""
    return [*actions, Action("archive", "Archive", (("editing.archive", {"card": card.id}),), lost)]


def drops(card: Card, project: Project) -> dict[str, Action | Refusal]:
    """What dropping the card means, for each column but its own."""
    here = COLUMNS[status_of(card)]
    return {column: _drop(card, project, here, column) for column in COLUMN_ORDER if column != here}


def _drop(card: Card, project: Project, here: str, column: str) -> Action | Refusal:
    if card.archived:
        return Refusal("Restore it first")
    if column == "backlog":
        return _reset(card)
    if COLUMN_ORDER.index(column) < COLUMN_ORDER.index(here):
        return Refusal(
            "To send it back, open it and request changes" if gate_of(card) else "Reset it to redo it"
        )
    if card.step is Step.WORK_GATE:
        return _approve(card, "Approve the changes")
    if column == "done":
        lost = "Nothing of it is merged, any run is stopped, and the cards that wait for it may begin."
        return Action(
            "close", "Close without landing", (("cards.move", {"card": card.id, "target": column}),), lost
        )
    if column == "pull_request":
        return Refusal("It gets here once its changes are approved")
    if card.step is Step.SPEC_GATE:
        return _approve(card, "Approve the spec")
    if not project.config.repositories:
        return Refusal("The project has no repository")
    if column == "implementation" and card.step is Step.SPEC:
        if here != "backlog" or card.spec or card.run or card.retry_at:
            return Refusal("Its spec is not ready for approval")
        skip = ("editing.update", {"card": card.id, "changes": {"just_do_it": True}})
        start = _start(card.id, "Start without a spec")
        return replace(start, calls=(skip, *start.calls))
    if card.step in STAGES and _would_act(lambda: commands.start(card, project)):
        return _start(card.id, "Start without a spec" if card.just_do_it else "Start")
    return Refusal("It moves by itself when its turn comes")


def for_command(command: str | None, about: str, *, failed: bool = False) -> Action | None:
    """The button that does what a remedy's shell command does. Some, such as `helix serve`, have none."""
    start = "Retry" if failed else "Start"
    match shlex.split(command or ""):
        case ["helix", "spectask", "start", card]:
            return _start(card, start if card == about else f"{start} that card")
        case ["helix", "spectask", "start", card, "--now"]:
            return Action("start", "Start regardless", (("cards.start", {"card": card, "now": True}),))
        case ["helix", "spectask", "stop", card]:
            return replace(
                _stop(card, "Stop that card"), confirm="It keeps its work, and waits to be started."
            )
        case ["helix", "spectask", "stop", card, "&&", "helix", "spectask", "start", _]:
            return Action("start", "Try now", _stop(card, "").calls + _start(card, "").calls)
        case ["helix", "spectask", "approve", card, *_]:
            return Action("review", "Review" if card == about else "Review that card", opens=card)
        case ["helix", "spectask", "archive", card, "--undo"]:
            return _restore(card)
        case ["helix", "spectask", "update", card, "--depends-on", others]:
            changes = {"depends_on": [other for other in others.split(",") if other]}
            return Action(
                "edit", "Drop the dependency", (("editing.update", {"card": card, "changes": changes}),)
            )
        case ["helix", "resume", "--project", project]:
            return Action(
                "start", "Resume", (("projects.set_paused", {"paused": False, "project": project}),)
            )
    return None


def _would_act(rule: Callable[[], list[Event]]) -> bool:
    try:
        return bool(rule())
    except HelixError:
        return False


def _start(card_id: str, label: str) -> Action:
    return Action("start", label, (("cards.start", {"card": card_id}),))


def _stop(card_id: str, label: str) -> Action:
    return Action("stop", label, (("cards.stop", {"card": card_id}),))


def _restore(card_id: str) -> Action:
    return Action("restore", "Restore", (("editing.archive", {"card": card_id, "archived": False}),))


def _approve(card: Card, label: str) -> Action:
    arguments = {"card": card.id, "revision": revision_of(card), "approved": True}
    return Action("approve", label, (("card_page.review", arguments),))


def _reset(card: Card) -> Action:
    lost = "It goes back to the backlog and begins again from nothing. "
    lost += (
        "What it landed stays landed."
        if card.landed
        else "Any run is stopped, and its work is kept under a git ref."
    )
    return Action("reset", "Reset", (("cards.move", {"card": card.id, "target": "backlog"}),), lost)
