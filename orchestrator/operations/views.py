"""Cards, projects and events as JSON. A card's keys are those of the Helix board's tasks, and a few more."""

from functools import cache
from pathlib import PurePath
from typing import Any

import msgspec

from events.config import RepositoryConfig
from events.event import Event, Recorded
from events.pulls import PullRequest
from events.values import Stage, Usage
from orchestrator.domain.board import State
from orchestrator.domain.card import Card, Lane
from orchestrator.domain.ids import actor_id, agent_id, repository_id, user_id
from orchestrator.domain.naming import folder_name, landed_commit
from orchestrator.domain.project import Project
from orchestrator.domain.shortage import Shortage
from orchestrator.domain.status import COLUMNS, status_of
from orchestrator.domain.summaries import summary
from orchestrator.domain.times import stamp
from orchestrator.domain.waits import NOT_QUEUED, WORKER, Cause, Wait, agent_wait, wait_of
from orchestrator.git.places import places_of
from orchestrator.operations.engine import AUTOPILOT_ONLY

Json = dict[str, Any]


def wait_now(board: State, card: Card, trouble: Wait | None) -> Wait | None:
    """The log's reason, unless all that the card needs is a worker and we know why there is none."""
    wait = wait_of(card, board.project(card.project_id), lambda other: board.card(other).name)
    if isinstance(trouble, Shortage):
        return trouble.of(board.project(card.project_id), card) if wait is WORKER else wait
    if trouble is None or (trouble is AUTOPILOT_ONLY and (card.grip or card.run)):
        return wait
    if card.run and card.run.worker:
        if trouble.cause is not Cause.NO_SERVICE:
            return wait if trouble.cause is Cause.NO_REDIS else trouble
        if host := card.run.host:
            return Wait(
                Cause.NO_SERVICE, f"Waiting for a service to take its result from {host}: none is running"
            )
        text = "its last one died, and no service is running (`helix serve` carries on from there)"
        return Wait(Cause.NO_SERVICE, f"Waiting for a worker: {text}")
    return trouble if wait and wait.cause is Cause.WORKER else wait


def queue_reason(wait: Wait | None) -> str | None:
    return wait.text if wait and wait.cause not in NOT_QUEUED else None


def usage_view(usage: Usage) -> Json:
    view = msgspec.structs.asdict(usage)
    return view | {"cost_usd": usage.cost_usd and round(usage.cost_usd, 6)}


def card_view(board: State, card: Card, trouble: Wait | None = None) -> Json:
    status, spec, project = status_of(card), card.spec, board.project(card.project_id)
    creator = actor_id(card.created_by)
    view: Json = {
        "id": card.id,
        "project_id": card.project_id,
        "user_id": creator,
        "organization_id": project.config.organization_id,
        "task_number": card.number,
        "name": card.name,
        "description": card.description,
        "type": card.type,
        "priority": card.priority,
        "status": status,
        "column": COLUMNS[status],
        "original_prompt": card.description,
        "requirements_spec": spec.requirements if spec else "",
        "technical_design": spec.design if spec else "",
        "implementation_plan": spec.tasks if spec else "",
        "spec_revision_count": card.revisions,
        "just_do_it_mode": card.just_do_it,
        "merged_to_main": card.landed is not None,
        "labels": card.labels,
        "archived": card.archived,
        "public_design_docs": False,
        "keep_alive": card.keep_alive,
        "planning_options": {},
        "helix_app_id": agent_id(project.id, project.agent_name(card.agent)),
        "created_by": creator,
        "status_updated_at": stamp(card.since),
        "created_at": stamp(card.created_at),
        "updated_at": stamp(card.updated_at),
    }
    if reason := queue_reason(wait_now(board, card, trouble)):
        view["queue_reason"] = reason
    if card.is_new:
        view["new"] = True
    if card.question:
        view["question"] = card.question
    if card.deleted:
        view["deleted"] = True
    if card.depends_on:
        view["depends_on_ids"] = card.depends_on
    if card.assignee:
        view |= {"assignee_id": user_id(card.assignee), "assignee": card.assignee}
    if card.begun and project.config.repositories:
        view["base_branch"] = project.config.repositories[0].branch
    if branching := card.branching:
        asked = {
            "base_branch": branching.base,
            "branch_prefix": branching.prefix,
            "branch_name": branching.name,
        }
        view |= {key: value for key, value in asked.items() if value}
        view["branch_mode"] = "existing" if branching.start else "new"
    if card.notes:
        view["notes"] = [{"by": note.by, "at": stamp(note.at), "text": note.text} for note in card.notes]
    if pulls := [_pull_view(project, pull) for pull in card.pulls if pull.number]:
        view["repo_pull_requests"] = pulls
    if card.agent:
        view["agent"] = card.agent
    if card.started or card.done or card.usage.tokens:
        view |= {key: value for key, value in _progress_keys(card).items() if value}
    return view


def _pull_view(project: Project, pull: PullRequest) -> Json:
    named = zip(places_of(project.config), project.config.repositories, strict=True)
    view = {
        "repository_id": next(
            (repository_id_of(r) for place, r in named if place.name == pull.repository), ""
        ),
        "repository_name": pull.repository,
        "pr_id": str(pull.number),
        "pr_number": pull.number,
        "pr_url": pull.url,
        "pr_state": pull.state,
    }
    checks = {"ci_status": pull.checks, "ci_url": pull.checks_url}
    return view | {key: value for key, value in checks.items() if value}


def _progress_keys(card: Card) -> Json:
    keys: Json = {
        "branch_name": card.branch,
        "design_doc_path": card.spec and folder_name(card, "_"),
        "planning_session_id": card.begun and session_id(card),
        "planning_started_by": card.started_by and actor_id(card.started_by),
        "agent_work_state": card.begun and ("done" if card.done else "working" if card.run else "idle"),
        "usage": card.usage != Usage() and usage_view(card.usage),
        "notices": card.notices,
        "metadata": card.error and {"error": card.error},
        "last_push_commit_hash": card.work and card.work.commit,
        "started_at": card.work_phase.started_at and stamp(card.work_phase.started_at),
        "planning_started_at": card.spec_phase.started_at and stamp(card.spec_phase.started_at),
        "completed_at": card.done_at and stamp(card.done_at),
    }
    if card.landed:
        keys |= {"merged_at": keys["completed_at"], "merge_commit_hash": landed_commit(card.landed)}
    if card.run:
        keys["run"] = {"id": card.run.id, "stage": card.run.stage, "attempt": card.run.attempt}
    keys["host"] = (card.run and card.run.host) or (card.holds_worktree and card.host)
    for verdict in card.verdicts:
        name = "spec" if verdict.stage is Stage.SPEC else "implementation"
        keys[f"{name}_approved_by"] = verdict.approved and actor_id(verdict.by)
        keys[f"{name}_approved_by_name"] = verdict.approved and verdict.by.removeprefix("user:")
        if verdict.stage is Stage.SPEC:
            said = {"approved": verdict.approved, "comments": verdict.comments, "changes": verdict.changes}
            keys["spec_approval"] = said | {
                "approved_by": actor_id(verdict.by),
                "approved_at": stamp(verdict.at),
            }
        keys[f"{name}_approved_at"] = verdict.approved and stamp(verdict.at)
    return keys


def session_id(card: Card) -> str:
    """A card has one conversation, which its runs resume."""
    return card.id.replace("spt_", "ses_")


def with_dependencies(board: State, card: Card, view: Json, trouble: Wait | None) -> Json:
    others = [other for other in map(board.card, card.depends_on) if not other.deleted]
    return view | {"depends_on": [card_view(board, other, trouble) for other in others]} if others else view


def repository_id_of(where: RepositoryConfig) -> str:
    return where.id or repository_id("code", PurePath(where.url).name.removesuffix(".git"), where.url)


def sandbox_state(card: Card, trouble: Wait | None) -> str:
    run = card.run
    if run is None or run.stage is Stage.LAND or (trouble and trouble.cause is Cause.NO_SERVICE):
        return "absent"
    return "running" if run.launched_at else "starting"


def project_view(project: Project) -> Json:
    config = project.config
    repository = config.repositories[0] if config.repositories else None
    pauses = [agent_wait(pause).text for pause in project.agent_pauses.values()]
    return {
        "id": project.id,
        "name": config.name,
        "description": config.description,
        "user_id": actor_id(project.created_by),
        "organization_id": config.organization_id,
        "technologies": config.technologies,
        "status": "active",
        "default_repo_id": repository_id_of(repository) if repository else "",
        "github_repo_url": "",
        "default_helix_app_id": agent_id(project.id, config.agents[0].name),
        "guidelines": config.guidelines,
        "guidelines_version": int(bool(config.guidelines)),
        "startup_script": config.startup.script,
        "startup_script_from_yaml": bool(config.startup.script),
        "metadata": {"board_settings": {"wip_limits": config.limits}},
        "repository": repository and (repository.remote or repository.url),
        "default_branch": repository and repository.branch,
        "auto_start_backlog_tasks": config.auto_start,
        "lanes": {lane.value: {"count": project.counts[lane], "limit": project.limit(lane)} for lane in Lane},
        "pauses": [f"Paused: {project.pause.reason}", *pauses] if project.pause else pauses,
        "created_at": stamp(project.created_at),
        "updated_at": stamp(project.updated_at),
    }


def event_view(recorded: Recorded) -> Json:
    data = msgspec.structs.asdict(recorded.event)
    data.pop("sha256", None)
    for key in _times_in(type(recorded.event)):
        data[key] = data[key] and stamp(data[key])
    return {
        "position": recorded.position,
        "at": stamp(recorded.at),
        "type": type(recorded.event).__name__,
        "project_id": recorded.project_id,
        "card_id": recorded.stream if recorded.project_id not in ("", recorded.stream) else None,
        "actor": recorded.actor,
        "cause": recorded.cause,
        "summary": summary(recorded.event),
        "data": data,
    }


@cache
def _times_in(kind: type[Event]) -> list[str]:
    return [name for name in kind.__struct_fields__ if name.endswith("_at")]
