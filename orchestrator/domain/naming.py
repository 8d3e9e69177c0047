"""The names of a card's branch and spec folder."""

import re

from orchestrator.domain.card import Card


def folder_name(card: Card, separator: str) -> str:
    """The number and a short slug, as the Helix board names branches and spec folders."""
    slug = re.sub(r"-+", "-", re.sub(r"[^a-z0-9-]", "", card.name.lower().replace(" ", "-"))).strip("-")
    if len(slug) > 25:
        slug = slug[:25]
        slug = slug[: slug.rfind("-")] if slug.rfind("-") > 10 else slug
    return f"{card.number:06}{separator}{slug or 'card'}"
