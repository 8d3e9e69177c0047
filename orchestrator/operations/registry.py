"""Operations, named `module.function`. The API and the CLI with no service both call them through here."""

import importlib.util
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_type_hints

import msgspec

from events.errors import HelixError
from orchestrator.operations.engine import Engine


class Call(msgspec.Struct):
    engine: Engine
    actor: str
    folder: str | None = None
    """Where the caller stands, which may tell the project."""


class Request(msgspec.Struct, forbid_unknown_fields=True):
    arguments: msgspec.Raw
    user: str
    folder: str | None = None
    indent: bool = False


F = TypeVar("F", bound=Callable[..., Any])
_OPERATIONS: dict[str, Callable[..., Any]] = {}


def operation(function: F) -> F:
    _OPERATIONS[f"{function.__module__.rpartition('.')[2]}.{function.__name__}"] = function
    return function


@cache
def _find(name: str) -> tuple[Callable[..., Any], type[msgspec.Struct]]:
    module = name.partition(".")[0]
    if module.isidentifier() and importlib.util.find_spec(f"{__package__}.{module}"):
        importlib.import_module(f"{__package__}.{module}")
    if name not in _OPERATIONS:
        raise HelixError(f"there is no operation {name}", "restart `helix serve` if you have upgraded Helix")
    function = _OPERATIONS[name]
    hints = get_type_hints(function)
    _, *parameters = inspect.signature(function).parameters.values()
    fields = [
        (p.name, hints[p.name], msgspec.NODEFAULT if p.default is p.empty else p.default) for p in parameters
    ]
    return function, msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)


def perform(engine: Engine, name: str, body: bytes) -> bytes:
    """Takes a `Request` as JSON, and gives the operation's result as JSON."""
    function, signature = _find(name)
    try:
        request = msgspec.json.decode(body, type=Request)
        arguments = msgspec.json.decode(request.arguments, type=signature)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise HelixError(f"the request is not valid: {error}") from None
    call = Call(engine, f"user:{request.user}", request.folder)
    result = msgspec.json.encode(function(call, **msgspec.structs.asdict(arguments)))
    return msgspec.json.format(result) if request.indent else result
