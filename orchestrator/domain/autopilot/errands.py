"""The cards that stand for the autopilot's own stages."""

from events.tracking import Errand, Origin, Terms, Tracking
from events.values import Priority, Stage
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
