"""What an agent is told of the one that worked on the card before it."""

import os
from contextlib import suppress

from msgspec import Struct

from workers.jobs.context import Job
from workers.processes.text import printable

TAIL_BYTES = 12_000


class Handover(Struct, frozen=True):
    agent: str
    tail: str


def handover_to(job: Job) -> Handover | None:
    shift = job.card.taken_over_from(job.run.agent)
    if shift is None or shift.agent == job.run.agent:
        return None
    tail = b""
    with suppress(FileNotFoundError), job.engine.home.run_log(job.card.id, shift.run_id).open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        tail = file.read(TAIL_BYTES)
    return Handover(shift.agent, printable(tail.decode(errors="replace")).strip())
