"""One `board` command: who asks, and the workspaces and cards that its words name."""

from msgspec import Struct

from events.errors import HelixError
from orchestrator.domain.card import Card, title_key
from orchestrator.domain.in_card import one_line, session_of
from orchestrator.domain.project import Project
from orchestrator.incard.grammar import Command
from orchestrator.incard.wire import Request
from orchestrator.operations.engine import Engine
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard
from orchestrator.projections.tables import CARDS


class Caller(Struct, frozen=True):
    """Whoever serves the spool or the socket says who is at its other end. A request never does."""

    card_id: str
    session: str
    """The run's id, or that of a person's session."""
    attended: bool = False
    verbs: frozenset[str] | None = None
    """With these, the caller has only them, only its own workspace, and only its own description."""


class Asking(Struct, frozen=True):
    engine: Engine
    caller: Caller
    command: Command
    request: Request

    def own_card(self, board: SqlBoard) -> Card:
        card = board.card(self.caller.card_id)
        if session_of(card) != self.caller.session or (card.run and card.run.stopping):
            raise not_running(card)
        return card

    def actor(self, board: SqlBoard) -> str:
        """In a person's session too, there is no telling who typed it."""
        card = self.own_card(board)
        return (
            f"agent:{card.run.agent if card.run else board.project(card.project_id).agent_name(card.agent)}"
        )

    def home(self, board: SqlBoard) -> Project:
        return board.project(self.own_card(board).project_id)

    def workspaces(self, board: SqlBoard) -> list[Project]:
        return [project for project in queries.projects(board) if self._reaches(board, project)]

    def workspace(self, board: SqlBoard) -> Project:
        reference = self.command.options.get("--workspace")
        if reference is None:
            return self.home(board)
        known, name = self.workspaces(board), reference.strip().casefold()
        found = [project for project in known if project.id == reference]
        found = found or [project for project in known if project.config.name.casefold() == name]
        if len(found) > 1:
            raise HelixError(f"{len(found)} workspaces are named {one_line(reference)}; use its id")
        if not found:
            raise HelixError(f"no workspace named {one_line(reference)}")
        return found[0]

    def card(self, board: SqlBoard, *, anywhere: bool = True) -> Card:
        """The one that the first operand names. `anywhere` lets an id reach other workspaces."""
        reference, workspace = self.command.operands[0], self.workspace(board)
        if reference in (".", self.caller.card_id):
            return self.own_card(board)
        if "\0" not in reference and board.has_card(reference) and (card := board.card(reference)).listed:
            near = card.project_id == workspace.id
            if near or (anywhere and self._reaches(board, board.project(card.project_id))):
                return card
        alike = CARDS.c.project_id == workspace.id, CARDS.c.title == title_key(one_line(reference))
        query = CARDS.select().with_only_columns(CARDS.c.id, CARDS.c.state).where(*alike)
        found = [card for card in board.select(query) if card.listed and card.name == reference]
        if len(found) > 1:
            raise HelixError(f'{len(found)} cards are titled "{one_line(reference)}"; use the card id')
        if not found:
            raise HelixError(f'no card "{one_line(reference)}" in this workspace')
        return found[0]

    def _reaches(self, board: SqlBoard, project: Project) -> bool:
        home = self.home(board)
        if self.caller.verbs is not None:
            return project.id == home.id
        return project.config.organization_id == home.config.organization_id


def not_running(card: Card) -> HelixError:
    return HelixError(f'"{one_line(card.name)}" is not running')
