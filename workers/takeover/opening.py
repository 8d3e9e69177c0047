"""From taking a card to handing it back."""

import os
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from events.config import Ssh
from events.errors import Conflict, HelixError
from orchestrator.cli import client
from orchestrator.cli.http_transport import reached
from orchestrator.cli.output import one_line, tell
from orchestrator.domain.card import Card, Step
from orchestrator.domain.takeover import Left, works_in_folder
from orchestrator.home import Home
from orchestrator.operations.engine import Engine, new_id
from orchestrator.operations.in_card import Caller
from orchestrator.operations.views import Json
from workers.jobs.agent_job import Bench
from workers.jobs.clearing import clear_worktree
from workers.takeover import programs, ssh
from workers.takeover.calling import ask, call, insist
from workers.takeover.seat import SHELL_MARKER, Occupant, Seat
from workers.takeover.terminal import HungUp, attend, hear_hang_ups, see_it_through
from workers.takeover.visit import Visit

GLANCE_SECONDS = 1
"""The service has a card's lock for a moment when it looks whether the terminal is gone."""
CLEARING_SECONDS = 20


def open_card(reference: str, *, shell: bool) -> int:
    home = Home.from_environment()
    card_id = client.call("reading.card", card=reference)["id"]
    engine = client.local_engine(home.root)
    # The client goes there for each call, from any thread, and this folder may be a worktree that is cleared.
    os.environ["HELIX_HOME"] = str(home.root)
    os.chdir(home.root)
    seat = Seat(home, card_id)
    with seat.held(GLANCE_SECONDS) as held:
        if not held:
            opening = _card(engine, card_id).opened
            who = opening.by.removeprefix("user:") if opening else "someone"
            raise Conflict(f"{who} has {card_id} open in another terminal", "leave it there first")
        return _Takeover(engine, card_id, seat, shell).run()


def _card(engine: Engine, card_id: str) -> Card:
    with engine.read() as board:
        return board.card(card_id)


class _Takeover:
    def __init__(self, engine: Engine, card_id: str, seat: Seat, shell: bool) -> None:
        self._engine, self._card_id, self._seat, self._shell = engine, card_id, seat, shell
        self._occupant = Occupant(new_id("opn"), os.getsid(0))
        self._ours = {"card": card_id, "opening_id": self._occupant.opening_id}
        self._talked = False

    def run(self) -> int:
        hear_hang_ups()
        if killed := self._seat.occupant():
            killed.end_processes()
            killed.remove_scratch(self._engine.home)
        try:
            self._seat.occupy(self._occupant)
            self._take()
            return self._stay()
        except HungUp as hung_up:
            return hung_up.exit_code
        finally:
            see_it_through()
            self._hand_back()

    def _take(self) -> None:
        deadline = time.monotonic() + CLEARING_SECONDS
        while (card := self._card()).stale_tree and time.monotonic() < deadline:
            if card.opened:
                self._hand_back()
                self._seat.occupy(self._occupant)
                hear_hang_ups()
            with reached(self._engine.home) as service:
                if service is None:
                    clear_worktree(self._engine, card.id)
            time.sleep(0.1)
        call("takeovers.take", **self._ours)
        if card.run:
            tell(f"helix: ended the run of {one_line(card.label)}, which costs it no attempt")
        if self._card().run:
            raise Conflict(f"the run of {card.id} has yet to end", "open the card again in a moment")

    def _stay(self) -> int:
        visit = Visit(self._engine, self._card_id)
        if where := visit.job.config.ssh:
            return self._over_ssh(visit, where)
        with ExitStack() as stack:
            bench = self._enter(visit, stack)
            program = None if self._shell else programs.agent(visit, bench)
            self._talked = program is not None
            argv, environment = program or programs.shell(visit, bench)
            self._greet(visit.job.card, str(bench.folders[0]))
            return attend(argv, bench.folders[0], environment, self._occupant.end_processes)

    def _over_ssh(self, visit: Visit, where: Ssh) -> int:
        opening_id, card = self._occupant.opening_id, visit.job.card
        program = ssh.SHELL if self._shell else ssh.agent_line(visit.agent, card)
        with ssh.listening(partial(ask, Caller(card.id, opening_id, True, ssh.VERBS))) as socket:
            self._greet(card, f"{where.host}:{where.directory}")
            return attend(
                ssh.command(where, card.id, program, socket),
                Path.cwd(),
                os.environ | {SHELL_MARKER: opening_id},
                self._occupant.end_processes,
            )

    def _enter(self, visit: Visit, stack: ExitStack) -> Bench:
        while not works_in_folder(self._card()):
            try:
                return self._in_worktree(visit, stack)
            except HelixError as error:
                choice = _what_now(error, visit)
            if choice == "anyway":
                visit.skip_set_up()
            elif choice == "folder":
                call("takeovers.drop_worktree", **self._ours)
                break
        if not (folder := visit.workspace_folder):
            raise HelixError("the project no longer has a folder of its own", "move the card to the backlog")
        stack.enter_context(visit.desk.open())
        return Bench([folder])

    def _in_worktree(self, visit: Visit, stack: ExitStack) -> Bench:
        job = visit.job
        if not job.card.branch:
            tell("helix: making its worktree")
            call("takeovers.catch_up", card=self._card_id)
        job.scratch.mkdir(parents=True, exist_ok=True)
        with ExitStack() as entered:
            _, bench = entered.enter_context(visit.in_worktree())
            commits = [work.commit for work in visit.commit(f"Unfinished: {job.card.name}")]
            call("takeovers.enter", **self._ours, branch=bench.branch, commits=commits)
            stack.enter_context(entered.pop_all())
        if bench.startup.failure:
            tell(f"helix: {bench.startup.failure}")
        if bench.conflicts:
            tell(f"helix: merging its base left conflicts in {', '.join(bench.conflicts)}")
        return bench

    def _greet(self, card: Card, place: str) -> None:
        tell(f"helix: {one_line(card.label)} is yours, in {place}. Leave to hand it back.")
        if card.question:
            tell(f"helix: its agent asked: {card.question}")

    def _hand_back(self) -> None:
        """Nothing is said until it is done, since the terminal may be gone."""
        self._occupant.end_processes()
        card = self._card()
        if card.opened:
            visit = Visit(self._engine, card.id)
            # While a run is still ending, the worktree is that run's.
            left = Left() if card.run else replace(visit.left(), talked=self._talked)
            view = insist("takeovers.hand_back", card=card.id, opening_id=card.opened.id, left=left)
            ignored = card.step > Step.SPEC_GATE and visit.spec_was_edited()
            visit.tidy_up(left)
        self._seat.vacate()
        if card.opened:
            try:
                _report(card, view, left, ignored)
            except OSError:
                # Or Python fails on the same words as it exits.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())

    def _card(self) -> Card:
        return _card(self._engine, self._card_id)


def _what_now(error: HelixError, visit: Visit) -> str:
    """Raises the error if nobody is there to ask, or they give up."""
    if isinstance(error, Conflict) or not sys.stdin.isatty():
        raise error
    choices = {"retry": "try again"}
    if visit.has_worktree and visit.job.config.startup.install:
        choices["anyway"] = "open the worktree without its set-up"
    if visit.workspace_folder and not visit.job.card.branch:
        choices["folder"] = f"run in the workspace folder, {visit.workspace_folder}, and drop the worktree"
    choices["quit"] = "hand the card back"
    tell(f"helix: its worktree is not ready: {error.with_hint}")
    tell("\n".join(f"  {word:8}{meaning}" for word, meaning in choices.items()))
    with suppress(click.Abort):
        if (choice := click.prompt("What now", "retry", type=click.Choice(choices), err=True)) != "quit":
            return str(choice)
    raise HelixError(f"{visit.job.card.id} was not opened")


def _report(card: Card, view: Json, left: Left, ignored_spec: bool) -> None:
    if left.problem:
        tell(f"helix: {left.problem}")
    if ignored_spec:
        tell("helix: its spec is approved, so edits to it do not count; use `helix spectask comment`")
    reason = f". {view['queue_reason']}" if "queue_reason" in view else ""
    tell(f"helix: handed back {one_line(card.label)}, which is in {view['status']}{reason}")
