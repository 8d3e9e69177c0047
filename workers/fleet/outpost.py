"""Where a worker's runs are done. By the time one is recorded as ended, the service has all that it made."""

import random
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import structlog
from msgspec.structs import replace

from events.errors import HelixError
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.domain.retention import may_be_shelved
from orchestrator.domain.runs import Ending
from orchestrator.domain.times import DAY_MS
from orchestrator.git import disk
from orchestrator.git.places import places_of
from orchestrator.git.side_by_side import remove_scratch_trees
from orchestrator.operations.engine import Engine
from workers.fleet.carrying import Carrier, discard, lineage_dir
from workers.fleet.line import Line
from workers.fleet.messages import Append, Finish, Piece, ReadAttachment, ReadTranscript
from workers.fleet.run_files import RunFiles, checked, write_piece
from workers.jobs.context import Job, Stopped
from workers.jobs.job import undelivered
from workers.jobs.station import Station
from workers.jobs.turns import one_at_a_time
from workers.leases import Leases
from workers.processes.supervision import StopSignal

SHIP_SECONDS = 1
SHIP_BYTES = 16 << 20
SWEEP_SECONDS = 10
CHECKPOINT_LEASES = 2

logger = structlog.get_logger()


class _Visit:
    def __init__(self, line: Line, job: Job) -> None:
        self.job, self._line = job, line
        self.files = RunFiles(job.engine.home, job.card.id, job.run.id)
        self.prepared = False
        self.shipping, self.carrying = threading.Lock(), threading.Lock()

    @cached_property
    def carriers(self) -> list[Carrier]:
        return [Carrier(self._line, self.job, place) for place in self.job.places]


class Outpost(Station):
    label = "Its worker"

    def __init__(self, engine: Engine, leases: Leases, name: str, line: Line) -> None:
        super().__init__(engine, leases, name)
        self._line = line
        self._visits: dict[str, _Visit] = {}

    @contextmanager
    def hosting(self, card: Card, project: Project, stop: StopSignal) -> Iterator[Job]:
        home = self.engine.home
        # A run that the service has given up may still be ending here when the card comes back.
        with one_at_a_time(f"visit {card.id}"), super().hosting(card, self._localised(project), stop) as job:
            self._visits[card.id] = _Visit(self._line, job)
            try:
                yield job
            finally:
                del self._visits[card.id]
            shutil.rmtree(home.runs / card.id, ignore_errors=True)
            for held in card.attachments:
                with suppress(OSError, HelixError):
                    home.attachment(checked(held.file.id)).unlink()

    def record(self, job: Job, ending: Ending) -> None:
        visit = self._visits[job.card.id]
        with visit.carrying:
            visit.prepared = False
            try:
                for carrier in visit.carriers:
                    carrier.take_back()
            except Stopped:
                logger.warning("the service has given this run up, so its result is dropped")
            except (HelixError, OSError) as error:
                why = f"Its work could not be brought from {self.name} to the service"
                ending = undelivered(job, ending, error, why)
        with visit.shipping, suppress(HelixError, OSError):
            while self._ship([visit]):
                pass
        try:
            self._line.ask(Finish.of(job.card.id, ending))
        except Stopped:
            pass
        except HelixError as error:
            logger.error("the service could not record a run's result", error=error.message)

    def ship(self) -> float:
        """A chore: sends what the runs have written since its last pass."""
        with ExitStack() as held:
            visits = [
                visit for visit in list(self._visits.values()) if visit.shipping.acquire(blocking=False)
            ]
            for visit in visits:
                held.callback(visit.shipping.release)
            self._ship(visits)
        return SHIP_SECONDS

    def checkpoint(self) -> float:
        """A chore, so that the loss of this host costs only the last moments of each run's work."""
        for visit in list(self._visits.values()):
            with visit.carrying, suppress(Stopped, HelixError, OSError):
                for carrier in visit.carriers if visit.prepared else ():
                    carrier.take_back(if_changed=True)
        return self.engine.settings.lease * CHECKPOINT_LEASES

    def sweep(self) -> float:
        """A chore: gives back the disk of cards that are finished with, or have moved."""
        home = self.engine.home
        folders = (home.worktrees, lineage_dir(home, "_").parent, home.specs, home.runs)
        for card_id in {path.name for folder in folders for path in folder.glob("spt_*")}:
            if card_id not in self._visits:
                try:
                    self._clear(card_id)
                except (HelixError, OSError) as error:
                    logger.warning("could not clear a worktree", card_id=card_id, error=str(error))
        return SWEEP_SECONDS

    def _clear(self, card_id: str) -> None:
        home = self.engine.home
        with one_at_a_time(f"visit {card_id}"):
            with self.engine.read() as board:
                if not board.has_card(card_id):
                    return
                card = board.card(card_id)
                config = self._localised(board.project(card.project_id)).config
            if card.run and card.run.host == self.name:
                return
            if not card.run:
                disk.erase(home.runs / card_id)
            if card.holds_worktree and card.host == self.name and not self._is_abandoned(card):
                return
            places = [place for place in places_of(config, card.branching) if Path(place.url).exists()]
            for place in places if home.worktree(card_id).exists() else ():
                discard(home, card, place)
            remove_scratch_trees(places, home.verify_tree(card_id))
            for folder in (home.worktree(card_id), home.spec_dir(card_id), lineage_dir(home, card_id)):
                disk.erase(folder)

    def _is_abandoned(self, card: Card) -> bool:
        """Its next run begins from the service's shelf."""
        days = self.engine.settings.keep_worktrees
        return bool(days) and may_be_shelved(card, self.engine.clock() - round(days * DAY_MS), self.name)

    def _localised(self, project: Project) -> Project:
        """A path in a project's settings is on the service's disk. Whatever is there on ours is another's."""
        config = project.config
        copies = (
            replace(where, url=str(self.engine.home.clone(where.remote or where.url)), name=place.name)
            for where, place in zip(config.repositories, places_of(config), strict=True)
        )
        return replace(project, config=replace(config, repositories=tuple(copies)))

    def _bring_work(self, job: Job) -> None:
        home, card, visit = self.engine.home, job.card, self._visits[job.card.id]
        moved = [carrier.bring() for carrier in visit.carriers]
        if any(moved):
            self._begin_afresh(job)
        for held in card.attachments:
            self._download(job, ReadAttachment(held.file.id), home.attachment(checked(held.file.id)))
        if shift := card.taken_over_from(job.run.agent):
            self._download(job, ReadTranscript(card.id, shift.run_id), home.run_log(card.id, shift.run_id))
        # The service has cleared it, and `discard` ours.
        card.stale_tree = False
        visit.prepared = True

    def _download(self, job: Job, request: ReadAttachment | ReadTranscript, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        if not self._line.ask(request, bool, receive=target, stop=job.stop):
            target.unlink()

    def _ship(self, visits: Sequence[_Visit]) -> bool:
        """Gives whether there was anything to send."""
        unsent, size = [], 0
        for visit in random.sample(visits, len(visits)):
            if size < SHIP_BYTES:
                unsent.append((visit, visit.files.unsent()))
                size += sum(len(piece.data) for piece in unsent[-1][1])
        if not (pieces := [piece for _, some in unsent for piece in some]):
            return False
        for spent in self._line.ask(Append(pieces), list[Piece]):
            if spent.card_id not in self._visits:
                write_piece(self.engine.home, spent)
        for visit, some in unsent:
            visit.files.sent(some)
        return True
