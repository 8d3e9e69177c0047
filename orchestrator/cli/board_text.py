"""A board and a card as text."""

import sys
from datetime import datetime
from typing import Any

import click

from orchestrator.cli.output import one_line
from orchestrator.domain.controls import plain
from orchestrator.domain.times import span

Json = dict[str, Any]

ICONS = {"backlog": "📋", "planning": "📝", "implementation": "🔨", "pull_request": "🔀", "done": "✅"}
ACTIVITIES = {"working": "Working", "waiting": "Waiting for you", "question": "Needs your answer"}


def lanes_line(project: Json) -> str:
    return " · ".join(
        f"{name} {lane['count']}/{lane['limit'] or '∞'}" for name, lane in project["lanes"].items()
    )


def column_heading(project: Json, column: str, count: int, between: str = " · ") -> str:
    lane = project["lanes"].get(column)
    running = f"{between}{lane['count']} of {lane['limit'] or '∞'} slots" if lane else ""
    return f"{column} ({count}){running}"


def age(card: Json, now: str) -> str:
    """How long it has been as it is."""
    seconds = (
        datetime.fromisoformat(now) - datetime.fromisoformat(card["status_updated_at"])
    ).total_seconds()
    return span(seconds) if seconds >= 60 else f"{max(seconds, 0):.0f}s"


def label_of(card: Json) -> str:
    return one_line(f'#{card["number"]} "{card["name"]}"')


def calls_for_you(card: Json) -> bool:
    return "question" in card or card.get("activity") in ("waiting", "question")


def live_line(card: Json) -> str:
    """What a running card says of itself."""
    context = card.get("context_usage")
    parts = (
        ACTIVITIES.get(card.get("activity", "")),
        card.get("status_line"),
        context and f"context {context['percent']}%",
    )
    return one_line(" · ".join(filter(None, parts)))


def board_text(project: Json, cards: list[Json], now: str, width: int = sys.maxsize) -> str:
    lines = [f"{click.style(one_line(project['name']), bold=True)}  {lanes_line(project)}"]
    lines += [click.style(one_line(pause), fg="yellow") for pause in project["pauses"]]
    if waiting := [f"#{card['task_number']}" for card in cards if calls_for_you(card)]:
        lines.append(click.style(f"{len(waiting)} waiting for you: {', '.join(waiting)}", fg="yellow"))
    for column, icon in ICONS.items():
        members = [card for card in cards if card["column"] == column]
        lines += ["", click.style(f"{icon} {column_heading(project, column, len(members))}", bold=True)]
        for card in members:
            lines += _entry(card, now, width)
    return "\n".join(lines)


def _folded(facts: list[str], width: int) -> list[str]:
    """A line breaks between facts, never inside one."""
    lines = [f"    {facts[0]}"]
    for fact in facts[1:]:
        if len(joined := f"{lines[-1]} | {fact}") <= width:
            lines[-1] = joined
        else:
            lines.append(f"    {fact}")
    return lines


def _entry(card: Json, now: str, width: int) -> list[str]:
    facts = [
        card["id"],
        f"status: {card['status']}",
        f"priority: {card['priority']}",
    ]
    if card["labels"]:
        facts.append(one_line(f"labels: {', '.join(card['labels'])}"))
    facts += [one_line(f"assignee: {card['assignee']}")] if "assignee" in card else []
    facts += ["archived"] * card["archived"] + [f"#{card['task_number']}", age(card, now)]
    mark = click.style(" [New]", fg="cyan") if "new" in card else ""
    lines = [f"  • {one_line(card['name'])}{mark}", *_folded(facts, width)]
    if live := live_line(card):
        lines.append(click.style(f"    ▶ {live}", fg="yellow" if calls_for_you(card) else "green"))
    if reason := card.get("queue_reason"):
        lines.append(click.style(f"    ⏳ {one_line(reason)}", fg="yellow"))
    elif card["status"].endswith("_failed") and "metadata" in card:
        lines.append(click.style(f"    ❌ {one_line(card['metadata']['error'].splitlines()[0])}", fg="red"))
    return lines


def usage_text(usage: Json) -> str:
    cost = "cost not reported" if usage["cost_usd"] is None else f"${usage['cost_usd']:.4f}"
    return (
        "{input_tokens:,} tokens in ({cached_tokens:,} cached), {output_tokens:,} out, ".format(**usage)
        + cost
    )


def _standing(card: Json) -> str:
    return "deleted" if "deleted" in card else f"{card['status']}{', archived' * card.get('archived', False)}"


def _named(*cards: Json | None) -> str:
    return ", ".join(f"#{card['task_number']} {card['name']} ({_standing(card)})" for card in cards if card)


def card_text(card: Json) -> str:
    run, tracking = card.get("run"), card.get("tracking", {})
    children, context = card.get("children", ()), card.get("context_usage")
    linked = {other["id"] for other in (*children, card.get("superseded_by")) if other}
    fields = {
        "ID": card["id"],
        "Number": card["task_number"],
        "Project": card["project_id"],
        "Column": card["column"],
        "Status": card["status"],
        "Priority": card["priority"] + (" (lowest)" if tracking.get("lowest") else ""),
        "Type": card["type"],
        "Labels": ", ".join(card["labels"]),
        "Assignee": card.get("assignee"),
        "New": "new" in card and "yes, from another project",
        "Archived": card["archived"] and "yes",
        "Keep alive": card["keep_alive"] and "yes",
        "Spec approved by": card.get("spec_approved_by_name"),
        "Work approved by": card.get("implementation_approved_by_name"),
        "Agent": card.get("agent"),
        "Waiting": card.get("queue_reason"),
        "Run": run and f"{run['id']} ({run['stage']}, attempt {run['attempt']})",
        "Activity": ACTIVITIES.get(card.get("activity", "")),
        "Says": card.get("status_line"),
        "Context": context and "{tokens:,} of {window:,} tokens ({percent}%)".format(**context),
        "Depends on": _named(*(other for other in card.get("depends_on", ()) if other["id"] not in linked)),
        "Parent": _named(card.get("parent")),
        "Children": _named(*children),
        "Successor": _named(card.get("superseded_by")),
        "Origin": tracking.get("origin"),
        "Spec id": tracking.get("spec_id"),
        "Eligible": tracking and ("yes" if tracking["execution_eligible"] else "no"),
        "Branch": card.get("branch_name"),
        "Worktree": card.get("worktree"),
        "Merged as": card.get("merge_commit_hash"),
        "Kept work": ", ".join(card.get("kept_refs", ())),
        "Usage": card.get("usage") and usage_text(card["usage"]),
        "Created": card["created_at"],
        "Updated": card["updated_at"],
    }
    sections = {
        "Question": card.get("question"),
        "Last error": card.get("metadata", {}).get("error"),
        "Notices": "\n".join(card.get("notices", ())),
        "Notes": "\n".join(
            f"{note['by'].removeprefix('user:')}: {note['text']}" for note in card.get("notes", ())
        ),
        "Description": card["description"],
        "Acceptance": tracking.get("acceptance"),
        "Design": tracking.get("design"),
        "Fields": "\n".join(f"{key}: {value}" for key, value in tracking.get("fields", {}).items()),
        "requirements.md": card["requirements_spec"],
        "design.md": card["technical_design"],
        "tasks.md": card["implementation_plan"],
    }
    lines = [click.style(one_line(card["name"]), bold=True)]
    lines += [f"{name + ':':<11} {one_line(str(value))}" for name, value in fields.items() if value]
    for title, text in sections.items():
        if text:
            lines += ["", click.style(title, bold=True), plain(text.rstrip())]
    return "\n".join(lines)
