"""The names of a card's branch and spec folder."""

import re

from events.cards import CardLanded, LandingPrepared
from orchestrator.domain.card import Card


def slug_of(text: str) -> str:
    slug = re.sub(r"-+", "-", re.sub(r"[^a-z0-9-]", "", text.lower().replace(" ", "-"))).strip("-")
    if len(slug) > 25:
        slug = slug[:25]
        slug = slug[: slug.rfind("-")] if slug.rfind("-") > 10 else slug
    return slug


def folder_name(card: Card, separator: str) -> str:
    """The number and a short slug, as the Helix board names branches and spec folders."""
    return f"{card.number:06}{separator}{slug_of(card.name) or 'card'}"


def branch_name(card: Card) -> str:
    if card.branching and card.branching.name:
        return card.branching.name
    if card.branching and card.branching.prefix:
        return f"{card.branching.prefix}-{card.number:06}"
    return f"feature/{folder_name(card, '-')}"


def landed_commit(landed: CardLanded | LandingPrepared) -> str:
    """The one to show: of several repositories, the first that the card changed."""
    return next((part.commit for part in landed.parts if part.moves), landed.commit)
