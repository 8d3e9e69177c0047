"""`--dry-run`: the real scheduler flies the run on a throwaway copy of the log, and every run succeeds."""

import os
import shlex
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import msgspec

from events import cards
from events.errors import HelixError
from events.event import Event
from events.tracking import NextAction
from events.values import Outcome, Spec, Stage
from orchestrator.autopilot.trailers import NOTHING_READY
from orchestrator.cli.output import one_line, show, tell
from orchestrator.domain.card import STAGES, Card
from orchestrator.domain.reviews import FILES_ALWAYS_REVIEWED
from orchestrator.domain.room import Room
from orchestrator.domain.runs import Ending
from orchestrator.home import Home
from orchestrator.operations import autopilot, runs
from orchestrator.operations.engine import Engine
from orchestrator.operations.registry import Call
from orchestrator.operations.terms import Wishes
from orchestrator.projections import queries, rebuild
from orchestrator.settings import load_settings
from workers.agents.launch import command_line
from workers.jobs.agent_job import Bench
from workers.jobs.context import Job
from workers.jobs.stages import agent_job_for
from workers.processes.supervision import StopSignal

PILOT = "apl_dry_run"
_LARGE = 10**9


def dry_run(wishes: str, project: str) -> None:
    asked = msgspec.json.decode(wishes, type=Wishes)
    with _rehearsal() as engine:
        autopilot.end_abandoned(engine)
        engine.workers = Room(agents=1, landings=1, autopilot_only=True)
        try:
            begun = autopilot.begin(
                Call(engine, "dry-run", os.getcwd()), PILOT, os.getpid(), asked, project or None
            )
        except HelixError as error:
            if error.message != NOTHING_READY:
                raise
            show(NOTHING_READY)
            return
        # From here on only paths are asked of it, and they should be those of a real run.
        engine.home, engine.settings = Home.from_environment(), load_settings()
        for job in _runs(engine, begun["project_id"]):
            _show(job)
    tell("helix: this was a dry run: nothing was started or changed")


@contextmanager
def _rehearsal() -> Iterator[Engine]:
    settings = load_settings()
    source = settings.database_path or Home.from_environment().database
    with tempfile.TemporaryDirectory(prefix="helix-dry-run-") as folder:
        home = Home(Path(folder))
        if source.exists() and not settings.postgres_url:
            try:
                with (
                    closing(sqlite3.connect(source)) as real,
                    closing(sqlite3.connect(home.database)) as copy,
                ):
                    real.backup(copy)
            except sqlite3.Error as error:
                raise HelixError(f"cannot copy {source} for a dry run: {error}") from None
        with closing(
            Engine(home, settings.model_copy(update={"database_url": None}), durable=False)
        ) as engine:
            if settings.postgres_url:
                with closing(Engine(Home.from_environment(), settings)) as original:
                    rebuild.copy_all(original.database, engine.database)
            yield engine


def _runs(engine: Engine, project_id: str) -> Iterator[Job]:
    woken_at = None
    while True:
        with engine.read() as board:
            project, running = board.project(project_id), queries.with_runs(board)
            wake_at = queries.next_wake(board)
        if not project.active_pilot:
            return
        for card in running[:1]:
            assert card.run
            if card.grip and card.run.stage is not Stage.LAND:
                yield Job(engine, card, project, card.run, StopSignal())
            ended = cards.RunEnded(card.run.id, Outcome.SUCCEEDED)
            runs.finish(engine, card.id, Ending(ended, _success(card, card.run.stage)))
        if not running:
            if wake_at in (None, woken_at):
                return
            woken_at = wake_at
            engine.clock = partial(max, engine.clock(), wake_at or 0)
            runs.wake(engine)


def _success(card: Card, stage: Stage) -> Event:
    if card.step not in STAGES:
        return cards.ReviewReported(())
    match stage:
        case Stage.SPEC:
            return cards.SpecWritten(Spec("", "", ""))
        case Stage.IMPLEMENT:
            return cards.WorkSubmitted("", "", card.name, lines=_LARGE)
        case Stage.LAND:
            return cards.CardLanded("", "")
    return cards.StageReported({"next_action": NextAction.STOP.value, "reason": "a dry run"})


def _show(job: Job) -> None:
    card, run = job.card, job.run
    root = job.worktrees_root if card.step in STAGES else job.verify_root
    launch = agent_job_for(job).launch(Bench([place.under(root) for place in job.places]), prompt="")
    about = card.name if card.errand else f"{run.stage} {card.id} {card.label}"
    threshold = job.terms.review_threshold if job.terms and card.review_due else 0
    unless = (
        f", unless it changes under {threshold} lines in under {FILES_ALWAYS_REVIEWED} files"
        if threshold
        else ""
    )
    tuning = f"model {launch.agent.model or 'its own'}, effort {run.effort or 'its own'}"
    show(one_line(f"# {about}: {run.agent}, {tuning}{unless}"))
    show(shlex.join(command_line(launch)))
