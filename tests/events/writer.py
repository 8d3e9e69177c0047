"""Many processes that fill a project with cards, and do whichever runs they are dispatched."""

import multiprocessing
import os
import sys
from pathlib import Path

from events import cards as facts
from events.values import Outcome, Spec
from orchestrator.domain.drafts import Draft
from orchestrator.domain.room import Room
from orchestrator.domain.runs import Ending
from orchestrator.home import Home
from orchestrator.operations import cards, runs
from orchestrator.operations.engine import Engine
from orchestrator.operations.registry import Call
from orchestrator.settings import Settings

PROCESSES = 16


def work(engine, name, project, count):
    """Gives the ids of the cards that it was told were made."""
    made, dispatched = [], []
    engine = engine.scoped(None, "")
    engine.committed = lambda batch: dispatched.extend(
        (each.stream, each.event.run_id) for each in batch if isinstance(each.event, facts.RunDispatched)
    )
    while len(made) < count or dispatched:
        if len(made) < count:
            draft = Draft(f"{name} {len(made)}")
            made.append(cards.create(Call(engine, f"user:{name}"), draft, project, start=True)["id"])
        if dispatched:
            card_id, run_id = dispatched.pop()
            assert runs.claim(engine, card_id, run_id, name)
            ended = facts.RunEnded(run_id, Outcome.SUCCEEDED)
            runs.finish(engine, card_id, Ending(ended, facts.SpecWritten(Spec("r", "d", "t"))))
    return made


def work_in_a_process(home, url, count, everyone):
    engine = Engine(Home(Path(home)), Settings(database_url=url), durable=False)
    engine.workers = Room(100, 2)
    everyone.wait(60)
    for card_id in work(engine, f"w{os.getpid()}", "prj", int(count)):
        os.write(1, f"{card_id}\n".encode())


if __name__ == "__main__":
    # Forked, since so many interpreters would take far longer to start than to write.
    context = multiprocessing.get_context("fork")
    arguments = (*sys.argv[1:], context.Barrier(PROCESSES))
    processes = [context.Process(target=work_in_a_process, args=arguments) for _ in range(PROCESSES)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    sys.exit(any(process.exitcode for process in processes))
