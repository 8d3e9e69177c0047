"""`helix why` and `helix report`."""

import click

from orchestrator.cli.board_text import Json, label_of, usage_text
from orchestrator.cli.client import call, call_for_json
from orchestrator.cli.moments import Moment
from orchestrator.cli.options import json_option, project_option
from orchestrator.cli.output import one_line, show_json, show_styled
from orchestrator.domain.times import span

CHAIN_SHOWN = 6
HOLDERS_SHOWN = 8


@click.command()
@click.argument("card", required=False)
@project_option
@json_option
def why(card: str | None, project: str | None, as_json: bool) -> None:
    """Say what a card waits for, down to the root, and what would move it.

    With no CARD, list all that needs a person, worst first.
    """
    operation, arguments = (
        ("why.explain", {"card": card}) if card else ("reporting.attention", {"project": project})
    )
    if as_json:
        show_json(call_for_json(operation, **arguments))
    elif card:
        show_styled(_explanation(call(operation, **arguments)))
    else:
        show_styled("\n".join(_needs(call(operation, **arguments))) or "Nothing needs a person.")


def _state(card: Json) -> str:
    return (
        f"{label_of(card)} is in {card['status']}. {one_line(card['reason'])} (for {span(card['seconds'])})"
    )


def _command(text: str) -> str:
    return click.style(text, fg="cyan")


def _explanation(card: Json) -> str:
    age = "at" if card["status"] == "done" else f"for {span(card['seconds'])}, since"
    lines = [
        f"{click.style(label_of(card), bold=True)} is in {card['status']}.",
        one_line(card["reason"]),
        f"  {age} {card['since']}" + (f"; {_place(card['place'])} in its queue" if card["place"] else ""),
    ]
    chain = [f"  └ {_state(dependency)}" for dependency in card["chain"]]
    if len(chain) > CHAIN_SHOWN:
        chain[2:-2] = [f"  … {len(chain) - 4} more, each waiting for the next"]
    lines += chain
    if holders := card["holders"][:HOLDERS_SHOWN]:
        lines.append(f"{'The workers are' if card['held'] == 'workers' else _lane(card['held'])} held by:")
        for holder in holders:
            lines.append(f"  {_state(holder)}")
            if holder["next_step"] and holder["next_step"] != card["next_step"]:
                lines.append(f"    {_command(holder['next_step'])}")
        if more := card["holder_count"] - len(holders):
            lines.append(f"  and {more} more")
    if card["advice"]:
        about = f"For #{card['chain'][-1]['number']}: " if card["chain"] else ""
        lines += ["", about + card["advice"]]
    if card["next_step"]:
        lines.append(f"  {_command(card['next_step'])}")
    if card["advice"] and not card["service_running"] and card["next_step"] != "helix serve":
        lines.append("No service is running either, so nothing moves until `helix serve`.")
    return "\n".join(lines)


def _lane(name: str) -> str:
    return f"The {name} is" if " " in name else f"The {name} lane is"


def _place(place: int) -> str:
    return "first" if place == 1 else "behind 1,000 or more" if place > 1000 else f"number {place}"


def _needs(items: list[Json]) -> list[str]:
    several = len({item["project"] for item in items}) > 1
    lines = []
    for item in items:
        subject = label_of(item) if item["cards"] == 1 else f"{item['cards']} cards"
        subject = f"{one_line(item['project'])}: {subject}" if several else subject
        behind = f"; holds up {item['holds_up']} more" if item["holds_up"] else ""
        age = f"(for {span(item['seconds'])}{behind})"
        lines.append(f"{click.style(subject, bold=True)}: {one_line(item['reason'])} {age}")
        lines.append(f"  {_command(item['next_step']) if item['next_step'] else one_line(item['advice'])}")
    return lines


@click.command()
@click.option(
    "--since", type=Moment(), default="12h", show_default=True, help="A time, or a position in the log."
)
@project_option
@json_option
def report(since: dict[str, int], project: str | None, as_json: bool) -> None:
    """The morning's page: what landed, failed and waits, and what it cost."""
    if as_json:
        show_json(call_for_json("reporting.report", since=since, project=project))
    else:
        pages = map(_page, call("reporting.report", since=since, project=project))
        show_styled("\n\n".join(pages) or "There are no projects yet.")


def _page(page: Json) -> str:
    def heading(text: str) -> list[str]:
        return ["", click.style(text, bold=True)]

    lines = [click.style(one_line(page["project"]), bold=True, underline=True)]
    lines += heading(f"Landed ({len(page['landed'])})")
    lines += [f"  {card['commit'][:8]} {label_of(card)}{_cost(card['usage'])}" for card in page["landed"]]
    for branch in page["branches"]:
        lines += [*heading(f"Not yet on the base ({branch['cards']})"), f"  {one_line(branch['reason'])}"]
    lines += heading(f"Failed ({len(page['failed'])})")
    for card in page["failed"]:
        since = "" if card["status"].endswith("_failed") else f" (now in {card['status']})"
        lines.append(f"  {label_of(card)}{since}: {one_line(card['cause'])}{_cost(card['usage'])}")
    waiting = {cause: count for cause, count in page["waiting"].items() if cause != "failed"}
    lines += heading(f"Waiting ({sum(waiting.values())}), running ({page['running']})")
    lines += [f"  {count:>4}  {cause.replace('_', ' ')}" for cause, count in waiting.items()]
    if page["needs_a_person"]:
        lines += heading("Needs a person") + [f"  {line}" for line in _needs(page["needs_a_person"])]
    lines += [*heading("Cost"), f"  {page['runs']} agent runs, {span(page['agent_seconds'])} of their time"]
    lines.append(f"  {usage_text(page['usage'])}")
    if page["unpriced_tokens"] and page["usage"]["cost_usd"] is not None:
        lines.append(f"  That leaves out {page['unpriced_tokens']:,} tokens whose agent reports no cost.")
    return "\n".join(lines)


def _cost(usage: Json) -> str:
    if usage["cost_usd"] is not None:
        return f"  ${usage['cost_usd']:.2f}"
    tokens = usage["input_tokens"] + usage["output_tokens"]
    return f"  {tokens:,} tokens" if tokens else ""
