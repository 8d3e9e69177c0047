"""A decision on the stored board."""

from collections.abc import Callable

from events import log
from events.event import Event
from orchestrator.domain.decision import Decision
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.locking import LockingBoard

PROVISIONAL = 2**52
"""Above every real position, so that a cause tells whether it is an event of this transaction."""


class Transaction(Decision):
    board: SqlBoard


class Tentative(Transaction):
    """One that is decided while others append, so that its events do not know their positions yet."""

    board: LockingBoard

    def __init__(self, board: LockingBoard, clock: Callable[[], int], new_id: Callable[[str], str]) -> None:
        position, at = log.head(board.db)
        super().__init__(board, now=max(clock(), at), position=position, new_id=new_id)
        self._clock = clock
        board.waited = self._catch_up

    def append(
        self, stream: str, version: int, project_id: str, event: Event, actor: str, cause: int | None = None
    ) -> int:
        self.position = max(self.position, PROVISIONAL)
        return super().append(stream, version, project_id, event, actor, cause)

    def placed(self, board: LockingBoard) -> Transaction:
        """The same events after the log's last, folded again, since states hold positions and times."""
        head, at = log.head(board.db)
        placed = Transaction(board, now=max(self.now, at), position=head, new_id=self.new_id)
        for project_id in self.before:
            placed.concerns(project_id)
        for each in self.recorded:
            cause = each.cause - PROVISIONAL + head if each.cause and each.cause > PROVISIONAL else each.cause
            placed.append(each.stream, each.version, each.project_id, each.event, each.actor, cause)
        return placed

    def adopt(self, placed: Transaction, board: LockingBoard) -> None:
        self.recorded, self.position, self.now = placed.recorded, placed.position, placed.now
        self.board.adopt(board)

    def _catch_up(self) -> None:
        """A rule must not see a card that has changed after its own `now`."""
        if not self.recorded:
            self.now = max(self.now, self._clock())
