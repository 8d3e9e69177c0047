"""The cards that stand for the autopilot's own stages."""

from events.autopilot import ErrandEnded
from events.tracking import Errand, NextAction, Origin, Terms, Tracking
from events.values import Priority, Stage
from orchestrator.domain.card import Card
from orchestrator.domain.drafts import Draft


def errand_for(terms: Terms, stage: Stage, scope: str = "", subject: str = "", **options: str) -> Errand:
    agents: tuple[str, ...] = (terms.reviewer if stage is Stage.REVIEW else terms.agent,)
    if stage is Stage.DESIGN and terms.reviewer != terms.agent:
        agents = (terms.agent, terms.reviewer, terms.agent)
    return Errand(stage, agents, scope, subject, options)


def draft_for(errand: Errand, description: str = "") -> Draft:
    scope = " ".join(errand.scope.split())[:200]
    return Draft(
        f"{errand.stage}: {scope}" if scope else errand.stage.value,
        description,
        priority=Priority.CRITICAL,
        type=errand.stage.value,
        just_do_it=True,
        tracking=Tracking(Origin.FILED),
        errand=errand,
    )


def ending_of(card: Card) -> ErrandEnded:
    assert card.errand
    stage, result = card.errand.stage, card.reports[-1].result
    action = NextAction(result["next_action"]) if stage is Stage.CHECK else None
    return ErrandEnded(card.id, stage, card.errand.subject, action, result.get("reason", ""))
