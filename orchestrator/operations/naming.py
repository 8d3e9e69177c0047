"""From what a person types to the card, project or agent that they mean, among those they may see."""

import difflib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from events.errors import HelixError, NotFound
from orchestrator.autopilot.pricing import refuse_unpriced
from orchestrator.domain.card import Card
from orchestrator.domain.ids import agent_id
from orchestrator.domain.project import Project
from orchestrator.git.repository import toplevel
from orchestrator.operations.access import known_organization
from orchestrator.projections import queries
from orchestrator.projections.board import SqlBoard

_SHOWN = 5
_LOOKED_AT = 200
BEAD_KEY = "bead:"
"""Opens the key of an imported card, before its old id."""


def nearest(typed: str, names: Sequence[str]) -> str | None:
    near = difflib.get_close_matches(typed[:200], names, n=1)
    return f'did you mean "{near[0]}"?' if near else None


def find_card(board: SqlBoard, reference: str) -> Card:
    """By id, by number, by a prefix that only one id has, or by the id that it was imported with."""
    text = reference.strip().lower().removeprefix("#")
    if text.isdecimal() and len(text) < 10:
        found = queries.card_numbered(board, int(text))
    elif rest := text.removeprefix("spt_"):
        found = queries.cards_beginning(board, f"spt_{rest}", _LOOKED_AT)
    else:
        found = []
    if not found:
        imported = (board.keyed(project.id, BEAD_KEY + text) for project in queries.projects(board))
        found = [card for card in imported if card]
    found = [card for card in found if not card.deleted and board.may_see_project(card.project_id)]
    if not found:
        raise NotFound(f'there is no card "{reference}"', "`helix spectask board` lists the cards")
    if len(found) > 1:
        raise HelixError(
            f'more than one card begins with "{reference}"',
            "give more of the id, or a number: " + ", ".join(card.label for card in found[:_SHOWN]),
        )
    return found[0]


def looks_like_an_id(text: str) -> bool:
    """Where either a card or free text may be given, a mistyped id should not pass for the text."""
    return re.fullmatch(r"#?\d+|spt_\w+|hx-[\w.]+", text.strip().lower()) is not None


def find_dependencies(board: SqlBoard, references: Iterable[str]) -> list[Card]:
    try:
        return [find_card(board, reference) for reference in dict.fromkeys(references)]
    except NotFound as error:
        raise HelixError(f"depends on task not found: {error.message}", error.hint) from None


def find_agent(project: Project, reference: str) -> str:
    """An agent's name, from its id or name, or from `codex` or `claude`."""
    names = project.config.agent_names
    for name in names:
        if reference in (name, agent_id(project.id, name)):
            refuse_unpriced(project.config, [name], "this card's agent", "name another agent")
            return project.agent_name(name)
    hint = nearest(reference, names) or f"its agents are: {', '.join(names)}"
    raise HelixError(f'the project has no agent "{reference}"', hint)


def in_reach(board: SqlBoard, projects: Iterable[Project]) -> list[Project]:
    """Those that the caller may see, and that are in the organisation which they named, if any."""
    seen = [project for project in projects if board.may_see(project.config.organization_id)]
    if not board.preferred:
        return seen
    named = known_organization(board, board.preferred)
    return [project for project in seen if named and project.config.organization_id == named.id]


def project_in(board: SqlBoard, organization_id: str, name: str) -> Project | None:
    namesakes = queries.projects_named(board, name)
    return next((project for project in namesakes if project.config.organization_id == organization_id), None)


def projects_here(board: SqlBoard, folder: str | None) -> list[Project]:
    repository = toplevel(Path(folder)) if folder else None
    here = queries.projects_in(board, str(repository)) if repository else []
    return in_reach(board, here) or [project for project in here if board.may_see_project(project.id)]


def find_project(board: SqlBoard, reference: str | None, folder: str | None) -> Project:
    """By id or name, or else the one whose repository the caller stands in."""
    if reference and board.has_project(reference) and board.may_see_project(reference):
        return board.project(reference)
    found = (
        in_reach(board, queries.projects_named(board, reference))
        if reference
        else projects_here(board, folder)
    )
    if len(found) == 1:
        return found[0]
    if reference and found:
        raise HelixError(
            f'several organisations have a project "{reference}"', "give its id, or set HELIX_ORG"
        )
    names = [project.config.name for project in in_reach(board, queries.projects(board))]
    listed = "the projects are: " + ", ".join(names[:20])
    hint = listed if names else "make one with `helix init`, then `helix apply -f project.yaml`"
    if reference:
        within = f" in {board.preferred}" if board.preferred else ""
        raise NotFound(f'there is no project "{reference}"{within}', nearest(reference, names) or hint)
    raise HelixError(
        f"this folder is in {'several projects' if found else 'no project'}, so --project is needed", hint
    )


def find_projects(board: SqlBoard, reference: str | None, folder: str | None) -> list[Project]:
    """The named project, else those of the caller's repository, else all."""
    if reference:
        return [find_project(board, reference, folder)]
    return projects_here(board, folder) or in_reach(board, queries.projects(board))
