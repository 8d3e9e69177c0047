"""`board workspaces`, `list` and `description`."""

import json

from events.errors import HelixError
from events.values import Status
from orchestrator.domain.card import Card
from orchestrator.domain.in_card import Column, column_of, one_line, session_of
from orchestrator.domain.project import Project
from orchestrator.operations.in_card_asking import Asking
from orchestrator.operations.live_view import live_view
from orchestrator.operations.views import Json
from orchestrator.projections import queries


def workspaces(asking: Asking) -> str:
    with asking.engine.read() as board:
        own, found = asking.home(board), asking.workspaces(board)
    views = [
        _present(
            id=project.id,
            name=project.config.name,
            location="ssh" if host_of(project) else "local",
            host=host_of(project),
            directory=directory_of(project),
            current=project.id == own.id,
        )
        for project in sorted(found, key=lambda project: project.created_at)
    ]
    return _json(views) if "--json" in asking.command.options else "".join(map(_workspace_line, views))


def list_cards(asking: Asking) -> str:
    columns: dict[Column, list[tuple[int, Json]]] = {column: [] for column in Column}
    with asking.engine.read() as board:
        project = asking.workspace(board)
        for card in queries.stream_cards(board, project.id, list(Status), "number"):
            columns[column_of(card)].append((_arrival(card), _card_view(asking, card)))
    ordered = {
        column: [view for _, view in sorted(cards, key=lambda each: each[0])]
        for column, cards in columns.items()
    }
    name, directory, host = project.config.name, directory_of(project), host_of(project)
    if "--json" in asking.command.options:
        return _json(
            {
                "workspace": _present(id=project.id, name=name, directory=directory, host=host),
                "columns": [
                    {"id": column.name.lower(), "name": column, "cards": cards}
                    for column, cards in ordered.items()
                ],
            }
        )
    place = f"{host}:{directory}" if host else directory or "no repository"
    lines = [one_line(f"{name} ({place})")]
    for column, cards in ordered.items():
        lines += ["", f"{column} ({len(cards)})", *map(_card_lines, cards)]
    return "\n".join(lines) + "\n"


def description(asking: Asking) -> str:
    with asking.engine.read() as board:
        card = asking.card(board)
    if asking.caller.verbs is not None and card.id != asking.caller.card_id:
        raise HelixError("only this card's description can be read from here")
    text = card.description.rstrip()
    return text and text + "\n"


def host_of(project: Project) -> str | None:
    ssh = project.config.ssh
    return ssh.host if ssh else None


def directory_of(project: Project) -> str:
    config = project.config
    if config.ssh:
        return config.ssh.directory
    return config.repositories[0].url if config.repositories else ""


def _arrival(card: Card) -> int:
    """When it came to its column, so that a card which is moved goes to the bottom."""
    return max(card.since, card.relabelled_at)


def _card_view(asking: Asking, card: Card) -> Json:
    live = live_view(asking.engine, card)
    return _present(
        id=card.id,
        title=card.name,
        state="running" if session_of(card) else "stopped",
        activity=live.get("activity"),
        status=live.get("status_line"),
        branch=(card.holds_worktree and card.branch) or None,
        self=card.id == asking.caller.card_id,
        hasDescription=bool(card.description.strip()),
    )


def _present(**keys: object) -> Json:
    return {key: value for key, value in keys.items() if value is not None and value is not False}


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _workspace_line(view: Json) -> str:
    location = f"ssh {view['host']}" if "host" in view else "local"
    fields = (view["id"], view["name"], location, view["directory"], "*" if "current" in view else "")
    return "  ".join(one_line(field) for field in fields if field) + "\n"


def _card_lines(view: Json) -> str:
    branch = view.get("branch")
    facts = (
        view["state"],
        view.get("activity"),
        branch and f"branch {branch}",
        view.get("self") and "this card",
    )
    line = f"  {one_line(view['title'])}  [{view['id']}]  {', '.join(filter(None, facts))}"
    line += " · description" if "hasDescription" in view else ""
    return line + (f"\n    status: {view['status']}" if "status" in view else "")
