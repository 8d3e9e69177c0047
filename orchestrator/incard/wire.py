"""What `board` sends, and what Helix answers. Each is one JSON object."""

from collections.abc import Callable
from typing import Literal

import msgspec

from orchestrator.incard.grammar import REQUEST_BYTES, TOO_LONG
from orchestrator.operations.pulses import ContextUsage


class Hook(msgspec.Struct, frozen=True):
    """What matters of the input to one of claude's hooks."""

    event: str
    tool: str = ""
    doing: str = ""
    conversation: str = ""
    notification: str = ""


class Request(msgspec.Struct, frozen=True):
    """It does not say who asks: that is known from where it arrives. Helix opens no file that it names."""

    argv: list[str]
    text: str = ""
    """The content of the description's file."""
    context: ContextUsage | None = None
    hook: Hook | None = None
    v: Literal[1] = 1


class Reply(msgspec.Struct, frozen=True):
    """`code` is the exit code: 1 for a refusal, and 2 for wrong usage, when `error` is the usage."""

    ok: bool = True
    output: str = ""
    error: str = ""
    code: int = 0


Answer = Callable[[Request], Reply]


def refusal(why: str) -> Reply:
    return Reply(False, error=why, code=1)


def respond(sent: bytes, answer: Answer) -> bytes:
    """From whatever arrived to one line of JSON."""
    try:
        request = msgspec.json.decode(sent, type=Request) if len(sent) <= REQUEST_BYTES else None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        reply = refusal(f"not a valid request: {error}")
    else:
        reply = answer(request) if request else refusal(TOO_LONG)
    return msgspec.json.encode(reply) + b"\n"
