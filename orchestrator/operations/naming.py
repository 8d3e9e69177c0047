"""From what a person types to the card or project that they mean."""

import difflib
import re
from pathlib import Path

from events.errors import HelixError
from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.git.repository import toplevel
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard

BEAD_KEY = "bead:"
"""Opens the key of an imported card, before its old id."""

_SHOWN = 5


def find_card(board: SqlBoard, reference: str) -> Card:
    """By id, by number, by a prefix that only one id has, or by the id that it was imported with."""
    text = reference.strip().lower().removeprefix("#")
    if text.isdecimal() and len(text) < 10:
        found = queries.card_numbered(board, int(text))
    elif rest := text.removeprefix("spt_"):
        found = queries.cards_beginning(board, f"spt_{rest}", _SHOWN)
    else:
        found = []
    if not found:
        imported = (board.keyed(project.id, BEAD_KEY + text) for project in queries.projects(board))
        found = [card for card in imported if card]
    if not found:
        raise HelixError(f'there is no card "{reference}"', "`helix spectask board` lists the cards")
    if len(found) > 1:
        raise HelixError(
            f'more than one card begins with "{reference}"',
            "give more of the id, or a number: " + ", ".join(card.label for card in found),
        )
    return found[0]


def looks_like_an_id(text: str) -> bool:
    """Where either a card or free text may be given, a mistyped id should not pass for the text."""
    return re.fullmatch(r"#?\d+|spt_\w+|hx-[\w.]+", text.strip().lower()) is not None


def projects_here(board: SqlBoard, folder: str | None) -> list[Project]:
    repository = toplevel(Path(folder)) if folder else None
    return queries.projects_in(board, str(repository)) if repository else []


def find_project(board: SqlBoard, reference: str | None, folder: str | None) -> Project:
    """By id or name, or else the one whose repository the caller stands in."""
    if reference:
        if board.has_project(reference):
            return board.project(reference)
        if named := queries.project_named(board, reference):
            return named
        problem = f'there is no project "{reference}"'
    else:
        here = projects_here(board, folder)
        if len(here) == 1:
            return here[0]
        problem = f"this folder is in {'several projects' if here else 'no project'}, so --project is needed"
    names = [project.config.name for project in queries.projects(board)]
    if near := difflib.get_close_matches(reference or "", names, n=1):
        raise HelixError(problem, f'did you mean "{near[0]}"?')
    if names:
        raise HelixError(problem, "the projects are: " + ", ".join(names[:20]))
    raise HelixError(problem, "make one with `helix init`, then `helix apply -f project.yaml`")


def find_projects(board: SqlBoard, reference: str | None, folder: str | None) -> list[Project]:
    """The named project, else those of the caller's repository, else all."""
    if reference:
        return [find_project(board, reference, folder)]
    return projects_here(board, folder) or queries.projects(board)
