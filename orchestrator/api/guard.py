"""What every request passes before any route sees it: its key, and the limit on its size."""

import re
from collections.abc import Callable

from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from events.errors import HelixError
from orchestrator.api.paths import BODY_BYTES, PREFIX, SIGNATURE
from orchestrator.domain.bounds import ATTACHMENT_BYTES
from orchestrator.operations.access import Identity

OPEN_PATHS = {"/healthz"}
UPLOAD_PATHS = re.compile(rf"{PREFIX}/(uploads|spec-tasks/[^/]+/attachments)")
UPLOAD_BYTES = 5 * ATTACHMENT_BYTES
_HANG_UP = {"Connection": "close"}
"""Or the server would go on reading the body that it has refused."""

Identify = Callable[[str], Identity | None]


class Guard:
    """Without `identify` it guards the owner's socket, and asks for no key."""

    def __init__(self, app: ASGIApp, identify: Identify | None) -> None:
        self._app, self._identify = app, identify

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def signed(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)[SIGNATURE] = "1"
            await send(message)

        headers = MutableHeaders(scope=scope)
        uploading = UPLOAD_PATHS.fullmatch(scope["path"])
        if not uploading:
            # `curl -d` calls its JSON a form. A web page gains nothing by that, since it has no key.
            headers["content-type"] = "application/json"
        limit = UPLOAD_BYTES if uploading else BODY_BYTES
        too_large = f"the request's body is larger than the {limit >> 20} MiB allowed"
        refusal = await self._admit(scope, headers)
        if not refusal and int(headers.get("content-length", 0)) > limit:
            refusal = PlainTextResponse(too_large, 413)
        if refusal:
            refusal.headers.update(_HANG_UP)
            return await refusal(scope, receive, signed)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large, _HANG_UP)
            return message

        return await self._app(scope, counted, signed)

    async def _admit(self, scope: Scope, headers: Headers) -> PlainTextResponse | None:
        state = scope.setdefault("state", {})
        state |= {"caller": None, "key": ""}
        if self._identify is None or scope["path"] in OPEN_PATHS:
            return None
        scheme, _, key = headers.get("authorization", "").partition(" ")
        try:
            if scheme.lower() == "bearer":
                state |= {"caller": await run_in_threadpool(self._identify, key.strip()), "key": key.strip()}
        except HelixError:
            return PlainTextResponse("the service cannot check keys at present", 503)
        if state["caller"]:
            return None
        text = "this API key is unknown or revoked" if key else "an API key is needed"
        return PlainTextResponse(
            f"{text}\nhint: set HELIX_API_KEY to one from `helix key create`",
            401,
            {"WWW-Authenticate": "Bearer"},
        )
