"""Operations, named `module.function`. The API and the CLI with no service both call them through here."""

import importlib.util
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_type_hints

import msgspec

from events.errors import Forbidden, HelixError, NotFound
from orchestrator.operations.access import Identity
from orchestrator.operations.engine import Engine
from orchestrator.operations.retrying import retrying


class Call(msgspec.Struct):
    engine: Engine
    actor: str
    folder: str | None = None
    """Where the caller stands, which may tell the project."""
    organization: str = ""
    owner: bool = True

    @classmethod
    def by(
        cls, engine: Engine, caller: Identity, organization: str = "", folder: str | None = None
    ) -> "Call":
        owner = caller.organizations is None
        scoped = engine.scoped(caller.organizations, organization)
        return cls(scoped, f"user:{caller.user}", folder if owner else None, organization, owner)

    @property
    def user(self) -> str:
        return self.actor.removeprefix("user:")


class Request(msgspec.Struct, forbid_unknown_fields=True):
    arguments: msgspec.Raw
    user: str
    folder: str | None = None
    organization: str = ""
    indent: bool = False


F = TypeVar("F", bound=Callable[..., Any])
_OPERATIONS: dict[str, Callable[..., Any]] = {}


_SHARED: set[Callable[..., Any]] = set()


def operation(function: F) -> F:
    """One that only the home's owner may call."""
    function = retrying(function)
    _OPERATIONS[f"{function.__module__.rpartition('.')[2]}.{function.__name__}"] = function
    return function


def shared(function: F) -> F:
    """One that members may call too. It must find what it works on through `naming`."""
    _SHARED.add(function := operation(function))
    return function


@cache
def _find(name: str) -> tuple[Callable[..., Any], type[msgspec.Struct]]:
    module = name.partition(".")[0]
    if module.isidentifier() and importlib.util.find_spec(f"{__package__}.{module}"):
        importlib.import_module(f"{__package__}.{module}")
    if name not in _OPERATIONS:
        raise NotFound(f"there is no operation {name}", "restart `helix serve` if you have upgraded Helix")
    function = _OPERATIONS[name]
    hints = get_type_hints(function)
    _, *parameters = inspect.signature(function).parameters.values()
    fields = [
        (p.name, hints[p.name], msgspec.NODEFAULT if p.default is p.empty else p.default) for p in parameters
    ]
    return function, msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)


def perform(engine: Engine, name: str, body: bytes, caller: Identity | None = None) -> bytes:
    """Takes a `Request` as JSON, and gives the result as JSON. With no key's `caller`, it is the owner."""
    function, signature = _find(name)
    if caller and caller.organizations is not None and function not in _SHARED:
        raise Forbidden("only the owner of this Helix home may do that")
    try:
        request = msgspec.json.decode(body, type=Request)
        arguments = msgspec.json.decode(request.arguments, type=signature)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HelixError(f"the request is not valid: {error}") from None
    call = Call.by(engine, caller or Identity(request.user), request.organization, request.folder)
    result = msgspec.json.encode(function(call, **msgspec.structs.asdict(arguments)))
    return msgspec.json.format(result) if request.indent else result
