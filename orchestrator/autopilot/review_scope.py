"""What `helix review SCOPE` looks at."""

import re
from collections.abc import Iterator

from msgspec import Struct

from events.errors import HelixError
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.git.repository import Repository, open_repository
from orchestrator.operations.naming import find_card
from orchestrator.projections.board import SqlBoard

LAST_COMMIT = "last-commit"
_CARD = re.compile(r"spt_\w+|#\d+|\d{1,6}")
_RANGE = re.compile(r"([^\s.]\S*?)(\.{2,3})([^\s./]\S*)?")


class Span(Struct, frozen=True):
    title: str
    old: str
    new: str


class ReviewScope(Struct, frozen=True):
    """With neither spans nor a path, the scope is a topic that the reviewer must find in the code."""

    spans: tuple[Span, ...] = ()
    path: str = ""
    card: Card | None = None


def review_scope(board: SqlBoard, project: Project, scope: str, subject: str = "") -> ReviewScope:
    where = project.config.repositories[0]
    repository = open_repository(where.url)
    tip, scope = repository.tip(where.branch), " ".join(scope.split())
    if subject or _CARD.fullmatch(scope):
        card = board.card(subject) if subject else find_card(board, scope)
        if card.project_id != project.id:
            raise HelixError(f'card {card.label} is not in project "{project.config.name}"')
        spans = tuple(_spans_of(board, card))
        if not spans and not subject:
            raise HelixError(f"card {card.label} has no finished work to review")
        return ReviewScope(spans, card=card)
    if scope in ("", LAST_COMMIT):
        return ReviewScope((_one_commit(repository, f"the last commit of {where.branch}", tip),))
    if scope in (".", "repo"):
        return ReviewScope(path=".")
    path, commit = repository.resolve(f"{tip}:{scope.removeprefix('./')}", f"{scope}^{{commit}}")
    if path:
        return ReviewScope(path=scope)
    if ends := _RANGE.fullmatch(scope):
        old, new = repository.resolve(f"{ends[1]}^{{commit}}", f"{ends[3] or tip}^{{commit}}")
        if not old or not new:
            raise HelixError(f"{scope} is not a range of commits in {repository.path}")
        return ReviewScope((Span(scope, repository.merge_base(old, new) or old, new),))
    return ReviewScope((_one_commit(repository, f"commit {scope}", commit),) if commit else ())


def _one_commit(repository: Repository, title: str, commit: str) -> Span:
    (parent,) = repository.resolve(f"{commit}^")
    return Span(title, parent or repository.git("hash-object", "-t", "tree", "--stdin").text, commit)


def _spans_of(board: SqlBoard, card: Card) -> Iterator[Span]:
    if card.landed and card.landed.parent != card.landed.commit:
        yield Span(f"card {card.label}", card.landed.parent, card.landed.commit)
    elif card.work:
        yield Span(f"card {card.label}", card.work.base_commit, card.work.commit)
    for child in card.children:
        yield from _spans_of(board, board.card(child))
