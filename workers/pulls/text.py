"""What a pull request says."""

from collections.abc import Sequence

from orchestrator.domain.card import Card
from orchestrator.domain.times import span
from orchestrator.forges.issue_keys import closing_line
from orchestrator.git.landing import Conflict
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


def integration_body(cards: Sequence[Card], place: Place, conflict: Conflict | None) -> str:
    lines = [f"- {card.name} (`{card.id}`) {closing_line(card.key, place.remote)}".strip() for card in cards]
    warning = [cannot_follow(place, conflict), ""] if conflict else []
    return "\n".join([*warning, "These cards have landed on this branch:", "", *lines])


def cannot_follow(place: Place, conflict: Conflict) -> str:
    files = ", ".join(conflict.files[:20])
    return f"{place.base} conflicts with {place.follows} in {files}, so it waits for you to merge the two."
