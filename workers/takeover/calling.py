"""A session writes as any command does: through the service if one is up at that moment."""

import time
from typing import Any

import msgspec

from events.database import StoreError
from events.errors import HelixError
from orchestrator.cli import client
from orchestrator.cli.transport import ServiceLost
from orchestrator.incard.wire import Reply, Request, refusal
from orchestrator.operations.in_card import Caller

TRIES = 5


def call(operation: str, **arguments: Any) -> Any:
    plain = msgspec.json.decode(msgspec.json.encode(arguments))
    return client.call(operation, **plain)


def insist(operation: str, **arguments: Any) -> Any:
    """For an operation that does nothing the second time."""
    for _ in range(TRIES - 1):
        try:
            return call(operation, **arguments)
        except (ServiceLost, StoreError):
            time.sleep(1)
    return call(operation, **arguments)


def ask(caller: Caller, request: Request) -> Reply:
    try:
        return msgspec.convert(call("in_card.ask", caller=caller, request=request), Reply)
    except (HelixError, OSError) as error:
        return refusal(str(error))
