"""A card's phases, and where their time went."""

import re

from events.values import Status
from orchestrator.domain.card import AGENT_STEPS, Card, Phase
from orchestrator.domain.status import status_of
from orchestrator.domain.times import stamp
from orchestrator.operations.views import Json

_SPEC_STATUSES = {
    Status.BACKLOG: "pending",
    Status.QUEUED_SPEC_GENERATION: "unknown",
    Status.QUEUED_IMPLEMENTATION: "unknown",
    Status.PULL_REQUEST: "unknown",
    Status.SPEC_GENERATION: "in_progress",
    Status.SPEC_REVIEW: "awaiting_review",
    Status.SPEC_REVISION: "revision_requested",
    Status.SPEC_FAILED: "failed",
}
_WORK_STATUSES = {
    Status.IMPLEMENTATION_QUEUED: "queued",
    Status.IMPLEMENTATION: "in_progress",
    Status.IMPLEMENTATION_REVIEW: "code_review",
    Status.DONE: "completed",
    Status.IMPLEMENTATION_FAILED: "failed",
}
_ITEM = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\[([ ~xX])\][ \t]+(.+)", re.MULTILINE)
_MARKS = {" ": "pending", "~": "in_progress", "x": "completed"}


def progress_view(card: Card, now: int, alive_at: int) -> Json:
    """`alive_at` is the last time at which its agent, if it has one, is known to have been at work."""
    status = status_of(card)
    spec_status = _SPEC_STATUSES.get(status, "completed")
    view = {
        "task_id": card.id,
        "status": spec_status,
        "created_at": stamp(card.created_at),
        "updated_at": stamp(card.updated_at),
        "specification": {"status": spec_status, "revision_count": card.revisions}
        | phase_view(card, card.spec_phase, now, alive_at),
        "implementation": {"status": _WORK_STATUSES.get(status, "pending")}
        | phase_view(card, card.work_phase, now, alive_at),
    }
    checklist = _checklist(card)
    return view | {"checklist": checklist} if checklist else view


def phase_view(card: Card, phase: Phase, now: int, alive_at: int) -> Json:
    attempts, working, review = phase.attempts, phase.working_ms, phase.review_ms
    view: Json = {}
    whole = 0
    if phase.started_at is not None:
        view["started_at"] = stamp(phase.started_at)
        whole = (phase.completed_at or now) - phase.started_at
        if phase.completed_at is not None:
            view["completed_at"] = stamp(phase.completed_at)
        elif phase is card.phase:
            if card.run and card.run.worker and card.step in AGENT_STEPS:
                attempts += 1
                working += max(alive_at - (card.run.launched_at or alive_at), 0)
            review += now - (card.gate_since or now)
    return view | {
        "attempts": attempts,
        "working_seconds": working / 1000,
        "review_seconds": review / 1000,
        "queued_seconds": max(whole - working - review, 0) / 1000,
    }


def _checklist(card: Card) -> Json | None:
    tasks = [
        {"index": index, "description": text.strip(), "status": _MARKS[mark.lower()]}
        for index, (mark, text) in enumerate(_ITEM.findall(card.spec.tasks if card.spec else ""))
    ]
    if not tasks:
        return None
    completed = sum(task["status"] == "completed" for task in tasks)
    under_way = next((task for task in tasks if task["status"] == "in_progress"), None)
    return {
        "tasks": tasks,
        "total_tasks": len(tasks),
        "completed_tasks": completed,
        "progress_pct": completed * 100 // len(tasks),
    } | ({"in_progress_task": under_way} if under_way else {})
