"""What an autopilot run prints as it goes. Scripts parse these lines, so their shapes are fixed."""

import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from orchestrator.cli.board_text import Json, label_of, usage_text
from orchestrator.cli.output import one_line, show, tell
from orchestrator.domain.controls import plain
from orchestrator.domain.times import span

USUAL_WAIT_SECONDS = 10

_NEWS = {
    "AutopilotStarted": "started: {summary}",
    "EpicFocused": "epic focus: {label}",
    "EpicCompleted": "epic complete: {label}",
    "ErrandSent": "{summary}",
    "ErrandEnded": "finished {summary}",
    "ReviewReported": "review of {label}: {summary}",
    "CardsFiled": "cards filed for {label}: {summary}",
    "LandingRejected": "{label} goes back for a repair: {summary}",
    "NoticePosted": "{label}: {summary}",
    "AgentPaused": "paused {summary}",
    "AgentResumed": "resumed {summary}",
    "ProjectPaused": "the project is paused: {summary}",
    "DeadlinePassed": "the time given by --until has come, so no more agents start",
}


class Narrator:
    """Every line also goes to the run's log, whatever is shown."""

    def __init__(self, log: Path, command: str, *, quiet: bool, summary: bool) -> None:
        self._log, self._is_loop = log, command == "run"
        self._verbose, self._summary = not (quiet or summary), summary
        self._cycles: dict[str, int] = {}
        self._held: set[str] = set()
        self._transcripts: dict[str, str] = {}
        self._waits: list[str] = []
        self._completed: int | None = None
        self._redraw: Callable[[Json], None] | None = None

    @contextmanager
    def showing(self) -> Iterator[None]:
        live = None
        if self._verbose and sys.stderr.isatty():
            from orchestrator.cli.pilot_view import live_view

            live = live_view()
        if self._summary:
            tell(f"helix: log: {self._log}")
        with live or nullcontext() as self._redraw:
            yield
        self._redraw = None

    def tell(self, page: Json) -> None:
        run, events = page["run"], page["events"]
        self._completed = run["completed_cycles"] - sum(map(_is_a_cycle, events))
        taken = sum(map(_is_a_build, events))
        for event in events:
            self._completed += _is_a_cycle(event)
            self._tell(event, run, ready=page["ready"] + taken)
            taken -= _is_a_build(event)
        waits = [f"{label_of(card)}: {card['reason']}" for card in run["held"] if _is_held_up(card)]
        waits += filter(None, [run["waiting"]])
        for wait in waits:
            if wait not in self._waits:
                self._line(wait, self._verbose or self._summary)
        self._waits = waits
        if self._redraw:
            self._redraw(run)

    def _tell(self, event: Json, run: Json, ready: int) -> None:
        kind, data, card = event["type"], event["data"], event.get("card")
        if kind == "CardTaken":
            self._held.add(event["card_id"])
        if event["card_id"] and event["card_id"] not in self._held:
            return
        if kind in _NEWS:
            self._line(
                _NEWS[kind].format(summary=event["summary"], label=label_of(card) if card else "none"),
                self._verbose,
            )
        if not card:
            return
        cycle = f"cycle {self._cycles[card['id']]}" if card["id"] in self._cycles else card["name"]
        either = self._verbose or self._summary
        if _is_a_build(event):
            number = self._cycles.setdefault(card["id"], len(self._cycles) + 1)
            self._line(f"ready={ready}, cycle={number}, issue={card['id']}", self._verbose)
            self._line(f"cycle {number}: {card['id']} ({ready} ready)", self._summary)
        elif kind == "RunDispatched" and "transcript" in event:
            self._transcripts[card["id"]] = event["transcript"]
            model = f" ({data['model']})" if data["model"] else ""
            self._line(
                f"{label_of(card)}: {data['stage']}, attempt {data['attempt']}, {data['agent']}{model}",
                self._verbose,
            )
        elif kind == "RunEnded" and data["outcome"] == "failed":
            self._line(f"{cycle}: FAILED", either)
            self._line(f"  {event['summary']} (log: {event['transcript']})", either)
        elif kind == "RunEnded" and event["actor"].startswith("agent:") and self._verbose and self._is_loop:
            self._agent_text(data["detail"])
        elif kind == "CycleCompleted":
            counts = f"{self._completed}/{run['attempted_cycles']} done, {run['total_tokens']} tokens"
            self._line(f"{cycle}: {card['id']} → COMPLETE ({counts})", either)
            if transcript := self._transcripts.pop(card["id"], None):
                self._line(f"  log: {transcript}", self._summary)
        elif kind == "BuildSetAside":
            blocked = f"BLOCKED {card['id']} after 4 attempts"
            self._line(blocked if card["failed"] else f"set aside {label_of(card)}: {data['why']}", either)

    def _agent_text(self, text: str) -> None:
        """Indented, so that nothing an agent says can pass for a line of ours."""
        if text.strip():
            (tell if self._redraw else show)(textwrap.indent(plain(text.strip()), "  │ ", lambda _: True))

    def close(self, run: Json) -> None:
        stop = run["stop"]
        if not self._is_loop:
            if stop["ending"] != "finished":
                self._say(stop["detail"])
            return
        if skipped := run["skipped"]:
            self._say(f"BLOCKERS ({len(skipped)} issues):")
            for card in skipped:
                self._say(f"  {card['id']} {label_of(card)}: {card['reason']}")
                if card["next_step"]:
                    self._say(f"    {card['next_step']}")
        for line in stop_lines(stop):
            self._say(line)
        self._say(f"{span(run['seconds'])}; {usage_text(run['usage'])}")
        counts = "{attempted_cycles} attempted, {completed_cycles} completed, {skipped_count} skipped".format(
            **run
        )
        self._say(f"═══ run complete: {counts}, {run['total_tokens']} tokens ═══")

    def _line(self, text: str, shown: bool) -> None:
        self._say(f"[{time.strftime('%H:%M:%S')}] {text}", shown)

    def _say(self, text: str, shown: bool = True) -> None:
        line = "helix: " + text[: len(text) - len(text.lstrip(" "))] + one_line(text)
        # Neither a full disk nor a closed terminal should end the run.
        with suppress(OSError), self._log.open("a", encoding="utf-8") as log:
            log.write(line + "\n")
        with suppress(OSError):
            if shown:
                tell(line)


def stop_lines(stop: Json) -> list[str]:
    action, detail = stop["next_action"], stop["detail"]
    if action is None:
        resumes = "; `helix run` resumes it" if stop["ending"] == "interrupted" else ""
        return [detail if stop["ending"] == "max_cycles" else f"stopping: {detail}{resumes}"]
    then = ["  run `helix backfill` to rebuild the missing documents"] if action == "BACKFILL" else []
    return [f"stopping after check returned {action}", f"  {detail}", *then]


def _is_held_up(card: Json) -> bool:
    """Every card waits a moment for a worker and for its landing."""
    if card["cause"] in ("worker", "landing_turn", "no_service"):
        return bool(card["seconds"] > USUAL_WAIT_SECONDS)
    return card["cause"] is not None


def _is_a_build(event: Json) -> bool:
    return event["type"] == "CardTaken" and not event["card"]["errand"]


def _is_a_cycle(event: Json) -> bool:
    return event["type"] in ("CycleCompleted", "EpicCompleted") and bool(event["data"].get("counted", True))
