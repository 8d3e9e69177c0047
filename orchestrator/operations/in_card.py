"""Answers one `board` command on behalf of a card. No verb here starts, stops or approves anything."""

from collections.abc import Callable

from events.errors import HelixError
from orchestrator.incard import grammar
from orchestrator.incard.wire import Reply, Request, refusal
from orchestrator.operations import in_card_changing, in_card_creating, in_card_reading, in_card_reporting
from orchestrator.operations.engine import Engine
from orchestrator.operations.in_card_asking import Asking, Caller
from orchestrator.operations.naming import find_card
from orchestrator.operations.registry import Call, operation

__all__ = ["Caller", "answer"]

_VERBS: dict[str, Callable[[Asking], str | None]] = {
    "help": lambda _: grammar.USAGE,
    "workspaces": in_card_reading.workspaces,
    "list": in_card_reading.list_cards,
    "description": in_card_reading.description,
    "create": in_card_creating.create,
    "rename": in_card_changing.rename,
    "describe": in_card_changing.describe,
    "move": in_card_changing.move,
    "status": in_card_reporting.status,
    "activity": in_card_reporting.activity,
    "usage": in_card_reporting.usage,
    "session": in_card_reporting.session,
    "setup": in_card_reporting.setup,
    "hook": in_card_reporting.hook,
}


def answer(engine: Engine, caller: Caller, request: Request) -> Reply:
    try:
        command = grammar.parse(request.argv)
    except grammar.Misuse:
        return Reply(False, error=grammar.USAGE, code=2)
    if caller.verbs is not None and (command.verb not in caller.verbs or command.options):
        return refusal(f"{next(iter(command.options), command.verb)} is not available from this host")
    if grammar.is_too_long(request.argv):
        return refusal(grammar.TOO_LONG)
    if len(request.text.rstrip()) > grammar.DESCRIPTION_CHARACTERS:
        return refusal(grammar.LONG_DESCRIPTION)
    try:
        return Reply(output=_VERBS[command.verb](Asking(engine, caller, command, request)) or "")
    except HelixError as error:
        return refusal(error.message)
    except OSError as error:
        return refusal(f"Helix could not do that: {error.strerror}")


@operation
def ask(call: Call, caller: Caller, request: Request) -> Reply:
    """For a session that another process serves."""
    with call.engine.read() as board:
        find_card(board, caller.card_id)
    return answer(call.engine, caller, request)
