"""From a request to the call of an operation, and from its result to a response."""

import hashlib
from typing import Annotated, Any

import msgspec
from fastapi import Depends, Request, Response
from msgspec.structs import replace

from orchestrator.operations.access import Identity
from orchestrator.operations.registry import Call
from orchestrator.user import local_user


async def _call(request: Request) -> Call:
    return Call.by(request.app.state.engine, request.state.caller or Identity(local_user()))


Caller = Annotated[Call, Depends(_call)]


def within(call: Call, organization: str | None) -> Call:
    if not organization:
        return call
    return replace(call, engine=call.engine.preferring(organization), organization=organization)


def json(result: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(result), status, media_type="application/json")


def json_unless_unchanged(result: Any, request: Request) -> Response:
    response = json(result)
    tag = f'"{hashlib.sha256(response.body).hexdigest()[:32]}"'
    known = {
        given.strip().removeprefix("W/") for given in request.headers.get("if-none-match", "").split(",")
    }
    response = Response(status_code=304) if tag in known else response
    response.headers["ETag"] = tag
    return response
