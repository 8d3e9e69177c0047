"""The RQ pool: `SimpleWorker`s as threads, on a real Redis or on one in this process.

RQ is only transport. A job names a run, and the worker claims that run in the log, so a job that is
doubled does nothing and one that is lost is enqueued again.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

import redis
import structlog
from redis.backoff import NoBackoff
from redis.client import Pipeline
from redis.retry import Retry
from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.utils import now
from rq.worker import WorkerStatus

from events.errors import HelixError
from events.values import Stage
from orchestrator.domain.room import Room

NO_TIMEOUT = -1
REDIS_SECONDS = 2
RECONNECT_SECONDS = 0.5
HEARTBEAT_SECONDS = 5
WORKER_TTL_SECONDS = 45

Perform = Callable[[str, str, str], None]
"""Takes a card's id, a run's id and the worker's name."""

logger = structlog.get_logger()


def connector(url: str | None) -> Callable[[], redis.Redis]:
    """Each call of the result gives a client of its own, since RQ changes its client's timeouts."""
    if url is None:
        import fakeredis

        server = fakeredis.FakeServer()
        return lambda: fakeredis.FakeRedis(server=server)

    def connect() -> redis.Redis:
        try:
            client = redis.Redis.from_url(
                url,
                socket_connect_timeout=REDIS_SECONDS,
                socket_timeout=REDIS_SECONDS,
                retry=Retry(NoBackoff(), 1),
            )
            # Only making a connection, which stays unopened, shows a parameter to be unknown.
            client.connection_pool.connection_class(**client.connection_pool.connection_kwargs)
        except (ValueError, TypeError) as error:
            raise HelixError(f"HELIX_REDIS_URL is not valid: {error}") from None
        return client

    return connect


class _ThreadWorker(SimpleWorker):
    """It keeps no registry of started, finished or failed jobs, since the log has all that.

    They would take some forty commands a job, and in fakeredis each write wakes every waiting worker.
    """

    max_connection_wait_time = RECONNECT_SECONDS

    def __init__(self, queue: str, client: redis.Redis, perform: Callable[[str, str], None]) -> None:
        # With one queue RQ waits with BLMOVE, which fakeredis answers at once. Two block.
        super().__init__(
            [queue, f"{queue}:spare"],
            connection=client,
            serializer=JSONSerializer,
            worker_ttl=WORKER_TTL_SECONDS,
        )
        self._perform = perform

    def execute_job(self, job: Job, queue: Queue) -> None:
        """Never the function that the job names: whoever can write to Redis must not run code here."""
        with self.connection.pipeline(transaction=False) as pipeline:
            self.set_state(WorkerStatus.BUSY, pipeline)
            pipeline.delete(job.key)
            pipeline.execute()
        try:
            self._perform(*job.args)
        except Exception:
            logger.exception("a job failed", job=job.id)

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        """RQ asks for three around each job."""
        if not self.last_heartbeat or abs(now() - self.last_heartbeat).total_seconds() > HEARTBEAT_SECONDS:
            super().heartbeat(timeout, pipeline)

    def _install_signal_handlers(self) -> None:
        """Signals belong to the service's main thread."""

    def _set_ip_address(self, connection: redis.Redis) -> None:
        """It asks with commands that fakeredis and some hosted Redis services lack."""
        self.ip_address = "unknown"

    def subscribe(self) -> None:
        """Runs are stopped through the log, so RQ's command channel would only cost a thread."""


class Pool:
    def __init__(self, url: str | None, namespace: str, size: Room, perform: Perform) -> None:
        self._connect = connector(url)
        self._size = size
        self._perform = perform
        self._closed = False
        self.error: str | None = None
        """Why Redis cannot be used at present."""
        self._client = self._connect()
        self._agents, self._landings = self._queue(namespace, "agents"), self._queue(namespace, "landings")

    def start(self) -> None:
        """Landings have workers of their own, and so never wait behind agents."""
        kinds = (("agent", self._agents, self._size.agents), ("landing", self._landings, self._size.landings))
        for kind, queue, count in kinds:
            for number in range(1, count + 1):
                name = f"{kind}-{number}"
                threading.Thread(target=self._work, args=(queue.name, name), name=name, daemon=True).start()

    def close(self) -> None:
        self._closed = True

    def enqueue(self, card_id: str, run_id: str, stage: Stage, namespace: str = "") -> None:
        """While Redis is away this does nothing: the `requeue` chore sends the job when it is back.

        `namespace` is that of another host's pool.
        """
        if self.error:
            return
        own = self._landings if stage is Stage.LAND else self._agents
        with self._noting_errors():
            (self._queue(namespace, "agents") if namespace else own).enqueue_call(
                "workers.jobs.job.perform", args=(card_id, run_id), job_id=run_id, timeout=NO_TIMEOUT
            )

    def waiting(self) -> set[str]:
        """The runs whose jobs stand in a queue. Asking also finds out whether Redis is back."""
        with self._noting_errors():
            found = {*self._agents.get_job_ids(), *self._landings.get_job_ids()}
            if self.error:
                logger.info("Redis is back")
            self.error = None
            return found
        return set()

    def _queue(self, namespace: str, name: str) -> Queue:
        return Queue(f"helix:{namespace}:{name}", self._client, serializer=JSONSerializer)

    @contextlib.contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            if not self.error:
                logger.error("Redis cannot be used; runs wait for it", error=str(error))
            self.error = str(error)

    def _work(self, queue: str, name: str) -> None:
        def perform(card_id: str, run_id: str) -> None:
            self._perform(card_id, run_id, name)

        # RQ's worker gives up when Redis fails at the wrong moment, so another takes its place.
        while not self._closed:
            try:
                with self._noting_errors(), self._connect() as client:
                    _ThreadWorker(queue, client, perform).work(logging_level="WARNING")
            except Exception:
                logger.exception("a worker failed, and is replaced", worker=name)
            time.sleep(RECONNECT_SECONDS)
