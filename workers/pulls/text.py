"""What a pull request says."""

from collections.abc import Sequence

from orchestrator.domain.card import Card
from orchestrator.domain.times import span
from orchestrator.domain.wording import counted
from orchestrator.forges.issue_keys import closing_line
from orchestrator.git.commits import clean_message
from orchestrator.git.places import Place
from orchestrator.operations.progress import phase_view


def card_body(card: Card, place: Place, now: int) -> str:
    """The long parts come last, since a forge takes only so much."""
    rows = ["| Phase | Attempts | Working | In review | Queued |", "|---|---|---|---|---|"]
    for name, phase in (("Spec", card.spec_phase), ("Implementation", card.work_phase)):
        if phase.started_at is not None:
            view = phase_view(card, phase, now, now)
            times = " | ".join(span(view[f"{kind}_seconds"]) for kind in ("working", "review", "queued"))
            rows.append(f"| {name} | {view['attempts']} | {times} |")
    parts = [
        closing_line(card.key, place.remote),
        f"Helix card `{card.id}`",
        "\n".join(rows),
        card.description,
    ]
    if spec := card.spec:
        for name, text in (
            ("Requirements", spec.requirements),
            ("Design", spec.design),
            ("Tasks", spec.tasks),
        ):
            parts.append(f"<details><summary>{name}</summary>\n\n{text.strip()}\n\n</details>")
    return "\n\n".join(filter(None, parts))


def integration_title(cards: Sequence[Card], place: Place) -> str:
    return f"Helix: {counted(len(cards), 'card')} for {place.follows}"


def integration_body(cards: Sequence[Card], place: Place, lag: str) -> str:
    lines = [f"- {card.name} (`{card.id}`) {closing_line(card.key, place.remote)}".strip() for card in cards]
    warning = [f"**Do not merge this yet.** {lag}.", ""] if lag else []
    return "\n".join([*warning, "These cards have landed on this branch:", "", *lines])


def integration_message(cards: Sequence[Card]) -> str:
    return clean_message("\n".join(f"- {card.name} ({card.id})" for card in cards)).strip()
