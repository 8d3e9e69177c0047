"""Follows the log, and sends one message each time that a person is needed."""

import time
from collections.abc import Iterable

import structlog

from events import log
from events.projects import DailyBudgetRenewed
from events.pulls import IntegrationChanged, IntegrationEnded
from orchestrator.domain import upkeep
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.domain.status import UNFINISHED
from orchestrator.operations.engine import Engine
from orchestrator.operations.needs import daily_budget_of, need_of
from orchestrator.operations.why import Inquiry
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard
from workers.notifications.destinations import Destination, destinations_in
from workers.notifications.needs import message_of, message_on
from workers.notifications.outbox import Message, Outbox, load_outbox

OUTBOX = "notifications.json"
EVERY_SECONDS = 1
IDLE_SECONDS = 3600
FIRST_RETRY_SECONDS = 2
LONGEST_RETRY_SECONDS = 300

logger = structlog.get_logger()


class Notify:
    """It is made before the service does any work, so that all it finds waiting then is history."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._path = engine.home.root / OUTBOX
        self._destinations = destinations_in(engine.settings.notify)
        self._retries: dict[str, tuple[float, float]] = {}
        """For each destination that is failing: when to try again, and the last wait."""
        self._outbox = Outbox(0, 0)
        if self._destinations:
            self._open()
        else:
            self._path.unlink(missing_ok=True)

    def __call__(self) -> float:
        if not self._destinations:
            return IDLE_SECONDS
        self._read_on()
        for destination in self._destinations:
            self._deliver(destination)
        return EVERY_SECONDS

    def _open(self) -> None:
        with self._engine.read() as board:
            kept = load_outbox(self._path)
            if kept and _is_of_this_log(board, kept):
                self._outbox = kept
                return
            self._outbox = Outbox(*log.head(board.db))
            for project in queries.projects(board):
                self._look_at(board, queries.cards_of(board, project.id, UNFINISHED), quietly=True)
                for branch in project.integrations:
                    self._look_at_branch(project, branch.key, quietly=True)
        self._outbox.save(self._path)

    def _read_on(self) -> None:
        """Whatever holds back a queue holds back its first card, so the others need no look."""
        outbox = self._outbox
        with self._engine.read() as board:
            position, at = log.head(board.db)
            if position == outbox.position:
                return
            card_ids, project_ids = dict[str, None](), dict[str, None]()
            for recorded in log.read(board.db, after=outbox.position, until=position):
                if recorded.project_id:
                    project_ids[recorded.project_id] = None
                    if recorded.stream != recorded.project_id:
                        card_ids[recorded.stream] = None
                if isinstance(recorded.event, DailyBudgetRenewed):
                    self._forget(daily_budget_of(recorded.project_id))
                elif isinstance(recorded.event, IntegrationChanged):
                    self._look_at_branch(board.project(recorded.project_id), recorded.event.branch.key)
                elif isinstance(recorded.event, IntegrationEnded):
                    self._look_at_branch(board.project(recorded.project_id), recorded.event.key)
            self._look_at(board, map(board.card, card_ids))
            for project_id in project_ids:
                self._look_at(board, board.heads(project_id))
        outbox.position, outbox.at = position, at
        outbox.save(self._path)

    def _look_at(self, board: SqlBoard, cards: Iterable[Card], *, quietly: bool = False) -> None:
        inquiry, outbox = Inquiry(board, None, self._engine.clock()), self._outbox
        for card in cards:
            if card.done or card.deleted:
                self._forget(card.id)
            elif (need := need_of(inquiry, card)) and outbox.told.get(need.subject) != need.occasion:
                if not quietly:
                    outbox.messages[need.subject] = Message(*message_on(inquiry, card))
                outbox.told[need.subject] = need.occasion

    def _look_at_branch(self, project: Project, key: tuple[str, str], *, quietly: bool = False) -> None:
        """A pull request that waits again after each new card is no news, so that is kept in mind."""
        outbox, prefix = self._outbox, " ".join((project.id, *key))
        branch = next((each for each in project.integrations if each.key == key), None)
        for kind in upkeep.KINDS if branch is None else () if branch.lag else ("lag",):
            self._forget(f"{prefix} {kind}")
        need = upkeep.need_of(branch) if branch else None
        if need and outbox.told.get(subject := f"{prefix} {need.kind}") != need.reason:
            if not quietly:
                outbox.messages[subject] = Message(*message_of(project, need.reason, need.advice))
            outbox.told[subject] = need.reason

    def _forget(self, subject: str) -> None:
        self._outbox.told.pop(subject, None)
        self._outbox.messages.pop(subject, None)

    def _deliver(self, destination: Destination) -> None:
        due, waited = self._retries.get(destination.id, (0, 0))
        if time.monotonic() < due:
            return
        messages = self._outbox.messages
        for subject, message in list(messages.items()):
            if self._engine.live.closing:
                return
            if destination.id in message.taken_by:
                continue
            if not destination.send(message.title, message.body):
                # To the back, so that one message that is always refused holds up no other.
                messages[subject] = messages.pop(subject)
                wait = min(max(2 * waited, FIRST_RETRY_SECONDS), LONGEST_RETRY_SECONDS)
                self._retries[destination.id] = time.monotonic() + wait, wait
                logger.warning(
                    "a notification was not delivered", url_number=destination.number, retry_in=wait
                )
                return
            waited = 0
            self._retries.pop(destination.id, None)
            message.taken_by.add(destination.id)
            if all(each.id in message.taken_by for each in self._destinations):
                del messages[subject]
            self._outbox.save(self._path)


def _is_of_this_log(board: SqlBoard, outbox: Outbox) -> bool:
    """Never for one that was kept on an empty log, into which another home may have been imported since."""
    found = log.read(board.db, after=outbox.position - 1, until=outbox.position)
    return [recorded.at for recorded in found] == [outbox.at]
