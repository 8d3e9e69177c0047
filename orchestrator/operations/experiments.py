"""Finding, showing and closing an experiment. Its iterations are autopilot runs."""

import os
import posixpath
from functools import cache

from msgspec import Struct

from events import cards
from events.config import ProjectConfig
from events.errors import HelixError
from events.values import Stage
from orchestrator.autopilot.metric import Metric, own_files
from orchestrator.autopilot.series import Series, figure
from orchestrator.domain.card import Card, title_key
from orchestrator.domain.commands import check_length
from orchestrator.domain.filing import supersede
from orchestrator.domain.project import Project
from orchestrator.domain.status import UNFINISHED
from orchestrator.git.places import places_of
from orchestrator.git.repository import open_repository
from orchestrator.git.trials import TrialTree
from orchestrator.operations.naming import find_card, looks_like_an_id
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.tracker import check_branch, config_on_the_fly, known_project
from orchestrator.operations.views import Json
from orchestrator.projections.board import SqlBoard

SCRIPT = "autoresearch.sh"


class Asked(Struct, frozen=True):
    """What was left out is the open experiment's, or the default."""

    metric: str | None = None
    direction: str | None = None
    protect: tuple[str, ...] = ()


@operation
def plan(call: Call, subject: str, asked: Asked, project: str | None = None) -> Json:
    """The wishes for the next iteration: of the open experiment on this subject, else of a new one."""
    with call.engine.read() as board:
        owner = known_project(call, board, project)
        issue, card = _find(board, owner, subject)
    if card and card.errand:
        metric = Series(card).metric
        _check_continues(card, metric, asked)
        return {"metric": metric, "wishes": {"card": card.id}, "agent": card.errand.agents[0]}
    if not subject:
        raise HelixError("no experiment is open", 'give a goal or an issue: helix experiment "Start faster"')
    if issue and issue.done:
        raise HelixError(f"card {issue.label} is done", "give a goal in words instead")
    if owner:
        check_branch(call, owner)
    metric = _metric(owner.config if owner else config_on_the_fly(call), asked)
    wishes = {
        "scope": issue.name if issue else subject,
        "text": issue.description if issue else subject,
        "options": metric.options | {"subject": issue.id if issue else ""},
    }
    return {"metric": metric, "wishes": wishes}


@operation
def series(call: Call, card: str) -> Json:
    with call.engine.read() as board:
        return _view(find_card(board, card))


@operation
def close(call: Call, subject: str, project: str | None = None, dry_run: bool = False) -> Json:
    """Submits the best commit, which an autopilot run then lands. With none, the card is simply done."""
    with call.engine.write() as transaction:
        board = transaction.board
        owner = known_project(call, board, project)
        _, card = _find(board, owner, subject)
        if not owner or not card or not card.errand:
            raise HelixError("no experiment is open" + (f' for "{subject}"' if subject else ""))
        if card.run and not card.work:
            raise HelixError(f"an iteration of {card.label} is under way", "close it when that has ended")
        found = Series(card)
        if dry_run or card.work:
            return _view(card)
        if not found.kept:
            transaction.record(card, [cards.CardClosed()], call.actor)
            return _view(card)
        check_branch(call, owner)
        work = _best_work(card.errand.scope, found)
        # A landing repair builds on the worktree, where an unfinished iteration may have left its edits.
        place = places_of(owner.config)[0]
        TrialTree(place.repository, place.under(call.engine.home.worktree(card.id)), card.id).go_back(
            work.commit
        )
        transaction.record(card, [work], call.actor)
        if card.errand.subject:
            issue = board.card(card.errand.subject)
            transaction.record(issue, supersede(board, issue, card), call.actor, transaction.last)
        return _view(card)


def _best_work(goal: str, found: Series) -> cards.WorkSubmitted:
    assert found.baseline and found.best
    gain = f"{found.best.name or 'The metric'} went from {figure(found.baseline.value)}"
    lines = [
        " ".join(goal.split())[:72],
        "",
        f"{gain} to {figure(found.best.value)} ({found.metric.direction} is better).",
        "",
        *(f"- {trial.idea}" for trial in found.kept),
    ]
    return cards.WorkSubmitted(found.best.commit, found.kept[-1].base_commit, "\n".join(lines))


def _find(board: SqlBoard, project: Project | None, subject: str) -> tuple[Card | None, Card | None]:
    """The issue that the subject names, and the open experiment on it. With no subject, the only open one."""
    try:
        named = find_card(board, subject) if subject else None
    except HelixError:
        if looks_like_an_id(subject):
            raise
        named = None
    if named and (not project or named.project_id != project.id):
        raise HelixError(f"card {named.label} is in another project")
    found = [
        card
        for card in (board.in_status(project.id, UNFINISHED) if project else ())
        if (errand := card.errand)
        and errand.stage is Stage.EXPERIMENT
        and (
            named.id in (card.id, errand.subject)
            if named
            else title_key(subject) in ("", title_key(errand.scope))
        )
    ]
    if len(found) > 1:
        labels = ", ".join(card.label for card in found)
        raise HelixError("several experiments are open", f"give one by its number: {labels}")
    return named, next(iter(found), None)


def _check_continues(card: Card, metric: Metric, asked: Asked) -> None:
    close_it = f"`helix experiment --close {card.number}`"
    if card.work:
        raise HelixError(f"{card.label} is being closed", f"finish that with {close_it}")
    same = asked.metric in (None, metric.command) and asked.direction in (None, metric.direction)
    if not same or not all(metric.protects(posixpath.normpath(path)) for path in asked.protect):
        raise HelixError(
            f"{card.label} measures `{metric.command}`, where {metric.direction} is better, "
            "and a series cannot change how it is measured",
            f"leave those options out, or end it first with {close_it}",
        )


def _metric(config: ProjectConfig, asked: Asked) -> Metric:
    where = config.repositories[0]
    repository = open_repository(where.url)
    tip = repository.tip(where.branch)

    @cache
    def read(path: str) -> str | None:
        found = repository.git("cat-file", "blob", f"{tip}:{path}", accept=(0, 128))
        return os.fsdecode(found.data) if found.code == 0 else None

    command = (asked.metric or "").strip()
    if not command:
        if (script := read(SCRIPT)) is None:
            raise HelixError(
                f"there is nothing to measure: {where.branch} has no {SCRIPT}",
                f"give --metric 'COMMAND', or commit an {SCRIPT}, to print the number",
            )
        # Naming the interpreter spares the script the need to be executable.
        interpreter = script[2:].partition("\n")[0].strip() if script.startswith("#!") else "bash"
        command = f"{interpreter} {SCRIPT}"
    check_length("metric", command)
    protected = own_files(command, read)
    for path in map(posixpath.normpath, asked.protect):
        if repository.resolve(f"{tip}:{path}") == [None]:
            raise HelixError(f"{where.branch} has no {path} to protect", "give it from the repository's root")
        protected.add(path)
    return Metric(command, asked.direction == "higher", tuple(sorted(protected)))


def _view(card: Card) -> Json:
    found = Series(card)
    return {
        "id": card.id,
        "number": card.number,
        "done": card.done,
        "landed": card.landed and card.landed.commit,
        "unmeasurable": found.unmeasurable,
        "baseline": found.baseline and figure(found.baseline.value),
        "best": found.best and figure(found.best.value),
        "kept": len(found.kept),
        "confidence": f"{found.confidence:.1f}",
        "exhausted": found.exhausted,
        "trials": [
            {
                "fate": trial.fate,
                "value": trial.measured and figure(trial.measured.value),
                "idea": trial.idea,
                "reason": trial.reason,
                "ref": trial.ref,
            }
            for trial in found.trials
        ],
    }
