"""What is due for the cards of a queue: which gate they meet, or which stage, agent and model."""

from typing import NamedTuple

from events.config import AgentConfig, Gate, Runtime
from events.tracking import Terms
from events.values import Outage, Stage
from orchestrator.domain.card import STAGES, Card, Step
from orchestrator.domain.project import Project
from orchestrator.domain.queues import Queue, Standing

CHEAP_STAGES = {Stage.IMPLEMENT, Stage.CHECK, Stage.POLISH}
SMART_MODELS = {Runtime.CLAUDE: "opus", Runtime.CODEX: "gpt-5.4"}
CHEAP_MODELS = {Runtime.CLAUDE: "sonnet", Runtime.CODEX: "gpt-5.4-mini"}


def gate_of(project: Project, queue: Queue) -> Gate:
    grip = queue.grip
    unset = Gate.AUTO if grip and queue.standing & Standing.TRACKED else Gate.HUMAN
    gate = Gate.AGENT if grip and grip.approve else project.gate(queue.step, unset)
    return Gate.HUMAN if gate is Gate.AGENT and queue.standing & Standing.ESCALATED else gate


def needs_a_review(project: Project, queue: Queue) -> bool:
    if queue.step in STAGES:
        return False
    return gate_of(project, queue) is Gate.AGENT or bool(queue.grip and queue.standing & Standing.REVIEW_DUE)


def needs_a_worker(project: Project, queue: Queue) -> bool:
    return queue.step in STAGES or needs_a_review(project, queue)


def agent_of(project: Project, queue: Queue) -> str:
    """The assigned agent, or its fallback during a rate limit. If none can work, the queue waits for it."""
    assigned = _assigned(project, queue)
    pause = project.agent_pauses.get(assigned)
    if pause is None or pause.cause.outage is not Outage.RATE_LIMIT:
        return assigned
    in_line = (agent.name for agent in project.config.with_fallbacks(assigned))
    return next(filter(project.may_run, in_line), assigned)


def agent_for(project: Project, card: Card, queue: Queue) -> str:
    """For a card that may go. A fallback can make the builder the reviewer, if no other agent can work."""
    agent = agent_of(project, queue)
    if queue.step in STAGES or agent != card.built_with:
        return agent
    builder, reviewer = _builder(project, queue), _assigned(project, queue)
    if builder == reviewer == agent:
        return agent
    others = (*project.config.with_fallbacks(reviewer), *project.config.with_fallbacks(builder))
    return next(
        (other.name for other in others if other.name != agent and project.may_run(other.name)), agent
    )


def _usual(project: Project, queue: Queue) -> str:
    return queue.grip.agent if queue.grip else project.config.agents[0].name


def _builder(project: Project, queue: Queue) -> str:
    return project.agent_name(queue.agent or _usual(project, queue))


def _assigned(project: Project, queue: Queue) -> str:
    """At a gate it is the reviewer: where there are two agents, never the one that does the work."""
    grip, config = queue.grip, project.config
    usual, builder = _usual(project, queue), _builder(project, queue)
    if queue.step in STAGES:
        return builder
    reviewer = project.agent_name(grip.reviewer if grip else config.approvals.reviewer or usual)
    return project.agent_name(usual) if reviewer == builder and queue.agent else reviewer


def stage_of(card: Card) -> Stage:
    """Once an errand has work, rework and repairs are those of any card."""
    if card.errand and card.step is Step.IMPLEMENT and not card.work:
        return card.errand.stage
    return STAGES.get(card.step, Stage.REVIEW)


class Tuning(NamedTuple):
    model: str = ""
    effort: str = ""


def tuning(terms: Terms, agent: AgentConfig, stage: Stage) -> Tuning:
    """A model that was asked for is the primary agent's: the other vendor would not know its name."""
    cheap = stage in CHEAP_STAGES
    asked = (terms.cheap_model if cheap else terms.smart_model) if agent.name == terms.agent else ""
    if stage is Stage.EXPERIMENT:
        return Tuning(asked or agent.model or "", terms.effort)
    model = asked or agent.model or (CHEAP_MODELS if cheap else SMART_MODELS).get(agent.runtime, "")
    return Tuning(model, terms.effort or ("low" if stage is Stage.CHECK else "medium" if cheap else "high"))
