"""A card's life, an autopilot run's story, and the changes between two moments, as text."""

import click

from orchestrator.cli.board_text import Json, lanes_line, usage_text
from orchestrator.cli.output import one_line
from orchestrator.cli.pilot_text import stop_lines
from orchestrator.domain.controls import plain
from orchestrator.domain.times import span

BAR_WIDTH = 40
ERROR_LINES = 6
_COLORS = {"working": "green", "review": "magenta", "landing": "blue", "set-up": "blue", "failed": "red"}


def moment_text(moment: Json) -> str:
    return f"position {moment['position']} ({moment['at']})" if moment["at"] else "before the first event"


def life_text(life: Json) -> str:
    lines = [click.style(one_line(f"#{life['number']} {life['name']}"), bold=True) + f"  {life['id']}"]
    day, state = "", ("", None)
    for event, following in zip(life["events"], [*life["events"][1:], None], strict=True):
        if event["at"][:10] != day:
            day = event["at"][:10]
            lines += ["", click.style(f"{day}, UTC", bold=True)]
        gap = f"+{span(event['seconds_since_last'])}" if event["seconds_since_last"] else ""
        head = click.style(f"{event['position']:>7} {event['at'][11:23]} {gap:>8}", dim=True)
        what = f"{event['type']:<16} {one_line(event['actor']):<14} {one_line(event['summary'])}"
        lines.append(f"{head}  {what}".rstrip())
        # What lasted no time at all is in the JSON, and would only be noise here.
        lasted = following is None or following["seconds_since_last"]
        if lasted and state != (state := (event["status"], event["queue_reason"])):
            reason = click.style(f"  ⏳ {one_line(state[1])}", fg="yellow") if state[1] else ""
            lines.append(f"{'':31}→ {state[0]}{reason}")
    return "\n".join([*lines, *_runs(life["runs"]), *_bars(life["seconds"])])


def _runs(runs: list[Json]) -> list[str]:
    lines = ["", click.style("Runs", bold=True)] if runs else []
    for run in runs:
        facts = [
            f"{run['stage']}, attempt {run['attempt']}, {one_line(run['agent'])}"
            if run["agent"]
            else "landing"
        ]
        facts.append(run["outcome"] or "under way")
        if run.get("working_seconds"):
            facts.append(span(run["working_seconds"]))
        if run["outcome"] and run["usage"]["input_tokens"] + run["usage"]["output_tokens"]:
            facts.append(usage_text(run["usage"]))
        lines.append(f"  {' · '.join(facts)}")
        if run["outcome"] not in (None, "succeeded"):
            error = plain(run["detail"]).strip().splitlines()
            if len(error) > ERROR_LINES:
                error[1 : 2 - ERROR_LINES] = ["…"]
            lines += [click.style(f"    {line}", fg="red") for line in error]
        lines.append(click.style(f"    {plain(run['transcript'])}", dim=True))
    return lines


def _bars(seconds: dict[str, float]) -> list[str]:
    total = sum(seconds.values())
    lines = ["", click.style(f"Where the time went ({span(total)})", bold=True)] if total else []
    for kind, spent in sorted(seconds.items(), key=lambda pair: -pair[1]):
        bar = "█" * round(BAR_WIDTH * spent / total) or "▏"
        bar = click.style(f"{bar:<{BAR_WIDTH}}", fg=_COLORS.get(kind, "yellow"))
        lines.append(f"  {kind.replace('_', ' '):<24} {bar} {span(spent):>8} {spent / total:>5.0%}")
    return lines


def story_text(story: Json) -> str:
    run = story["run"]
    lines = [click.style(f"helix {run['command']}, begun at {run['last_run']}", bold=True)]
    for event in story["events"]:
        card, summary = event["card"], event["summary"]
        if card:
            summary = f"#{card['number']} {card['title']}: {summary.removeprefix(card['id']).lstrip(': ')}"
        head = click.style(f"{event['position']:>7} {event['at'][11:23]}", dim=True)
        lines.append(f"{head}  {event['type']:<16} {one_line(summary).removesuffix(':')}".rstrip())
    ending = stop_lines(run["stop"]) if run["stop"] else ["It is still running."]
    return "\n".join([*lines, "", *map(plain, ending)])


def changes_text(changes: Json) -> str:
    lines = [
        f"From {moment_text(changes['from'])} to {moment_text(changes['to'])}: {changes['events']:,} events"
    ]
    before, after = changes["project"]["before"], changes["project"]["after"]
    if before and lanes_line(before) != lanes_line(after):
        lines += [f"  was: {lanes_line(before)}", f"  now: {lanes_line(after)}"]
    was: list[str] = before["pauses"] if before else []
    now: list[str] = after["pauses"] if after else []
    lines += [f"  ended: {one_line(pause)}" for pause in was if pause not in now]
    lines += [f"  began: {one_line(pause)}" for pause in now if pause not in was]
    for card in changes["cards"]:
        old, new = card["before"] or {"status": "(new)", "queue_reason": None}, card["after"]
        moved = (
            f"{old['status']} → {new['status']}"
            if old["status"] != new["status"]
            else f"still {new['status']}"
        )
        label = click.style(one_line(f"#{card['number']} {card['name']}"), bold=True)
        lines.append(f"{label}: {moved} ({card['events']} events)")
        if old["queue_reason"] != new["queue_reason"]:
            reasons = (("was", old["queue_reason"]), ("now", new["queue_reason"]))
            lines += [f"    {when} ⏳ {one_line(reason)}" for when, reason in reasons if reason]
    return "\n".join(lines)
