"""One line on each event, for people."""

from events import autopilot, cards, directory, edits, in_card, projects
from events.event import Event
from events.values import Stage
from orchestrator.domain.times import span, stamp
from orchestrator.domain.waits import first_line

_GIST = ("next_action", "status", "reason", "summary")


def summary(event: Event) -> str:
    match event:
        case cards.CardCreated(number=number, name=name):
            return f"#{number} {name}"
        case cards.CardStarted(now=True):
            return "past the review and landing limits"
        case cards.CardMoved(status) | in_card.CardRelabelled(status):
            return f"to {status or 'its true status'}"
        case in_card.CardHandedIn(by_card):
            return f"from inside {by_card}"
        case in_card.ConversationChosen(conversation):
            return conversation.id
        case cards.DependencyMet(dependency) | cards.DependencyReopened(dependency):
            return dependency
        case cards.RunDispatched(_, stage, attempt, agent, waited_ms, host=host):
            what = "landing" if stage is Stage.LAND else f"{stage}, attempt {attempt}, {agent}"
            what += f", on {host}" if host else ""
            waits = ", ".join(f"{span(ms / 1000)} for {kind}" for kind, ms in waited_ms.items())
            return f"{what}; had waited {waits}" if waits else what
        case cards.RunClaimed(_, worker):
            return f"by {worker}"
        case cards.AgentLaunched(_, pid, branch):
            return f"process {pid}, on {branch}" if branch else f"process {pid}"
        case cards.RunEnded(outcome=outcome, detail=detail, agent_ms=agent_ms):
            head = f"{outcome} after {span(agent_ms / 1000)}" if agent_ms else outcome
            return f"{head}: {first_line(detail)}" if detail else head
        case cards.RetryScheduled(retry_at):
            return f"for {stamp(retry_at)}"
        case cards.SpecRejected(comments, changes) | cards.WorkRejected(comments, changes):
            return first_line("; ".join(filter(None, (comments, *changes))))
        case cards.WorkSubmitted(commit, _, message):
            return f"{commit[:12]} {first_line(message)}"
        case cards.CardLanded(commit, landed_with=leader) if leader:
            return f"{commit[:12]}, in the batch of {leader}"
        case cards.LandingPrepared(commit) | cards.CardLanded(commit):
            return commit[:12]
        case cards.WorktreeCleared() if event.kept:
            return f"its work is kept as {', '.join(event.kept)}"
        case cards.CardReworded(name):
            return name
        case cards.CardReprioritized(priority):
            return f"to {priority}"
        case cards.ChildAdded(other) | cards.CardSuperseded(other) | autopilot.CycleCompleted(other):
            return other
        case cards.ReviewReported(findings):
            return first_line("; ".join(f"{found.title} ({found.severity})" for found in findings)) or "clean"
        case cards.StageReported(result):
            return first_line(" ".join(str(result[key]) for key in _GIST if result.get(key)))
        case cards.CardsFiled(created, changed, merged, duplicates):
            counts = {
                "new": len(created),
                "changed": len(changed),
                "merged": len(merged),
                "duplicate": duplicates,
            }
            return ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
        case autopilot.AutopilotStarted(terms=terms, resumes=resumes):
            return f"helix {terms.command}, with {terms.agent}" + (
                ", resuming the last run" if resumes else ""
            )
        case autopilot.EpicFocused(epic) | autopilot.EpicCompleted(epic):
            return epic or "on none"
        case autopilot.BuildSetAside(card, why):
            return f"{card}: {first_line(why)}"
        case autopilot.ErrandSent(_, stage, why):
            return f"{stage}, because {why}"
        case autopilot.ErrandEnded(stage=stage, next_action=action, reason=reason):
            return f"{stage} returned {action}: {first_line(reason)}" if action else stage
        case autopilot.AdviceFollowed(action):
            return action
        case autopilot.AutopilotStopped(ending, detail, action):
            return f"{action or ending}: {first_line(detail)}"
        case edits.AttachmentAdded(attachment):
            return attachment.filename
        case edits.DependenciesChanged(depends_on):
            return ", ".join(depends_on) or "none"
        case edits.JustDoItSet(on) | edits.KeepAliveSet(on):
            return "on" if on else "off"
        case directory.KeyCreated(key_id) | directory.KeyRevoked(key_id):
            return key_id
        case projects.ProjectConfigured(config):
            return config.name
        case projects.AgentPaused(agent, outage, detail):
            return f"{agent} ({outage}): {first_line(detail)}"
        case projects.AgentResumed(agent, why):
            return f"{agent}: {why}"
    named = (
        "cause",
        "problem",
        "detail",
        "reason",
        "text",
        "comments",
        "command",
        "agent",
        "why",
        "label",
        "user",
        "name",
    )
    return next((first_line(text) for name in named if (text := getattr(event, name, ""))), "")
