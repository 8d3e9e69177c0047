"""`board status`, `activity`, `usage`, `session` and `setup`, and claude's hooks."""

from collections.abc import Callable
from typing import cast

from msgspec.structs import replace

from events.cards import NoticePosted
from events.config import Runtime
from events.errors import HelixError
from events.in_card import ConversationChosen
from events.values import Conversation
from orchestrator.domain.card import Card
from orchestrator.domain.in_card import may_ask, one_line, session_of
from orchestrator.incard.grammar import is_uuid
from orchestrator.incard.wire import Hook
from orchestrator.operations.in_card_asking import Asking, not_running
from orchestrator.operations.pulses import Activity, Pulse

STATUS_CHARACTERS = 200
SETUP_FAILED = "The project's set-up reported that it failed"


def status(asking: Asking) -> None:
    text = _status_line(asking.command.operands[1])
    _change(
        asking,
        _card(asking, anywhere=True),
        lambda pulse: replace(pulse, status=text, status_is_guessed=False),
    )


def activity(asking: Asking) -> None:
    word, card = asking.command.operands[1], _card(asking)
    if word == "question" and not may_ask(card):
        raise HelixError("nobody can be asked in this stage; put the question in your result")

    def edit(pulse: Pulse) -> Pulse:
        if card.id == asking.caller.card_id and not asking.caller.attended:
            pulse = replace(
                pulse, asked_at=(pulse.asked_at or asking.engine.clock()) if word == "question" else None
            )
        return replace(pulse, activity=None if word == "none" else cast(Activity, word))

    _change(asking, card, edit)


def usage(asking: Asking) -> None:
    _change(
        asking, _card(asking), lambda pulse: replace(pulse, context=asking.request.context or pulse.context)
    )


def session(asking: Asking) -> None:
    _choose(asking, _card(asking), asking.command.operands[1])


def setup(asking: Asking) -> None:
    card, ok = _card(asking), asking.command.operands[1] == "ok"
    if card.id != asking.caller.card_id:
        raise HelixError("only this card's set-up can be reported from here")
    _change(asking, card, lambda pulse: replace(pulse, setup="ok" if ok else "failed"))
    if not ok and SETUP_FAILED not in card.notices:
        with asking.engine.write(pull=False) as transaction:
            board = transaction.board
            transaction.record(asking.own_card(board), [NoticePosted(SETUP_FAILED)], asking.actor(board))


def hook(asking: Asking) -> None:
    told, attended = asking.request.hook or Hook(""), asking.caller.attended
    with asking.engine.read() as board:
        card = asking.own_card(board)

    def edit(pulse: Pulse) -> Pulse:
        activity = _attended_activity(told) if attended else "working"
        pulse = replace(
            pulse, activity=activity or pulse.activity, context=asking.request.context or pulse.context
        )
        if (pulse.status_is_guessed or not pulse.status) and (told.doing or told.event == "Stop"):
            return replace(pulse, status=_status_line(told.doing), status_is_guessed=True)
        return pulse

    _change(asking, card, edit)
    # An unattended run's conversation is known from its output. An empty one cannot be resumed.
    if attended and told.event == "UserPromptSubmit" and is_uuid(told.conversation):
        _choose(asking, card, told.conversation, Runtime.CLAUDE)


def _attended_activity(told: Hook) -> Activity | None:
    match told.event:
        case "PreToolUse" if told.tool in ("AskUserQuestion", "ExitPlanMode"):
            return "question"
        case "Notification":
            return "question" if told.notification in ("permission_prompt", "elicitation_dialog") else None
        case "Stop":
            return "waiting"
        case "UserPromptSubmit" | "PreToolUse" | "PostToolUse":
            return "working"
    return None


def _choose(asking: Asking, card: Card, conversation_id: str, only_for: Runtime | None = None) -> None:
    if card.conversation and card.conversation.id == conversation_id:
        return
    with asking.engine.write(pull=False) as transaction:
        board = transaction.board
        card = board.card(card.id)
        agent = board.project(card.project_id).config.agent(
            card.last_shift.agent if card.last_shift else card.agent
        )
        if agent and only_for in (None, agent.runtime):
            chosen = ConversationChosen(Conversation(agent.runtime, conversation_id, account=agent.account))
            transaction.record(card, [chosen], asking.actor(board))


def _status_line(text: str) -> str:
    return one_line(text)[:STATUS_CHARACTERS].rstrip()


def _card(asking: Asking, *, anywhere: bool = False) -> Card:
    with asking.engine.read() as board:
        return asking.card(board, anywhere=anywhere)


def _change(asking: Asking, card: Card, edit: Callable[[Pulse], Pulse]) -> None:
    if (session := session_of(card)) is None:
        raise not_running(card)
    asking.engine.pulses.change(card.id, session, edit)
