"""`/spec-tasks`: the cards."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from pydantic import BaseModel

from events.errors import HelixError
from events.values import Branching, Priority
from orchestrator.api.calling import Caller, json, json_unless_unchanged
from orchestrator.domain.drafts import Draft
from orchestrator.domain.sandboxes import check_runtime
from orchestrator.operations import cards, editing, reading, uploads, why
from orchestrator.operations.listing import Filters

router = APIRouter(prefix="/spec-tasks", tags=["cards"])

Count = Annotated[int, Query(ge=0, le=2**31)]
GivenPriority = Literal["", "low", "medium", "high", "critical"] | None


class NewTask(BaseModel):
    project_id: str
    prompt: str = ""
    name: str | None = None
    type: str | None = None
    priority: GivenPriority = None
    app_id: str | None = None
    just_do_it_mode: bool | None = None
    auto_start: bool | None = None
    depends_on: list[str] | None = None
    assignee_id: str | None = None
    labels: list[str] | None = None
    sandbox_runtime: str | None = None
    base_branch: str | None = None
    branch_prefix: str | None = None
    branch_mode: Literal["", "new", "existing"] | None = None
    working_branch: str | None = None


class TaskChanges(BaseModel):
    """Empty text changes nothing, but an empty `assignee_id` unassigns and an empty `depends_on` clears."""

    status: str | None = None
    priority: GivenPriority = None
    name: str | None = None
    description: str | None = None
    just_do_it_mode: bool | None = None
    helix_app_id: str | None = None
    keep_alive: bool | None = None
    depends_on: list[str] | None = None
    assignee_id: str | None = None


class SpecVerdict(BaseModel):
    approved: bool
    comments: str | None = None
    changes: list[str] | None = None


class WorkVerdict(SpecVerdict):
    approved: bool = True


class Archival(BaseModel):
    archived: bool


class Label(BaseModel):
    label: str = ""


class Comment(BaseModel):
    text: str


@router.get("")
def list_tasks(
    call: Caller,
    request: Request,
    project_id: Annotated[str, Query(min_length=1)],
    status: str = "",
    labels: Annotated[str, Query(description="Comma-separated. A card must have them all.")] = "",
    assignee_id: str = "",
    include_archived: bool = False,
    archived_only: bool = False,
    with_depends_on: bool = False,
    limit: Count = 0,
    offset: Count = 0,
    sort: Literal["number", "created", "updated", "last_message"] = "number",
) -> Response:
    """A project's cards. The reply has an ETag, and is 304 if that has not changed."""
    filters = Filters(
        status=status,
        labels=tuple(label.strip() for label in labels.split(",") if label.strip()),
        assignee=assignee_id,
        include_archived=include_archived,
        archived_only=archived_only,
        with_depends_on=with_depends_on,
        sort="updated" if sort == "last_message" else sort,
        limit=limit,
        offset=offset,
    )
    return json_unless_unchanged(reading.cards(call, project_id, filters), request)


@router.post("/from-prompt", status_code=201)
def create_task(call: Caller, task: NewTask) -> Response:
    """Add a card to the backlog, or with `auto_start` queue it."""
    if not task.prompt.strip():
        raise HelixError("prompt is required")
    if not task.project_id:
        raise HelixError("project_id is required")
    if (task.branch_mode == "existing") != bool(task.working_branch):
        raise HelixError('`working_branch` and `branch_mode: "existing"` go together')
    check_runtime(task.sandbox_runtime)
    branching = Branching(task.base_branch or "", task.branch_prefix or "", task.working_branch or "")
    draft = Draft(
        task.name or "",
        task.prompt,
        priority=Priority(task.priority or Priority.MEDIUM),
        type=task.type or "task",
        labels=tuple(task.labels or ()),
        just_do_it=bool(task.just_do_it_mode),
        agent=task.app_id or "",
        depends_on=tuple(task.depends_on or ()),
        branching=None if branching == Branching() else branching,
    )
    created = cards.create(
        call, draft, task.project_id, start=bool(task.auto_start), assignee=task.assignee_id or ""
    )
    return json(created, 201)


@router.get("/{task_id}")
def get_task(call: Caller, task_id: str) -> Response:
    """One card."""
    return json(reading.card(call, task_id))


@router.put("/{task_id}")
def update_task(call: Caller, task_id: str, given: TaskChanges) -> Response:
    """Edit or move a card."""
    changes = editing.Changes(
        name=given.name or "",
        description=given.description or "",
        status=given.status or "",
        priority=Priority(given.priority) if given.priority else None,
        assignee=given.assignee_id,
        agent=given.helix_app_id or "",
        just_do_it=given.just_do_it_mode,
        keep_alive=given.keep_alive,
        depends_on=None if given.depends_on is None else tuple(given.depends_on),
    )
    return json(reading.card(call, editing.update(call, task_id, changes)["id"]))


@router.delete("/{task_id}", status_code=204)
def delete_task(call: Caller, task_id: str) -> None:
    """Hide a card for good, and remove its files."""
    editing.delete(call, task_id)


@router.post("/{task_id}/start-planning")
def start_task(call: Caller, task_id: str) -> Response:
    """Run the stage that is due."""
    return json(cards.start(call, task_id))


@router.post("/{task_id}/stop")
def stop_task(call: Caller, task_id: str) -> Response:
    """End the card's run, and hold the card until it is started."""
    return json(cards.stop(call, task_id))


@router.post("/{task_id}/approve-specs")
def judge_specs(call: Caller, task_id: str, verdict: SpecVerdict) -> Response:
    """Pass the spec, or send it back."""
    return _judge(call, task_id, verdict, implementation=False)


@router.post("/{task_id}/approve-implementation")
def judge_implementation(call: Caller, task_id: str, verdict: WorkVerdict | None = None) -> Response:
    """Pass the work, or with `approved: false` send it back."""
    return _judge(call, task_id, verdict or WorkVerdict(), implementation=True)


def _judge(call: Caller, task_id: str, verdict: SpecVerdict, *, implementation: bool) -> Response:
    changes = tuple(verdict.changes or ())
    return json(cards.judge(call, task_id, implementation, verdict.approved, verdict.comments or "", changes))


@router.patch("/{task_id}/archive")
def archive_task(call: Caller, task_id: str, given: Archival) -> Response:
    """Take a card off the board, or put it back."""
    return json(editing.archive(call, task_id, given.archived))


@router.get("/{task_id}/progress")
def task_progress(call: Caller, task_id: str) -> Response:
    """Each phase's attempts, and where its time went."""
    return json(reading.progress(call, task_id))


@router.get("/{task_id}/why")
def explain_task(call: Caller, task_id: str) -> Response:
    """What the card waits for, and what would move it."""
    return json(why.explain(call, task_id))


@router.post("/{task_id}/comments")
def add_comment(call: Caller, task_id: str, given: Comment) -> Response:
    """Leave a note for the card's next run."""
    return json(editing.comment(call, task_id, given.text))


@router.post("/{task_id}/labels")
def add_label(call: Caller, task_id: str, given: Label) -> Response:
    """Add a label, if the card does not have it."""
    return json(editing.add_label(call, task_id, given.label))


@router.delete("/{task_id}/labels/{label:path}")
def remove_label(call: Caller, task_id: str, label: str) -> Response:
    """Remove a label, if the card has it."""
    return json(editing.remove_label(call, task_id, label))


@router.post("/{task_id}/attachments", status_code=201)
def attach(
    call: Caller, task_id: str, files: list[UploadFile], caption: Annotated[str, Form()] = ""
) -> Response:
    """Attach files for the agent to read: all of them, or none."""
    staged: list[uploads.Upload] = []
    try:
        staged.extend(
            uploads.stage(call.engine.home, file.file, file.filename or "", caption) for file in files
        )
        return json(editing.attach(call, task_id, tuple(staged)), 201)
    finally:
        uploads.discard(call.engine.home, staged)


@router.get("/{task_id}/attachments")
def list_attachments(call: Caller, task_id: str) -> Response:
    """A card's attachments."""
    return json(editing.attachments(call, task_id))


@router.delete("/{task_id}/attachments/{attachment_id}", status_code=204)
def remove_attachment(call: Caller, task_id: str, attachment_id: str) -> None:
    """Delete an attachment."""
    editing.detach(call, task_id, attachment_id)
