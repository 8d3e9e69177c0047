"""Takes the workers' calls, each on a thread, and leaves the replies."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec
import structlog

from events.database import StoreError
from events.errors import HelixError
from orchestrator.git.wire import RemoteError
from orchestrator.operations.engine import Engine
from workers.fleet import parcels
from workers.fleet.answers import answer
from workers.fleet.messages import Request
from workers.fleet.parcels import REPLY, Parcel
from workers.jobs.context import Stopped

THREADS = 16
EVERY_SECONDS = 2

logger = structlog.get_logger()


class Switchboard:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._threads = ThreadPoolExecutor(THREADS, "calls")
        self._taken: set[str] = set()
        self._guard = threading.Lock()
        self._closed = False

    def __call__(self) -> float:
        """A chore: finds the calls whose notification was missed, or whose answer could not be stored."""
        with self._engine.database.direct() as db:
            calls = parcels.unanswered(db)
        for call in calls:
            self.take(call)
        return EVERY_SECONDS

    def take(self, call: str) -> None:
        with self._guard:
            if call.isidentifier() and call not in self._taken and not self._closed:
                self._taken.add(call)
                self._threads.submit(self._serve, call)

    def close(self) -> None:
        """Calls that were not begun stay in the database, for the next service."""
        with self._guard:
            self._closed = True
        self._threads.shutdown(cancel_futures=True)

    def _serve(self, call: str) -> None:
        database, file = self._engine.database, self._engine.home.scratch / call
        try:
            file.parent.mkdir(exist_ok=True)
            with database.direct() as db:
                request = parcels.get(db, call, file)
            if request:
                reply, enclosed = self._reply(request, file)
                with database.direct() as db:
                    parcels.put(db, call + REPLY, reply, enclosed, request.sender)
                    parcels.drop(db, call)
        except StoreError:
            pass
        except Exception as error:
            logger.error(
                "cannot answer a worker yet", error=str(error), exc_info=not isinstance(error, OSError)
            )
        finally:
            with suppress(OSError):
                file.unlink()
            self._taken.discard(call)

    def _reply(self, request: Parcel, file: Path) -> tuple[Parcel, Path | None]:
        try:
            body, enclosed = answer(self._engine, msgspec.msgpack.decode(request.body, type=Request), file)
        except StoreError:
            raise
        except Stopped:
            return Parcel(refusal="ended"), None
        except RemoteError as error:
            return Parcel(refusal="unreachable", error=error.message, hint=error.hint), None
        except OSError as error:
            return Parcel(refusal="unreachable", error=f"On the service: {error}"), None
        except HelixError as error:
            return Parcel(refusal="failed", error=error.message, hint=error.hint), None
        except msgspec.DecodeError as error:
            problem = f"the service cannot read this worker's request ({error})"
            return Parcel(refusal="unreachable", error=problem, hint="run one release on every host"), None
        except Exception as error:
            logger.exception("a worker's call failed inside Helix")
            return Parcel(refusal="failed", error=f"Helix itself failed: {error!r}"), None
        return Parcel(msgspec.msgpack.encode(body)), enclosed
