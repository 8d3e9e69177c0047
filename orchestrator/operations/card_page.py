"""What the web board needs to begin, and all that it shows and offers for one card."""

from pathlib import Path

from msgspec import Struct

from events import edits, log
from events.errors import Conflict, NotFound
from events.event import Event
from orchestrator.domain import actions, commands
from orchestrator.domain.card import SPEC_STEPS, Card, Step
from orchestrator.domain.project import Project
from orchestrator.domain.status import status_of
from orchestrator.domain.times import stamp
from orchestrator.domain.waits import Cause
from orchestrator.operations import cards, editing, reading, why
from orchestrator.operations.markup import rendered
from orchestrator.operations.naming import find_card
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.views import Json

_PLAIN_FROM_THE_BUTTON = (Cause.NOT_STARTED, Cause.HELD, Cause.ARCHIVED, Cause.PAUSED, Cause.FAILED)
_SPEC_TEXTS = ("original_prompt", "requirements_spec", "technical_design", "implementation_plan")


class LineComment(Struct, frozen=True):
    path: str
    line: int
    text: str
    removed: bool = False
    """The line is one that the card removes, and so is numbered as in the old file."""
    code: str = ""

    def __str__(self) -> str:
        quoted = f" (`{self.code.strip()[:200]}`)" if self.code.strip() else ""
        return f"{self.path}:{self.line}{', a removed line' if self.removed else ''}{quoted}: {self.text}"


@shared
def visitor(call: Call) -> Json:
    """Who is signed in, and where to follow the log from."""
    with call.engine.read() as board:
        position, _ = log.head(board.db)
    return {"user": call.user, "owner": call.owner, "position": position, "now": stamp(call.engine.clock())}


@shared
def show(call: Call, card: str) -> Json:
    with call.engine.read() as board:
        found = find_card(board, card)
        project = board.project(found.project_id)
        others = [other for other in map(board.card, found.depends_on) if not other.deleted]
    view = reading.card(call, found.id)
    explanation = why.explain(call, found.id)
    said = [
        {"by": v.by, "at": stamp(v.at), "text": v.comments, "changes": v.changes, "approved": v.approved}
        | {"stage": v.stage}
        for v in found.verdicts
    ]
    said += [{"by": note.by, "at": stamp(note.at), "text": note.text, "changes": ()} for note in found.notes]
    return {key: value for key, value in view.items() if key not in _SPEC_TEXTS} | {
        "agent": project.agent_name(found.agent),
        "depends_on": [
            {"id": other.id, "number": other.number, "name": other.name, "status": status_of(other)}
            for other in others
        ],
        "why": _with_a_button(explanation),
        "actions": actions.offered(found, project),
        "gate": actions.gate_of(found),
        "revision": actions.revision_of(found),
        "checklist": reading.progress(call, found.id).get("checklist"),
        "attachments": editing.attachments(call, found.id),
        "conversation": sorted(said, key=lambda entry: str(entry["at"])),
    }


def _with_a_button(explanation: Json) -> Json:
    root = explanation["chain"][-1] if explanation["chain"] else explanation
    action = actions.for_command(
        explanation["next_step"], explanation["id"], failed=root["cause"] is Cause.FAILED
    )
    advice = explanation["advice"] if explanation["cause"] else ""
    if action and (action.opens or root["cause"] in _PLAIN_FROM_THE_BUTTON):
        advice = ""
    if action and advice.endswith(":"):
        advice = f"{advice} press “{action.label}”."
    if advice and explanation["chain"]:
        advice = f"For #{root['number']}: {advice}"
    return explanation | {"action": action, "advice": advice}


@shared
def documents(call: Call, card: str) -> Json:
    """Its description and spec, rendered."""
    with call.engine.read() as board:
        found = find_card(board, card)
    spec = found.spec
    texts = {"requirements": spec.requirements, "design": spec.design, "tasks": spec.tasks} if spec else {}
    return {
        "description": rendered(found.description),
        "spec": {name: rendered(text) for name, text in texts.items()},
    }


@shared
def drops(call: Call, card: str) -> dict[str, actions.Action | actions.Refusal]:
    with call.engine.read() as board:
        found = find_card(board, card)
        return actions.drops(found, board.project(found.project_id))


@shared
def review(
    call: Call,
    card: str,
    revision: str,
    approved: bool,
    comments: str = "",
    lines: tuple[LineComment, ...] = (),
) -> Json:
    """`revision` is the one that was shown, so that nobody approves what they have not seen."""

    def verdict(found: Card, _: Project) -> list[Event]:
        if revision != actions.revision_of(found):
            raise Conflict(f"{found.label} has changed since you read it", "read it again")
        gate = Step.SPEC_GATE if found.step in SPEC_STEPS else Step.WORK_GATE
        return commands.judge(found, gate, approved=approved, comments=comments, changes=[*map(str, lines)])

    return cards.run_command(call, card, verdict)


@shared
def edit(call: Call, card: str, changes: editing.Changes, labels: tuple[str, ...] | None = None) -> Json:
    """`labels` replaces its labels. They are checked first, so a refusal leaves the card as it was."""
    wanted = dict.fromkeys(map(commands.clean_label, labels or ()))
    commands.check_label_count(len(wanted))
    view = editing.update(call, card, changes)
    if labels is None:
        return view

    def relabel(found: Card, _: Project) -> list[Event]:
        removed = [edits.LabelRemoved(label) for label in found.labels if label not in wanted]
        return [*removed, *(edits.LabelAdded(label) for label in wanted if label not in found.labels)]

    return cards.run_command(call, card, relabel)


def attachment_file(call: Call, card: str, attachment: str) -> Path:
    if any(held["id"] == attachment for held in editing.attachments(call, card)):
        path = call.engine.home.attachment(attachment)
        if path.exists():
            return path
    raise NotFound(f'the card has no attachment "{attachment}"')
