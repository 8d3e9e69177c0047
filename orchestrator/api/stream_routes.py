"""The log, as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from events.database import Unavailable
from events.errors import HelixError
from orchestrator.api.calling import Caller
from orchestrator.operations import history
from orchestrator.operations.moments import Moment
from orchestrator.operations.registry import Call
from orchestrator.operations.views import Json

GLANCE_SECONDS = 0.03
KEEP_ALIVE_SECONDS = 15
RETRY_SECONDS = 0.5

router = APIRouter(tags=["events"])


@router.get("/events", response_class=StreamingResponse)
async def stream_events(
    call: Caller,
    request: Request,
    project_id: str = "",
    after: Annotated[int, Query(ge=0, lt=2**63, description="Begin after this position.")] = 0,
    follow: Annotated[bool, Query(description="If false, end at the end of the log.")] = True,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**63)] = None,
) -> StreamingResponse:
    """Each event's `id` is its position, so a client that reconnects with `Last-Event-ID` misses none."""
    engine, identify = request.app.state.engine, request.state.identify

    def read(position: int) -> Json | None:
        # Asked again for each page, so that a revoked key, ended session or removed member stops receiving.
        caller = identify() if identify else None
        if identify and caller is None:
            return None
        current = Call.by(engine, caller) if caller else call
        return history.events(current, project_id or None, since=Moment(position))

    async def messages(page: Json | None) -> AsyncIterator[bytes]:
        while page:
            yield b"".join(map(_message, page["events"])) or b": waiting\n\n"
            if not page["more"]:
                if not follow:
                    return
                until = time.monotonic() + KEEP_ALIVE_SECONDS
                while engine.live.position <= page["position"] and time.monotonic() < until:
                    if engine.live.closing:
                        return
                    await asyncio.sleep(GLANCE_SECONDS)
            position = page["position"]
            try:
                page = await run_in_threadpool(read, position)
            except Unavailable:
                if engine.live.closing or not follow:
                    return
                page = {"position": position, "events": [], "more": True}
                await asyncio.sleep(RETRY_SECONDS)
            except HelixError:
                return

    first = await run_in_threadpool(read, after if last_event_id is None else last_event_id)
    return StreamingResponse(
        messages(first), media_type="text/event-stream", headers={"Cache-Control": "no-store"}
    )


def _message(event: Json) -> bytes:
    return b"id: %d\ndata: %b\n\n" % (event["position"], msgspec.json.encode(event))
