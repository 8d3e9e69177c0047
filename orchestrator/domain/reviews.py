"""When a build is reviewed, and what a review's findings lead to."""

from events import cards
from events.config import Gate
from events.event import Event
from orchestrator.domain import bounds
from orchestrator.domain.assignment import gate_of
from orchestrator.domain.card import Card
from orchestrator.domain.commands import judge
from orchestrator.domain.decision import Decision
from orchestrator.domain.filing import draft_of, file_proposals
from orchestrator.domain.project import Project
from orchestrator.domain.queues import queue_for

FILES_ALWAYS_REVIEWED = 3
LONGEST_POINT = 2000
MOST_POINTS = 40


def request_review(project: Project, card: Card) -> list[Event]:
    """For work just submitted, or taken at its gate. A gate that an agent passes is a review already."""
    pilot, work = project.active_pilot, card.work
    if not (pilot and card.grip and work and pilot.terms.auto_review) or card.errand or card.reviewed:
        return []
    if gate_of(project, queue_for(card, card.grip)) is Gate.AGENT:
        return []
    large = work.lines >= pilot.terms.review_threshold or work.files >= FILES_ALWAYS_REVIEWED
    # The size of what was built outside the autopilot is not known.
    return [cards.ReviewRequested()] if large or not card.ran_piloted else []


def act_on_review(decision: Decision, card: Card, review: cards.ReviewReported, actor: str) -> None:
    """At an agent's gate a serious finding sends the card back. At any other it becomes a card."""
    project = decision.board.project(card.project_id)
    serious = [finding for finding in review.findings if finding.serious]
    if gate_of(project, queue_for(card, card.grip)) is not Gate.AGENT:
        drafts = [draft_of(finding, card) for finding in serious]
        file_proposals(decision, card, drafts, (), actor, piloted=card.grip is not None)
        return
    points = [
        bounds.cut(f"{finding.title} ({finding.severity}): {finding.description}", LONGEST_POINT)
        for finding in (serious or review.findings)[:MOST_POINTS]
    ]
    if serious:
        verdict = judge(card, card.step, approved=False, changes=points)
    else:
        verdict = judge(card, card.step, approved=True, comments="\n".join(points))
    decision.record(card, verdict, actor, decision.last)
