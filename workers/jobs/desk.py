"""Serves `board` to one run: to its agent, and to the set-up before it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from orchestrator.incard.install import board_variables, install
from orchestrator.incard.spool import serving
from orchestrator.incard.wire import Reply, Request
from orchestrator.operations.in_card import Caller, answer
from orchestrator.operations.pulses import ContextUsage, Pulse
from workers.jobs.context import Job
from workers.processes.supervision import StopSignal


def spool_dir(job: Job) -> Path:
    return job.scratch / "spool"


class _Interruption(threading.Event):
    """Passes on the run's own stop."""

    def __init__(self) -> None:
        super().__init__()
        self.signal = StopSignal()

    def set(self) -> None:
        self.signal.set()


class Desk:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.folder = spool_dir(job) / "board"
        self._set_up = _Interruption()

    @property
    def variables(self) -> dict[str, str]:
        job = self._job
        return board_variables(job.engine.home, self.folder, job.card.id, job.environment)

    @property
    def pulse(self) -> Pulse:
        return self._job.engine.pulses.get(self._job.card.id, self._job.run.id)

    def show_context(self, tokens: int, window: int) -> None:
        """Figures that are out of range would make the whole pulse unreadable, so they are dropped."""
        job = self._job
        with suppress(OSError, msgspec.ValidationError):
            context = msgspec.convert({"tokens": tokens, "window": window}, ContextUsage)
            job.engine.pulses.change(job.card.id, job.run.id, lambda pulse: replace(pulse, context=context))

    @contextmanager
    def open(self) -> Iterator[None]:
        install(self._job.engine.home)
        with serving(self.folder, self._answer):
            yield

    @contextmanager
    def until_set_up(self) -> Iterator[StopSignal]:
        """A signal that `board setup` sets, and so does a stop."""
        self._set_up = _Interruption()
        with self._job.stop.waking(self._set_up):
            if self._job.stop.is_set():
                self._set_up.set()
            yield self._set_up.signal

    def ask(self, request: Request) -> Reply:
        job = self._job
        return answer(job.engine, Caller(job.card.id, job.run.id), request)

    def _answer(self, request: Request) -> Reply:
        reply = self.ask(request)
        if reply.ok and "setup" in request.argv and self.pulse.setup:
            self._set_up.set()
        return reply
