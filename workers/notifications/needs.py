"""A message about a card that needs a person. Its words and next step are those of `helix why`."""

import re

from orchestrator.domain.card import Card
from orchestrator.domain.project import Project
from orchestrator.operations.why import Inquiry
from workers.processes.text import printable

_MENTION_OR_LINK = re.compile(r"(?<!\w)@(?=\w)|<(?=[!@#]|\w+:)|\](?=\()")


def message_on(inquiry: Inquiry, card: Card) -> tuple[str, str]:
    """A title and a body."""
    why, project = inquiry.explain(card), inquiry.board.project(card.project_id)
    lines = [f"{card.label} is in {why['status']}.", why["reason"], why["advice"], why["next_step"]]
    return message_of(project, *lines)


def message_of(project: Project, *lines: str) -> tuple[str, str]:
    return _inert(f"Helix: {project.config.name} needs you"), _inert("\n".join(filter(None, lines)))


def _inert(text: str) -> str:
    """Chat services act on mentions and links even in plain text. A zero-width space breaks them."""
    return _MENTION_OR_LINK.sub("\\g<0>\u200b", printable(text))
