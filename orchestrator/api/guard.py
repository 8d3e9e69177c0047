"""What every request passes before any route sees it: its origin, its key or session, and its size."""

import re
from functools import partial

from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from events.errors import HelixError
from orchestrator.api.paths import BODY_BYTES, PREFIX, SIGNATURE
from orchestrator.api.web_routes import identify_session, needs_no_session, session_in
from orchestrator.domain.bounds import ATTACHMENT_BYTES
from orchestrator.operations.access import identify
from orchestrator.operations.engine import Engine
from orchestrator.web.origins import SAFETY_HEADERS, is_from_elsewhere, is_our_host

OPEN_PATHS = {"/healthz", "/readyz"}
UPLOAD_PATHS = re.compile(rf"{PREFIX}/(uploads|spec-tasks/[^/]+/attachments)")
UPLOAD_BYTES = 5 * ATTACHMENT_BYTES
_HANG_UP = {"Connection": "close"}
"""Or the server would go on reading the body that it has refused."""

_PUBLIC_URL_HINT = "hint: behind a proxy, start the service with HELIX_PUBLIC_URL set to the board's address"


class Guard:
    """Unless `keyed`, it guards the owner's socket, and asks for no key."""

    def __init__(self, app: ASGIApp, engine: Engine, keyed: bool) -> None:
        self._app, self._engine, self._keyed = app, engine, keyed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def signed(message: Message) -> None:
            if message["type"] == "http.response.start":
                answer = MutableHeaders(scope=message)
                answer.update(SAFETY_HEADERS | {SIGNATURE: "1"})
            await send(message)

        headers = MutableHeaders(scope=scope)
        uploading = UPLOAD_PATHS.fullmatch(scope["path"])
        if not uploading:
            # `curl -d` calls its JSON a form. A web page gains nothing by that, since it has no key or proof.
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
        """Leaves the `caller` in the request's state, and `identify` to ask again during a long answer."""
        state = scope.setdefault("state", {})
        state |= {"caller": None, "key": "", "identify": None}
        if not self._keyed or scope["path"] in OPEN_PATHS:
            return None
        scheme, _, key = headers.get("authorization", "").partition(" ")
        key = key.strip() if scheme.lower() == "bearer" else ""
        session, is_open = session_in(headers), needs_no_session(scope["path"])
        public_url = self._engine.settings.public_url
        # A key is sent on purpose, so a program may reach the service by any name. A cookie is not.
        if (is_open or session) and not is_our_host(headers, public_url):
            return PlainTextResponse(f"the board is not served under this name\n{_PUBLIC_URL_HINT}", 403)
        if is_from_elsewhere(headers, public_url):
            return PlainTextResponse(f"a page from another origin sent this\n{_PUBLIC_URL_HINT}", 403)
        if is_open:
            return None
        if session:
            state["identify"] = partial(identify_session, self._engine, session)
            text = "this browser is not signed in\nhint: run `helix web`"
        else:
            state |= {"key": key, "identify": partial(identify, self._engine, key) if key else None}
            text = "this API key is unknown or revoked" if key else "an API key is needed"
            text += "\nhint: set HELIX_API_KEY to one from `helix key create`"
        try:
            state["caller"] = state["identify"] and await run_in_threadpool(state["identify"])
        except HelixError:
            return PlainTextResponse("the service cannot check keys at present", 503)
        return None if state["caller"] else PlainTextResponse(text, 401, {"WWW-Authenticate": "Bearer"})
