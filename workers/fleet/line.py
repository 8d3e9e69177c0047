"""A worker's calls to the service. One outlasts a restart of the service or of the database."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from events.database import StoreError
from events.errors import HelixError
from orchestrator.git.wire import RemoteError
from orchestrator.operations.engine import Engine
from orchestrator.operations.hosts import SERVICE_CHANNEL
from workers.fleet import parcels
from workers.fleet.messages import Request
from workers.fleet.parcels import REPLY, Parcel
from workers.jobs.context import Stopped
from workers.processes.supervision import StopSignal

LOOK_SECONDS = 2


class Line:
    def __init__(self, engine: Engine, channel: str) -> None:
        self._engine, self.channel = engine, channel
        self._waiting: dict[str, threading.Event] = {}

    def hear(self, text: str) -> None:
        """An empty text says that notifications may have been missed."""
        for reply, woken in list(self._waiting.items()):
            if text in ("", reply):
                woken.set()

    def ask(
        self,
        request: Request,
        answer: Any = None,
        *,
        send: Path | None = None,
        receive: Path | None = None,
        stop: StopSignal | None = None,
    ) -> Any:
        """Waits for ever, unless it has a `stop`. Raises `Stopped` also if the run is no longer ours."""
        call, stop = self._engine.new_id("call"), stop or StopSignal()
        parcel = Parcel(msgspec.msgpack.encode(request), self.channel)
        woken = self._waiting[call + REPLY] = threading.Event()
        try:
            with stop.waking(woken):
                reply = self._exchange(call, parcel, send, receive, woken, stop)
        finally:
            del self._waiting[call + REPLY]
        match reply.refusal:
            case "ended":
                raise Stopped
            case "unreachable":
                raise RemoteError(reply.error, reply.hint)
            case "failed":
                raise HelixError(reply.error, reply.hint)
        return msgspec.msgpack.decode(reply.body, type=answer)

    def _exchange(
        self,
        call: str,
        parcel: Parcel,
        send: Path | None,
        receive: Path | None,
        woken: threading.Event,
        stop: StopSignal,
    ) -> Parcel:
        sent = False
        while not stop.is_set():
            with suppress(StoreError), self._engine.database.direct() as db:
                if sent and (reply := parcels.get(db, call + REPLY, receive)):
                    parcels.drop(db, call + REPLY)
                    return reply
                if not (sent and parcels.is_under_way(db, call)):
                    sent = True
                    parcels.put(db, call, parcel, send, SERVICE_CHANNEL)
            woken.wait(LOOK_SECONDS)
            woken.clear()
        raise Stopped
